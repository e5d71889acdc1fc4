#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <vector>

#include "plugins/api/pod_group.h"

namespace berth::group {

struct Member {
  PodPtr pod;
  PodGroupSpec spec;
};

// Indexes the pods of groups that are neither finished nor terminating.
class GroupMembers final : public Tracker {
 public:
  explicit GroupMembers(const ClusterView& cluster);

  int64_t Count(const ObjectKey& index_key) const;
  // The others in the pod's group, in no particular order. `spec` is the pod's.
  std::vector<Member> OthersOf(const Pod& pod, const PodGroupSpec& spec) const;

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  const ClusterView& cluster_;
  absl::flat_hash_map<ObjectKey, absl::flat_hash_set<const Pod*>> by_key_;
};

// Orders pods by their devices, then CPU, then memory.
std::tuple<int64_t, int64_t, int64_t> RequestSize(const Pod& pod, const ClusterView& cluster);

}  // namespace berth::group
