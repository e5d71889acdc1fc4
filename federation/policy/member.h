#pragma once

#include <optional>
#include <vector>

#include "federation/policy/cursor.h"
#include "kube/model/node.h"

namespace berth::federation {

// Labels that every member is given, where its object says enough.
inline constexpr std::string_view kClusterLabel = "berth.dev/cluster";
inline constexpr std::string_view kProviderLabel = "berth.dev/provider";

// Nodes that an autoscaler would add.
struct Headroom {
  int64_t nodes = 0;
  Symbol like;  // A node of the cluster; or else `model` describes them.
  Node model;
  Place place;
};

// A member cluster.
struct Member {
  Symbol name;
  Labels labels;
  std::vector<Taint> taints;
  bool healthy = true;
  bool estimated = true;                             // Otherwise its room has no limit.
  std::optional<bool> extended_resource_toleration;  // Unset, its pods show.
  std::vector<Headroom> headroom;
  Place place;

  // Of which nothing is known but the name.
  static Member Named(const Symbol& name);
  // From a KubeFedCluster, or Karmada's Cluster.
  static Member Read(const Cursor& object);
};

}  // namespace berth::federation
