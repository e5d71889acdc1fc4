#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/profile.h"
#include "plugins/api/inputs.h"

// What a configuration's plugins read beyond the model of the cluster.
namespace berth {

namespace v1 {
class PrometheusConfig;
}

struct PrometheusSettings {
  std::string url;
  absl::Duration interval;
  absl::Duration timeout;
  absl::Duration max_age;
  std::string bearer_token_file;
  std::string ca_file;

  // Errors start with the field's name.
  static absl::StatusOr<PrometheusSettings> From(const v1::PrometheusConfig& config);
  bool operator==(const PrometheusSettings&) const = default;
};

// Fills `inputs` and `pod_fields` from the plugin and its entry. Errors start with the field's
// name.
absl::Status DeclareInputs(const v1::PluginConfig& entry, ProfilePlugin& plugin);

// Those of all profiles. What two plugins both ask for is here once.
struct ConfiguredInputs {
  std::map<ObjectKey, Watch> watches;
  std::map<ObjectKey, Query> queries;
  PrometheusSettings prometheus;
  std::vector<std::string> annotations;
  std::vector<std::string> pod_fields;
  std::set<Symbol> undeclared;  // Libraries and services that do not say what they read.
  bool has_services = false;

  static ConfiguredInputs Of(const Config& config);
};

}  // namespace berth
