#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/daemon.h"
#include "engine/rebalance/rebalance.h"
#include "kube/client/client.h"

namespace berth::cli {

// Carries out a plan, one move at a time: engine/moves.h has the steps. Nothing has to be undone
// if it is killed, since `serve` lets a hold expire.
class MoveApplier {
 public:
  // `planned` is the cluster as it was read for the plan. `timeout` is for each replacement.
  MoveApplier(const Client& client, const ClusterView& planned, rebalance::Request request,
              absl::Duration timeout);

  // Returns the replacement once it is available and the pod has gone. After an error, make no
  // more.
  absl::StatusOr<PodPtr> Apply(const rebalance::Move& move);

 private:
  absl::StatusOr<std::vector<ObjectPtr>> List(Kind kind, const ListOptions& options) const;
  // Null if it has gone.
  absl::StatusOr<ObjectPtr> Read(const Object& object) const;
  absl::StatusOr<std::vector<PodPtr>> ReadWorkloadOf(const Pod& pod) const;
  bool IsWherePlanned(const Pod& pod) const;
  // Calls `done` until it returns true or fails. `late` says what has not happened in time.
  absl::Status Poll(absl::Duration timeout, absl::FunctionRef<absl::StatusOr<bool>()> done,
                    const std::string& late) const;

  // Each fails if the cluster is not as the plan has it.
  absl::Status CheckWorkload(const Pod& pod) const;
  absl::Status CheckGoal(const rebalance::Move& move) const;
  // Returns the target.
  absl::StatusOr<NodePtr> CheckNodes(const Pod& pod, const rebalance::Move& move) const;
  // Returns how long the replacement must be ready to count as available.
  absl::StatusOr<absl::Duration> CheckReplacement(const Pod& pod, const Node& target) const;

  absl::Status AwaitBudget(const Pod& pod) const;
  absl::Status HoldAndEvict(const Pod& pod, const rebalance::Move& move) const;
  absl::Status SetCondition(const Pod& pod, MoveState state, const Symbol& node) const;
  absl::StatusOr<PodPtr> AwaitReplacement(const Pod& pod, const Symbol& node,
                                          absl::Duration min_ready) const;

  const StopSignals stop_signals_;
  const Client client_;
  const ClusterView& planned_;
  const rebalance::Request request_;
  const absl::Duration timeout_;
  absl::flat_hash_map<Symbol, PodPtr> replacements_;  // By the UID that the plan has.
  absl::flat_hash_map<Symbol, Symbol> nodes_;         // Of the replacements, by their own UIDs.
};

}  // namespace berth::cli
