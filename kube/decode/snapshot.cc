#include "kube/decode/snapshot.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"

namespace berth {
namespace {

// Which members of a value to keep; with none listed, all of it. It applies to each item of a list.
struct Keep {
  std::map<std::string, Keep, std::less<>> members;
  bool annotations = false;
  std::vector<std::string> more_annotations;  // A key may end in "*".

  bool whole() const { return members.empty() && !annotations; }
};

// `whole` lists, with spaces between, the members that are kept whole.
Keep Only(std::string_view whole,
          std::initializer_list<std::pair<const std::string, Keep>> cut = {}) {
  Keep keep{cut};
  for (const std::string_view name : Split(whole, " ")) keep.members.emplace(name, Keep());
  return keep;
}

bool IsKeptAnnotation(std::string_view key, const Keep& keep) {
  // It repeats the whole manifest, with its environment values.
  if (key == "kubectl.kubernetes.io/last-applied-configuration") return false;
  const auto matches = [&](std::string_view pattern) {
    return pattern.ends_with('*') ? key.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : key == pattern;
  };
  if (std::ranges::any_of(keep.more_annotations, matches)) return true;
  constexpr auto kKept =
      std::to_array<std::string_view>({"alpha.jobset.sigs.k8s.io/exclusive-topology",
                                       "batch.kubernetes.io/job-completion-index",
                                       "cluster-autoscaler.kubernetes.io/safe-to-evict",
                                       "cluster-autoscaler.kubernetes.io/scale-down-disabled",
                                       "controller.kubernetes.io/pod-deletion-cost",
                                       "descheduler.alpha.kubernetes.io/prefer-no-eviction",
                                       "helm.sh/hook",
                                       "helm.sh/hook-weight",
                                       "karpenter.sh/do-not-disrupt",
                                       "kubernetes.io/config.mirror",
                                       "kueue.x-k8s.io/pod-group-total-count",
                                       "kueue.x-k8s.io/podset-preferred-topology",
                                       "kueue.x-k8s.io/podset-required-topology",
                                       "kueue.x-k8s.io/workload",
                                       "leaderworkerset.sigs.k8s.io/exclusive-topology",
                                       "leaderworkerset.sigs.k8s.io/size",
                                       "pv.kubernetes.io/bind-completed",
                                       "resource.kubernetes.io/extended-resource-claim",
                                       "scheduling.k8s.io/group-name",
                                       "storageclass.beta.kubernetes.io/is-default-class",
                                       "storageclass.kubernetes.io/is-default-class",
                                       "volume.beta.kubernetes.io/storage-class",
                                       "volume.kubernetes.io/selected-node"});
  return key.starts_with("berth.dev/") || std::ranges::count(kKept, key) > 0;
}

Keep KeptMetadata() {
  return Only("name generateName namespace uid creationTimestamp deletionTimestamp labels",
              {{"annotations", {.annotations = true}},
               {"ownerReferences", Only("apiVersion kind name uid controller")}});
}

Keep WithDisks(Keep source) {
  source.members.merge(Only("", {{"awsElasticBlockStore", Only("volumeID readOnly")},
                                 {"azureDisk", Only("diskURI")},
                                 {"cinder", Only("volumeID")},
                                 {"gcePersistentDisk", Only("pdName readOnly")},
                                 {"iscsi", Only("iqn readOnly")},
                                 {"portworxVolume", Only("volumeID")},
                                 {"rbd", Only("monitors pool image readOnly")}})
                           .members);
  return source;
}

Keep KeptClaim() {
  return Only(
      "", {{"metadata", KeptMetadata()},
           {"spec", Only("storageClassName resources accessModes volumeMode selector volumeName")},
           {"status", Only("phase")}});
}

Keep KeptPod() {
  const Keep container = Only("name image resources restartPolicy restartPolicyRules ports");
  const Keep container_status = Only("name resources allocatedResources",
                                     {{"state", Only("", {{"waiting", Only("reason")}})}});
  const Keep volume =
      WithDisks(Only("name persistentVolumeClaim emptyDir",
                     {{"ephemeral", Only("", {{"volumeClaimTemplate", KeptClaim()}})},
                      {"csi", Only("driver readOnly")},
                      {"hostPath", Only("path")}}));
  Keep metadata = KeptMetadata();
  metadata.members.try_emplace("generation");
  return Only(
      "",
      {{"metadata", metadata},
       {"spec",
        Only("schedulerName nodeName priority priorityClassName preemptionPolicy "
             "activeDeadlineSeconds hostUsers schedulingGroup workloadRef "
             "resourceClaims schedulingGates hostNetwork nodeSelector affinity tolerations "
             "topologySpreadConstraints resources overhead runtimeClassName",
             {{"containers", container}, {"initContainers", container}, {"volumes", volume}})},
       {"status",
        Only("phase startTime nominatedNodeName resources allocatedResources resourceClaimStatuses",
             {{"conditions", Only("type status reason lastTransitionTime")},
              {"containerStatuses", container_status},
              {"initContainerStatuses", container_status}})}});
}

Keep SpecAndStatus(Keep spec, Keep status = Only("")) {
  return Only("", {{"spec", std::move(spec)}, {"status", std::move(status)}});
}

// For all the kinds that are read as a GroupObject.
Keep KeptGroupObject() {
  const Keep job = Only("", {{"spec", Only("parallelism completions")}});
  Keep spec = Only(
      "minMember networkTopology schedulingPolicy schedulingConstraints startupPolicy "
      "launcherCreationPolicy",
      {{"replicatedJobs", Only("name replicas dependsOn", {{"template", job}})},
       {"leaderWorkerTemplate", Only("size")},
       {"workerGroupSpecs", Only("groupName replicas minReplicas numOfHosts suspend")}});
  Keep roles;
  for (const char* role : {"Chief", "Evaluator", "Launcher", "Master", "PS", "Worker"})
    roles.members.emplace(role, Only("replicas"));
  for (const char* framework : {"jax", "mpi", "paddle", "pytorch", "tf", "xgb"})
    spec.members.emplace(fmt::format("{}ReplicaSpecs", framework), roles);
  return SpecAndStatus(std::move(spec), Only("succeeded replicaStatuses replicatedJobsStatus"));
}

// A driver's opaque parameters are left out.
Keep KeptClaimSpec() { return Only("", {{"devices", Only("requests constraints")}}); }

Keep KeptBody(Kind kind) {
  switch (kind) {
    case Kind::kNode:
      return SpecAndStatus(
          Only("unschedulable taints"),
          Only("allocatable capacity images declaredFeatures",
               {{"conditions", Only("type status")}, {"nodeInfo", Only("kubeletVersion")}}));
    case Kind::kPod:
      return KeptPod();
    case Kind::kClaim:
      return KeptClaim();
    case Kind::kVolume:
      return SpecAndStatus(
          WithDisks(Only("storageClassName capacity accessModes volumeMode claimRef nodeAffinity",
                         {{"csi", Only("driver volumeHandle")}, {"hostPath", Only("path")}})),
          Only("phase"));
    case Kind::kStorageClass:
      return Only("provisioner volumeBindingMode allowedTopologies");
    case Kind::kCsiDriver:
      return SpecAndStatus(Only("storageCapacity attachRequired preventPodSchedulingIfMissing"));
    case Kind::kStorageCapacity: {
      Keep metadata = KeptMetadata();
      metadata.members["managedFields"] = Only("time");
      return Only("storageClassName nodeTopology capacity maximumVolumeSize",
                  {{"metadata", metadata}});
    }
    case Kind::kVolumeReplica:
      return SpecAndStatus(Only("volumeName nodeID healthyAt failedAt"), Only("currentState"));
    case Kind::kCsiNode:
      return SpecAndStatus(Only("", {{"drivers", Only("name allocatable topologyKeys")}}));
    case Kind::kVolumeAttachment:
      return SpecAndStatus(Only("attacher nodeName", {{"source", Only("persistentVolumeName")}}));
    case Kind::kDeviceClass:
      return SpecAndStatus(Only("selectors extendedResourceName"));
    case Kind::kResourceSlice:
    case Kind::kDeviceTaintRule:
      return Only("spec");
    case Kind::kResourceClaim:
      return SpecAndStatus(
          KeptClaimSpec(),
          Only("reservedFor",
               {{"allocation", Only("nodeSelector", {{"devices", Only("results")}})}}));
    case Kind::kResourceClaimTemplate:
      return SpecAndStatus(Only("", {{"spec", KeptClaimSpec()}}));
    case Kind::kNamespace:
    case Kind::kPluginInput:
      return Only("");
    case Kind::kService:
      return SpecAndStatus(Only("selector"));
    case Kind::kDisruptionBudget:
      return SpecAndStatus(
          Only("selector minAvailable maxUnavailable unhealthyPodEvictionPolicy"),
          Only("disruptionsAllowed disruptedPods currentHealthy desiredHealthy expectedPods"));
    case Kind::kPriorityClass:
      return Only("value globalDefault preemptionPolicy");
    case Kind::kLimitRange:
      return SpecAndStatus(Only("limits"));
    case Kind::kQuota:
      return SpecAndStatus(Only("hard scopes scopeSelector"), Only("used"));
    case Kind::kRuntimeClass:
      return Only("overhead scheduling");
    case Kind::kAutoscaler:
      return SpecAndStatus(Only("scaleTargetRef minReplicas maxReplicas"));
    case Kind::kPodGroup:
      return KeptGroupObject();
    default:
      return SpecAndStatus(
          Only("replicas selector ordinals parallelism completions suspend strategy "
               "updateStrategy podManagementPolicy paused backoffLimit "
               "backoffLimitPerIndex podFailurePolicy completionMode",
               {{"template", KeptPod()}, {"volumeClaimTemplates", KeptClaim()}}),
          Only("succeeded failed failedIndexes updateRevision",
               {{"conditions", Only("type status reason")}}));
  }
}

void KeepPath(std::string_view path, Keep& root) {
  Keep* keep = &root;
  std::string_view last;
  for (const std::string_view step : Split(path, ".")) {
    const auto [member, added] = keep->members.try_emplace(std::string(step));
    if (!added && member->second.whole()) return;
    keep = &member->second;
    // An annotation's key has dots of its own, so a path that reaches them keeps them all.
    if (std::exchange(last, step) == "metadata" && step == "annotations") {
      *keep = {.annotations = true, .more_annotations = {"*"}};
      return;
    }
  }
  *keep = {};
}

void KeepAnnotations(std::span<const std::string> keys, Keep& keep) {
  if (keep.annotations) std::ranges::copy(keys, std::back_inserter(keep.more_annotations));
  for (auto& [name, member] : keep.members) KeepAnnotations(keys, member);
}

Keep WithExtras(Keep keep, Kind kind, const SnapshotExtras& extras) {
  const auto spec = keep.members.find("spec");
  const bool has_template = spec != keep.members.end() && spec->second.members.contains("template");
  for (const std::string& path : extras.pod_fields) {
    if (kind == Kind::kPod) KeepPath(path, keep);
    if (has_template) KeepPath("spec.template." + path, keep);
  }
  for (const std::string& path : extras.fields) KeepPath(path, keep);
  KeepAnnotations(extras.annotations, keep);
  // They are written apart.
  keep.members.erase("apiVersion");
  keep.members.erase("kind");
  return keep;
}

void AppendKept(std::string& out, const Field& value, const Keep& keep);

// Each with a comma after it.
void AppendMembers(std::string& out, const Field& object, const Keep& keep) {
  object.ForEachMember([&](std::string_view key, Field value) {
    const auto member = keep.members.find(key);
    if (!value.present() ||
        (keep.annotations ? !IsKeptAnnotation(key, keep) : member == keep.members.end()))
      return;
    AppendJsonString(out, key);
    out += ':';
    AppendKept(out, value, keep.annotations ? Keep() : member->second);
    out += ',';
  });
}

void Close(std::string& out, char bracket) {
  if (out.back() == ',') out.pop_back();
  out += bracket;
}

void AppendKept(std::string& out, const Field& value, const Keep& keep) {
  // A value of the wrong type stays, so that an unreadable object is as unreadable in the snapshot.
  if (keep.whole() || (!value.IsList() && !value.IsObject())) {
    out += value.ToJson();
  } else if (value.IsList()) {
    out += '[';
    value.ForEach([&](Field item) {
      AppendKept(out, item, keep);
      out += ',';
    });
    Close(out, ']');
  } else {
    out += '{';
    AppendMembers(out, value, keep);
    Close(out, '}');
  }
}

}  // namespace

std::string SnapshotOf(const ApiKind& kind, const Field& object, const SnapshotExtras& extras) {
  static const auto kKept = [] {
    std::vector<Keep> kept;
    for (size_t each = 0; each < static_cast<size_t>(Kind::kCount); ++each)
      kept.emplace_back(KeptBody(static_cast<Kind>(each)))
          .members.try_emplace("metadata", KeptMetadata());
    return kept;
  }();
  // DRA's versions differ in shape.
  const std::string_view written = IsOfDra(kind.kind) ? object["apiVersion"].String() : "";
  std::string out =
      fmt::format(R"({{"apiVersion":{},"kind":"{}",)",
                  JsonString(written.empty() ? kind.ApiVersion() : written), kind.name);
  const Keep& own = kKept[static_cast<size_t>(kind.kind)];
  if (extras.annotations.empty() && extras.pod_fields.empty() && extras.fields.empty()) {
    AppendMembers(out, object, own);
  } else {
    AppendMembers(out, object, WithExtras(own, kind.kind, extras));
  }
  Close(out, '}');
  return out;
}

std::string OnlyFields(const Field& object, std::span<const std::string> paths) {
  Keep keep;
  for (const std::string& path : paths) KeepPath(path, keep);
  std::string out = "{";
  AppendMembers(out, object, keep);
  Close(out, '}');
  return out;
}

}  // namespace berth
