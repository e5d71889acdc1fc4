#include "engine/planner.h"

#include <algorithm>

namespace berth {
namespace {

// An eviction whose reply was lost may have happened, which the watch shows by then.
constexpr absl::Duration kPauseAfterFailedEviction = absl::Seconds(5);
constexpr absl::Duration kSpareRefusedVictim = absl::Seconds(30);
constexpr absl::Duration kRetryWithoutRights = absl::Minutes(10);
constexpr int64_t kMaxDraining = 8;

// The pods of a service are replaced when they end, so nothing is gained by waiting for them.
bool RunsToAnEnd(const Pod& pod) {
  const Symbol& owner = pod.owner.kind;
  return !pod.BelongsToNode() && owner != "ReplicaSet" && owner != "ReplicationController" &&
         owner != "StatefulSet" && owner != "RayCluster";
}

bool WantTheSameNodes(const Pod& a, const Pod& b) {
  return a.node_selector == b.node_selector && a.required_node_affinity == b.required_node_affinity;
}

// kube-controller-manager is about to, so no pod need be evicted in their place.
void ReleaseUnusedClaims(WhatIf& what_if) {
  const ClusterView& cluster = what_if.cluster();
  std::vector<ObjectKey> unused;
  cluster.ForEach<dra::ResourceClaim>([&](const dra::ResourceClaim& claim) {
    const auto is_gone = [&](const Owner& consumer) {
      const auto* pod = cluster.Find<Pod>({claim.key.ns, consumer.name});
      return consumer.kind == "pods" &&
             (pod == nullptr || pod->uid != consumer.uid || pod->finished);
    };
    if (!claim.consumers.empty() && std::ranges::all_of(claim.consumers, is_gone))
      unused.push_back(claim.key);
  });
  for (const ObjectKey& key : unused)
    what_if.Edit<dra::ResourceClaim>(key,
                                     [](dra::ResourceClaim& claim) { claim.allocation = nullptr; });
}

auto QueueOrder(const Pod& pod) { return std::tuple(-int64_t{pod.priority}, pod.created, pod.key); }

}  // namespace

SchedulingUnit Planner::UnitOf(const PodPtr& pod, const Profile& profile) const {
  return SchedulingUnit::Of(pod, profile, cluster_,
                            [this](const Symbol& uid) { return reservations_.IsTentative(uid); });
}

Plan Planner::FindFreeRoom(const SchedulingUnit& unit, const Profile& profile, PlanOptions options,
                           bool* displaces) {
  const Reservation* own = reservations_.Find(unit.key);
  const std::vector<PlacedPod> departed =
      own != nullptr && own->preempted ? freed_.Departed() : std::vector<PlacedPod>();
  options.evicted = departed;
  WhatIf what_if(cluster_);
  reservations_.RemoveOwn(unit, what_if);
  Plan plan = PlanUnit(unit, profile, cluster_, options);
  if (plan.ok() || !reservations_.RemoveYielding(unit, what_if)) return plan;
  if (displaces != nullptr) *displaces = true;
  return PlanUnit(unit, profile, cluster_, options);
}

Plan Planner::ReserveFreeRoom(const SchedulingUnit& unit, const Profile& profile,
                              PlanOptions options) {
  bool displaces = false;
  options.record = true;
  Plan plan = FindFreeRoom(unit, profile, std::move(options), &displaces);
  if (!plan.ok()) return plan;
  const Reservation* earlier = reservations_.Find(unit.key);
  const bool preempted = earlier != nullptr && earlier->preempted;
  Reservation& reservation = displaces
                                 ? Reserve(unit, plan, Reservation::Phase::kReady)
                                 : reservations_.Reserve(unit, plan, Reservation::Phase::kReady);
  reservation.preempted = preempted;
  return plan;
}

Reservation& Planner::Reserve(const SchedulingUnit& unit, const Plan& plan,
                              Reservation::Phase phase) {
  for (const Decision& decision : plan.decisions) reservations_.Displace(unit, decision.node);
  return reservations_.Reserve(unit, plan, phase);
}

bool Planner::CanEvict(const Profile& profile) const {
  return profile.evicts && cluster_.now() >= evictions_off_until_;
}

Plan Planner::FindWithout(const SchedulingUnit& unit, const Profile& profile,
                          const VictimRules& rules, const RemoteResults& remote_results) {
  const std::vector<PlacedPod> departed = freed_.Departed();
  WhatIf what_if(cluster_);
  reservations_.RemoveOwn(unit, what_if);
  reservations_.RemoveYielding(unit, what_if);
  if (dra::MayUseDevices(*unit.pod, cluster_)) ReleaseUnusedClaims(what_if);
  return PlanWithVictims(unit, profile, cluster_, rules,
                         {.remote_results = &remote_results, .evicted = departed});
}

Plan Planner::FindVictims(const SchedulingUnit& unit, const Profile& profile,
                          const RemoteResults& remote_results) {
  const auto is_over = [&](const auto& entry) { return entry.second <= cluster_.now(); };
  absl::erase_if(spared_until_, is_over);
  absl::erase_if(paused_until_, is_over);
  const Reservation* own = reservations_.Find(unit.key);
  if (!CanEvict(profile) || !MayEvictFor(unit, profile, cluster_) ||
      paused_until_.contains(unit.key) ||
      (own != nullptr && own->phase != Reservation::Phase::kDraining))
    return {.unplaced = unit.pod};

  absl::flat_hash_set<Symbol> going;
  for (const auto& [key, reservation] : reservations_.all()) {
    for (const PodPtr& victim : reservation.victims) going.insert(victim->uid);
  }
  const Budgets budgets(cluster_);
  VictimRules rules = RulesOfPreemption(unit, budgets);
  rules.may_go = [&, may_go = rules.may_go](const Pod& pod) {
    return may_go(pod) && !spared_until_.contains(pod.uid);
  };
  rules.is_going = [&](const Pod& pod) { return going.contains(pod.uid); };
  return FindWithout(unit, profile, rules, remote_results);
}

void Planner::Preempt(const SchedulingUnit& unit, const Plan& plan) {
  Reservation& reservation =
      Reserve(unit, plan,
              plan.victims.empty() ? Reservation::Phase::kReady : Reservation::Phase::kEvicting);
  reservation.preempted = true;
  for (const PlacedPod& victim : plan.victims) reservation.victims.push_back(victim.pod);
}

std::optional<EvictionRequest> Planner::NextEvictions() {
  for (auto& [key, reservation] : reservations_.all()) {
    if (reservation.phase != Reservation::Phase::kEvicting ||
        std::exchange(reservation.evictions_sent, true))
      continue;
    reservation.evictions_under_way = true;
    EvictionRequest request{key, reservation.name, reservation.priority};
    request.preemptor = std::ranges::min(reservation.members, {}, [](const auto& each) {
                          return each.pod->key;
                        }).pod;
    for (const PodPtr& victim : reservation.victims) {
      const PlacedPod* placed = cluster_.FindPlacement(victim->uid);
      if (placed != nullptr && !placed->pod->deleting) request.victims.push_back(placed->pod);
    }
    return request;
  }
  return std::nullopt;
}

void Planner::EvictionsEnded(const ObjectKey& unit, EvictionOutcome outcome, const Symbol& failed) {
  Reservation* reservation = reservations_.Find(unit);
  if (reservation != nullptr) reservation->evictions_under_way = false;
  if (outcome == EvictionOutcome::kEvicted) return;
  const absl::Time now = cluster_.now();
  if (outcome == EvictionOutcome::kForbidden) evictions_off_until_ = now + kRetryWithoutRights;
  spared_until_[failed] = now + kSpareRefusedVictim;
  paused_until_[unit] = now + kPauseAfterFailedEviction;
  if (reservation != nullptr && reservation->phase == Reservation::Phase::kEvicting)
    reservations_.Release(unit);
}

bool Planner::ReserveDraining(const SchedulingUnit& unit, const Profile& profile,
                              const RemoteResults& remote_results) {
  const Pod& pod = *unit.members[0].pod;
  std::vector<ObjectKey> later;
  int64_t others = 0;
  for (const auto& [key, reservation] : reservations_.all()) {
    if (reservation.phase != Reservation::Phase::kDraining || key == unit.key) continue;
    const Pod& other = *reservation.members[0].pod;
    if (!WantTheSameNodes(pod, other)) {
      ++others;
    } else if (QueueOrder(other) < QueueOrder(pod)) {
      return false;
    } else {
      later.push_back(key);
    }
  }
  if (others >= kMaxDraining) return false;
  Plan plan;
  {
    WhatIf what_if(cluster_);
    for (const ObjectKey& key : later) {
      for (const auto& member : reservations_.Find(key)->members)
        what_if.RemovePod(member.pod->uid);
    }
    plan =
        FindWithout(unit, profile, {.may_go = RunsToAnEnd, .whole_groups = false}, remote_results);
  }
  if (!plan.ok()) {
    reservations_.Release(unit.key);
    return false;
  }
  for (const ObjectKey& key : later) reservations_.Release(key);
  Reserve(unit, plan, Reservation::Phase::kDraining);
  return true;
}

}  // namespace berth
