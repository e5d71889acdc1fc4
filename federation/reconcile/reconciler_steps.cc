#include <algorithm>

#include "federation/policy/hub_kinds.h"
#include "federation/policy/manifest.h"
#include "federation/reconcile/dispatch.h"
#include "federation/reconcile/drain.h"
#include "federation/reconcile/hub_status.h"
#include "federation/reconcile/object_dispatch.h"
#include "federation/reconcile/publish.h"
#include "federation/reconcile/reconciler.h"
#include "federation/reconcile/removal.h"

// The reconciler's steps, which take keys from the work queue.
namespace berth::federation {
namespace {

// How long plans wait for a new member's first probe. Without rebalance, a plan made without it
// would stay uneven.
constexpr absl::Duration kFirstProbeWait = absl::Seconds(5);
// It walks every workload, so it is not done for each event.
constexpr absl::Duration kClockCheckInterval = absl::Milliseconds(90);
constexpr absl::Duration kDeletionMemory = absl::Minutes(10);

// Takes out the workloads for which a batch has no room, and lowers `room` by the rest. A namespace
// stays whole if its workloads depend on each other, or may need its other objects to go first.
std::set<ObjectId> TakeBeyond(size_t& room, const NamespaceState& state, std::set<ObjectId>& ids) {
  const bool whole = room > 0 && (state.has_workload_affinity || state.has_objects);
  std::set<ObjectId> beyond;
  while (!whole && ids.size() > room) beyond.insert(ids.extract(std::prev(ids.end())));
  room -= std::min(room, ids.size());
  return beyond;
}

}  // namespace

ReconcileContext Reconciler::ContextAt(absl::Time now, bool hub_is_current) {
  return {hub_, deletions_,     members_,         hub_id_, settings_.timing,
          now,  hub_is_current, has_current_crds_};
}

void Reconciler::UpdateMembers(absl::Time now) {
  bool changed = false;
  if (std::exchange(members_changed_, false)) {
    changed = std::erase_if(members_, [&](const auto& entry) {
                return !hub_.Find(MemberId(entry.first));
              }) > 0;
    for (const auto& [id, cluster] : hub_.In(Symbol(kSystemNamespace))) {
      if (id.kind != "KubeFedCluster") continue;
      const auto [entry, added] =
          members_.try_emplace(id.key.name, *cluster, settings_.profiles, now);
      changed |= entry->second.Describe(*cluster);
      if (!added) continue;
      for (const auto& [name, kind] : served_kinds_) {
        entry->second.store.AddKind(name, kind);
        entry->second.awaited_kinds.insert(name);
      }
    }
  }
  const bool any_synced =
      std::ranges::any_of(members_, [](const auto& entry) { return entry.second.IsSynced(); });
  for (auto& [name, view] : members_) {
    const ClusterHealth health =
        view.failover_timer.Advance(view.probe.sync, any_synced, settings_.timing, now);
    changed |= std::exchange(view.health, health) != health;
    const bool timed_out =
        health == ClusterHealth::kFailedOver ||
        now - view.failover_timer.unreachable_since() >= settings_.timing.failover_after;
    changed |= std::exchange(view.timed_out, timed_out) != timed_out;
    changed |= std::exchange(view.planned_with, view.probe.sync) != view.probe.sync;
  }
  if (changed) EnqueueAll();
}

void Reconciler::ReadNamespaces() {
  for (const ObjectId& due : queue_.Take(Task::kRead)) {
    const Symbol& ns = due.key.ns;
    // A workload must not go ahead of what it needs.
    if (AwaitsKinds(ns)) {
      queue_.Add(Task::kRead, due);
      continue;
    }
    NamespaceState& state = namespaces_[ns];
    for (const auto& [id, policy] : state.policies) queue_.Add(Task::kPublishPolicy, id);
    queue_.AddNamespace(Task::kDispatchObjects, ns);
    for (const ObjectId& id :
         state.Read(ns, {hub_, settings_.gate, settings_.profiles.pod_kinds(), kind_faults_})) {
      state.workloads.at(id).dispatched = false;
      queue_.Add(Task::kPlan, id);
    }
    for (const auto& [id, policy] : state.policies) queue_.Add(Task::kPublishPolicy, id);
    queue_.AddNamespace(Task::kCleanUp, ns);
    if (state.policies.empty()) namespaces_.erase(ns);
  }
}

void Reconciler::FindDue(absl::Time now) {
  if (now < next_clock_check_) return;
  next_clock_check_ = now + kClockCheckInterval;
  for (const ObjectId& id : hub_.TakeDue(now)) Enqueue({}, id);
  for (auto& [name, view] : members_) {
    for (const ObjectId& id : view.store.TakeDue(now)) Enqueue(name, id);
  }
  if (now >= next_rebalance_) {
    next_rebalance_ = now + settings_.timing.rebalance_interval;
    EnqueueAll();
  }
  for (const auto& [ns, clean_up] : clean_up_) {
    if (clean_up.again_at <= now) queue_.AddNamespace(Task::kCleanUp, ns);
  }
  // Keep the evidence of deletions while any member is unreachable.
  if (!std::ranges::all_of(members_, [](const auto& entry) { return entry.second.IsWritable(); })) {
    next_expiry_ = now + kDeletionMemory;
  } else if (now >= next_expiry_) {
    next_expiry_ = now + kDeletionMemory;
    deletions_.Expire();
  }
  FindDuePlans(now);
}

void Reconciler::FindDuePlans(absl::Time now) {
  // Behind a backlog, the changes of room are mostly our own writes, and a new plan would only
  // wait.
  const bool check_room =
      now >= next_room_check_ && !AreAllMembersBusy() && std::exchange(room_changed_, false);
  if (check_room) next_room_check_ = now + settings_.timing.probe_interval;
  for (const auto& [ns, state] : namespaces_) {
    for (const auto& [id, workload] : state.workloads) {
      const bool wants_room =
          workload.limited_by_room || (workload.status.applied && !workload.status.ready);
      if (workload.wake_at <= now || (check_room && wants_room && !workload.IsInvalid()))
        queue_.Add(Task::kPlan, id);
    }
    for (const auto& [id, policy] : state.policies) {
      if (policy.wake_at <= now) queue_.Add(Task::kPublishPolicy, id);
    }
  }
}

bool Reconciler::AwaitsFirstProbe(absl::Time now) const {
  return std::ranges::any_of(members_, [&](const auto& entry) {
    return !entry.second.probed && now < entry.second.first_seen + kFirstProbeWait;
  });
}

std::vector<PlanChange> Reconciler::Decide(absl::Time now, size_t first_batch) {
  UpdateMembers(now);
  ReadNamespaces();
  FindDue(now);
  if (!queue_.HasAny(Task::kPlan) || AwaitsFirstProbe(now)) {
    batches_done_ = 0;
    return {};
  }
  ReconcileContext context = ContextAt(now, /*hub_is_current=*/false);
  Replanning replanning(context);
  std::map<Symbol, std::set<ObjectId>> due;
  for (const ObjectId& id : queue_.Take(Task::kPlan)) {
    if (namespaces_.contains(id.key.ns)) due[id.key.ns].insert(id);
  }
  for (const auto& [ns, ids] : due) replanning.Resume(namespaces_.at(ns), ids);
  size_t room = first_batch;
  for (size_t i = 0; i < batches_done_ && room < SIZE_MAX / 4; ++i) room *= 4;
  for (auto& [ns, ids] : due) {
    for (const ObjectId& id : TakeBeyond(room, namespaces_.at(ns), ids))
      queue_.Add(Task::kPlan, id);
  }
  batches_done_ = queue_.HasAny(Task::kPlan) ? batches_done_ + 1 : 0;
  for (const auto& [ns, ids] : due) {
    if (ids.empty()) continue;
    NamespaceState& state = namespaces_.at(ns);
    replanning.Run(state, ids);
    if (HasPlansDue()) replanning.AssumeShares(state, ids);
    for (const auto& [id, workload] : state.workloads) {
      if (state.has_workload_affinity || ids.contains(id)) queue_.Add(Task::kDispatch, id);
    }
    queue_.AddNamespace(Task::kDispatchObjects, ns);
    queue_.AddNamespace(Task::kCleanUp, ns);
  }
  return replanning.TakeChanges();
}

std::span<const Orphan> Reconciler::OrphansIn(const Symbol& ns) const {
  const auto found = clean_up_.find(ns);
  return found != clean_up_.end() ? found->second.orphans : std::span<const Orphan>();
}

std::vector<Orphan> Reconciler::Orphans() const {
  std::vector<Orphan> all;
  for (const auto& [ns, clean_up] : clean_up_)
    all.insert(all.end(), clean_up.orphans.begin(), clean_up.orphans.end());
  return all;
}

std::optional<Write> Reconciler::Prune(const Orphan& orphan, absl::Time now) {
  MemberView& view = members_.at(orphan.cluster);
  view.store.AbandonWrites();
  const UnstructuredPtr copy = view.store.Find(orphan.id);
  if (IsNeverDeleted(orphan.id.kind)) return ReleaseWrite(orphan.id, *copy);
  std::optional<Json> change;
  if (orphan.wanted > 0)
    change =
        PatchOfCount(copy->custom_count_path.empty() ? "/spec/replicas" : copy->custom_count_path,
                     orphan.wanted);
  if (!ScaleDownOrDelete(orphan.id, view, {"Pruned", orphan.why},
                         ContextAt(now, /*hub_is_current=*/true), std::move(change)))
    return std::nullopt;
  return std::move(view.store.TakeWrites().front());
}

MemberFindings Reconciler::FindingsOn(const MemberView& view,
                                      const ReconcileContext& context) const {
  MemberFindings findings;
  const bool clean_up = !queue_.HasAny(Task::kCleanUp) && !AwaitsFirstProbe(context.now);
  if (view.member.draining) {
    findings.drain = queue_.HasAny(Task::kPlan)
                         ? Condition{"Drained", false, "Moving", "it is being planned"}
                         : DrainOf(view, namespaces_);
  }
  if (!clean_up || !view.IsWritable()) return findings;
  if (has_current_crds_ && !wanted_kinds_.empty() && view.awaited_kinds.empty() &&
      served_kinds_.size() + kind_faults_.size() >= wanted_kinds_.size()) {
    std::set<std::string> kinds;
    for (const auto& [id, copy] : view.store.objects()) {
      if (wanted_kinds_.contains(id.kind)) kinds.insert(id.kind.str());
    }
    findings.further_kinds.emplace(kinds.begin(), kinds.end());
  }
  findings.orphans.emplace();
  for (const auto& [ns, found] : clean_up_) {
    for (const Orphan& orphan : found.orphans) {
      if (orphan.cluster == view.member.name) findings.orphans->push_back(orphan.id.ToString());
    }
  }
  return findings;
}

void Reconciler::ActOnMembers(ReconcileContext& context) {
  for (const ObjectId& id : queue_.Take(Task::kUpdateMember)) {
    const Symbol& name = id.key.name;
    const UnstructuredPtr cluster = hub_.Find(id);
    const auto view = members_.find(name);
    if (!cluster || view == members_.end()) continue;
    if (members_changed_) {
      queue_.Add(Task::kUpdateMember, id);
    } else if (cluster->deleting ? cluster->HasOurFinalizer() && MayLeave(view->second)
                                 : !cluster->HasOurFinalizer()) {
      hub_.Send(FinalizerWrite(id, *cluster, !cluster->deleting), context.now);
    } else if (auto status =
                   StatusOfMember(id, *cluster, view->second, FindingsOn(view->second, context),
                                  settings_.gate.protected_labels, context.now)) {
      if (hub_.Send(std::move(status->write), context.now))
        changing_labels_[name] = std::move(status->changed_labels);
    }
  }
}

void Reconciler::ActOnObjects(ReconcileContext& context) {
  if (AwaitsFirstProbe(context.now)) return;
  for (const ObjectId& due : queue_.Take(Task::kDispatchObjects)) {
    const auto state = namespaces_.find(due.key.ns);
    if (state == namespaces_.end() || !state->second.has_objects) continue;
    if (queue_.HasAnyIn(Task::kPlan, due.key.ns)) {
      queue_.Add(Task::kDispatchObjects, due);
      continue;
    }
    for (auto& [id, policy] : state->second.policies) {
      if (policy.objects.objects.empty()) continue;
      queue_.Add(Task::kPublishPolicy, id);
      if (!DispatchObjects(policy, state->second, context)) continue;
      for (const ObjectId& workload : policy.workloads) queue_.Add(Task::kDispatch, workload);
    }
    queue_.AddNamespace(Task::kCleanUp, due.key.ns);
  }
}

void Reconciler::ActOnWorkloads(ReconcileContext& context) {
  for (const ObjectId& id : queue_.Take(Task::kDispatch)) {
    WorkloadState* workload = Find(id);
    if (workload == nullptr || queue_.Has(Task::kPlan, id)) continue;
    const std::vector<Orphan> orphans = workload->orphans;
    if (Dispatch(*workload, context) == DispatchResult::kPlanAgain) queue_.Add(Task::kPlan, id);
    if (workload->orphans != orphans) queue_.AddNamespace(Task::kCleanUp, id.key.ns);
    workload->dispatched = true;
    // A Job is not sent until its record has been written.
    if (workload->IsJob() && !HasCopyOfDeletedJob(*workload, context))
      PublishRecord(*workload, OrphansIn(id.key.ns), context);
    queue_.Add(Task::kPublishRecord, id);
    queue_.Add(Task::kPublishPolicy, ObjectId::Of(workload->binding->policy()));
  }
}

// Status writes wait while every member has a backlog, since they would soon be out of date. One
// slow member does not delay them.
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

void Reconciler::Publish(ReconcileContext& context) {
  const bool writes_own_status = context.now >= own_status_off_until_;
  for (const ObjectId& id : queue_.Take(Task::kPublishRecord)) {
    WorkloadState* workload = Find(id);
    if (workload == nullptr || !workload->dispatched) continue;
    if (!workload->IsJob()) PublishRecord(*workload, OrphansIn(id.key.ns), context);
    if (writes_own_status) PublishWorkloadStatus(*workload, context);
  }
  for (const ObjectId& id : queue_.Take(Task::kPublishAddresses)) {
    if (writes_own_status) PublishAddresses(id, context);
  }
  PublishPolicies(context);
}

void Reconciler::PublishPolicies(ReconcileContext& context) {
  for (const ObjectId& id : queue_.Take(Task::kPublishPolicy)) {
    const auto own = namespaces_.find(id.key.ns);
    if (own == namespaces_.end() || !own->second.policies.contains(id)) continue;
    std::vector<PolicyPart> parts = {{&own->second.policies.at(id), &own->second}};
    // Its status would be of what the hub had before, and a rollout would go on by that.
    const bool is_stale =
        id.IsClusterPolicy() ? queue_.HasAny(Task::kRead) : queue_.HasAnyIn(Task::kRead, id.key.ns);
    if (is_stale) {
      queue_.Add(Task::kPublishPolicy, id);
    } else if (id.IsClusterPolicy()) {
      for (auto& [ns, state] : namespaces_) {
        if (!ns.empty() && state.policies.contains(id))
          parts.push_back({&state.policies.at(id), &state});
      }
      PublishPolicy(id, parts, Orphans(), context);
    } else {
      PublishPolicy(id, parts, OrphansIn(id.key.ns), context);
    }
  }
}

void Reconciler::CleanUpNamespace(const Symbol& ns, ReconcileContext& context) {
  if (ns == kSystemNamespace) DeleteUnusedRevisions(hub_, context.now);
  std::set<ObjectId> unfinished;
  if (ns.empty()) {
    for (const auto& [other, found] : clean_up_) {
      unfinished.insert(found.unfinished_cluster_policies.begin(),
                        found.unfinished_cluster_policies.end());
    }
  }
  const NamespaceState empty;
  const auto state = namespaces_.find(ns);
  CleanUpResult& last = clean_up_[ns];
  CleanUpResult clean_up = CleanUp(ns, state != namespaces_.end() ? state->second : empty, last,
                                   std::move(unfinished), context);
  if (clean_up.orphans != last.orphans) OnOrphansChanged(last.orphans, clean_up.orphans);
  if (clean_up.unfinished_cluster_policies != last.unfinished_cluster_policies)
    queue_.AddNamespace(Task::kCleanUp, {});
  last = std::move(clean_up);
  if (last.IsEmpty()) clean_up_.erase(ns);
}

void Reconciler::CleanUpNamespaces(ReconcileContext& context) {
  if (!context.hub_is_current || AwaitsFirstProbe(context.now)) return;
  // The cluster-scoped policies are last, as they wait for every namespace.
  const std::vector<ObjectId> all = queue_.Take(Task::kCleanUp);
  bool any_waits = false;
  for (const ObjectId& due : std::views::reverse(all)) {
    const Symbol& ns = due.key.ns;
    const bool waits = queue_.HasAnyIn(Task::kRead, ns) || queue_.HasAnyIn(Task::kPlan, ns) ||
                       queue_.HasAnyIn(Task::kDispatchObjects, ns) ||
                       (ns.empty() && (any_waits || queue_.HasAny(Task::kRead)));
    any_waits |= waits;
    waits ? queue_.Add(Task::kCleanUp, due) : CleanUpNamespace(ns, context);
  }
}

void Reconciler::OnOrphansChanged(std::span<const Orphan> before, std::span<const Orphan> after) {
  std::set<std::pair<Symbol, ObjectId>> known;
  for (const Orphan& orphan : before) known.emplace(orphan.cluster, orphan.id);
  for (const Orphan& orphan : after) {
    if (!known.contains({orphan.cluster, orphan.id})) new_orphans_.push_back(orphan);
  }
  for (const std::span<const Orphan> orphans : {before, after}) {
    for (const Orphan& orphan : orphans) {
      queue_.Add(Task::kUpdateMember, MemberId(orphan.cluster));
      queue_.Add(Task::kPublishPolicy, orphan.policy);
      queue_.Add(orphan.workload.kind == "Job" ? Task::kDispatch : Task::kPublishRecord,
                 orphan.workload);
    }
  }
}

std::map<Symbol, std::vector<Write>> Reconciler::Act(absl::Time now, bool hub_is_current) {
  if (!std::exchange(hub_was_current_, hub_is_current) && hub_is_current) EnqueueAll();
  ReconcileContext context = ContextAt(now, hub_is_current);
  ActOnObjects(context);
  ActOnWorkloads(context);
  CleanUpNamespaces(context);
  ActOnMembers(context);
  if (!AwaitsFirstProbe(now) && !HasPlansDue() && !AreAllMembersBusy()) Publish(context);
  std::map<Symbol, std::vector<Write>> writes;
  writes[{}] = hub_.TakeWrites();
  for (auto& [name, view] : members_) writes[name] = view.store.TakeWrites();
  return writes;
}

}  // namespace berth::federation
