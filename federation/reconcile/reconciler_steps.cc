#include <algorithm>

#include "federation/policy/hub_kinds.h"
#include "federation/reconcile/dispatch.h"
#include "federation/reconcile/drain.h"
#include "federation/reconcile/publish.h"
#include "federation/reconcile/reconciler.h"
#include "federation/reconcile/removal.h"

// What the reconciler does about it.
namespace berth::federation {
namespace {

// Plans wait so long for a new member. One made without it might stay lopsided for good.
constexpr absl::Duration kFirstProbeWait = absl::Seconds(5);
// It walks every workload, so it is not done for each piece of news.
constexpr absl::Duration kClockCheckInterval = absl::Milliseconds(90);
constexpr absl::Duration kDeletionMemory = absl::Minutes(10);

}  // namespace

Scene Reconciler::SceneAt(absl::Time now, bool hub_is_current) {
  return {hub_, deletions_, members_, hub_id_, settings_.timing, now, hub_is_current};
}

void Reconciler::UpdateMembers(absl::Time now) {
  bool changed = false;
  if (std::exchange(members_changed_, false)) {
    changed = std::erase_if(members_, [&](const auto& entry) {
                return !hub_.Find(MemberId(entry.first));
              }) > 0;
    for (const auto& [id, cluster] : hub_.In(Symbol(kSystemNamespace))) {
      if (id.kind != "KubeFedCluster") continue;
      changed |= members_.try_emplace(id.key.name, *cluster, settings_.profiles, now)
                     .first->second.Describe(*cluster);
    }
  }
  const bool sees_any =
      std::ranges::any_of(members_, [](const auto& entry) { return entry.second.InSight(); });
  for (auto& [name, view] : members_) {
    const Footing footing = view.health.Advance(view.probe.sight, sees_any, settings_.timing, now);
    changed |= std::exchange(view.footing, footing) != footing;
    const bool given_up = footing == Footing::kFailedOver ||
                          now - view.health.silent_since() >= settings_.timing.failover_after;
    changed |= std::exchange(view.given_up, given_up) != given_up;
    changed |= std::exchange(view.planned_with, view.probe.sight) != view.probe.sight;
  }
  if (changed) TouchAll();
}

void Reconciler::ReadScopes() {
  for (const Symbol& ns : std::exchange(to_read_, {})) {
    Scope& scope = scopes_[ns];
    for (const ObjectId& id : scope.Read(ns, hub_, settings_.gate)) {
      scope.workloads.at(id).reported = false;
      to_plan_[ns].insert(id);
    }
    for (const auto& [id, policy] : scope.policies) to_publish_.insert(id);
    to_sweep_.insert(ns);
    if (scope.policies.empty()) scopes_.erase(ns);
  }
}

void Reconciler::FindDue(absl::Time now) {
  if (now < next_clock_check_) return;
  next_clock_check_ = now + kClockCheckInterval;
  for (const ObjectId& id : hub_.TakeDue(now)) Touch({}, id);
  for (auto& [name, view] : members_) {
    for (const ObjectId& id : view.store.TakeDue(now)) Touch(name, id);
  }
  if (now >= next_rebalance_) {
    next_rebalance_ = now + settings_.timing.rebalance_interval;
    TouchAll();
  }
  for (const auto& [ns, swept] : swept_) {
    if (swept.again_at <= now) to_sweep_.insert(ns);
  }
  // A member that is away has yet to be told.
  if (!std::ranges::all_of(members_, [](const auto& entry) { return entry.second.IsWritable(); })) {
    next_expiry_ = now + kDeletionMemory;
  } else if (now >= next_expiry_) {
    next_expiry_ = now + kDeletionMemory;
    deletions_.Expire();
  }
  const bool check_room = now >= next_room_check_ && std::exchange(room_changed_, false);
  if (check_room) next_room_check_ = now + settings_.timing.probe_interval;
  for (const auto& [ns, scope] : scopes_) {
    for (const auto& [id, workload] : scope.workloads) {
      const bool wants_room = workload.tight || (workload.report.applied && !workload.report.ready);
      if (workload.wake_at <= now || (check_room && wants_room && !workload.IsHeld()))
        to_plan_[ns].insert(id);
    }
  }
}

bool Reconciler::AwaitsFirstProbe(absl::Time now) const {
  return std::ranges::any_of(members_, [&](const auto& entry) {
    return !entry.second.heard_from && now < entry.second.first_met + kFirstProbeWait;
  });
}

std::vector<Decision> Reconciler::Decide(absl::Time now) {
  UpdateMembers(now);
  ReadScopes();
  FindDue(now);
  if (to_plan_.empty() || AwaitsFirstProbe(now)) return {};
  Scene scene = SceneAt(now, /*hub_is_current=*/false);
  Replanning replanning(scene);
  std::erase_if(to_plan_, [&](const auto& entry) { return !scopes_.contains(entry.first); });
  for (const auto& [ns, ids] : to_plan_) replanning.Resume(scopes_.at(ns), ids);
  for (const auto& [ns, ids] : std::exchange(to_plan_, {})) {
    const auto scope = scopes_.find(ns);
    replanning.Run(scope->second, ids);
    for (const auto& [id, workload] : scope->second.workloads) {
      if (scope->second.has_neighbours || ids.contains(id)) to_dispatch_.insert(id);
    }
    to_sweep_.insert(ns);
  }
  return replanning.TakeDecisions();
}

std::span<const Orphan> Reconciler::OrphansIn(const Symbol& ns) const {
  const auto found = swept_.find(ns);
  return found != swept_.end() ? found->second.orphans : std::span<const Orphan>();
}

std::vector<Orphan> Reconciler::Orphans() const {
  std::vector<Orphan> all;
  for (const auto& [ns, swept] : swept_)
    all.insert(all.end(), swept.orphans.begin(), swept.orphans.end());
  return all;
}

std::optional<Write> Reconciler::Prune(const Orphan& orphan, absl::Time now) {
  MemberView& view = members_.at(orphan.cluster);
  view.store.AbandonWrites();
  if (!Remove(orphan.id, view, {"Pruned", orphan.why}, SceneAt(now, /*hub_is_current=*/true),
              orphan.wanted > 0 ? std::optional(ScalingTo(orphan.wanted)) : std::nullopt))
    return std::nullopt;
  return std::move(view.store.TakeWrites().front());
}

MemberFindings Reconciler::FindingsOn(const MemberView& view, const Scene& scene) const {
  MemberFindings findings;
  const bool swept = to_sweep_.empty() && !AwaitsFirstProbe(scene.now);
  if (view.member.draining) {
    findings.drain = to_plan_.empty()
                         ? DrainOf(view, scopes_)
                         : Condition{"Drained", false, "Moving", "it is being planned"};
  }
  if (!swept || !view.IsWritable()) return findings;
  findings.orphans.emplace();
  for (const auto& [ns, found] : swept_) {
    for (const Orphan& orphan : found.orphans) {
      if (orphan.cluster == view.member.name) findings.orphans->push_back(orphan.id.ToString());
    }
  }
  return findings;
}

void Reconciler::ActOnMembers(Scene& scene) {
  for (const Symbol& name : std::exchange(to_describe_, {})) {
    const ObjectId id = MemberId(name);
    const StoredPtr cluster = hub_.Find(id);
    const auto view = members_.find(name);
    if (!cluster || view == members_.end()) continue;
    if (members_changed_) {
      to_describe_.insert(name);
    } else if (cluster->deleting ? cluster->HasOurFinalizer() && MayLeave(view->second)
                                 : !cluster->HasOurFinalizer()) {
      hub_.Send(SettingFinalizer(id, *cluster, !cluster->deleting), scene.now);
    } else if (auto status =
                   StatusOfMember(id, *cluster, view->second, FindingsOn(view->second, scene),
                                  settings_.gate.protected_labels, scene.now)) {
      if (hub_.Send(std::move(status->write), scene.now))
        changing_labels_[name] = std::move(status->changed_labels);
    }
  }
}

void Reconciler::ActOnWorkloads(Scene& scene) {
  for (const ObjectId& id : std::exchange(to_dispatch_, {})) {
    Tracked* workload = Find(id);
    const auto pending = to_plan_.find(id.key.ns);
    if (workload == nullptr || (pending != to_plan_.end() && pending->second.contains(id)))
      continue;
    const std::vector<Orphan> orphans = workload->orphans;
    if (Dispatch(*workload, scene) == Sequel::kPlanAgain) to_plan_[id.key.ns].insert(id);
    if (workload->orphans != orphans) to_sweep_.insert(id.key.ns);
    workload->reported = true;
    // A Job is not sent until its record has been written.
    if (workload->IsJob()) {
      if (!HasDeletedRun(*workload, scene)) PublishRecord(*workload, OrphansIn(id.key.ns), scene);
    } else {
      to_record_.insert(id);
    }
    to_publish_.insert(ObjectId::Of(workload->binding->policy()));
  }
}

// Then what the hub would be told is about to be out of date, and the replicas come first. One slow
// member does not make it so.
bool Reconciler::AreAllMembersBusy() const {
  constexpr size_t kBacklog = 100;
  size_t writable = 0;
  size_t busy = 0;
  for (const auto& [name, view] : members_) {
    writable += view.IsWritable() ? 1 : 0;
    busy += view.IsWritable() && view.store.writes_in_flight() > kBacklog ? 1 : 0;
  }
  return busy > 0 && busy == writable;
}

void Reconciler::Publish(Scene& scene) {
  for (const ObjectId& id : std::exchange(to_record_, {})) {
    Tracked* workload = Find(id);
    if (workload != nullptr && workload->reported)
      PublishRecord(*workload, OrphansIn(id.key.ns), scene);
  }
  for (const ObjectId& id : std::exchange(to_publish_, {})) {
    const auto scope = scopes_.find(id.key.ns);
    if (scope != scopes_.end() && scope->second.policies.contains(id))
      PublishPolicy(id, scope->second, OrphansIn(id.key.ns), scene);
  }
}

void Reconciler::SweepScopes(Scene& scene) {
  if (!scene.hub_is_current || AwaitsFirstProbe(scene.now)) return;
  const Scope empty;
  std::erase_if(to_sweep_, [&](const Symbol& ns) {
    if (to_read_.contains(ns) || to_plan_.contains(ns)) return false;
    const auto scope = scopes_.find(ns);
    Swept& last = swept_[ns];
    Swept swept = Sweep(ns, scope != scopes_.end() ? scope->second : empty, last, scene);
    if (swept.orphans != last.orphans) OnOrphansChanged(last.orphans, swept.orphans);
    last = std::move(swept);
    if (last.IsEmpty()) swept_.erase(ns);
    return true;
  });
}

void Reconciler::OnOrphansChanged(std::span<const Orphan> before, std::span<const Orphan> after) {
  std::set<std::pair<Symbol, ObjectId>> known;
  for (const Orphan& orphan : before) known.emplace(orphan.cluster, orphan.id);
  for (const Orphan& orphan : after) {
    if (!known.contains({orphan.cluster, orphan.id})) new_orphans_.push_back(orphan);
  }
  for (const std::span<const Orphan> orphans : {before, after}) {
    for (const Orphan& orphan : orphans) {
      to_describe_.insert(orphan.cluster);
      to_publish_.insert(orphan.policy);
      (orphan.workload.kind == "Job" ? to_dispatch_ : to_record_).insert(orphan.workload);
    }
  }
}

std::map<Symbol, std::vector<Write>> Reconciler::Act(absl::Time now, bool hub_is_current) {
  if (!std::exchange(hub_was_current_, hub_is_current) && hub_is_current) TouchAll();
  Scene scene = SceneAt(now, hub_is_current);
  ActOnWorkloads(scene);
  SweepScopes(scene);
  ActOnMembers(scene);
  if (!AwaitsFirstProbe(now) && !AreAllMembersBusy()) Publish(scene);
  std::map<Symbol, std::vector<Write>> writes;
  writes[{}] = hub_.TakeWrites();
  for (auto& [name, view] : members_) writes[name] = view.store.TakeWrites();
  return writes;
}

}  // namespace berth::federation
