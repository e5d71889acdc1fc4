// The half of Engine that answers the four calls.
#include <algorithm>

#include "engine/engine.h"
#include "engine/node_finder.h"
#include "kube/model/rehearsal.h"

namespace berth {
namespace {

std::string ReasonText(std::string_view source, std::string_view reason) {
  return fmt::format("{}{}: {}", kReasonPrefix, source, reason);
}

void AddFailures(std::span<const Cycle::Refusal> refused, FilterAnswer& answer) {
  absl::flat_hash_map<std::pair<const ProfilePlugin*, std::string_view>, size_t> numbers;
  for (const auto& [node, by, verdict] : refused) {
    const auto [number, added] = numbers.try_emplace({by, verdict.reason}, answer.reasons.size());
    if (added) answer.reasons.push_back(ReasonText(by->name.view(), verdict.reason));
    answer.failures.push_back({node->name(), number->second, verdict.resolvable});
  }
}

void AddFailures(std::span<const Symbol> nodes, std::string_view reason, FilterAnswer& answer) {
  for (const Symbol& node : nodes) answer.failures.push_back({node, answer.reasons.size()});
  if (!nodes.empty()) answer.reasons.push_back(ReasonText("cache", reason));
}

template <typename... Args>
absl::Status Refuse(fmt::format_string<Args...> format, Args&&... args) {
  return absl::FailedPreconditionError(fmt::format(format, std::forward<Args>(args)...));
}

constexpr std::string_view kUnknownNode = "no such node is known";

}  // namespace

Engine::Offered Engine::Resolve(const Offer& offer, Rehearsal& rehearsal) const {
  if (offer.every_node) return {.known = {cluster_.nodes().begin(), cluster_.nodes().end()}};
  Offered offered;
  offered.known.reserve(offer.node_names.size() + offer.nodes.size());
  for (const NodePtr& node : offer.nodes) {
    const auto* cached = cluster_.Find<Node>(node->key);
    if (cached == nullptr || node->version.empty() || cached->version != node->version) {
      rehearsal.Apply(node);
    }
    offered.known.push_back(cluster_.FindNode(node->name().view()));
  }
  const auto& finder = cluster_.Track<NodeFinder>();
  for (const std::string_view name : offer.node_names) {
    if (const NodeInfo* node = finder.Find(name)) {
      offered.known.push_back(node);
    } else {
      offered.unknown.emplace_back(name);
    }
  }
  return offered;
}

std::shared_ptr<const Advice> Engine::Consult(const Offer& offer,
                                              std::unique_lock<std::mutex>& lock) {
  auto advice = std::make_shared<Advice>();
  const Profile* profile = config_.Find(offer.pod->scheduler_name);
  if (profile == nullptr || !profile->HasAdvisers()) return advice;
  // A copy, which keeps the adviser alive through a change of configuration.
  std::vector<std::pair<ProfilePlugin, Adviser::Question>> questions;
  {
    Rehearsal rehearsal(cluster_);
    rehearsal.Lift(offer.pod->uid);
    const Offered offered = Resolve(offer, rehearsal);
    for (const ProfilePlugin& plugin : profile->plugins) {
      if (const Adviser* adviser = plugin.adviser())
        questions.emplace_back(plugin, adviser->Draft(*offer.pod, offered.known));
    }
  }
  lock.unlock();
  for (const auto& [plugin, question] : std::exchange(questions, {})) {
    const absl::Time start = clock_();
    Opinions opinions = question();
    advice->by_plugin[plugin.name] = {std::move(opinions), clock_() - start};
  }
  lock = Enter();
  return advice;
}

std::vector<Symbol> Engine::NamesIn(const Offer& offer) const {
  std::vector<Symbol> all(offer.node_names.begin(), offer.node_names.end());
  for (const NodePtr& node : offer.nodes) all.push_back(node->name());
  for (const NodeInfo* node : offer.every_node ? cluster_.nodes() : NodeSpan()) {
    all.push_back(node->name());
  }
  return all;
}

Symbol Engine::SettledNode(const Pod& pod) const {
  const Booking* booking = bookings_.Find(pod.uid);
  if (booking != nullptr) return booking->open() ? Symbol() : booking->node;
  const Placement* placement = cluster_.FindPlacement(pod.uid);
  return placement != nullptr ? placement->node->name() : Symbol();
}

absl::StatusOr<FilterAnswer> Engine::Filter(const Offer& offer, const FilterOptions& options) {
  auto lock = Enter();
  const std::shared_ptr<const Advice> advice = Consult(offer, lock);
  const PodPtr& pod = offer.pod;
  if (!options.dry_run) last_advice_ = {pod->uid, advice};
  const Profile* profile = config_.Find(pod->scheduler_name);
  if (profile == nullptr) {
    if (!options.dry_run) attempts_[pod->uid] = {pod, cluster_.now()};
    return FilterAnswer{.passed = NamesIn(offer)};
  }
  const Symbol settled = SettledNode(*pod);
  if (settled.empty()) return Decide(offer, *profile, *advice, options);

  FilterAnswer answer;
  std::vector<Symbol> others = NamesIn(offer);
  if (std::erase(others, settled) > 0) answer.passed.push_back(settled);
  AddFailures(others, "the pod is already bound to another node", answer);
  return answer;
}

absl::StatusOr<FilterAnswer> Engine::Decide(const Offer& offer, const Profile& profile,
                                            const Advice& advice, const FilterOptions& options) {
  const PodPtr& pod = offer.pod;
  Rehearsal rehearsal(cluster_);
  Attempt unrecorded;
  Attempt& attempt = options.dry_run ? unrecorded : attempts_[pod->uid];
  attempt.pod = pod;
  attempt.at = cluster_.now();
  if (options.dry_run) {
    rehearsal.Lift(pod->uid);
  } else {
    bookings_.Release(pod->uid);
  }

  const Offered offered = Resolve(offer, rehearsal);
  Cycle cycle = Cycle::Prepare(profile, {*pod, cluster_}, &advice);
  Cycle::Filtered filtered = cycle.Filter(offered.known);
  std::vector<const NodeInfo*>& passed = filtered.passed;
  if (profile.mode == Mode::kDecide && !passed.empty()) {
    // Whatever stopped the pod there after we chose it may do so again.
    const auto last = std::ranges::find(passed, attempt.last_winner, &NodeInfo::name);
    if (last != passed.end() && passed.size() > 1) passed.erase(last);
    if (const absl::StatusOr<const NodeInfo*> winner = cycle.Best(passed); winner.ok()) {
      passed = {*winner};
      attempt.last_winner = (*winner)->name();
    } else {
      filtered = cycle.Filter(offered.known);
    }
  }
  const bool decides = profile.mode == Mode::kDecide && !passed.empty();
  attempt.refused = passed.empty();

  FilterAnswer answer;
  if (passed.empty() ||
      filtered.refused.size() + offered.unknown.size() <= options.most_needless_reasons) {
    AddFailures(filtered.refused, answer);
    AddFailures(offered.unknown, kUnknownNode, answer);
  }
  for (const NodeInfo* node : passed) answer.passed.push_back(node->name());
  answer.work = cycle.work();
  if (decides && !options.dry_run) bookings_.Book(pod, answer.passed.front(), cycle.annotations());
  return answer;
}

absl::StatusOr<PrioritizeAnswer> Engine::Prioritize(const Offer& offer) {
  auto lock = Enter();
  auto [advised, advice] = std::exchange(last_advice_, {});
  if (!advice || advised != offer.pod->uid) advice = Consult(offer, lock);
  const Profile* profile = config_.Find(offer.pod->scheduler_name);
  if (profile == nullptr) return PrioritizeAnswer{};
  Rehearsal rehearsal(cluster_);
  rehearsal.Lift(offer.pod->uid);
  const Offered offered = Resolve(offer, rehearsal);
  Cycle cycle = Cycle::Prepare(*profile, {*offer.pod, cluster_}, advice.get());
  const Cycle::Filtered filtered = cycle.Filter(offered.known);
  ASSIGN_OR_RETURN(const std::vector<int64_t> totals, cycle.Score(filtered.passed));

  PrioritizeAnswer answer{.work = cycle.work()};
  const int64_t top = std::max<int64_t>(cycle.top_score(), 1);
  for (size_t i = 0; i < totals.size(); ++i) {
    answer.scores.emplace_back(filtered.passed[i]->name(),
                               (totals[i] * kMaxPriority + top / 2) / top);
  }
  return answer;
}

absl::StatusOr<Labels> Engine::CheckNode(const Pod& pod, const Profile& profile,
                                         const Advice& advice, const Symbol& node,
                                         std::span<const Placement> evicted) const {
  const NodeInfo* info = cluster_.FindNode(node.view());
  if (info == nullptr) return Refuse("{}", ReasonText("cache", kUnknownNode));
  Cycle cycle = Cycle::Prepare(profile, {pod, cluster_, evicted}, &advice);
  const Cycle::Filtered filtered = cycle.Filter({&info, 1});
  if (filtered.refused.empty()) return cycle.annotations();
  const Cycle::Refusal& refusal = filtered.refused.front();
  return Refuse("{}", ReasonText(refusal.by->name.view(), refusal.verdict.reason));
}

absl::StatusOr<std::optional<Labels>> Engine::BeginBind(const PodPtr& pod, const BindCall& call) {
  auto lock = Enter();
  // Advisers have had their say on a pod that came through Filter.
  const auto advice = attempts_.contains(pod->uid)
                          ? std::make_shared<const Advice>()
                          : Consult({.pod = pod, .node_names = {call.node.view()}}, lock);
  if (pod->deleting) return Refuse("the pod is being deleted");
  const Booking* booking = bookings_.Find(pod->uid);
  const Symbol settled = pod->node_name.empty() ? SettledNode(*pod) : pod->node_name;
  if (!settled.empty() && settled != call.node) {
    return Refuse("the pod is already bound to {}", settled);
  }
  if (!settled.empty() && (booking == nullptr || booking->bound)) return std::nullopt;

  if (booking == nullptr || booking->node != call.node) {
    Labels annotations;
    if (const Profile* profile = config_.Find(pod->scheduler_name)) {
      Rehearsal rehearsal(cluster_);
      rehearsal.Lift(pod->uid);
      ASSIGN_OR_RETURN(annotations, CheckNode(*pod, *profile, *advice, call.node));
    }
    if (!call.dry_run) bookings_.Book(pod, call.node, std::move(annotations));
  }
  if (call.dry_run) return std::nullopt;
  bookings_.BindStarted(pod->uid);
  return bookings_.Find(pod->uid)->annotations;
}

void Engine::EndBind(const PodPtr& pod, BindOutcome outcome) {
  const auto lock = Enter();
  bookings_.BindEnded(pod->uid, outcome);
  if (outcome != BindOutcome::kBound) upkeep_.Touch(pod);
}

// kube-scheduler turns to preemption when we refuse its sample, or a place that is only booked.
bool Engine::FitsWithoutEvicting(const Pod& pod, const Profile& profile, const Advice& advice) {
  const auto attempt = attempts_.find(pod.uid);
  // The refusal and the Preempt that it causes belong to one of kube-scheduler's cycles.
  if (attempt == attempts_.end() || !attempt->second.refused ||
      cluster_.now() - attempt->second.at > absl::Seconds(5)) {
    return false;
  }
  if (waker_.HasSomewhereToSend(pod, profile, advice)) return true;
  Rehearsal rehearsal(cluster_);
  for (const auto& [uid, booking] : bookings_.all()) {
    if (booking.open() && !bookings_.IsProvisioning(booking)) rehearsal.Lift(uid);
  }
  return waker_.HasSomewhereToSend(pod, profile, advice);
}

absl::StatusOr<std::vector<Candidate>> Engine::Preempt(const PreemptCall& call) {
  auto lock = Enter();
  const std::shared_ptr<const Advice> advice = Consult({.pod = call.pod, .every_node = true}, lock);
  const Pod& pod = *call.pod;
  const Profile* profile = config_.Find(pod.scheduler_name);
  if (profile == nullptr) return call.candidates;
  Rehearsal without_pod(cluster_);
  without_pod.Lift(pod.uid);
  std::vector<Candidate> kept;
  if (FitsWithoutEvicting(pod, *profile, *advice)) return kept;
  // They were asked with the victims in place.
  const Advice hopeful = advice->WithoutResolvable();
  // kube-scheduler retries a pod that an extender refused before its victims show as terminating,
  // and would evict again on another node.
  const Symbol begun_on = waker_.IsStandingBack(pod.uid) ? pod.nominated_node : Symbol();
  for (const Candidate& candidate : call.candidates) {
    if (!begun_on.empty() && candidate.node != begun_on) continue;
    Rehearsal rehearsal(cluster_);
    for (const Symbol& victim : candidate.victims) rehearsal.Evict(victim);
    absl::Status fits =
        CheckNode(pod, *profile, hopeful, candidate.node, rehearsal.evicted()).status();
    if (fits.ok()) {
      kept.push_back(candidate);
    } else if (!absl::IsFailedPrecondition(fits)) {
      return fits;
    }
  }
  if (!kept.empty()) waker_.StandBack(pod.uid);
  return kept;
}

}  // namespace berth
