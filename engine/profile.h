#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plugins/api/registry.h"

namespace berth {

namespace v1 {
class Configuration;
class ProfileConfig;
}  // namespace v1

enum class Mode : uint8_t {
  kDecide,  // Filter books the best node and returns it alone.
  kAdvise,  // Filter returns all that fit, and kube-scheduler picks.
};

struct ProfilePlugin {
  Symbol name;
  Origin origin = Origin::kBerth;
  int64_t weight = 0;  // 0 only filters.
  std::shared_ptr<const Plugin> plugin;
  bool filters = true;
};

struct Profile {
  Symbol scheduler_name;
  Mode mode = Mode::kDecide;
  std::vector<ProfilePlugin> plugins;  // In the order that they filter.
  bool preempts = true;

  // Adds the stock filters that it does not list. Errors start with the field's path.
  static absl::StatusOr<Profile> From(const v1::ProfileConfig& config);
  // Puts the plugins in order, and drops those that neither filter nor score.
  void Arrange();
};

// kube-scheduler's default plugins with their weights, in its order.
std::span<const std::pair<std::string_view, int32_t>> StockPlugins();

struct Config {
  absl::Duration booking_ttl = absl::Seconds(10);
  std::vector<Profile> profiles;

  // Checks the meaning and makes the plugins. Errors start with the field's path.
  static absl::StatusOr<Config> From(const v1::Configuration& message);

  // Null for a name that is not ours.
  const Profile* Find(const Symbol& scheduler_name) const;
};

// Suggests the nearest name if there is no such plugin.
absl::StatusOr<const PluginType*> FindPluginType(std::string_view name);

}  // namespace berth
