#include "engine/offline/extended_resource_toleration.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "kube/decode/kinds.h"
#include "kube/model/workload.h"

namespace berth {
namespace {

Toleration TolerationFor(const Symbol& resource) {
  return {.key = resource, .any_value = true, .effect = TaintEffect::kNoSchedule};
}

// A request of 0 counts too, as it does upstream.
std::vector<Symbol> ExtendedResourcesOf(const Pod& pod) {
  std::vector<Symbol> resources;
  for (const auto& [name, amount] : pod.request.total.others) {
    if (IsExtendedResource(name)) resources.push_back(name);
  }
  return resources;
}

bool ListsToleration(std::span<const Toleration> tolerations, const Toleration& wanted) {
  return std::ranges::find(tolerations, wanted) != tolerations.end();
}

std::span<const Toleration> AppendedTolerations(const Pod& pod) {
  const size_t count = pod.appended_tolerations.value_or(0);
  return std::span(pod.tolerations).last(std::min(count, pod.tolerations.size()));
}

const Workload* StoredOwnerOf(const Pod& pod, const ClusterView& cluster) {
  for (const Kind kind : {Kind::kReplicaSet, Kind::kReplicationController, Kind::kStatefulSet,
                          Kind::kDaemonSet, Kind::kJob}) {
    if (pod.owner.kind != ApiKindOf(kind).name) continue;
    const auto* owner =
        static_cast<const Workload*>(cluster.Get(kind, {pod.key.ns, pod.owner.name}).get());
    if (owner != nullptr && owner->stored && owner->uid == pod.owner.uid && owner->pod_template)
      return owner;
  }
  return nullptr;
}

// For a toleration that the pod has.
bool WasAddedAtAdmission(const Toleration& toleration, const Pod& pod, const ClusterView& cluster) {
  // Kueue adds a ResourceFlavor's tolerations, and only to the pods that it manages.
  if (!pod.appended_tolerations || pod.labels.Has(Symbol("kueue.x-k8s.io/managed"))) return false;
  if (const Workload* owner = StoredOwnerOf(pod, cluster)) {
    if (ListsToleration(owner->pod_template->tolerations, toleration)) return false;
    // Any other template may have lost the toleration since the pod was made.
    if (owner->kind == Kind::kJob || owner->owner.kind == "Deployment") return true;
  }
  return ListsToleration(AppendedTolerations(pod), toleration);
}

}  // namespace

void TolerateExtendedResources(Pod& pod) {
  for (const Symbol& resource : ExtendedResourcesOf(pod)) {
    if (!ListsToleration(pod.tolerations, TolerationFor(resource)))
      pod.tolerations.push_back(TolerationFor(resource));
  }
}

std::optional<bool> InferExtendedResourceToleration(const ClusterView& cluster,
                                                    std::span<const PodPtr> replaced) {
  // By namespace and toleration key.
  absl::flat_hash_set<ObjectKey> added;
  absl::flat_hash_set<ObjectKey> added_unasked;
  bool missing = false;
  const auto examine = [&](const Pod& pod) {
    if (!pod.stored || missing) return;
    const std::vector<Symbol> resources = ExtendedResourcesOf(pod);
    for (const Symbol& resource : resources) {
      if (!ListsToleration(pod.tolerations, TolerationFor(resource))) {
        missing = true;
      } else if (WasAddedAtAdmission(TolerationFor(resource), pod, cluster)) {
        added.insert({pod.key.ns, resource});
      }
    }
    for (const Toleration& toleration : AppendedTolerations(pod)) {
      if (std::ranges::count(resources, toleration.key) == 0)
        added_unasked.insert({pod.key.ns, toleration.key});
    }
  };
  cluster.ForEach<Pod>(examine);
  for (const PodPtr& pod : replaced) examine(*pod);
  if (missing) return false;
  // What pods get without asking for the resource is a namespace's default or a webhook's doing.
  const auto is_the_plugins = [&](const ObjectKey& key) { return !added_unasked.contains(key); };
  return std::ranges::any_of(added, is_the_plugins) ? std::optional(true) : std::nullopt;
}

std::pair<ObjectPtr, Symbol> FindTaintLeftToAdmission(std::span<const ObjectPtr> to_schedule,
                                                      const ClusterView& cluster) {
  absl::flat_hash_map<Symbol, const Taint*> taints;
  for (const NodeInfo* node : cluster.nodes()) {
    for (const Taint& taint : node->node().taints) {
      if (taint.effect == TaintEffect::kNoSchedule) taints.try_emplace(taint.key, &taint);
    }
  }
  for (const ObjectPtr& object : to_schedule) {
    const Pod* pod = IsWorkload(object->kind)
                         ? static_cast<const Workload&>(*object).pod_template.get()
                         : object->As<Pod>();
    if (pod == nullptr || !pod->unadmitted) continue;
    for (const Symbol& resource : ExtendedResourcesOf(*pod)) {
      const auto taint = taints.find(resource);
      if (taint != taints.end() && !pod->Tolerates(*taint->second)) return {object, resource};
    }
  }
  return {};
}

}  // namespace berth
