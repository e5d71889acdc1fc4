#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "engine/profile.h"
#include "engine/schedule.h"
#include "kube/model/cluster_state.h"

namespace berth {

// Starts each of our reasons, which is how we recognise them in a pod's status after a restart.
inline constexpr std::string_view kReasonPrefix = "Berth ";

// A patch that moves a pod out of kube-scheduler's unschedulable queue.
struct Requeue {
  PodPtr pod;
  Symbol node;  // To nominate. Empty only withdraws our earlier nomination.
};

// Finds the pods that Berth refused and that now fit. kube-scheduler would leave them for five
// minutes: it gets no event when a booking ends, and each of its attempts tries only some nodes.
class Requeuer {
 public:
  struct DuePods {
    std::vector<PodPtr> pods;  // In the order that they would be scheduled.
    bool more = false;
  };
  struct Batch {
    std::vector<Requeue> requeues;
    bool more_due = false;
  };

  Requeuer(const Config& config, ClusterState& cluster) : config_(config), cluster_(cluster) {}

  // Call it with each version of each pod.
  void OnPod(const PodPtr& pod);
  void Forget(const Symbol& uid) { refused_.erase(uid); }

  // kube-scheduler is about to evict for the pod. A requeue now would have it evict again
  // elsewhere.
  void PauseForPreemption(const Symbol& uid);
  bool IsPausedForPreemption(const Symbol& uid) const;

  // Whether the pod fits on some node, and has not been requeued too often without being placed.
  bool WouldPlace(const PodPtr& pod, const Profile& profile,
                  const RemoteResults& remote_results) const;

  // The `limit` pods that have been due for a check the longest.
  DuePods FindDue(size_t limit) const;
  // Checks them. `remote_results` has one entry for each.
  Batch Run(const DuePods& due,
            std::span<const std::shared_ptr<const RemoteResults>> remote_results);

 private:
  struct RefusedPod {
    PodPtr pod;
    absl::Time due = absl::InfinitePast();
    // Both since it last fitted nowhere.
    int requeues = 0;
    std::vector<Symbol> nominated;
  };

  bool IsPreempting(const Pod& pod) const;

  const Config& config_;
  ClusterState& cluster_;
  absl::flat_hash_map<Symbol, RefusedPod> refused_;  // By UID.
  absl::flat_hash_map<Symbol, absl::Time> paused_until_;
};

}  // namespace berth
