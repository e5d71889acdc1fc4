#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "kube/model/object.h"

namespace berth {

// What a PodGroup, or an object that makes a group of pods, says about that group.
struct GroupObject : ObjectOf<Kind::kPodGroup> {
  // They name their objects apart, so each prefixes the key.
  static constexpr std::string_view kKubernetes = "PodGroup.scheduling.k8s.io";
  static constexpr std::string_view kVolcano = "PodGroup.scheduling.volcano.sh";
  static constexpr std::string_view kCoscheduling = "PodGroup.scheduling.x-k8s.io";
  static constexpr std::string_view kJobSet = "JobSet";
  static constexpr std::string_view kLeaderWorkerSet = "LeaderWorkerSet";
  static constexpr std::string_view kRay = "RayCluster";
  static constexpr std::string_view kKubeflow = "Kubeflow job";

  static ObjectKey KeyOf(std::string_view source, const Symbol& ns, std::string_view name) {
    return {ns, Symbol(fmt::format("{}/{}", source, name))};
  }
  // An empty object has this key while that source is watched, so that an object which is missing
  // can be told from one which Berth may not read.
  static ObjectKey WatchedKey(std::string_view source) { return KeyOf(source, {}, ""); }

  // Pods of one template: a replicated Job, a role, a worker group.
  struct PodSet {
    Symbol name;
    int64_t size = 0;
    int64_t per_replica = 1;  // Of one Job, or one replica of several hosts.
    bool apart = false;       // It is made later than the rest, or each replica is a group.
  };

  const PodSet* FindSet(const Symbol& name) const {
    const auto found = std::ranges::find(sets, name, &PodSet::name);
    return found != sets.end() ? &*found : nullptr;
  }

  std::string_view api_version;
  std::string_view api_kind;
  int64_t size = 0;  // Without the sets that are apart.
  std::vector<PodSet> sets;
  Symbol within;
  bool is_minimum = false;         // Its pods must start together.
  bool leader_goes_first = false;  // Its workers are made once the leader is ready.
  bool has_succeeded = false;      // One of its pods has.
  bool within_hyper_node = false;  // Volcano's rule, which names no label.
};

}  // namespace berth
