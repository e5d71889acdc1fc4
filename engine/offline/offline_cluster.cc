#include "engine/offline/offline_cluster.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "engine/offline/extended_resource_toleration.h"
#include "engine/offline/new_node.h"
#include "kube/decode/kinds.h"
#include "kube/model/pod_claims.h"
#include "kube/model/policies.h"

namespace berth {
namespace {

bool IsClaim(Kind kind) { return kind == Kind::kClaim || kind == Kind::kResourceClaim; }

bool IsUpdate(const Object* earlier, const Object& object) {
  return earlier != nullptr && earlier->stored && !object.stored;
}

bool ChangesDevices(const Object& before, const Object& after) {
  const auto spec_of = [](const Object& object) -> const dra::ClaimSpec* {
    if (const auto* claim = object.As<dra::ResourceClaim>()) return claim->spec.get();
    const auto* claim_template = object.As<dra::ResourceClaimTemplate>();
    return claim_template != nullptr ? claim_template->spec.get() : nullptr;
  };
  return spec_of(before) != nullptr && spec_of(after) != nullptr &&
         *spec_of(before) != *spec_of(after);
}

}  // namespace

void OfflineCluster::Add(ObjectPtr object) {
  const ObjectPtr earlier = cluster_.Get(object->kind, object->key);
  if (earlier && !earlier->stored && object->stored) {
    cluster_.Apply(object);
    std::erase(to_schedule_, earlier);
    Add(earlier);
    return;
  }
  const Pod* pod = object->As<Pod>();
  const bool is_update = IsUpdate(earlier.get(), *object);
  if (is_update && ChangesDevices(*earlier, *object)) {
    unjudged_.push_back({fmt::format("{} {}", ApiKindOf(object->kind).name, object->key.ToString()),
                         "its spec differs from the stored one, and the API server refuses that; "
                         "give it a new name"});
  }
  // A manifest of a claim says nothing of the volume or the devices that the claim has already.
  if (is_update && IsClaim(object->kind)) return;
  if (is_update) updates_.insert(object.get());
  if (pod != nullptr && is_update)
    replaced_pods_.push_back(std::static_pointer_cast<const Pod>(earlier));
  if (IsWorkload(object->kind)) {
    const auto before = std::static_pointer_cast<const Workload>(earlier);
    // Of several versions, the pods were made from the stored one.
    const WorkloadPtr first = before && !before->stored ? Replaced(*before) : nullptr;
    if (before) replaced_[object.get()] = first ? first : before;
    to_schedule_.push_back(object);
  } else if (pod != nullptr && pod->node_name.empty()) {
    if (!pod->finished && !pod->deleting) to_schedule_.push_back(object);
  } else if (pod != nullptr && pod->unadmitted && !pod->unadmitted->has_priority &&
             !pod->priority_class.empty()) {
    bound_manifests_.push_back(std::static_pointer_cast<const Pod>(object));
  }
  cluster_.Apply(std::move(object));
}

void OfflineCluster::Add(CustomPods pods) {
  if (pods.autoscaler) Add(std::move(pods.autoscaler));
  if (pods.unjudged) unjudged_.push_back(*std::move(pods.unjudged));
  if (!pods.workloads.empty()) custom_objects_.push_back(std::move(pods));
}

void OfflineCluster::FindChangedCustomObjects() {
  const auto id_of = [](const CustomPods& object, bool stored) {
    return std::tuple(object.workloads[0]->custom_kind, object.key, stored);
  };
  std::map<std::tuple<Symbol, ObjectKey, bool>, const CustomPods*> latest;
  for (const CustomPods& object : custom_objects_) latest[id_of(object, object.stored)] = &object;
  for (const CustomPods& object : custom_objects_) {
    if (object.stored || latest.at(id_of(object, false)) != &object) continue;
    const auto stored = latest.find(id_of(object, true));
    const std::vector<WorkloadPtr> before =
        stored != latest.end() ? stored->second->workloads : std::vector<WorkloadPtr>();
    const auto is_same = [](const WorkloadPtr& a, const WorkloadPtr& b) {
      return !a->runs_alone && a->replicas == b->replicas && HaveOneTemplate(*a, *b);
    };
    if (std::ranges::equal(object.workloads, before, is_same)) continue;
    for (const WorkloadPtr& workload : object.workloads) {
      custom_workloads_.push_back(workload);
      if (const auto twin = std::ranges::find(before, workload->key, &Workload::key);
          twin != before.end())
        replaced_[workload.get()] = *twin;
    }
  }
}

std::vector<ObjectPtr> OfflineCluster::NewObjectsBeside(const Object& manifest) const {
  constexpr std::array kKinds = {
      Kind::kClaim,        Kind::kVolume,      Kind::kStorageClass,  Kind::kPriorityClass,
      Kind::kRuntimeClass, Kind::kDeviceClass, Kind::kResourceClaim, Kind::kResourceClaimTemplate};
  std::vector<ObjectPtr> objects;
  for (const std::vector<ObjectPtr>& release : releases_) {
    if (std::ranges::none_of(release,
                             [&](const ObjectPtr& each) { return each.get() == &manifest; }))
      continue;
    std::ranges::copy_if(release, std::back_inserter(objects), [&](const ObjectPtr& object) {
      return std::ranges::count(kKinds, object->kind) > 0 && !updates_.contains(object.get()) &&
             cluster_.Get(object->kind, object->key) == object;
    });
  }
  return objects;
}

void OfflineCluster::FindObjectsToSchedule() {
  to_schedule_.clear();
  for (const Kind kind : {Kind::kPod, Kind::kDeployment, Kind::kStatefulSet, Kind::kReplicaSet,
                          Kind::kReplicationController, Kind::kDaemonSet, Kind::kJob}) {
    for (const auto& [key, object] : cluster_.objects(kind)) {
      const Pod* pod = object->As<Pod>();
      if (pod == nullptr || (pod->node_name.empty() && !pod->finished && !pod->deleting))
        to_schedule_.push_back(object);
    }
  }
  std::ranges::sort(to_schedule_, {}, [](const ObjectPtr& object) {
    return std::pair(object->kind != Kind::kPod, std::tie(object->created, object->key));
  });
}

bool OfflineCluster::ResolveExtendedResourceToleration(std::optional<bool> given) {
  const std::optional<bool> enabled =
      given.has_value() ? given : InferExtendedResourceToleration(cluster_, replaced_pods_);
  cluster_.SetExtendedResourceToleration(enabled.value_or(false));
  return enabled.has_value();
}

// A dump may lack a pod's allocation, and a hand-written pod has none. It is taken to be the first
// fit, since leaving it out would make devices look free.
void OfflineCluster::AssumeDevicesOfBoundPods() {
  if (cluster_.objects(Kind::kResourceSlice).empty()) return;
  std::vector<PodPtr> pods;
  for (const NodeInfo* node : cluster_.nodes())
    std::ranges::copy_if(node->pods(), std::back_inserter(pods),
                         [&](const PodPtr& pod) { return dra::MayUseDevices(*pod, cluster_); });
  for (const PodPtr& pod : pods) {
    const auto claims = dra::PodClaims::Of(*pod, cluster_, dra::AllocatedBy::kSimulation);
    const NodeInfo& node = *cluster_.FindNode(pod->node_name.view());
    const auto is_stored = [](const dra::PodClaims::Use& use) {
      const auto* claim = use.source ? use.source->As<dra::ResourceClaim>() : nullptr;
      return !use.source || (claim != nullptr && claim->allocation);
    };
    if (claims.errors.empty() && !claims.ExtendedOn(node, cluster_) &&
        std::ranges::all_of(claims.uses, is_stored))
      continue;
    auto copy = std::make_shared<Pod>(*pod);
    copy->devices = FirstFitOnItsNode(*pod, cluster_);
    if (!copy->devices && !pod_with_unknown_devices_) pod_with_unknown_devices_ = pod->key;
    cluster_.Apply(std::move(copy));
  }
}

void OfflineCluster::Finish() {
  const auto replaced = [&](const ObjectPtr& object) {
    return cluster_.Get(object->kind, object->key) != object;
  };
  std::erase_if(to_schedule_, replaced);
  FindChangedCustomObjects();
  // A hand-written pod that is bound skips admission, but preemption needs its priority.
  for (const PodPtr& pod : std::exchange(bound_manifests_, {})) {
    const auto* priority_class = cluster_.Find<PriorityClass>({.name = pod->priority_class});
    if (priority_class == nullptr || replaced(pod)) continue;
    auto copy = std::make_shared<Pod>(*pod);
    copy->priority = priority_class->value;
    cluster_.Apply(std::move(copy));
  }
  AssumeDevicesOfBoundPods();
}

}  // namespace berth
