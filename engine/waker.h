#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string_view>
#include <vector>

#include "engine/profile.h"

namespace berth {

// Starts each of our reasons, which is how we know them again in a pod's status after a restart.
inline constexpr std::string_view kReasonPrefix = "Berth ";

struct Wake {
  PodPtr pod;
  Symbol node;  // To nominate. Empty withdraws our earlier nomination, and wakes nothing.
};

// Finds the pods that Berth refused and that now fit. kube-scheduler would leave them for five
// minutes: it hears nothing of bookings, and each of its tries offers only a sample of the nodes.
class Waker {
 public:
  Waker(const Config& config, ClusterState& cluster) : config_(config), cluster_(cluster) {}

  // Shown each version of each pod.
  void Observe(const PodPtr& pod);
  void Forget(const Symbol& uid) { waiting_.erase(uid); }

  // kube-scheduler is about to evict for the pod. A wake now would have it evict again elsewhere.
  void StandBack(const Symbol& uid);
  bool IsStandingBack(const Symbol& uid) const;

  // Whether a wake is likely to place the pod: it fits a node that it has not been sent to in vain.
  bool HasSomewhereToSend(const Pod& pod, const Profile& profile, const Advice& advice) const;

  struct Sweep {
    std::vector<Wake> wakes;
    bool more_due = false;
  };
  struct Due {
    std::vector<PodPtr> pods;  // In the order that they would be scheduled.
    bool more = false;
  };
  // The `most` pods that have been due the longest.
  Due FindDue(size_t most) const;
  // With the advice on each.
  Sweep Run(const Due& due, std::span<const std::shared_ptr<const Advice>> advice);

 private:
  struct Waiting {
    PodPtr pod;
    absl::Time due = absl::InfinitePast();
    int wakes = 0;  // Since it last fitted nowhere.
    absl::flat_hash_set<Symbol> tried;
  };

  bool IsPreempting(const Pod& pod) const;
  // Null if it fits nowhere. A node in `tried` is taken only for want of another.
  const NodeInfo* Choose(const Pod& pod, const Profile& profile, const Advice& advice,
                         const absl::flat_hash_set<Symbol>& tried) const;

  const Config& config_;
  ClusterState& cluster_;
  absl::flat_hash_map<Symbol, Waiting> waiting_;  // By UID.
  absl::flat_hash_map<Symbol, absl::Time> standing_back_until_;
};

}  // namespace berth
