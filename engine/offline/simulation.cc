#include "engine/offline/simulation.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "engine/alike.h"
#include "engine/offline/admission.h"
#include "engine/offline/diagnosis.h"
#include "engine/offline/independence.h"
#include "engine/offline/provisioning.h"
#include "engine/replacement.h"
#include "engine/victims.h"

namespace berth {
namespace {

std::vector<PodPtr> ByPriority(std::vector<PodPtr> pods) {
  std::multimap<int32_t, PodPtr, std::greater<>> sorted;  // Equal keys keep their order.
  for (PodPtr& pod : pods) sorted.emplace_hint(sorted.end(), pod->priority, std::move(pod));
  pods.clear();
  for (auto& [priority, pod] : sorted) pods.push_back(std::move(pod));
  return pods;
}

}  // namespace

void Recreate(const Pod& pod, PodPtr again, WhatIf& what_if) {
  for (const PodClaim& use : pod.claims) {
    if (use.ephemeral) what_if.Remove(Kind::kClaim, {pod.key.ns, use.name});
  }
  for (const auto& [entry, name] : pod.generated_claims)
    what_if.Remove(Kind::kResourceClaim, {pod.key.ns, name});
  what_if.Apply(std::move(again));
  for (const PodClaim& use : pod.claims) {
    if (use.ephemeral) ProvisionImmediate(*use.ephemeral, what_if);
  }
}

std::optional<Reason> Simulation::CreateClaim(const ClaimPtr& claim) {
  if (auto rejection = Admit(*claim, cluster_)) return rejection;
  if (auto rejection = quotas_.Charge(*claim)) return rejection;
  what_if_.Apply(claim);
  ProvisionImmediate(*claim, what_if_);
  return std::nullopt;
}

void Simulation::CreateNewClaims() {
  std::vector<ClaimPtr> claims;
  for (const auto& [key, object] : cluster_.objects(Kind::kClaim)) {
    if (object->As<Claim>()->IsNew())
      claims.push_back(std::static_pointer_cast<const Claim>(object));
  }
  std::ranges::sort(claims, {}, &Claim::key);
  for (const ClaimPtr& claim : claims) {
    if (!new_claims_.contains(claim->key)) new_claims_.emplace(claim->key, CreateClaim(claim));
  }
}

void Simulation::CreateOwner(const Object& owner, const WorkloadId& workload) {
  if (auto rejection = quotas_.Charge(owner))
    rejected_owners_.emplace(workload, *std::move(rejection));
}

std::optional<Reason> Simulation::AdmitReplica(const Replica& replica) {
  if (!rejected_owners_.empty()) {
    const auto found = rejected_owners_.find(WorkloadId::Of(*replica.pod));
    if (found != rejected_owners_.end()) return found->second;
  }
  if (auto rejection = Admit(*replica.pod, cluster_)) return rejection;
  for (const ClaimPtr& claim : replica.claims) {
    if (cluster_.Get(Kind::kClaim, claim->key)) continue;
    if (auto rejection = CreateClaim(claim)) return rejection;
  }
  for (const PodClaim& use : replica.pod->claims) {
    if (const auto found = new_claims_.find({replica.pod->key.ns, use.name});
        found != new_claims_.end() && found->second)
      return found->second;
  }
  for (const ResourceClaimRef& ref : replica.pod->resource_claims) {
    const auto* claim = cluster_.Find<dra::ResourceClaim>({replica.pod->key.ns, ref.claim});
    if (replica.names_node && (claim == nullptr || !claim->allocation)) {
      return Rejection(
          kDynamicResources,
          "it has a nodeName, so no scheduler allocates its claims; use a nodeSelector");
    }
    if (claim == nullptr || claim->stored || charged_claims_.contains(claim->key)) continue;
    if (auto rejection = quotas_.Charge(*claim)) return rejection;
    charged_claims_.insert(claim->key);
  }
  return quotas_.Charge(*replica.pod);
}

void Simulation::Submit(Replica replica, bool may_retry) {
  if (std::optional<Reason> rejection = AdmitReplica(replica)) {
    if (may_retry && rejection->plugin == kQuotaPlugin) {
      over_quota_.push_back(std::move(replica));
    } else {
      unscheduled_.push_back(
          {std::move(replica.pod), std::move(rejection), std::move(replica.claims)});
    }
    return;
  }
  what_if_.Apply(replica.pod);
  queue_.push_back(std::move(replica.pod));
}

void Simulation::Enqueue(PodPtr pod) {
  std::optional<Reason> rejection = quotas_.RejectionOfClaims(*pod);
  if (!rejection) {
    queue_.push_back(std::move(pod));
    return;
  }
  rejection->plugin = Symbol(kDynamicResources);  // The pod itself is admitted, and stays.
  unscheduled_.push_back({std::move(pod), std::move(rejection)});
}

void Simulation::Delete(const PodPtr& pod) {
  quotas_.Refund(*pod);
  what_if_.Remove(Kind::kPod, pod->key);
}

void Simulation::Forget(const ObjectKey& key) {
  std::erase_if(unscheduled_, [&](const Unscheduled& entry) { return entry.pod->key == key; });
  std::erase_if(over_quota_, [&](const Replica& replica) { return replica.pod->key == key; });
}

void Simulation::Terminate(const ObjectKey& key) {
  Forget(key);
  const PodPtr pod = cluster_.Get<Pod>(key);
  if (!pod || pod->deleting) return;
  if (pod->node_name.empty()) {
    Delete(pod);
    freed_ = true;
    return;
  }
  what_if_.Edit<Pod>(key, [](Pod& edited) { edited.deleting = true; });
  terminating_.push_back(key);
}

bool Simulation::FinishTerminating() {
  for (const ObjectKey& key : std::exchange(terminating_, {})) {
    const PodPtr pod = cluster_.Get<Pod>(key);
    if (!pod || !pod->deleting) continue;
    const NodeInfo* node = cluster_.FindNode(pod->node_name.view());
    if (node != nullptr && node->node().not_ready) continue;  // No kubelet confirms it.
    Delete(pod);
    freed_ = true;
  }
  if (!std::exchange(freed_, false)) return false;
  for (Unscheduled& entry : std::exchange(unscheduled_, {})) {
    if (!entry.reason) {
      queue_.push_back(std::move(entry.pod));
    } else if (entry.reason->plugin == kQuotaPlugin) {
      Create({std::make_shared<Pod>(*entry.pod), std::move(entry.claims)});
    } else if (entry.reason->plugin != kAttachPlugin) {
      unscheduled_.push_back(std::move(entry));
    } else if (PodPtr started = Start(entry.pod)) {
      placed_.push_back(std::move(started));
    }
  }
  return true;
}

void Simulation::Complete(const PodPtr& pod) {
  completed_.push_back(pod);
  Delete(pod);
  freed_ = true;
}

PodPtr Simulation::Start(const PodPtr& pod) {
  const Findings errors = MultiAttachErrors(*pod, cluster_);
  if (pod->unready == errors.empty())
    what_if_.Edit<Pod>(pod->key, [&](Pod& edited) { edited.unready = !errors.empty(); });
  PodPtr current = cluster_.Get<Pod>(pod->key);
  if (errors.empty()) return current;
  Forget(pod->key);
  unscheduled_.push_back(
      {std::move(current), Reason{Symbol(kAttachPlugin), errors[0].cause, errors[0].message}});
  return nullptr;
}

bool Simulation::IsAvailable(const ObjectKey& key) const {
  const auto* pod = cluster_.Find<Pod>(key);
  if (pod == nullptr || pod->unready || pod->deleting || pod->finished) return false;
  const NodeInfo* node = cluster_.FindNode(pod->node_name.view());
  return node != nullptr && !node->node().not_ready;
}

std::optional<std::string> Simulation::Evict(const PodPtr& pod) {
  if (!pod->claims.empty()) Forget(pod->key);  // It may be waiting for a volume.
  if (std::optional<std::string> why = WhyNotReplaced(*pod, cluster_)) {
    Delete(pod);
    return why;
  }
  if (pod->owner.kind == "Job") {
    what_if_.Edit<Job>({pod->key.ns, pod->owner.name}, [](Job& job) {
      if (job.retries_left) --*job.retries_left;
    });
  }
  queue_.push_back(UnboundCopyOf(*pod));
  Recreate(*pod, queue_.back(), what_if_);
  return std::nullopt;
}

Budgets& Simulation::budgets() { return budgets_ ? *budgets_ : budgets_.emplace(cluster_); }

void Simulation::EvictVictims(const Decision& decision) {
  cache_.ForgetClasses();
  refused_.clear();
  for (const PodPtr& victim : decision.victims) {
    for (const DisruptionBudget* budget : budgets().Covering(*victim)) budgets().Spend(*budget);
    if (victim->deleting) Delete(victim);
    evictions_.push_back({victim, decision.pod, victim->deleting ? std::nullopt : Evict(victim)});
  }
}

bool Simulation::ScheduleOne(const PodPtr& pod) {
  ++attempts_;
  if (options_.tie_seed != 0) options_.tie_seed = StableHash(std::to_string(options_.tie_seed)) | 1;
  const Profile& profile = profiles_.For(*pod);
  if (places_groups_ && group::HasPodGroupSpec(*pod)) {
    const SchedulingUnit unit = UnitToExplain(pod, profile, cluster_);
    if (unit.is_group()) return ScheduleGroup(unit, profile);
  }
  return Bind(Schedule(pod, profile, cluster_, options_));
}

bool Simulation::ScheduleGroup(const SchedulingUnit& unit, const Profile& profile) {
  const PlanOptions options{.tie_seed = options_.tie_seed};
  Plan plan = PlanUnit(unit, profile, cluster_, options);
  if (!plan.ok() && options_.budgets_for_preemption && MayEvictFor(unit, profile, cluster_))
    plan = PlanWithVictims(unit, profile, cluster_, RulesOfPreemption(unit, budgets()), options);
  if (!plan.ok()) {
    // Where Berth does not evict, kube-scheduler may for one member.
    const Decision alone = unit.together || profile.evicts
                               ? Decision{}
                               : Schedule(unit.pod, profile, cluster_, options_);
    return Bind(alone.victims.empty() ? Decision{unit.pod} : alone);
  }
  for (const PlacedPod& victim : plan.victims) plan.decisions[0].victims.push_back(victim.pod);
  bool bound = true;
  for (const Decision& decision : plan.decisions) {
    Forget(decision.pod->key);
    bound &= Bind(decision);
  }
  return bound;
}

bool Simulation::Bind(const Decision& decision) {
  const PodPtr& pod = decision.pod;
  if (!decision.victims.empty()) EvictVictims(decision);
  const NodeInfo* node = decision.node.empty() ? nullptr : cluster_.FindNode(decision.node.view());
  std::optional<Reason> failure =
      node != nullptr ? ProvisionFor(*pod, node->node(), what_if_) : std::nullopt;
  if (node == nullptr || failure) {
    unscheduled_.push_back({pod, std::move(failure)});
    return false;
  }
  PodPtr bound = Commit(decision, what_if_, CommitAs::kBound);
  if (!refused_.empty()) bound_.push_back(bound);
  if (!bound->claims.empty()) bound = Start(bound);
  if (bound) placed_.push_back(std::move(bound));
  return true;
}

// A placement can be what another pod was waiting for, as with affinity or a skew.
void Simulation::RequeueIfStale(size_t stale) {
  const auto is_final = [](const Unscheduled& unscheduled) {
    return unscheduled.reason.has_value();
  };
  if (std::ranges::all_of(std::span(unscheduled_).first(stale), is_final)) return;
  for (const Unscheduled& unscheduled : unscheduled_) {
    if (!is_final(unscheduled)) queue_.push_back(unscheduled.pod);
  }
  std::erase_if(unscheduled_, std::not_fn(is_final));
}

void Simulation::Run(Preempting preempting) {
  for (Replica& replica : std::exchange(over_quota_, {}))
    Submit(std::move(replica), /*may_retry=*/false);
  constexpr int64_t kMinPodsToCache = 8;
  const bool caches =
      attempts_ + std::ssize(queue_) >= kMinPodsToCache && !options_.pick && options_.tie_seed == 0;
  options_.cache = caches ? &cache_ : nullptr;
  options_.budgets_for_preemption = nullptr;
  if (preempting == Preempting::kYes) {
    options_.budgets_for_preemption = [this]() -> const Budgets& { return budgets(); };
  }
  for (size_t done = 0; !queue_.empty();) {
    const std::vector<PodPtr> round = ByPriority(std::exchange(queue_, {}));
    RunRound(round, done);
    done += round.size();
  }
  if (!keeps_classes_) cache_.ForgetClasses();
  refused_.clear();
  bound_.clear();
}

void Simulation::RunRound(std::span<const PodPtr> round, size_t done) {
  const size_t total = done + round.size();
  size_t stale = 0;  // So many of the unscheduled were tried before the last placement.
  const Pod* refused = nullptr;
  std::function<bool(const Pod&)> hint;  // Of `refused`.
  for (const PodPtr& pod : round) {
    if (progress_) progress_(done, total);
    ++done;
    if (cluster_.Find<Pod>(pod->key) != pod.get()) continue;  // It has been deleted since.
    if (!MayFitNow(*pod)) {
      unscheduled_.push_back({pod});
      refused = nullptr;
      continue;
    }
    const bool like_refused =
        refused != nullptr && AreScheduledAlike(*pod, *refused, profiles_.For(*pod), cluster_);
    if (like_refused) unscheduled_.push_back({pod, unscheduled_.back().reason});
    const bool placed = !like_refused && ScheduleOne(pod);
    refused = placed ? nullptr : pod.get();
    if (placed) {
      stale = unscheduled_.size();
    } else if (!group::HasPodGroupSpec(*pod)) {
      // As it is now: what refuses the pod may have no say once more pods are placed.
      if (!like_refused) hint = HintFor(*pod, profiles_, cluster_);
      refused_[pod->uid] = {hint, bound_.size()};
    }
    stale = std::min(stale, unscheduled_.size());
  }
  RequeueIfStale(stale);
}

bool Simulation::MayFitNow(const Pod& pod) {
  const auto found = refused_.find(pod.uid);
  if (found == refused_.end()) return true;
  Refused& refused = found->second;
  const auto since = std::span(bound_).subspan(std::exchange(refused.bound_before, bound_.size()));
  return std::ranges::any_of(since,
                             [&](const PodPtr& other) { return refused.depends_on(*other); });
}

void Simulation::UseFirstFitIfAmple() {
  if (FitInAnyOrder(queue_, profiles_, cluster_)) UseFirstFit();
}

std::vector<PodPtr> Simulation::Placed() const {
  std::vector<PodPtr> current = placed_;
  std::erase_if(current,
                [&](const PodPtr& pod) { return cluster_.Get(Kind::kPod, pod->key) != pod; });
  current.insert(current.end(), completed_.begin(), completed_.end());
  return current;
}

}  // namespace berth
