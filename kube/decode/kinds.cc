#include "kube/decode/kinds.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/decode/bodies.h"
#include "kube/decode/common.h"
#include "kube/decode/group_kinds.h"

namespace berth {
namespace {

enum class Scope : uint8_t { kCluster, kNamespace, kCustomInNamespace };

template <typename T>
constexpr ApiKind Row(std::string_view name, std::string_view group, std::string_view version,
                      std::string_view resource, Scope scope) {
  return {.kind = T::kKind,
          .name = name,
          .group = group,
          .version = version,
          .resource = resource,
          .namespaced = scope != Scope::kCluster,
          .scheduling = T::kKind < Kind::kDeployment,
          .optional = scope == Scope::kCustomInNamespace,
          .decode = [](const Field& object, Object metadata) -> std::shared_ptr<Object> {
            auto decoded = std::make_shared<T>();
            static_cast<Object&>(*decoded) = std::move(metadata);
            DecodeBody(object, *decoded);
            return decoded;
          }};
}

// A cluster before 1.34 has none, and the roles of 0.1.0 do not allow them.
template <typename T>
constexpr ApiKind DraRow(std::string_view name, std::string_view resource, Scope scope,
                         std::string_view older_versions = "") {
  ApiKind kind = Row<T>(name, "resource.k8s.io", "v1", resource, scope);
  kind.optional = true;
  kind.older_versions = older_versions;
  return kind;
}

constexpr std::string_view kStorage = "storage.k8s.io";

constexpr std::array kKinds = {
    Row<Node>("Node", "", "v1", "nodes", Scope::kCluster),
    Row<Pod>("Pod", "", "v1", "pods", Scope::kNamespace),
    Row<Claim>("PersistentVolumeClaim", "", "v1", "persistentvolumeclaims", Scope::kNamespace),
    Row<Volume>("PersistentVolume", "", "v1", "persistentvolumes", Scope::kCluster),
    Row<StorageClass>("StorageClass", kStorage, "v1", "storageclasses", Scope::kCluster),
    Row<CsiDriver>("CSIDriver", kStorage, "v1", "csidrivers", Scope::kCluster),
    Row<StorageCapacity>("CSIStorageCapacity", kStorage, "v1", "csistoragecapacities",
                         Scope::kNamespace),
    Row<VolumeReplica>("Replica", "longhorn.io", "v1beta2", "replicas", Scope::kCustomInNamespace),
    Row<CsiNode>("CSINode", kStorage, "v1", "csinodes", Scope::kCluster),
    Row<VolumeAttachment>("VolumeAttachment", kStorage, "v1", "volumeattachments", Scope::kCluster),
    DraRow<dra::DeviceClass>("DeviceClass", "deviceclasses", Scope::kCluster),
    DraRow<dra::ResourceSlice>("ResourceSlice", "resourceslices", Scope::kCluster),
    DraRow<dra::ResourceClaim>("ResourceClaim", "resourceclaims", Scope::kNamespace),
    DraRow<dra::ResourceClaimTemplate>("ResourceClaimTemplate", "resourceclaimtemplates",
                                       Scope::kNamespace),
    DraRow<dra::DeviceTaintRule>("DeviceTaintRule", "devicetaintrules", Scope::kCluster,
                                 "v1beta2 v1alpha3"),
    Row<Namespace>("Namespace", "", "v1", "namespaces", Scope::kCluster),
    Row<Service>("Service", "", "v1", "services", Scope::kNamespace),
    Row<ReplicaSet>("ReplicaSet", "apps", "v1", "replicasets", Scope::kNamespace),
    Row<ReplicationController>("ReplicationController", "", "v1", "replicationcontrollers",
                               Scope::kNamespace),
    Row<StatefulSet>("StatefulSet", "apps", "v1", "statefulsets", Scope::kNamespace),
    Row<Deployment>("Deployment", "apps", "v1", "deployments", Scope::kNamespace),
    Row<DaemonSet>("DaemonSet", "apps", "v1", "daemonsets", Scope::kNamespace),
    Row<Job>("Job", "batch", "v1", "jobs", Scope::kNamespace),
    Row<DisruptionBudget>("PodDisruptionBudget", "policy", "v1", "poddisruptionbudgets",
                          Scope::kNamespace),
    Row<PriorityClass>("PriorityClass", "scheduling.k8s.io", "v1", "priorityclasses",
                       Scope::kCluster),
    Row<LimitRange>("LimitRange", "", "v1", "limitranges", Scope::kNamespace),
    Row<Quota>("ResourceQuota", "", "v1", "resourcequotas", Scope::kNamespace),
    Row<RuntimeClass>("RuntimeClass", "node.k8s.io", "v1", "runtimeclasses", Scope::kCluster),
    Row<Autoscaler>("HorizontalPodAutoscaler", "autoscaling", "v2", "horizontalpodautoscalers",
                    Scope::kNamespace),
};
static_assert(kKinds.size() == static_cast<size_t>(Kind::kPodGroup));
static_assert(std::ranges::is_sorted(kKinds, {}, &ApiKind::kind));

// The same whatever the order of the keys, and whether or not numbers are quoted.
uint64_t HashOfContent(const Field& value) {
  if (!value.IsObject() && !value.IsList()) return StableHash(value.Text());
  uint64_t hash = 0;
  if (value.IsList()) {
    value.ForEach(
        [&](Field item) { hash = StableHash(fmt::format("{} {}", hash, HashOfContent(item))); });
  } else {
    value.ForEachMember([&](std::string_view key, Field inner) {
      hash += StableHash(fmt::format("{} {}", key, HashOfContent(inner)));
    });
  }
  return hash;
}

// For a manifest that leaves its name to the API server, one that is the same in every run.
Symbol DecodeName(const Field& body) {
  const Field metadata = body.Require("metadata");
  if (metadata["name"].present() || !metadata["generateName"].present()) {
    return Symbol(metadata.Require("name").Text());
  }
  return Symbol(
      fmt::format("{}{:05x}", metadata["generateName"].String(), HashOfContent(body) & 0xfffff));
}

Object DecodeMetadata(const ApiKind& kind, const Field& body, std::string_view default_namespace) {
  Object object(kind.kind);
  const Field metadata = body["metadata"];
  object.key.name = DecodeName(body);
  if (kind.namespaced) {
    const std::string_view ns = metadata["namespace"].String();
    object.key.ns = Symbol(ns.empty() ? default_namespace : ns);
  }
  object.uid = metadata["uid"].Name();
  object.stored = !object.uid.empty() || metadata["creationTimestamp"].present();
  if (object.uid.empty()) object.uid = Symbol(object.key.ToString());
  object.version = metadata["resourceVersion"].Text();
  object.created = metadata["creationTimestamp"].Time();
  object.deleting = metadata["deletionTimestamp"].present();
  object.labels = DecodeLabels(metadata["labels"]);
  object.annotations = DecodeLabels(metadata["annotations"]);
  metadata["ownerReferences"].ForEach([&](Field owner) {
    if (!owner["controller"].Bool()) return;
    object.owner = {owner["kind"].Name(), owner["name"].Name(), owner["uid"].Name()};
  });
  return object;
}

// The kind's decoder sees `unreadable`, and assumes the worst of what is missing.
std::shared_ptr<Object> DecodeUnreadable(const ApiKind& kind, const Field& object,
                                         std::string_view default_namespace,
                                         const absl::Status& fault) {
  std::shared_ptr<Object> decoded;
  const auto decode = [&] {
    Object metadata = DecodeMetadata(kind, object, default_namespace);
    metadata.unreadable = Symbol(Message(fault));
    decoded = kind.decode(object, std::move(metadata));
  };
  object.Isolate(decode).IgnoreError();
  return decoded;
}

}  // namespace

std::string ApiKind::ApiVersion() const {
  return group.empty() ? std::string(version) : fmt::format("{}/{}", group, version);
}

std::string ApiKind::ListPath() const {
  return group.empty() ? fmt::format("/api/{}/{}", version, resource)
                       : fmt::format("/apis/{}/{}/{}", group, version, resource);
}

std::optional<ApiKind> ApiKind::Older() const {
  if (older_versions.empty()) return std::nullopt;
  ApiKind older = *this;
  older.version = older_versions.substr(0, older_versions.find(' '));
  older.older_versions = Trim(older_versions.substr(older.version.size()));
  return older;
}

std::string ApiKind::FullResource() const {
  return group.empty() ? std::string(resource) : fmt::format("{}.{}", resource, group);
}

std::span<const ApiKind> ApiKinds() { return kKinds; }

std::span<const ApiKind> MemberKinds() {
  return ApiKinds().first(static_cast<size_t>(Kind::kRuntimeClass));
}

const ApiKind& ApiKindOf(Kind kind) {
  return kind == Kind::kPodGroup ? GroupKinds().front() : kKinds[static_cast<size_t>(kind)];
}

const ApiKind* FindApiKind(std::string_view api_version, std::string_view name) {
  const size_t slash = api_version.find('/');
  const std::string_view group =
      slash == std::string_view::npos ? "" : api_version.substr(0, slash);
  for (const ApiKind& kind : kKinds) {
    if (kind.name == name && (api_version.empty() || kind.group == group)) return &kind;
  }
  return nullptr;
}

std::shared_ptr<Object> DecodeObject(Kind kind, const Field& object,
                                     std::string_view default_namespace) {
  return DecodeObject(ApiKindOf(kind), object, default_namespace);
}

std::shared_ptr<Object> DecodeObject(const ApiKind& kind, const Field& object,
                                     std::string_view default_namespace) {
  return kind.decode(object, DecodeMetadata(kind, object, default_namespace));
}

bool HasUid(const Field& object) {
  const Field uid = object.Find("metadata").Find("uid");
  return uid.IsString() && !uid.String().empty();
}

std::shared_ptr<Object> DecodeFromServer(const ApiKind& kind, const Field& object,
                                         std::string_view default_namespace) {
  std::shared_ptr<Object> decoded;
  absl::Status fault = object.CheckStoredNesting();
  if (fault.ok())
    fault = object.Isolate([&] { decoded = DecodeObject(kind, object, default_namespace); });
  return fault.ok() ? decoded : DecodeUnreadable(kind, object, default_namespace, fault);
}

std::shared_ptr<Object> DecodeFromFile(const ApiKind& kind, const Field& object,
                                       std::string_view default_namespace) {
  if (!HasUid(object)) return DecodeObject(kind, object, default_namespace);
  std::shared_ptr<Object> decoded = DecodeFromServer(kind, object, default_namespace);
  // No API server holds an object without a name.
  return decoded->key.name.empty() ? DecodeObject(kind, object, default_namespace) : decoded;
}

std::shared_ptr<Object> DecodeFromRequest(Kind kind, const Field& object) {
  if (!HasUid(object)) return DecodeObject(kind, object);
  std::shared_ptr<Object> decoded;
  const absl::Status fault = object.Isolate([&] { decoded = DecodeObject(kind, object); });
  if (fault.ok()) return decoded;
  return absl::IsUnimplemented(fault) ? DecodeUnreadable(ApiKindOf(kind), object, "default", fault)
                                      : DecodeObject(kind, object);
}

}  // namespace berth
