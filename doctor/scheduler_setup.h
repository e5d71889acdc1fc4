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
  std::vector<std::string> without_dra;      // Those in which DynamicResources does not filter.
  std::vector<std::string> awaiting_claims;  // Those that enable it at preEnqueue.
  std::vector<Extender> extenders;
  std::optional<ObjectKey> lease;  // Empty without leader election.

  // "SOURCE:LINE", of the value at `path` or the nearest one above it.
  std::string Place(const std::vector<std::string>& path) const;
};

bool IsSchedulerConfig(std::string_view text);

// Errors of both are "NAME:LINE: path: cause".
absl::StatusOr<SchedulerSetup> ParseSchedulerSetup(std::string_view name, std::string_view text);
// What is known of the Berth that a kube-scheduler is meant to call.
struct BerthSide {
  std::string source;                   // Of its configuration.
  std::vector<std::string> profiles;    // Empty if that could not be read.
  std::vector<std::string> allocating;  // Those with allocateDevices.
  std::optional<int> sidecar_port;      // If the two share a pod.
};

// Of Berth's configuration. Its libraries are never loaded, since a ConfigMap may name any.
absl::StatusOr<BerthSide> ParseBerthSide(std::string_view name, std::string_view text);
absl::StatusOr<BerthSide> DefaultBerthSide();

}  // namespace berth::doctor
