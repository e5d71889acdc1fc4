#include "engine/offline/replicas.h"
#include "federation/policy/hub_kinds.h"
#include "federation/reconcile/needs.h"
#include "federation/reconcile/reconciler.h"

// What the reconciler is told, and what that makes it look at again.
namespace berth::federation {

ObjectId MemberId(const Symbol& name) {
  return {{Symbol(kSystemNamespace), name}, Symbol("KubeFedCluster")};
}

Store* Reconciler::StoreOf(const Symbol& name) {
  if (name.empty()) return &hub_;
  const auto found = members_.find(name);
  return found != members_.end() ? &found->second.store : nullptr;
}

Tracked* Reconciler::Find(const ObjectId& id) {
  const auto scope = scopes_.find(id.key.ns);
  if (scope == scopes_.end()) return nullptr;
  const auto found = scope->second.workloads.find(id);
  return found != scope->second.workloads.end() ? &found->second : nullptr;
}

void Reconciler::Touch(const Symbol& site, const ObjectId& id) {
  const Symbol& ns = id.kind == "Namespace" ? id.key.name : id.key.ns;
  if (site.empty()) {
    if (id.kind == "KubeFedCluster") to_describe_.insert(id.key.name);
    if (id.IsFederated()) to_dispatch_.insert(id.Unfederated());
    if (scopes_.contains(ns)) to_publish_.insert(id);
    const StoredPtr object = hub_.Find(id);
    if (!object || object->deleting || (id.IsFederated() && Find(id.Unfederated()) == nullptr))
      to_sweep_.insert(ns);
    return;
  }
  to_describe_.insert(site);
  if (id.IsWorkload() && Find(id) != nullptr) {
    to_dispatch_.insert(id);
    return;
  }
  to_sweep_.insert(ns);
  const auto scope = scopes_.find(ns);
  if (id.IsWorkload() || scope == scopes_.end()) return;
  for (const auto& [workload_id, workload] : scope->second.workloads) {
    const auto shipment = workload.shipments.find(site);
    if (shipment == workload.shipments.end()) continue;
    if (id.kind == "Namespace" ||
        std::ranges::count(shipment->second.companions, id, &Cargo::id) > 0 ||
        std::ranges::count(workload.orphans, id, &Orphan::id) > 0)
      to_dispatch_.insert(workload_id);
  }
}

void Reconciler::TouchAll() {
  for (const auto& [ns, scope] : scopes_) {
    for (const auto& [id, workload] : scope.workloads) to_plan_[ns].insert(id);
  }
  for (const auto& [id, object] : hub_.objects()) {
    if (object->deleting || id.IsFederated()) to_sweep_.insert(id.key.ns);
  }
  for (const auto& [ns, swept] : swept_) to_sweep_.insert(ns);
  for (const auto& [name, view] : members_) {
    to_describe_.insert(name);
    for (const auto& [id, copy] : view.store.objects()) to_sweep_.insert(id.key.ns);
  }
}

void Reconciler::Saw(const Symbol& site, const ObjectId& id, StoredPtr object) {
  if (const StoredPtr gone = site.empty() && !object ? hub_.Find(id) : nullptr;
      gone && !gone->IsBerths() && (scopes_.contains(id.key.ns) || swept_.contains(id.key.ns)))
    deletions_.Add(id, gone->uid);
  Update(site, id, std::move(object));
}

void Reconciler::Update(const Symbol& site, const ObjectId& id, StoredPtr object) {
  Store* where = StoreOf(site);
  if (where == nullptr) return;
  const StoredPtr after = object;
  const StoredPtr before = where->Set(id, std::move(object));
  Touch(site, id);
  if (before && after && before->content == after->content && before->run_here == after->run_here &&
      before->generation == after->generation)
    return;
  const auto is_source = [](const StoredPtr& version) { return version && !version->IsBerths(); };
  if (!site.empty()) {
    const auto differs = [&](std::string_view key) {
      const Symbol& was = before->Annotation(key);
      return !was.empty() && (!after || was != after->Annotation(key));
    };
    if (before &&
        (differs(kNeedsKey) || (after && differs(kPolicyKey)) || swept_.contains(id.key.ns)))
      to_sweep_.insert(id.key.ns);
    if (const Tracked* workload = Find(id);
        workload != nullptr && (after ? !before && workload->tight && workload->Adopts()
                                      : workload->unselected.contains(site)))
      to_plan_[id.key.ns].insert(id);
  } else if (id.key.ns == kSystemNamespace &&
             (id.kind == "KubeFedCluster" || id.kind == "Secret")) {
    members_changed_ = true;
    ++access_changes_;
  } else if (is_source(before) || is_source(after)) {
    to_read_.insert(id.key.ns);
  }
}

void Reconciler::SawAll(const Symbol& site, const Symbol& kind,
                        std::span<const ObjectPtr> objects) {
  const Store* where = StoreOf(site);
  if (where == nullptr) return;
  for (auto& [id, object] : where->ChangesTo(kind, objects)) Update(site, id, std::move(object));
}

void Reconciler::SawInWorld(const Symbol& member, Kind kind, const ObjectKey& key,
                            ObjectPtr object) {
  const auto view = members_.find(member);
  if (view == members_.end()) return;
  ClusterState& cluster = view->second.world->cluster();
  view->second.world_changed = room_changed_ = true;
  if (kind == Kind::kNamespace) Touch(member, {key, Symbol("Namespace")});
  const ObjectPtr before = cluster.Get(kind, key);
  const ObjectPtr& known = object ? object : before;
  if (const Pod* pod = known ? known->As<Pod>() : nullptr;
      pod != nullptr && scopes_.contains(key.ns)) {
    const WorkloadId owner = WorkloadId::Of(*pod);
    to_dispatch_.insert({owner.key, owner.kind});
  }
  // A new list may show another pod under the same name, and no deletion.
  if (const auto swept = swept_.find(key.ns); swept != swept_.end() && swept->second.awaits_pods &&
                                              before &&
                                              (!object || NeedsOf(*before) != NeedsOf(*object)))
    to_sweep_.insert(key.ns);
  if (object) {
    cluster.Apply(std::move(object));
  } else {
    cluster.Remove(kind, key);
  }
}

void Reconciler::SawAllInWorld(const Symbol& member, Kind kind,
                               std::span<const ObjectPtr> objects) {
  const auto view = members_.find(member);
  if (view == members_.end()) return;
  ClusterState::Table gone = view->second.world->cluster().objects(kind);
  for (const ObjectPtr& object : objects) {
    gone.erase(object->key);
    SawInWorld(member, kind, object->key, object);
  }
  for (const auto& [key, object] : gone) SawInWorld(member, kind, key, nullptr);
}

void Reconciler::Probed(const Symbol& member, Probe probe) {
  const auto found = members_.find(member);
  if (found == members_.end()) return;
  MemberView& view = found->second;
  probe.confirmed_at = std::max(probe.confirmed_at, view.probe.confirmed_at);
  view.probe = std::move(probe);
  view.heard_from |= view.probe.sight != Probe::Sight::kCatchingUp;
  to_describe_.insert(member);
  if (view.InSight() && std::exchange(view.world_changed, false)) {
    const ClusterState& cluster = view.world->cluster();
    view.census = Census::Of(cluster, view.probe.confirmed_at);
    const ObjectPtr system = cluster.Get(Kind::kNamespace, {.name = Symbol("kube-system")});
    view.identity = system ? system->uid : Symbol();
    members_changed_ = true;
  }
  view.CheckNodes();
  RefuseTwins(view);
}

// Each of two names for one cluster would take the other's copies for strays. The older one stays.
void Reconciler::RefuseTwins(MemberView& view) {
  for (auto& [name, other] : members_) {
    if (&other == &view || view.identity.empty() || other.identity != view.identity) continue;
    const bool is_younger =
        std::tie(view.registered, view.member.name) > std::tie(other.registered, name);
    (is_younger ? view : other).probe = {
        Probe::Sight::kNone, fmt::format("it is the same cluster as {}; remove one of the two",
                                         is_younger ? name : view.member.name)};
  }
}

void Reconciler::Wrote(const Symbol& site, const ObjectId& id, Outcome outcome, absl::Time now) {
  Store* where = StoreOf(site);
  if (where == nullptr) return;
  if (site.empty() && id.kind == "KubeFedCluster") {
    for (const Symbol& label : std::exchange(changing_labels_[id.key.name], {}))
      label_changes_[{id.key.name, label}] += outcome.result == Outcome::Result::kChanged ? 1 : 0;
  }
  where->Finish(id, std::move(outcome), now);
  Touch(site, id);
}

void Reconciler::Reconnected(const Symbol& member) {
  const auto found = members_.find(member);
  if (found == members_.end()) return;
  found->second.store.AbandonWrites();
  found->second.probe.sight = Probe::Sight::kCatchingUp;
}

}  // namespace berth::federation
