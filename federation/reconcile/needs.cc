#include "federation/reconcile/needs.h"

#include "base/text.h"
#include "engine/offline/replicas.h"
#include "federation/planner/references.h"
#include "federation/reconcile/evidence.h"

namespace berth::federation {
namespace {

std::set<ObjectId> NamedBySpec(const Symbol& ns, const Field& pod_spec) {
  std::set<ObjectId> named;
  for (const auto& [kind, name] : ReferencesIn(pod_spec)) named.insert({{ns, name}, kind});
  return named;
}

// The record was written while the hub still had it.
bool IsDeletedSinceRecord(const ObjectId& need, const WorkloadState& workload,
                          const ReconcileContext& context) {
  const UnstructuredPtr record = context.hub.Find(workload.RecordId());
  return !context.hub.Find(need) && record && ListedDependencies(*record).contains(need);
}

bool HasLostItsWorkload(const Pod& pod, const ClusterState& cluster) {
  const WorkloadId owner = WorkloadId::Of(pod);
  return Resource::IsWorkloadKind(owner.kind.view()) &&
         !cluster.Get(FindApiKind("", owner.kind.view())->kind, owner.key);
}

}  // namespace

std::set<ObjectId> ListedDependencies(const Object& object) {
  std::set<ObjectId> needs;
  for (const std::string_view need : Split(object.annotations[Symbol(kNeedsKey)].view(), ",")) {
    if (!need.empty()) needs.insert(ObjectId::Parse(object.key.ns, need));
  }
  return needs;
}

std::string DescribeNeeds(const std::set<ObjectId>& needs) {
  std::vector<std::string> names;
  names.reserve(needs.size());
  for (const ObjectId& need : needs) names.push_back(need.InNamespace());
  return Join(names, ",");
}

std::set<ObjectId> NamedByTemplate(const Symbol& ns, std::string_view json) {
  std::set<ObjectId> named;
  for (const auto& [kind, name] : ReferencesOf(json)) named.insert({{ns, name}, kind});
  return named;
}

// As an annotation it is one string for all replicas, and the model needs no field for it.
ApiKind WithDependencyDecoding(ApiKind pods) {
  pods.decode = [](const Field& object, Object metadata) {
    const std::set<ObjectId> needs = NamedBySpec(metadata.key.ns, object["spec"]);
    metadata.annotations.Set(Symbol(kNeedsKey), Symbol(DescribeNeeds(needs)));
    return ApiKindOf(Kind::kPod).decode(object, std::move(metadata));
  };
  return pods;
}

std::vector<Orphan> OrphanedDependencies(const WorkloadState& workload,
                                         const MemberManifests& manifests, const Unstructured& copy,
                                         bool hub_is_same_or_newer, const MemberView& view,
                                         const ReconcileContext& context) {
  std::set<ObjectId> dropped = ListedDependencies(copy);
  for (const DesiredObject& dependency : manifests.dependencies) dropped.erase(dependency.id);
  std::erase_if(dropped, [&](const ObjectId& id) { return id.IsClaim() || !view.store.Find(id); });
  if (dropped.empty()) return {};
  const Symbol& ns = workload.id.key.ns;
  const std::set<ObjectId> was_named = NamedByTemplate(ns, copy.content);
  const std::set<ObjectId> is_named = NamedByTemplate(ns, manifests.workload.json);
  std::vector<Orphan> orphaned;
  for (const ObjectId& need : dropped) {
    // Remember the deletion: the record is about to change, and this member may be slow.
    if (hub_is_same_or_newer && IsDeletedSinceRecord(need, workload, context))
      context.deletions.Add(need, {});
    const bool deleted = WasDeleted(need, {}, context);
    const bool in_use = is_named.contains(need);
    if (deleted ? !in_use || workload.propagation().preserve
                : hub_is_same_or_newer && !in_use && was_named.contains(need))
      continue;
    std::string why =
        context.hub.Find(need) ? "it is no longer selected" : "the hub does not have it";
    if (in_use) why += fmt::format(", but the pods of {} need it", workload.id.InNamespace());
    orphaned.push_back({.cluster = view.member.name,
                        .id = need,
                        .workload = workload.id,
                        .policy = ObjectId::Of(workload.binding->policy()),
                        .why = std::move(why),
                        .in_use = in_use});
  }
  return orphaned;
}

std::map<ObjectId, bool> NamedByPods(const Symbol& ns, const ClusterState& cluster) {
  std::map<ObjectId, bool> named;
  cluster.ForEach<Pod>([&](const Pod& pod) {
    if (pod.key.ns != ns || pod.finished) return;
    const bool stays = !pod.deleting && !HasLostItsWorkload(pod, cluster);
    for (const ObjectId& need : ListedDependencies(pod)) named[need] |= stays;
  });
  return named;
}

}  // namespace berth::federation
