#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/remote_plugin.h"
#include "plugins/api/pod_group.h"
#include "plugins/api/registry.h"

namespace berth {

namespace v1 {
class Configuration;
class PluginConfig;
class PodKind;
class ProfileConfig;
}  // namespace v1

struct PrometheusSettings;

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
  bool skipped_on_failure = false;  // Otherwise the pod is refused.
  std::string source;               // Its library or service; empty if it is built in.
  const google::protobuf::Message& (*default_args)() = nullptr;
  // What it declares, with the entry's `reads`. Null if neither says anything.
  std::shared_ptr<const PluginInputs> inputs;
  std::vector<std::string> pod_fields;  // Of `reads`.

  // Berth knows what these read. Any other may read all of a pod, and of the cluster.
  bool built_in() const { return source.empty(); }
  const RemotePlugin* remote() const {
    return built_in() ? nullptr : dynamic_cast<const RemotePlugin*>(plugin.get());
  }
};

// For a plugin that names a library or a service. Errors start with the field's name.
using PluginFinder = std::function<absl::StatusOr<PluginType>(const v1::PluginConfig&)>;
using FaultReporter = std::function<void(const Symbol& plugin, const absl::Status& fault)>;

struct Profile {
  Symbol scheduler_name;
  Mode mode = Mode::kDecide;
  std::vector<ProfilePlugin> plugins;  // In the order that they filter.
  bool preempts = true;                // kube-scheduler's DefaultPreemption is on.
  bool evicts = false;                 // The setting `preemption`.
  dra::AllocatedBy allocated_by = dra::AllocatedBy::kScheduler;  // Never kScheduler offline.
  bool timed = true;  // Whether cycles measure each plugin's time, for the metrics.
  FaultReporter report_fault;
  std::vector<std::shared_ptr<const Plugin>> group_room_filters;  // See CycleInput.
  const group::GroupPlugin* group_plugin = nullptr;  // One of `plugins`, if it filters.

  // Adds the stock filters that it does not list. Errors start with the field's path.
  static absl::StatusOr<Profile> From(const v1::ProfileConfig& config,
                                      const PluginFinder& find = {});
  // Puts the plugins in order, drops those that neither filter nor score, and fills
  // the two fields above. Call it after changing `plugins`.
  void Arrange();
  // A copy that only filters, as kube-scheduler does without Berth.
  Profile StockFilters() const;
  bool allocates_devices() const { return allocated_by == dra::AllocatedBy::kBerth; }
  bool HasRemotePlugins() const;
  bool HasOnlyBuiltInPlugins() const;
  void Report(const ProfilePlugin& plugin, const absl::Status& fault) const;
  // For a plugin's code that returns no status. False, and reported, if it throws.
  bool Try(const ProfilePlugin& plugin, absl::FunctionRef<void()> run) const;
};

inline constexpr std::string_view kDynamicResources = "DynamicResources";

// kube-scheduler's default plugins with their weights, in its order.
std::span<const std::pair<std::string_view, int32_t>> StockPlugins();

using PodKinds = std::vector<std::shared_ptr<const v1::PodKind>>;

struct Config {
  absl::Duration booking_ttl = absl::Seconds(10);
  std::vector<Profile> profiles;
  PodKinds pod_kinds;
  std::shared_ptr<const PrometheusSettings> prometheus;   // Never null if a plugin has a query.
  std::map<std::string, std::string> strategy_libraries;  // By the strategy's name.

  // Checks the meaning and makes the plugins. Errors start with the field's path.
  static absl::StatusOr<Config> From(const v1::Configuration& message,
                                     const PluginFinder& find = {});

  // Null for a name that is not ours.
  const Profile* Find(const Symbol& scheduler_name) const;
};

// Suggests the nearest name if there is no such plugin.
absl::StatusOr<const PluginType*> FindPluginType(std::string_view name);
// Built in, a library or a service. Errors start with the field's name.
absl::StatusOr<PluginType> FindPluginType(const v1::PluginConfig& config, const PluginFinder& find);

}  // namespace berth
