#include "engine/offline/simulation.h"

#include <algorithm>
#include <map>

#include "engine/offline/admission.h"
#include "engine/offline/provisioning.h"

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
    if (auto rejection = CreateClaim(claim))
      rejected_claims_.emplace(claim->key, *std::move(rejection));
  }
}

std::optional<Reason> Simulation::AdmitReplica(const Replica& replica) {
  if (auto rejection = Admit(*replica.pod, cluster_)) return rejection;
  for (const ClaimPtr& claim : replica.claims) {
    if (cluster_.Get(Kind::kClaim, claim->key)) continue;
    if (auto rejection = CreateClaim(claim)) return rejection;
  }
  for (const PodClaim& use : replica.pod->claims) {
    if (const auto found = rejected_claims_.find({replica.pod->key.ns, use.name});
        found != rejected_claims_.end())
      return found->second;
  }
  return quotas_.Charge(*replica.pod);
}

void Simulation::Submit(Replica replica, bool may_retry) {
  if (std::optional<Reason> rejection = AdmitReplica(replica)) {
    if (may_retry && rejection->plugin == kQuotaPlugin) {
      over_quota_.push_back(std::move(replica));
    } else {
      unscheduled_.push_back({std::move(replica.pod), std::move(rejection)});
    }
    return;
  }
  what_if_.Apply(replica.pod);
  queue_.push_back(std::move(replica.pod));
}

void Simulation::Delete(const PodPtr& pod) {
  quotas_.Refund(*pod);
  what_if_.Remove(Kind::kPod, pod->key);
}

void Simulation::Reschedule(const PodPtr& pod) {
  auto again = std::make_shared<Pod>(*pod);
  again->node_name = again->nominated_node = {};
  again->started = again->unready = false;
  again->started_at = again->scheduled_at = absl::InfiniteFuture();
  for (const PodClaim& use : pod->claims) {
    if (use.ephemeral)
      what_if_.Remove(Kind::kClaim, {pod->key.ns, use.name});  // It is deleted with its pod.
  }
  what_if_.Apply(again);
  for (const PodClaim& use : pod->claims) {
    if (use.ephemeral) ProvisionImmediate(*use.ephemeral, what_if_);
  }
  queue_.push_back(std::move(again));
}

Budgets& Simulation::budgets() { return budgets_ ? *budgets_ : budgets_.emplace(cluster_); }

void Simulation::EvictVictims(const Decision& decision) {
  if (options_.cache != nullptr) options_.cache->Clear();
  for (const PodPtr& victim : decision.victims) {
    evictions_.push_back({victim, decision.pod->key});
    for (const DisruptionBudget* budget : budgets().Covering(*victim)) budgets().Spend(*budget);
    if (victim->owner.empty() || victim->deleting) {
      Delete(victim);
    } else {
      Reschedule(victim);
    }
  }
}

bool Simulation::ScheduleOne(const PodPtr& pod) {
  const Decision decision = Schedule(pod, profiles_.For(*pod), cluster_, options_);
  if (!decision.victims.empty()) EvictVictims(decision);
  const NodeInfo* node = decision.node.empty() ? nullptr : cluster_.FindNode(decision.node.view());
  std::optional<Reason> failure =
      node != nullptr ? ProvisionFor(*pod, node->node(), what_if_) : std::nullopt;
  if (node == nullptr || failure) {
    unscheduled_.push_back({pod, std::move(failure)});
    return false;
  }
  placed_.push_back(Commit(decision, what_if_, CommitAs::kBound));
  if (options_.cache != nullptr) options_.cache->PodPlacedOn(*node);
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
  constexpr size_t kMinQueueToCache = 8;
  std::optional<EquivalenceCache> cache;
  if (queue_.size() >= kMinQueueToCache && !options_.pick)
    options_.cache = &cache.emplace(cluster_);
  options_.budgets_for_preemption = nullptr;
  if (preempting == Preempting::kYes) {
    options_.budgets_for_preemption = [this]() -> const Budgets& { return budgets(); };
  }
  size_t done = 0;
  while (!queue_.empty()) {
    const std::vector<PodPtr> round = ByPriority(std::exchange(queue_, {}));
    const size_t total = done + round.size();
    size_t stale = 0;  // So many of the unscheduled were tried before the last placement.
    const Pod* refused = nullptr;
    for (const PodPtr& pod : round) {
      if (progress_) progress_(done, total);
      ++done;
      if (cluster_.Get(Kind::kPod, pod->key) != pod) continue;  // It has been deleted since.
      if (refused != nullptr && pod->IsScheduledLike(*refused)) {
        unscheduled_.push_back({pod, unscheduled_.back().reason});
        continue;
      }
      const bool placed = ScheduleOne(pod);
      refused = placed ? nullptr : pod.get();
      if (placed) stale = unscheduled_.size();
    }
    RequeueIfStale(stale);
  }
  options_.cache = nullptr;
}

std::vector<PodPtr> Simulation::Placed() const {
  std::vector<PodPtr> current = placed_;
  std::erase_if(current,
                [&](const PodPtr& pod) { return cluster_.Get(Kind::kPod, pod->key) != pod; });
  return current;
}

}  // namespace berth
