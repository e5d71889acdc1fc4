#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/profile.h"

namespace berth {

// The pods that are placed in one step: all or none. It is one pod, or those members of a group
// that have no node, if they must share a domain or start together.
struct SchedulingUnit {
  struct Member {
    PodPtr pod;
    bool confined = false;  // To one domain of `within`.
  };

  static SchedulingUnit Alone(PodPtr pod);
  // For a pod that is on no node. `is_reserved` tells which members only seem to have one.
  static SchedulingUnit Of(const PodPtr& pod, const Profile& profile, const ClusterView& cluster,
                           const std::function<bool(const Symbol& uid)>& is_reserved = {});

  bool is_group() const { return members.size() > 1 || absent > 0; }
  // The lowest of its members'.
  int32_t priority() const;
  bool Has(const Symbol& uid) const;
  // "pod a/b", or "the group of pod a/b".
  std::string Name() const;

  ObjectKey key;                // The group's, or the pod's namespace and UID.
  PodPtr pod;                   // The one that was asked about.
  std::vector<Member> members;  // The largest first.
  Symbol within;
  int64_t absent = 0;  // Members that must be made, or lose their gates, before any is placed.

  // These describe the pod's group, even if it is placed alone.
  bool together = false;
  int64_t size = 1;
  int64_t placed = 0;
};

// Whether the pod asks for something that only Berth's plugins check, and so may wait a long time
// on nodes that kube-scheduler keeps offering.
bool MayWaitForBerth(const Pod& pod);

}  // namespace berth
