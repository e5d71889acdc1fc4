#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "kube/model/cluster_state.h"
#include "plugins/api/plugin.h"

namespace berth {

// Builds a plugin by name, as a profile does. `args` is its argument message in text format.
absl::StatusOr<std::unique_ptr<Plugin>> MakePlugin(std::string_view name,
                                                   std::string_view args = "");

// One plugin's answers for one pod, by node name.
struct PluginResult {
  std::map<std::string, std::string> refused;  // With the reason.
  std::map<std::string, bool> resolvable;      // Of the refused nodes.
  std::map<std::string, int64_t> scores;       // Of the nodes that fit; 0 with no score stage.
  Labels annotations;

  // The nodes that fit, in name order, as "a b c".
  std::string Fitting() const;
  // Each with its score, as "a=100 b=0".
  std::string Scores() const;
  // The highest score, and then the first name. Empty if no node fits.
  std::string Best() const;
};

// Filters all of the cluster's nodes and scores those that fit. Throws if the plugin fails or
// scores out of range, which fails the test.
PluginResult RunPlugin(const Plugin& plugin, const CycleInput& input);
inline PluginResult RunPlugin(const Plugin& plugin, const Pod& pod, const ClusterView& cluster,
                              std::span<const PlacedPod> evicted = {}) {
  return RunPlugin(plugin, {pod, cluster, evicted});
}

// Books the pod on the plugin's best node and returns that node, or "" if none fits.
std::string BookBest(const Plugin& plugin, const PodPtr& pod, ClusterState& cluster);

}  // namespace berth
