#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/decode/yaml.h"
#include "kube/model/object.h"
#include "net/address.h"

// What the two configurations say of how kube-scheduler and Berth are joined.
namespace berth::doctor {

struct Extender {
  Address address;
  bool is_https = false;
  std::string path;  // With no slash at its end.
  std::string filter_verb;
  std::string prioritize_verb;
  std::string bind_verb;
  std::string preempt_verb;
  int32_t weight = 0;
  bool node_cache_capable = false;
  bool ignorable = false;
  bool has_managed_resources = false;
  bool enable_https = false;
  bool insecure = false;
  bool has_authority = false;
  bool has_client_certificate = false;
};

struct SchedulerSetup {
  std::string source;
  std::shared_ptr<const Document> yaml;
  std::vector<std::string> profiles;
  std::vector<Extender> extenders;
  std::optional<ObjectKey> lease;  // Empty without leader election.

  // "SOURCE:LINE", of the value at `path` or the nearest one above it.
  std::string Place(const std::vector<std::string>& path) const;
};

bool IsSchedulerConfig(std::string_view text);

// Errors of both are "NAME:LINE: path: cause".
absl::StatusOr<SchedulerSetup> ParseSchedulerSetup(std::string_view name, std::string_view text);
// Of Berth's configuration. Its libraries are never loaded, since a ConfigMap may name any.
absl::StatusOr<std::vector<std::string>> ParseProfileNames(std::string_view name,
                                                           std::string_view text);
absl::StatusOr<std::vector<std::string>> DefaultProfileNames();

}  // namespace berth::doctor
