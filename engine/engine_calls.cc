// The part of Engine that answers Filter, Prioritize, Bind and Preempt.
#include <algorithm>

#include "engine/cycle_what_if.h"
#include "engine/engine.h"
#include "engine/filter_result.h"
#include "engine/node_finder.h"
#include "engine/schedule.h"

namespace berth {
namespace {

constexpr std::string_view kUnknownNode = "no such node is known";

}  // namespace

absl::StatusOr<FilterResult> Engine::Filter(const ExtenderArgs& args,
                                            const FilterOptions& options) {
  const MutexLock lock(mutex_);
  AdvanceTime();
  const PodPtr& pod = args.pod;
  // A plan and a search for victims go beyond the nodes that are offered.
  const bool may_plan = args.nodes.empty() && (MayWaitForBerth(*pod) || pod->priority > 0);
  const std::shared_ptr<const RemoteResults> remote_results =
      may_plan ? CallRemotePlugins({.pod = pod, .every_node = true}) : CallRemotePlugins(args);
  if (!options.dry_run) last_remote_results_ = {pod->uid, remote_results};
  const Profile* profile = config_.Find(pod->scheduler_name);
  if (profile == nullptr) {
    if (!options.dry_run) attempts_[pod->uid] = {pod, cluster_.now()};
    return FilterResult{.passed = NodeNames(args)};
  }
  const Symbol assigned = AssignedNode(*pod);
  if (assigned.empty()) {
    if (!options.dry_run) OnCall();
    std::optional<FilterResult> planned;
    if (!options.dry_run) planned = FilterReplacement(args, *profile, *remote_results);
    if (!planned) planned = FilterPlanned(args, *profile, *remote_results, options.dry_run);
    FilterResult result =
        planned ? *std::move(planned) : FilterAlone(args, *profile, *remote_results, options);
    NotifyBarriers();
    return result;
  }

  FilterResult result;
  std::vector<Symbol> others = NodeNames(args);
  if (std::erase(others, assigned) > 0) result.passed.push_back(assigned);
  AddFailures(others, ReasonText("cache", "the pod is already bound to another node"), result);
  return result;
}

FilterResult Engine::FilterAlone(const ExtenderArgs& args, const Profile& profile,
                                 const RemoteResults& remote_results,
                                 const FilterOptions& options) {
  const PodPtr& pod = args.pod;
  Attempt unrecorded;
  Attempt& attempt = options.dry_run ? unrecorded : attempts_[pod->uid];
  attempt.pod = pod;
  attempt.at = cluster_.now();
  attempt.scored = {};
  const Reservation* own = reservations_.OfPod(pod->uid);
  if (!options.dry_run && own == nullptr) bookings_.Release(pod->uid);

  FilterResult result;
  Decision decision;
  std::optional<SchedulingUnit> unit;  // Only a refused pod needs it.
  {
    WhatIf what_if(cluster_);
    what_if.RemovePod(pod->uid);
    const CandidateNodes nodes = FindNodes(args, what_if);
    ScheduleOptions how{.nodes = NodeSpan(nodes.known), .remote_results = &remote_results};
    // The pod is being retried after we chose that node, so its bind there may fail again.
    if (!attempt.last_choice.empty()) how.avoid = {&attempt.last_choice, 1};
    how.record = !options.dry_run;
    // A new spec costs a cycle over all nodes, which kube-scheduler's usual sample does not repay.
    if (args.nodes.empty() && 2 * nodes.known.size() > cluster_.nodes().size()) how.cache = &cache_;
    // kube-scheduler chooses in advise mode, so there is nothing to score yet.
    if (profile.mode == Mode::kAdvise) how.pick = PickFirst;
    ScheduleTrace trace;
    decision = Schedule(pod, profile, cluster_, how, &trace);
    if (decision.node.empty()) {
      unit = planner_.UnitOf(pod, profile);
      if (reservations_.RemoveYielding(*unit, what_if))
        decision = Schedule(pod, profile, cluster_, how, &trace);
    }
    attempt.refused = decision.node.empty();
    attempt.candidates = static_cast<int32_t>(nodes.known.size());
    attempt.feasible = static_cast<int32_t>(trace.filtered.passed.size());
    result.work = trace.cycle.work();
    if (attempt.refused ||
        trace.filtered.refused.size() + nodes.unknown.size() <= options.max_failures_if_any_pass) {
      AddFailures(trace.filtered.refused, reservations_.AwaitedNodes(), result);
      AddFailures(nodes.unknown, ReasonText("cache", kUnknownNode), result);
    }
    // Room that is taken from a reservation is booked at once, in either mode.
    if (profile.mode == Mode::kAdvise && !unit) {
      for (const NodeInfo* node : trace.filtered.passed) result.passed.push_back(node->name());
    }
  }
  if (attempt.refused) {
    if (!options.dry_run && own == nullptr) TryPreempt(*unit, profile, remote_results);
    return result;
  }
  const bool books = result.passed.empty();
  if (books) result.passed = {attempt.last_choice = decision.node};
  if (options.dry_run) return result;
  if (own != nullptr) reservations_.Release(own->key);
  if (unit) reservations_.Displace(*unit, decision.node);
  if (books) bookings_.Book(std::move(decision));
  return result;
}

absl::StatusOr<PrioritizeResult> Engine::Prioritize(const ExtenderArgs& args) {
  const MutexLock lock(mutex_);
  AdvanceTime();
  auto [uid, remote_results] = std::exchange(last_remote_results_, {});
  if (!remote_results || uid != args.pod->uid) remote_results = CallRemotePlugins(args);
  const Profile* profile = config_.Find(args.pod->scheduler_name);
  if (profile == nullptr) return PrioritizeResult{};
  WhatIf what_if(cluster_);
  what_if.RemovePod(args.pod->uid);
  const CandidateNodes nodes = FindNodes(args, what_if);
  Cycle cycle = Cycle::Prepare(*profile, {*args.pod, cluster_}, remote_results.get());
  const Cycle::Filtered filtered = cycle.Filter(nodes.known);
  BERTH_ASSIGN_OR_RETURN(ScoreTable table, ScoreTable::Of(cycle, filtered.passed));
  const std::vector<int64_t>& totals = table.totals();

  PrioritizeResult result{.work = cycle.work()};
  const int64_t top = std::max<int64_t>(cycle.max_total_score(), 1);
  for (size_t i = 0; i < totals.size(); ++i) {
    result.scores.emplace_back(filtered.passed[i]->name(),
                               (totals[i] * kMaxPriority + top / 2) / top);
  }
  if (const auto attempt = attempts_.find(args.pod->uid); attempt != attempts_.end()) {
    attempt->second.scores = std::move(table);
    attempt->second.scored = result.scores;
  }
  return result;
}

DecisionRecordPtr Engine::RecordChoiceOfScheduler(const Pod& pod, const Symbol& node) const {
  DecisionRecord record{
      .profile = pod.scheduler_name, .basis = DecisionRecord::Basis::kScheduler, .nodes = {node}};
  if (const auto found = attempts_.find(pod.uid); found != attempts_.end()) {
    const Attempt& attempt = found->second;
    record.candidates = attempt.candidates;
    record.feasible = attempt.feasible;
    const auto winner =
        std::ranges::find(attempt.scored, node, [](const auto& each) { return each.first; });
    if (winner != attempt.scored.end()) {
      attempt.scores.Summarize(
          winner - attempt.scored.begin(),
          [&](size_t i) -> const Symbol& { return attempt.scored[i].first; }, record);
    }
  }
  return std::make_shared<const DecisionRecord>(std::move(record));
}

absl::StatusOr<std::optional<Labels>> Engine::BeginBind(const PodPtr& pod,
                                                        const BindingArgs& args) {
  const MutexLock lock(mutex_);
  AdvanceTime();
  // Remote plugins have already been asked about a pod that came through Filter.
  const auto remote_results =
      attempts_.contains(pod->uid)
          ? std::make_shared<const RemoteResults>()
          : CallRemotePlugins({.pod = pod, .node_names = {args.node.view()}});
  if (pod->deleting) return Refuse("the pod is being deleted");
  const Booking* booking = bookings_.Find(pod->uid);
  const Symbol assigned = pod->node_name.empty() ? AssignedNode(*pod) : pod->node_name;
  if (!assigned.empty() && assigned != args.node) {
    return Refuse("the pod is already bound to {}", assigned);
  }
  if (!assigned.empty() && (booking == nullptr || booking->bound)) return std::nullopt;
  if (!args.dry_run) {
    OnCall();
    BERTH_ASSIGN_OR_RETURN(const bool held, IsHeldAtBarrier(pod, args.node));
    if (held) return Refuse("the rest of its group has not reached Bind");
    // Without a barrier, kube-scheduler has chosen for itself, and the node must be checked.
    if (const Reservation* own = reservations_.OfPod(pod->uid);
        own != nullptr && !own->has_barrier())
      reservations_.Release(own->key);
    booking = bookings_.Find(pod->uid);
  }

  if (booking == nullptr || booking->node != args.node) {
    Decision decision{pod, args.node};
    if (const Profile* profile = config_.Find(pod->scheduler_name)) {
      BERTH_ASSIGN_OR_RETURN(decision, CheckNode(pod, *profile, *remote_results, args.node));
      decision.record = RecordChoiceOfScheduler(*pod, args.node);
    }
    if (!args.dry_run) bookings_.Book(std::move(decision));
  }
  if (args.dry_run) return std::nullopt;
  if (absl::Status renewed = RenewDevices(*bookings_.Find(pod->uid)); !renewed.ok()) {
    if (reservations_.OfPod(pod->uid) == nullptr) bookings_.Release(pod->uid);
    reservations_.BindEnded(pod->uid, BindOutcome::kRefused);
    NotifyBarriers();
    return renewed;
  }
  bookings_.BindStarted(pod->uid);
  return bookings_.Find(pod->uid)->BindingAnnotations();
}

absl::StatusOr<Decision> Engine::CheckNode(const PodPtr& pod, const Profile& profile,
                                           const RemoteResults& remote_results,
                                           const Symbol& node) {
  const NodeInfo* info = cluster_.FindNode(node.view());
  if (info == nullptr) return Refuse("{}", ReasonText("cache", kUnknownNode));
  WhatIf what_if(cluster_);
  what_if.RemovePod(pod->uid);
  ScheduleTrace trace;
  Decision decision =
      Schedule(pod, profile, cluster_,
               {.nodes = NodeSpan(&info, 1), .remote_results = &remote_results}, &trace);
  if (!decision.node.empty()) return decision;
  const Cycle::Refusal& refusal = trace.filtered.refused.front();
  return Refuse("{}", ReasonText(refusal.by->name.view(), refusal.verdict.reason));
}

void Engine::EndBind(const PodPtr& pod, BindOutcome outcome) {
  const MutexLock lock(mutex_);
  AdvanceTime();
  bookings_.BindEnded(pod->uid, outcome);
  reservations_.BindEnded(pod->uid, outcome);
  NotifyBarriers();
  if (outcome != BindOutcome::kBound) annotation_sync_.MarkDirty(pod);
}

absl::StatusOr<std::vector<PreemptionCandidate>> Engine::Preempt(const PreemptionArgs& args) {
  const MutexLock lock(mutex_);
  AdvanceTime();
  const auto remote_results =
      CallRemotePlugins({.pod = args.pod, .every_node = true}, /*preempting=*/true);
  const Pod& pod = *args.pod;
  const Profile* profile = config_.Find(pod.scheduler_name);
  if (profile == nullptr) return args.candidates;
  OnCall();
  const Reservation* own = reservations_.OfPod(pod.uid);
  std::vector<PreemptionCandidate> kept;
  if (!moves_.NodeFor(args.pod).empty()) return kept;
  if (own != nullptr && own->phase != Reservation::Phase::kDraining &&
      (own->is_group || own->preempted))
    return kept;
  // kube-scheduler would evict for one member, whether or not the rest then fit.
  const SchedulingUnit unit = planner_.UnitOf(args.pod, *profile);
  if (unit.is_group() && (unit.together || planner_.CanEvict(*profile))) {
    PlanGroup(unit, {.pod = args.pod, .every_node = true}, *profile, *remote_results);
    return kept;
  }
  kept = VetCandidates(args, *profile, *remote_results);
  if (kept.empty()) {
    TryPreempt(unit, *profile, *remote_results);
  } else {
    if (own != nullptr) reservations_.Release(own->key);
    requeuer_.PauseForPreemption(pod.uid);
  }
  return kept;
}

std::vector<PreemptionCandidate> Engine::VetCandidates(const PreemptionArgs& args,
                                                       const Profile& profile,
                                                       const RemoteResults& remote_results) {
  const Pod& pod = *args.pod;
  WhatIf without_pod(cluster_);
  without_pod.RemovePod(pod.uid);
  reservations_.RemoveYielding(SchedulingUnit::Alone(args.pod), without_pod);
  std::vector<PreemptionCandidate> kept;
  if (FitsWithoutEvicting(args.pod, profile, remote_results)) return kept;

  // Remote plugins answered with the victims in place.
  const RemoteResults after_evictions = remote_results.WithoutResolvable();
  Cycle cycle = Cycle::Prepare(profile, {pod, cluster_}, &after_evictions);
  // kube-scheduler retries a pod that an extender refused before its victims show as terminating,
  // and would evict again on another node.
  const Symbol evicting_on =
      requeuer_.IsPausedForPreemption(pod.uid) ? pod.nominated_node : Symbol();
  for (const PreemptionCandidate& candidate : args.candidates) {
    const NodeInfo* node = cluster_.FindNode(candidate.node.view());
    if (node == nullptr || (!evicting_on.empty() && candidate.node != evicting_on)) continue;
    std::vector<PodPtr> victims;
    for (const Symbol& uid : candidate.victims) {
      if (const PlacedPod* placed = cluster_.FindPlacement(uid)) victims.push_back(placed->pod);
    }
    if (planner_.CanEvict(profile) && SplitsGroup(victims, cluster_)) continue;
    CycleWhatIf what_if(cycle, cluster_);
    for (const Symbol& victim : candidate.victims) what_if.RemovePod(victim);
    if (cycle.Filter({&node, 1}).refused.empty()) kept.push_back(candidate);
  }
  return kept;
}

// kube-scheduler turns to preemption when we refuse its sample of the nodes, though the pod may fit
// on another node, or will once a booking has expired.
bool Engine::FitsWithoutEvicting(const PodPtr& pod, const Profile& profile,
                                 const RemoteResults& remote_results) {
  const auto attempt = attempts_.find(pod->uid);
  // The refusal and the Preempt that it causes belong to one of kube-scheduler's cycles.
  if (attempt == attempts_.end() || !attempt->second.refused ||
      cluster_.now() - attempt->second.at > absl::Seconds(5)) {
    return false;
  }
  if (requeuer_.WouldPlace(pod, profile, remote_results)) return true;
  WhatIf what_if(cluster_);
  for (const auto& [uid, booking] : bookings_.all()) {
    if (booking.can_move() && !booking.reserved && !bookings_.IsProvisioning(booking))
      what_if.RemovePod(uid);
  }
  return requeuer_.WouldPlace(pod, profile, remote_results);
}

Engine::CandidateNodes Engine::FindNodes(const ExtenderArgs& args, WhatIf& what_if) const {
  if (args.every_node) return {.known = {cluster_.nodes().begin(), cluster_.nodes().end()}};
  CandidateNodes nodes;
  nodes.known.reserve(args.node_names.size() + args.nodes.size());
  for (const NodePtr& node : args.nodes) {
    const auto* cached = cluster_.Find<Node>(node->key);
    if (cached == nullptr || node->version.empty() || cached->version != node->version) {
      what_if.Apply(node);
    }
    nodes.known.push_back(cluster_.FindNode(node->name().view()));
  }
  const auto& finder = cluster_.Track<NodeFinder>();
  for (const std::string_view name : args.node_names) {
    if (const NodeInfo* node = finder.Find(name)) {
      nodes.known.push_back(node);
    } else {
      nodes.unknown.emplace_back(name);
    }
  }
  return nodes;
}

std::vector<Symbol> Engine::NodeNames(const ExtenderArgs& args) const {
  std::vector<Symbol> all(args.node_names.begin(), args.node_names.end());
  for (const NodePtr& node : args.nodes) all.push_back(node->name());
  for (const NodeInfo* node : args.every_node ? cluster_.nodes() : NodeSpan()) {
    all.push_back(node->name());
  }
  return all;
}

Symbol Engine::AssignedNode(const Pod& pod) const {
  const Booking* booking = bookings_.Find(pod.uid);
  if (booking != nullptr) return booking->can_move() ? Symbol() : booking->node;
  const PlacedPod* placed = cluster_.FindPlacement(pod.uid);
  return placed != nullptr ? placed->node->name() : Symbol();
}

}  // namespace berth
