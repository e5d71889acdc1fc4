#include "cli/apply_moves.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "engine/filter_result.h"
#include "engine/replacement.h"
#include "kube/client/pod_writes.h"
#include "kube/client/replacement_dry_run.h"

namespace berth::cli {
namespace {

// Shorter than the API server's Retry-After for a budget, so that a signal is not kept waiting.
constexpr absl::Duration kRequestTimeout = absl::Seconds(8);
// For `serve` to answer, and for a budget's status to count the last replacement.
constexpr absl::Duration kAnswerTimeout = absl::Seconds(15);
constexpr absl::Duration kFirstPause = absl::Milliseconds(50);
constexpr absl::Duration kLongestPause = absl::Seconds(2);

absl::Status Interrupted() { return absl::CancelledError("it was interrupted"); }

// It selects every revision of the controller's workload, and perhaps more.
std::string SelectorOf(const Workload& controller) {
  std::vector<std::string> terms;
  for (const Requirement& each : controller.selector.value_or(LabelSelector()).requirements) {
    if (each.op == Operator::kIn && each.values.size() == 1 && each.key != names::kPodTemplateHash)
      terms.push_back(fmt::format("{}={}", each.key, each.values[0]));
  }
  return Join(terms, ",");
}

std::string WhyNotReady(const Pod& replacement) {
  const std::string name = "its replacement " + replacement.key.name.str();
  if (replacement.node_name.empty())
    return fmt::format("{} has no node: {}", name, replacement.unschedulable_message);
  if (!replacement.start_error.empty())
    return fmt::format("{} is waiting with {}", name, replacement.start_error);
  return name + " is not ready";
}

}  // namespace

MoveApplier::MoveApplier(const Client& client, const ClusterView& planned,
                         rebalance::Request request, absl::Duration timeout)
    : client_(client.WithTimeout(kRequestTimeout)),
      planned_(planned),
      request_(std::move(request)),
      timeout_(timeout) {}

absl::StatusOr<PodPtr> MoveApplier::Apply(const rebalance::Move& move) {
  const auto earlier = replacements_.find(move.pod->uid);
  const PodPtr pod = earlier != replacements_.end() ? earlier->second : move.pod;
  BERTH_RETURN_IF_ERROR(CheckWorkload(*pod));
  BERTH_RETURN_IF_ERROR(CheckGoal(move));
  BERTH_ASSIGN_OR_RETURN(const NodePtr target, CheckNodes(*pod, move));
  BERTH_ASSIGN_OR_RETURN(const absl::Duration min_ready, CheckReplacement(*pod, *target));
  BERTH_RETURN_IF_ERROR(AwaitBudget(*pod));
  if (absl::Status evicted = HoldAndEvict(*pod, move); !evicted.ok()) {
    // If the reply to the eviction was lost, `serve` keeps the hold of a pod that is terminating.
    SetCondition(*pod, MoveState::kNone, {}).IgnoreError();
    return evicted;
  }
  const absl::Status told = PostEvent(
      client_, *pod, /*warning=*/false, "Rebalanced",
      fmt::format("Evicted from node {} to run on {}: {}", move.from, move.to, move.reason));
  if (!told.ok()) Warn("could not post an event: " + Message(told));
  BERTH_ASSIGN_OR_RETURN(PodPtr replacement,
                         Within("after its eviction", AwaitReplacement(*pod, move.to, min_ready)));
  nodes_[replacement->uid] = move.to;
  return replacements_[move.pod->uid] = std::move(replacement);
}

absl::StatusOr<std::vector<ObjectPtr>> MoveApplier::List(Kind kind,
                                                         const ListOptions& options) const {
  std::vector<ObjectPtr> objects;
  BERTH_RETURN_IF_ERROR(client_.List(ApiKindOf(kind), options, [&](const Field& item) {
    objects.push_back(DecodeFromServer(ApiKindOf(kind), item));
  }));
  return objects;
}

absl::StatusOr<ObjectPtr> MoveApplier::Read(const Object& object) const {
  BERTH_ASSIGN_OR_RETURN(
      const std::vector<ObjectPtr> found,
      List(object.kind, {.ns = object.key.ns, .fields = "metadata.name=" + object.key.name.str()}));
  return found.empty() || found[0]->uid != object.uid ? nullptr : found[0];
}

absl::StatusOr<std::vector<PodPtr>> MoveApplier::ReadWorkloadOf(const Pod& pod) const {
  BERTH_ASSIGN_OR_RETURN(
      const std::vector<ObjectPtr> selected,
      List(Kind::kPod, {.ns = pod.key.ns, .labels = SelectorOf(*ControllerOf(pod, planned_))}));
  std::vector<PodPtr> pods;
  for (const ObjectPtr& object : selected) {
    const auto each = std::static_pointer_cast<const Pod>(object);
    if (!each->finished && AreOfOneWorkload(*each, pod)) pods.push_back(each);
  }
  return pods;
}

bool MoveApplier::IsWherePlanned(const Pod& pod) const {
  if (const auto found = nodes_.find(pod.uid); found != nodes_.end())
    return found->second == pod.node_name;
  const PlacedPod* placed = planned_.FindPlacement(pod.uid);
  return placed != nullptr && placed->node->name() == pod.node_name;
}

absl::Status MoveApplier::Poll(absl::Duration timeout,
                               absl::FunctionRef<absl::StatusOr<bool>()> done,
                               const std::string& late) const {
  const absl::Time deadline = SteadyNow() + timeout;
  for (absl::Duration pause = kFirstPause;; pause = std::min(pause * 1.5, kLongestPause)) {
    BERTH_ASSIGN_OR_RETURN(const bool is_done, done());
    if (is_done) return absl::OkStatus();
    if (SteadyNow() >= deadline) return Refuse("{}, after {}", late, absl::FormatDuration(timeout));
    if (stop_signals_.AwaitFor(pause)) return Interrupted();
  }
}

absl::Status MoveApplier::CheckWorkload(const Pod& pod) const {
  const Workload& controller = *ControllerOf(pod, planned_);
  BERTH_ASSIGN_OR_RETURN(const ObjectPtr object, Read(controller));
  const auto* now = static_cast<const Workload*>(object.get());
  if (now == nullptr || now->deleting || now->replicas != controller.replicas ||
      now->template_hash != controller.template_hash || !now->pod_template ||
      now->pod_template->spec() != controller.pod_template->spec())
    return Refuse("{} {} has changed", pod.owner.kind, controller.key.ToString());

  BERTH_ASSIGN_OR_RETURN(std::vector<PodPtr> pods, ReadWorkloadOf(pod));
  std::erase_if(pods, [](const PodPtr& each) { return each->deleting; });
  for (const PodPtr& each : pods) {
    if (!IsWherePlanned(*each)) return Refuse("pod {} is new", each->key.ToString());
    if (each->unready) return Refuse("pod {} is not ready", each->key.ToString());
  }
  if (std::ssize(pods) != controller.replicas) return Refuse("a pod of its workload has gone");
  return absl::OkStatus();
}

absl::Status MoveApplier::CheckGoal(const rebalance::Move& move) const {
  if (request_.goal == rebalance::Goal::kSpread) return absl::OkStatus();
  if (request_.pod) {
    BERTH_ASSIGN_OR_RETURN(const ObjectPtr now, Read(*request_.pod));
    if (!now || now->deleting || !now->As<Pod>()->node_name.empty())
      return Refuse("pod {} no longer waits", request_.pod->key.ToString());
  }
  BERTH_ASSIGN_OR_RETURN(const std::vector<ObjectPtr> there,
                         List(Kind::kPod, {.fields = "spec.nodeName=" + move.from.str()}));
  for (const ObjectPtr& object : there) {
    const Pod& pod = *object->As<Pod>();
    if (!pod.finished && rebalance::OccupiesNode(pod) && !IsWherePlanned(pod))
      return Refuse("node {} has a new pod, {}", move.from, pod.key.ToString());
  }
  return absl::OkStatus();
}

absl::StatusOr<NodePtr> MoveApplier::CheckNodes(const Pod& pod, const rebalance::Move& move) const {
  BERTH_ASSIGN_OR_RETURN(const ObjectPtr from, Read(planned_.FindNode(move.from.view())->node()));
  BERTH_ASSIGN_OR_RETURN(const ObjectPtr to, Read(planned_.FindNode(move.to.view())->node()));
  if (!from || !to) return Refuse("node {} has gone", from ? move.to : move.from);
  if (const std::string_view why = rebalance::WhyNodeKeepsItsPods(*from->As<Node>()); !why.empty())
    return Refuse("{}", why);
  if (!rebalance::NodeSuits(pod, *from->As<Node>(), *to->As<Node>()))
    return Refuse("node {} has changed, and should not get it", move.to);
  return std::static_pointer_cast<const Node>(to);
}

absl::StatusOr<absl::Duration> MoveApplier::CheckReplacement(const Pod& pod,
                                                             const Node& target) const {
  const Workload& controller = *ControllerOf(pod, planned_);
  BERTH_ASSIGN_OR_RETURN(const Document stored,
                         client_.Get(ApiKindOf(controller.kind), controller.key));
  BERTH_ASSIGN_OR_RETURN(const PodPtr made, Within("a dry run of its replacement failed",
                                                   DryRunReplacement(client_, stored.root(), pod)));
  if (made && (!AsksNoMoreThan(*made, pod) || !made->MayUse(target)))
    return Refuse("{}", rebalance::kAsksForMore);
  if (made && made->scheduler_name != SchedulerOfReplacement(pod, planned_))
    return Refuse("its replacement would go to the scheduler {}; run `berth doctor`",
                  made->scheduler_name);
  return absl::Seconds(stored["spec"]["minReadySeconds"].Int());
}

absl::Status MoveApplier::AwaitBudget(const Pod& pod) const {
  const auto allows = [&]() -> absl::StatusOr<bool> {
    absl::Status tried = PostEviction(client_, pod, /*dry_run=*/true);
    if (tried.ok() || absl::IsResourceExhausted(tried)) return tried.ok();
    return tried;
  };
  return Poll(std::min(timeout_, kAnswerTimeout), allows,
              "its PodDisruptionBudget allows no disruption");
}

absl::Status MoveApplier::SetCondition(const Pod& pod, MoveState state, const Symbol& node) const {
  constexpr int kMaxTries = 5;
  absl::Status status = absl::AbortedError("");
  for (int tries = 0; tries < kMaxTries && absl::IsAborted(status); ++tries) {
    BERTH_ASSIGN_OR_RETURN(const ObjectPtr now, Read(pod));
    if (!now) return Refuse("the pod has gone");
    status = PatchMove(client_, *now->As<Pod>(), state, node.view());
  }
  return status;
}

absl::Status MoveApplier::HoldAndEvict(const Pod& pod, const rebalance::Move& move) const {
  BERTH_RETURN_IF_ERROR(SetCondition(pod, MoveState::kRequested, move.to));
  const auto is_held = [&]() -> absl::StatusOr<bool> {
    BERTH_ASSIGN_OR_RETURN(const ObjectPtr object, Read(pod));
    if (!object) return Refuse("the pod has gone");
    const Pod& now = *object->As<Pod>();
    if (const std::string_view why = WhyPodStays(now, request_.rules); !why.empty())
      return Refuse("{}", why);
    if (now.move_state == MoveState::kRefused)
      return Refuse("`berth serve` will not hold node {}: {}", move.to, now.move_message);
    if (now.move_message != move.to) return Refuse("another run is moving it");
    return now.move_state == MoveState::kHeld;
  };
  BERTH_RETURN_IF_ERROR(Poll(std::min(timeout_, kAnswerTimeout), is_held,
                             "no `berth serve` of this release has answered"));
  if (stop_signals_.AwaitFor(absl::ZeroDuration())) return Interrupted();
  return PostEviction(client_, pod, /*dry_run=*/false);
}

absl::StatusOr<PodPtr> MoveApplier::AwaitReplacement(const Pod& pod, const Symbol& node,
                                                     absl::Duration min_ready) const {
  absl::Time ready_since = absl::InfiniteFuture();
  PodPtr replacement;
  std::string late;
  const auto has_taken_over = [&]() -> absl::StatusOr<bool> {
    const absl::StatusOr<std::vector<PodPtr>> pods = ReadWorkloadOf(pod);
    late = pods.ok() ? "its controller has made no replacement" : Message(pods.status());
    if (!pods.ok()) return false;
    std::vector<PodPtr> made = *pods;
    std::erase_if(made,
                  [&](const PodPtr& each) { return each->deleting || IsWherePlanned(*each); });
    if (made.empty()) return false;
    if (made.size() > 1 || !Replaces(*made[0], pod))
      return Refuse("its workload has other new pods");
    replacement = made[0];
    if (!replacement->node_name.empty() && replacement->node_name != node) {
      return Refuse("its replacement {} went to {}, by the scheduler {}", replacement->key.name,
                    replacement->node_name, replacement->scheduler_name);
    }
    const bool ready = replacement->started && !replacement->unready;
    ready_since = ready ? std::min(ready_since, SteadyNow()) : absl::InfiniteFuture();
    const bool available = SteadyNow() - ready_since >= min_ready;
    late = available ? "it is still terminating" : WhyNotReady(*replacement);
    return available && std::ranges::count(*pods, pod.uid, &Pod::uid) == 0;
  };
  BERTH_RETURN_IF_ERROR(Poll(timeout_ + min_ready, has_taken_over, late));
  return replacement;
}

}  // namespace berth::cli
