#include "engine/offline/replicas.h"
#include "federation/policy/hub_kinds.h"
#include "federation/reconcile/needs.h"
#include "federation/reconcile/reconciler.h"

// The reconciler's event handlers, which update its state and add keys to the work queue.
namespace berth::federation {

namespace {

bool HasAddresses(const ObjectId& id) { return id.kind == "Service" || id.kind == "Ingress"; }

bool IsSource(const UnstructuredPtr& version) { return version && !version->IsManagedByBerth(); }

}  // namespace

ObjectId MemberId(const Symbol& name) {
  return {{Symbol(kSystemNamespace), name}, Symbol("KubeFedCluster")};
}

Store* Reconciler::StoreOf(const Symbol& name) {
  if (name.empty()) return &hub_;
  const auto found = members_.find(name);
  return found != members_.end() ? &found->second.store : nullptr;
}

WorkloadState* Reconciler::Find(const ObjectId& id) {
  const auto state = namespaces_.find(id.key.ns);
  if (state == namespaces_.end()) return nullptr;
  const auto found = state->second.workloads.find(id);
  return found != state->second.workloads.end() ? &found->second : nullptr;
}

void Reconciler::EnqueueOfHub(const ObjectId& id) {
  const Symbol& ns = id.key.ns;
  if (id.kind == "KubeFedCluster") queue_.Add(Task::kUpdateMember, id);
  if (id.IsFederated()) queue_.Add(Task::kDispatch, id.Unfederated());
  if (namespaces_.contains(ns)) {
    queue_.Add(Task::kPublishPolicy, id);
    if (id.IsWorkload()) queue_.Add(Task::kPublishRecord, id);
    if (HasAddresses(id)) queue_.Add(Task::kPublishAddresses, id);
  }
  const UnstructuredPtr object = hub_.Find(id);
  if (!object || object->deleting || (id.IsFederated() && Find(id.Unfederated()) == nullptr))
    queue_.AddNamespace(Task::kCleanUp, ns);
}

void Reconciler::EnqueueOfMember(const Symbol& name, const ObjectId& id) {
  queue_.Add(Task::kUpdateMember, MemberId(name));
  if (Find(id) != nullptr) {
    queue_.Add(Task::kDispatch, id);
    return;
  }
  if (HasAddresses(id)) queue_.Add(Task::kPublishAddresses, id);
  queue_.AddNamespace(Task::kCleanUp, id.key.ns);
  if (members_.at(name).unjoining) queue_.AddNamespace(Task::kCleanUp, {});
  if (id.IsWorkload()) return;
  queue_.AddNamespace(Task::kDispatchObjects, id.key.ns);
  // A RoleBinding of any namespace may wait for it.
  if (id.kind == "ClusterRole") {
    for (const auto& [ns, state] : namespaces_) queue_.AddNamespace(Task::kDispatchObjects, ns);
  }
  const auto state = namespaces_.find(id.kind == "Namespace" ? id.key.name : id.key.ns);
  if (state == namespaces_.end()) return;
  queue_.AddNamespace(Task::kDispatchObjects, state->first);
  for (const auto& [workload_id, workload] : state->second.workloads) {
    const auto manifests = workload.manifests_by_member.find(name);
    if (manifests == workload.manifests_by_member.end()) continue;
    if (id.kind == "Namespace" || workload.good_binding ||
        std::ranges::count(manifests->second.dependencies, id, &DesiredObject::id) > 0 ||
        std::ranges::count(workload.orphans, id, &Orphan::id) > 0)
      queue_.Add(Task::kDispatch, workload_id);
  }
}

void Reconciler::Enqueue(const Symbol& server_name, const ObjectId& id) {
  server_name.empty() ? EnqueueOfHub(id) : EnqueueOfMember(server_name, id);
}

void Reconciler::EnqueueNamespaces() {
  for (const auto& [id, object] : hub_.objects()) queue_.AddNamespace(Task::kRead, id.key.ns);
  for (const auto& [name, view] : members_) {
    for (const auto& [id, copy] : view.store.objects()) queue_.AddNamespace(Task::kRead, id.key.ns);
  }
}

void Reconciler::EnqueueAll() {
  queue_.AddNamespace(Task::kCleanUp, Symbol(kSystemNamespace));
  for (auto& [ns, state] : namespaces_) {
    for (const auto& [id, workload] : state.workloads) queue_.Add(Task::kPlan, id);
    // A member's labels may have changed, and so its overrides.
    for (auto& [id, policy] : state.policies) {
      if (!policy.objects_invalid) policy.objects_by_member.clear();
      std::erase_if(policy.objects_by_member,
                    [&](auto& entry) { return !members_.contains(entry.first); });
      policy.objects_dispatched = false;
    }
    queue_.AddNamespace(Task::kDispatchObjects, ns);
  }
  for (const auto& [id, object] : hub_.objects()) {
    if (object->deleting || id.IsFederated()) queue_.AddNamespace(Task::kCleanUp, id.key.ns);
    if (HasAddresses(id) && namespaces_.contains(id.key.ns))
      queue_.Add(Task::kPublishAddresses, id);
  }
  for (const auto& [ns, clean_up] : clean_up_) queue_.AddNamespace(Task::kCleanUp, ns);
  for (const auto& [name, view] : members_) {
    queue_.Add(Task::kUpdateMember, MemberId(name));
    for (const auto& [id, copy] : view.store.objects())
      queue_.AddNamespace(Task::kCleanUp, id.key.ns);
  }
}

void Reconciler::OnObject(const Symbol& server_name, const ObjectId& id, UnstructuredPtr object) {
  if (const UnstructuredPtr gone = server_name.empty() && !object ? hub_.Find(id) : nullptr;
      gone && !gone->IsManagedByBerth() &&
      (namespaces_.contains(id.key.ns) || clean_up_.contains(id.key.ns)))
    deletions_.Add(id, gone->uid);
  Update(server_name, id, std::move(object));
}

void Reconciler::Update(const Symbol& server_name, const ObjectId& id, UnstructuredPtr object) {
  Store* where = StoreOf(server_name);
  if (where == nullptr) return;
  if (object && FindHubKind(id.kind.view()) == nullptr)
    object = AsCustomWorkload(std::move(object), where->KindNamed(id.kind),
                              settings_.profiles.pod_kinds());
  const UnstructuredPtr after = object;
  const UnstructuredPtr before = where->Set(id, std::move(object));
  Enqueue(server_name, id);
  if (server_name.empty()) {
    if (after) WantKinds(id, *after);
    OnRolloutChange(id, before, after);
  }
  if (before && after && before->content == after->content &&
      before->has_controller == after->has_controller && before->generation == after->generation)
    return;
  server_name.empty() ? OnHubChange(id, before, after)
                      : OnMemberChange(server_name, id, before, after);
}

void Reconciler::OnMemberChange(const Symbol& name, const ObjectId& id,
                                const UnstructuredPtr& before, const UnstructuredPtr& after) {
  const auto differs = [&](std::string_view key) {
    const Symbol& was = before->Annotation(key);
    return !was.empty() && (!after || was != after->Annotation(key));
  };
  if (before &&
      (differs(kNeedsKey) || (after && differs(kPolicyKey)) || clean_up_.contains(id.key.ns)))
    queue_.AddNamespace(Task::kCleanUp, id.key.ns);
  // The other objects of a member that is being unjoined go after its last workload.
  if (!after && members_.at(name).unjoining) {
    queue_.AddNamespace(Task::kCleanUp, id.key.ns);
    queue_.AddNamespace(Task::kCleanUp, {});
  }
  if (const WorkloadState* workload = Find(id);
      workload != nullptr && (after ? !before && workload->limited_by_room && workload->Adopts()
                                    : workload->unselected.contains(name)))
    queue_.Add(Task::kPlan, id);
}

void Reconciler::OnHubChange(const ObjectId& id, const UnstructuredPtr& before,
                             const UnstructuredPtr& after) {
  if (id.key.ns == kSystemNamespace && (id.kind == "KubeFedCluster" || id.kind == "Secret")) {
    members_changed_ = true;
    ++access_changes_;
    if (const Symbol& ns = (after ? after : before)->Annotation(kRevisionNamespaceKey); !ns.empty())
      queue_.AddNamespace(Task::kRead, ns);
  } else if (id.IsClusterPolicy()) {
    EnqueueNamespaces();
  } else if (IsSource(before) || IsSource(after)) {
    queue_.AddNamespace(Task::kRead, id.key.ns);
    if (id.kind != "Namespace") return;
    for (const auto& [name, view] : members_) EnqueueOfMember(name, id);
  }
}

// What members are sent follows from the status as the hub has stored it.
void Reconciler::OnRolloutChange(const ObjectId& id, const UnstructuredPtr& before,
                                 const UnstructuredPtr& after) {
  if (id.kind != "PropagationPolicy" && id.kind != "ReplicaSchedulingPreference") return;
  const auto position = [](const UnstructuredPtr& version) {
    return RolloutStatus::Parse(version ? version->status : "").Position();
  };
  if (position(before) == position(after)) return;
  queue_.AddNamespace(Task::kRead, id.key.ns);
  queue_.AddNamespace(Task::kCleanUp, Symbol(kSystemNamespace));
}

void Reconciler::WantKinds(const ObjectId& id, const Unstructured& object) {
  const auto want = [&](const Symbol& kind, const std::string& api_version) {
    if (!IsAlwaysWatched(kind) && wanted_kinds_.insert(kind).second)
      newly_wanted_[kind] = api_version;
  };
  if (id.kind == "PropagationPolicy" || id.kind == "ClusterPropagationPolicy") {
    for (const auto& [kind, api_version] : object.selected_kinds) want(kind, api_version);
  } else if (id.kind == "KubeFedCluster") {
    Document status;
    (*status.Parse(object.status))["kinds"].ForEach([&](Field kind) { want(kind.Name(), ""); });
  }
}

bool Reconciler::AwaitsKinds(const Symbol& ns) const {
  const auto is_awaited = [&](const Symbol& kind) {
    return wanted_kinds_.contains(kind) && !hub_.HasListed(kind) && !kind_faults_.contains(kind);
  };
  if (std::ranges::none_of(wanted_kinds_, is_awaited)) return false;
  const auto selects_one = [&](const auto& entry) {
    return std::ranges::any_of(entry.second->selected_kinds | std::views::keys, is_awaited);
  };
  return std::ranges::any_of(hub_.In(ns), selects_one) ||
         std::ranges::any_of(hub_.In({}), selects_one);
}

void Reconciler::OnKind(const Symbol& name, const ServedKindPtr& kind,
                        const std::optional<Notice>& fault) {
  if (kind && served_kinds_.try_emplace(name, kind).second) {
    hub_.AddKind(name, kind);
    for (auto& [member, view] : members_) {
      view.store.AddKind(name, kind);
      view.awaited_kinds.insert(name);
    }
  }
  const bool changed =
      fault ? kind_faults_.insert_or_assign(name, *fault).second : kind_faults_.erase(name) > 0;
  if (changed) EnqueueNamespaces();
}

void Reconciler::OnList(const Symbol& server_name, const Symbol& kind,
                        std::span<const ObjectPtr> objects) {
  Store* where = StoreOf(server_name);
  if (where == nullptr) return;
  for (auto& [id, object] : where->ChangesTo(kind, objects))
    Update(server_name, id, std::move(object));
  where->MarkListed(kind);
  if (!server_name.empty() && members_.at(server_name).awaited_kinds.erase(kind) > 0) EnqueueAll();
}

void Reconciler::FailOver(const Symbol& member) {
  MemberView& view = members_.at(member);
  view.probe = {Probe::SyncState::kUnreachable, "it is taken to be lost"};
  view.probed = true;
  view.failover_timer = FailoverTimer(/*failed_over=*/true);
}

void Reconciler::OnSchedulingObject(const Symbol& member, Kind kind, const ObjectKey& key,
                                    ObjectPtr object) {
  const auto view = members_.find(member);
  if (view == members_.end()) return;
  ClusterState& cluster = view->second.cache->cluster();
  view->second.cache_changed = room_changed_ = true;
  if (kind == Kind::kNamespace) Enqueue(member, {key, Symbol("Namespace")});
  const ObjectPtr before = cluster.Get(kind, key);
  const ObjectPtr& known = object ? object : before;
  if (const Pod* pod = known ? known->As<Pod>() : nullptr;
      pod != nullptr && namespaces_.contains(key.ns)) {
    const WorkloadId owner = WorkloadId::Of(*pod);
    queue_.Add(Task::kDispatch, {owner.key, owner.kind});
  }
  // A new list may show another pod under the same name, and no deletion.
  if (const auto clean_up = clean_up_.find(key.ns);
      clean_up != clean_up_.end() && clean_up->second.awaits_pods && before &&
      (!object || ListedDependencies(*before) != ListedDependencies(*object)))
    queue_.AddNamespace(Task::kCleanUp, key.ns);
  if (object) {
    cluster.Apply(std::move(object));
  } else {
    cluster.Remove(kind, key);
  }
}

void Reconciler::OnSchedulingList(const Symbol& member, Kind kind,
                                  std::span<const ObjectPtr> objects) {
  const auto view = members_.find(member);
  if (view == members_.end()) return;
  ClusterState::Table gone = view->second.cache->cluster().objects(kind);
  for (const ObjectPtr& object : objects) {
    gone.erase(object->key);
    OnSchedulingObject(member, kind, object->key, object);
  }
  for (const auto& [key, object] : gone) OnSchedulingObject(member, kind, key, nullptr);
}

void Reconciler::OnProbe(const Symbol& member, Probe probe) {
  const auto found = members_.find(member);
  if (found == members_.end()) return;
  MemberView& view = found->second;
  probe.confirmed_at = std::max(probe.confirmed_at, view.probe.confirmed_at);
  view.probe = std::move(probe);
  view.probed |= view.probe.sync != Probe::SyncState::kSyncing;
  queue_.Add(Task::kUpdateMember, MemberId(member));
  if (view.IsSynced() && std::exchange(view.cache_changed, false)) {
    const ClusterState& cluster = view.cache->cluster();
    view.node_summary = NodeSummary::Of(cluster, view.probe.confirmed_at);
    const ObjectPtr system = cluster.Get(Kind::kNamespace, {.name = Symbol("kube-system")});
    view.identity = system ? system->uid : Symbol();
    members_changed_ = true;
  }
  view.CheckNodes();
  RefuseDuplicateMembers(view);
}

// Each of two names for one cluster would remove the other's copies. The older one stays.
void Reconciler::RefuseDuplicateMembers(MemberView& view) {
  for (auto& [name, other] : members_) {
    if (&other == &view || view.identity.empty() || other.identity != view.identity) continue;
    const bool is_younger =
        std::tie(view.registered, view.member.name) > std::tie(other.registered, name);
    (is_younger ? view : other).probe = {
        Probe::SyncState::kUnreachable,
        fmt::format("it is the same cluster as {}; remove one of the two",
                    is_younger ? name : view.member.name)};
  }
}

void Reconciler::OnWriteDone(const Symbol& server_name, const ObjectId& id, WriteOutcome outcome,
                             absl::Time now) {
  Store* where = StoreOf(server_name);
  if (where == nullptr) return;
  if (server_name.empty() && id.kind == "KubeFedCluster") {
    for (const Symbol& label : std::exchange(changing_labels_[id.key.name], {}))
      label_changes_[{id.key.name, label}] +=
          outcome.result == WriteOutcome::Result::kChanged ? 1 : 0;
  }
  if (server_name.empty() && outcome.fault.reason == "Forbidden" &&
      (id.IsWorkload() || (IsCompanionKind(id.kind) && id.kind != "Secret")))
    own_status_off_until_ = now + absl::Minutes(10);
  where->Finish(id, std::move(outcome), now);
  Enqueue(server_name, id);
}

void Reconciler::OnReconnect(const Symbol& member) {
  const auto found = members_.find(member);
  if (found == members_.end()) return;
  found->second.store.AbandonWrites();
  found->second.probe.sync = Probe::SyncState::kSyncing;
}

}  // namespace berth::federation
