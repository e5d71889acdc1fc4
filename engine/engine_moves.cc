// The part of Engine that gives pods their namespace's profile, and steers the pods that
// `berth rebalance` moves.
#include "engine/engine.h"
#include "engine/filter_result.h"
#include "engine/namespace_label.h"

namespace berth {

Symbol Engine::ProfileByLabel(const Pod& pod) {
  const MutexLock lock(mutex_);
  const Symbol name = ProfileByNamespaceLabel(pod, cluster_);
  return config_.Find(name) != nullptr ? name : Symbol();
}

std::vector<MoveAnswer> Engine::NextMoveAnswers() {
  const MutexLock lock(mutex_);
  AdvanceTime();
  return moves_.NextAnswers();
}

std::optional<FilterResult> Engine::FilterReplacement(const ExtenderArgs& args,
                                                      const Profile& profile,
                                                      const RemoteResults& remote_results) {
  const PodPtr& pod = args.pod;
  const Symbol node = moves_.NodeFor(pod);
  if (node.empty()) return std::nullopt;
  const std::vector<Symbol> offered = NodeNames(args);
  // It may have to wait until the pod that it replaces has gone.
  absl::StatusOr<Decision> decision = CheckNode(pod, profile, remote_results, node);
  const bool passes = decision.ok() && std::ranges::count(offered, node) > 0;
  attempts_[pod->uid] = {.pod = pod, .at = cluster_.now(), .refused = !passes};
  if (passes) {
    decision->record = std::make_shared<const DecisionRecord>(DecisionRecord{
        .profile = profile.scheduler_name, .basis = DecisionRecord::Basis::kMove, .nodes = {node}});
    bookings_.Book(*std::move(decision), /*reserved=*/true);
  } else {
    moves_.Refused(pod->uid, decision.ok());
  }
  return PassOnly(passes ? node : Symbol(), offered,
                  ReasonText("rebalance", "it waits for the node that it is being moved to"));
}

}  // namespace berth
