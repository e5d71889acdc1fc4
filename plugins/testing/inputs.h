#pragma once

#include <map>
#include <string>

#include "kube/model/cluster_state.h"
#include "plugins/api/inputs.h"

// In a test, these stand in for the host.
namespace berth {

// Gives the watch these objects: the JSON of each by its name, in the watch's namespace. Throws if
// one is not a JSON object.
void SetWatched(ClusterState& cluster, const Watch& watch,
                const std::map<std::string, std::string>& objects);

// Gives the query one series for each node name.
void SetSamples(ClusterState& cluster, const Query& query, absl::Time time,
                const std::map<std::string, double>& by_node);

}  // namespace berth
