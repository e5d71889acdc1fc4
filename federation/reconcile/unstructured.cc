#include "federation/reconcile/unstructured.h"

#include <algorithm>

#include "base/text.h"
#include "engine/offline/pod_kinds.h"
#include "federation/policy/hub_kinds.h"
#include "kube/decode/common.h"

namespace berth::federation {
namespace {

int64_t CountIn(const Field& field) { return ParseInt(field.Text()).value_or(0); }

void AppendMember(std::string& object, std::string_view key, std::string_view json) {
  if (object.size() > 1) object += ',';
  AppendJsonString(object, key);
  object += ':';
  object += json;
}

std::string ContentOf(const Field& object) {
  std::string metadata = "{";
  const Field spec = object["spec"];
  const bool has_class =
      spec.Find("storageClassName").present() || spec.Find("ingressClassName").present();
  object["metadata"].ForEachMember([&](std::string_view key, Field value) {
    if (key == "resourceVersion" || key == "generation" || key == "finalizers") return;
    const std::string json = value.ToJson();
    // They are bulky, and tell us only whether the author chose a class or a Service's node ports.
    if (key != "managedFields" || has_class || json.find("f:nodePort") != std::string::npos)
      AppendMember(metadata, key, json);
  });
  std::string content = "{";
  AppendMember(content, "metadata", metadata + '}');
  object.ForEachMember([&](std::string_view key, Field value) {
    if (key != "apiVersion" && key != "kind" && key != "metadata" && key != "status")
      AppendMember(content, key, value.ToJson());
  });
  return content + '}';
}

// Made from what was decoded, so that it is well formed and shallow whatever the object holds.
std::string MetadataContentOf(const Object& object, const Field& metadata) {
  std::string members = "{";
  const auto add_text = [](std::string& to, std::string_view key, std::string_view text) {
    AppendMember(to, key, JsonString(text));
  };
  add_text(members, "name", object.key.name.view());
  if (!object.key.ns.empty()) add_text(members, "namespace", object.key.ns.view());
  add_text(members, "uid", object.uid.view());
  for (const std::string_view key : {"creationTimestamp", "deletionTimestamp"}) {
    if (metadata[key].IsString()) add_text(members, key, metadata[key].String());
  }
  for (const auto& [key, labels] :
       {std::pair("labels", &object.labels), std::pair("annotations", &object.annotations)}) {
    std::string map = "{";
    for (const auto& [name, value] : *labels) add_text(map, name.view(), value.view());
    if (!labels->empty()) AppendMember(members, key, map + '}');
  }
  return R"({"metadata":)" + members + "}}";
}

int64_t UpdatedPodsOf(const Field& spec, const Field& status) {
  const int64_t pods = CountIn(status["replicas"]);
  const int64_t updated = CountIn(status["updatedReplicas"]);
  if (spec["strategy"].IsObject()) return updated;
  const Field strategy = spec["updateStrategy"];
  if (strategy.Find("type").Text() != "RollingUpdate") return pods;
  return std::min(pods, updated + CountIn(strategy["rollingUpdate"].Find("partition")));
}

void ReadProgress(const Field& spec, const Field& status, Unstructured& workload) {
  const bool is_job = spec["parallelism"].present();
  workload.replicas = CountIn(spec[is_job ? "parallelism" : "replicas"]);
  workload.ready = CountIn(status[is_job ? "ready" : "readyReplicas"]);
  workload.available =
      CountIn(spec["minReadySeconds"]) > 0 ? CountIn(status["availableReplicas"]) : workload.ready;
  workload.pods = CountIn(status["replicas"]);
  workload.updated = UpdatedPodsOf(spec, status);
  workload.observed = is_job || CountIn(status["observedGeneration"]) >= workload.generation;
  workload.rolling = spec["strategy"].IsObject() && workload.updated < workload.pods;
  status["conditions"].ForEach([&](Field condition) {
    const std::string_view type = condition["type"].String();
    if (condition["reason"].String() == "ProgressDeadlineExceeded")
      workload.deadline_exceeded_at = condition["lastUpdateTime"].Time();
    if (condition["status"].String() != "True") return;
    if (is_job && (type == "Complete" || type == "Failed")) workload.job_result = type;
    if (type == "ReplicaFailure") workload.failure = condition["message"].String();
  });
}

void ReadSelectedKinds(const Field& spec, Unstructured& policy) {
  spec.Find("resourceSelectors").ForEach([&](Field selector) {
    const std::string version = selector["apiVersion"].Text();
    policy.selected_kinds.try_emplace(QualifiedKind(version, selector["kind"].String()), version);
  });
}

std::shared_ptr<Object> DecodeUnstructured(const Field& object, Object metadata) {
  auto stored = std::make_shared<Unstructured>(std::move(metadata));
  stored->generation = CountIn(object["metadata"]["generation"]);
  stored->finalizers = DecodeNames(object["metadata"]["finalizers"]);
  if (!stored->unreadable.empty()) {
    stored->content = MetadataContentOf(*stored, object["metadata"]);
    stored->status = "null";
    return stored;
  }
  stored->content = ContentOf(object);
  stored->status = object["status"].ToJson();
  object["metadata"]["managedFields"].ForEach([&](Field entry) {
    stored->spec_has_other_author |=
        entry["manager"].String() != kFieldManager && entry["fieldsV1"]["f:spec"].present();
  });
  // Any kind may have fields of these names, with other meanings.
  object
      .Isolate([&] {
        stored->has_controller = HasStatusOfController(object);
        ReadSelectedKinds(object["spec"], *stored);
        if (object["spec"].Find("template").present())
          ReadProgress(object["spec"], object["status"], *stored);
      })
      .IgnoreError();
  return stored;
}

}  // namespace

ObjectId ObjectId::Parse(const Symbol& ns, std::string_view text) {
  const size_t slash = text.find('/');
  return {{ns, Symbol(text.substr(slash + 1))}, Symbol(text.substr(0, slash))};
}

bool Unstructured::IsManagedByBerth() const { return labels.Has(Symbol(kHubLabel)); }

bool Unstructured::HasOurFinalizer() const {
  return std::ranges::count(finalizers, kFinalizer, &Symbol::view) > 0;
}

ObjectId Unstructured::PolicyId() const {
  ObjectId id = ObjectId::Parse(key.ns, Annotation(kPolicyKey).view());
  if (id.IsClusterPolicy()) id.key.ns = {};
  return id;
}

std::shared_ptr<const InputObject> Unstructured::AsInput(const ApiKind& api) const {
  thread_local Document document;
  return InputObject::FromServer(api.name, api.ApiVersion(), *document.Parse(content));
}

UnstructuredPtr AsCustomWorkload(UnstructuredPtr object, const ApiKind& kind,
                                 const PodKinds& configured) {
  const std::optional<ReplicasField> field =
      ReplicasFieldOf(kind.ApiVersion(), kind.name, configured);
  if (!field || !object->unreadable.empty()) return object;
  auto workload = std::make_shared<Unstructured>(*object);
  Json whole = Json::parse(object->content);
  whole.update({{"apiVersion", kind.ApiVersion()}, {"kind", kind.name}});
  const Json::json_pointer count(field->pointer);
  workload->custom_count_path = field->pointer;
  workload->replicas =
      whole.contains(count) ? ParseInt(Dump(whole[count])).value_or(0) : field->absent;
  if (auto replica = CustomReplica::Of(Dump(whole), field->pointer, configured); replica.ok())
    workload->custom = *std::move(replica);

  Document document;
  const Field status = *document.Parse(object->status);
  const auto count_or = [&](std::string_view key, int64_t absent) {
    return ParseInt(status.Find(key).Text()).value_or(absent);
  };
  workload->available = workload->ready = count_or("readyReplicas", 0);
  workload->pods = count_or("replicas", workload->replicas);
  workload->updated = count_or("updatedReplicas", workload->pods);
  workload->observed = count_or("observedGeneration", object->generation) >= object->generation;
  workload->rolling = workload->updated < workload->pods;
  return workload;
}

ApiKind AsUnstructured(ApiKind kind) {
  kind.decode = DecodeUnstructured;
  return kind;
}

}  // namespace berth::federation
