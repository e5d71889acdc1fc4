#include "kube/decode/group_kinds.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "kube/decode/served_kind.h"
#include "kube/model/group_object.h"
#include "kube/model/resources.h"

namespace berth {
namespace {

int64_t PodCount(const Field& field, int32_t absent) { return std::max(field.Int(absent), 0); }

void ReadKubernetesPodGroup(const Field& object, GroupObject& group) {
  const Field gang = object["spec"]["schedulingPolicy"]["gang"];
  group.is_minimum = gang.present();
  group.size = PodCount(gang["minCount"], 0);
  object["spec"]["schedulingConstraints"]["topology"].ForEach(
      [&](Field constraint) { group.within = constraint["key"].Name(); });
}

// Volcano's and coscheduling's.
void ReadMinMember(const Field& object, GroupObject& group) {
  group.is_minimum = true;
  group.size = PodCount(object["spec"]["minMember"], 1);
  group.has_succeeded = object["status"]["succeeded"].Int() > 0;
  const Field topology = object["spec"]["networkTopology"];
  group.within_hyper_node = topology.present() && topology["mode"].String() != "soft";
}

void ReadJobSet(const Field& object, GroupObject& group) {
  const bool in_order = object["spec"]["startupPolicy"]["startupPolicyOrder"].String() == "InOrder";
  object["spec"]["replicatedJobs"].ForEach([&](Field job) {
    const Field spec = job["template"]["spec"];
    const int32_t parallelism = spec["parallelism"].Int(1);
    const int64_t each =
        std::min(PodCount(spec["completions"], parallelism), PodCount(spec["parallelism"], 1));
    group.sets.push_back({job["name"].Name(), PodCount(job["replicas"], 1) * each, each,
                          job["dependsOn"].ListSize() > 0 || (in_order && !group.sets.empty())});
  });
  object["status"]["replicatedJobsStatus"].ForEach(
      [&](Field status) { group.has_succeeded |= status["succeeded"].Int() > 0; });
}

void ReadLeaderWorkerSet(const Field& object, GroupObject& group) {
  group.size = PodCount(object["spec"]["leaderWorkerTemplate"]["size"], 1);
  group.leader_goes_first = object["spec"]["startupPolicy"].String() == "LeaderReady";
}

void ReadRayCluster(const Field& object, GroupObject& group) {
  Field spec = object["spec"];
  for (const char* inner : {"rayClusterSpec", "rayClusterConfig"}) {
    if (spec[inner].present()) spec = spec[inner];
  }
  group.size = 1;  // The head.
  spec["workerGroupSpecs"].ForEach([&](Field workers) {
    if (workers["suspend"].Bool()) return;
    const int64_t hosts = PodCount(workers["numOfHosts"], 1);
    const int64_t replicas =
        std::max(PodCount(workers["replicas"], 0), PodCount(workers["minReplicas"], 0));
    group.sets.push_back({workers["groupName"].Name(), replicas * hosts, hosts, hosts > 1});
  });
}

void ReadKubeflowJob(const Field& object, GroupObject& group) {
  const Field spec = object["spec"];
  const bool launcher_waits = spec["launcherCreationPolicy"].String() == "WaitForWorkersReady";
  spec.ForEachMember([&](std::string_view key, Field roles) {
    if (!key.ends_with("ReplicaSpecs")) return;
    roles.ForEachMember([&](std::string_view role, Field replicas) {
      std::string name(role);  // The pods' label has it in lower case.
      std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
      group.sets.push_back({Symbol(name), PodCount(replicas["replicas"], 1), 1,
                            launcher_waits && name == "launcher"});
    });
  });
  object["status"]["replicaStatuses"].ForEachMember([&](std::string_view, Field status) {
    group.has_succeeded |= status["succeeded"].Int() > 0;
  });
}

struct GroupKind {
  std::string_view name;
  std::string_view api_version;
  std::string_view resource;  // Empty if it is not watched.
  std::string_view source;
  void (*read)(const Field&, GroupObject&);
};

constexpr std::string_view kKubeflowV1 = "kubeflow.org/v1";

constexpr auto kGroupKinds = std::to_array<GroupKind>({
    {"PodGroup", "scheduling.k8s.io/v1beta1", "podgroups", GroupObject::kKubernetes,
     ReadKubernetesPodGroup},
    {"PodGroup", "scheduling.k8s.io/v1alpha2", "podgroups", GroupObject::kKubernetes,
     ReadKubernetesPodGroup},
    {"PodGroup", "scheduling.volcano.sh/v1beta1", "podgroups", GroupObject::kVolcano,
     ReadMinMember},
    {"PodGroup", "scheduling.x-k8s.io/v1alpha1", "podgroups", GroupObject::kCoscheduling,
     ReadMinMember},
    {"JobSet", "jobset.x-k8s.io/v1alpha2", "jobsets", GroupObject::kJobSet, ReadJobSet},
    {"LeaderWorkerSet", "leaderworkerset.x-k8s.io/v1", "leaderworkersets",
     GroupObject::kLeaderWorkerSet, ReadLeaderWorkerSet},
    {"RayCluster", "ray.io/v1", "rayclusters", GroupObject::kRay, ReadRayCluster},
    {"RayJob", "ray.io/v1", "", GroupObject::kRay, ReadRayCluster},
    {"RayService", "ray.io/v1", "", GroupObject::kRay, ReadRayCluster},
    {"MPIJob", "kubeflow.org/v2beta1", "mpijobs", GroupObject::kKubeflow, ReadKubeflowJob},
    {"MPIJob", kKubeflowV1, "mpijobs", GroupObject::kKubeflow, ReadKubeflowJob},
    {"PyTorchJob", kKubeflowV1, "pytorchjobs", GroupObject::kKubeflow, ReadKubeflowJob},
    {"TFJob", kKubeflowV1, "tfjobs", GroupObject::kKubeflow, ReadKubeflowJob},
    {"XGBoostJob", kKubeflowV1, "xgboostjobs", GroupObject::kKubeflow, ReadKubeflowJob},
    {"PaddleJob", kKubeflowV1, "paddlejobs", GroupObject::kKubeflow, ReadKubeflowJob},
    {"JAXJob", kKubeflowV1, "jaxjobs", GroupObject::kKubeflow, ReadKubeflowJob},
});

std::shared_ptr<Object> DecodeGroupObject(const GroupKind& kind, const Field& object,
                                          Object metadata) {
  auto group = std::make_shared<GroupObject>();
  static_cast<Object&>(*group) = std::move(metadata);
  // A name that is yet to be generated counts as it does on the pods that `simulate` makes.
  const Field written = object["metadata"];
  std::string name = written[written.Has("name") ? "name" : "generateName"].Text();
  name.resize(name.find_last_not_of('-') + 1);
  if (!name.empty()) group->key = GroupObject::KeyOf(kind.source, group->key.ns, name);
  group->api_version = kind.api_version;
  group->api_kind = kind.name;
  kind.read(object, *group);
  for (const GroupObject::PodSet& set : group->sets)
    group->size = SaturatingAdd(group->size, set.apart ? 0 : set.size);
  return group;
}

template <size_t I>
constexpr ApiKind GroupRow() {
  constexpr GroupKind kKind = kGroupKinds[I];
  constexpr size_t kSlash = kKind.api_version.find('/');
  return {.kind = Kind::kPodGroup,
          .name = kKind.name,
          .group = kKind.api_version.substr(0, kSlash),
          .version = kKind.api_version.substr(kSlash + 1),
          .resource = kKind.resource,
          .namespaced = true,
          .scheduling = !kKind.resource.empty(),
          .optional = true,
          .decode = [](const Field& object, Object metadata) {
            return DecodeGroupObject(kGroupKinds[I], object, std::move(metadata));
          }};
}

constexpr auto kGroupRows = []<size_t... I>(std::index_sequence<I...>) {
  return std::array{GroupRow<I>()...};
}(std::make_index_sequence<kGroupKinds.size()>());

}  // namespace

std::span<const ApiKind> GroupKinds() { return kGroupRows; }

const ApiKind* FindGroupKind(std::string_view api_version, std::string_view name) {
  const std::string_view group = GroupOfVersion(api_version);
  const auto* const found = std::ranges::find_if(
      kGroupRows, [&](const ApiKind& kind) { return kind.name == name && kind.group == group; });
  return found != kGroupRows.end() ? found : nullptr;
}

std::string_view GroupSourceOf(const ApiKind& kind) {
  return kGroupKinds[FindGroupKind(kind.ApiVersion(), kind.name) - kGroupRows.data()].source;
}

}  // namespace berth
