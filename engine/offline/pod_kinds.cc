#include "engine/offline/pod_kinds.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.h"
#include "engine/config_file.h"
#include "engine/offline/path_scope.h"
#include "kube/decode/served_kind.h"
#include "kube/decode/yaml.h"
#include "proto/config.pb.h"

namespace berth {
namespace {

using nlohmann::json;

const PodKinds& BuiltInPodKinds() {
  static const Config kConfig = ParseConfig("pod_kinds.yaml",
#include "engine/offline/pod_kinds.yaml.inc"
                                            )
                                    .value();
  return kConfig.pod_kinds;
}

const v1::PodKind* FindPodKind(std::string_view api_version, std::string_view kind_name,
                               const PodKinds& configured) {
  const std::string_view group = GroupOfVersion(api_version);
  for (const PodKinds* kinds : {&configured, &BuiltInPodKinds()}) {
    for (const auto& kind : *kinds) {
      const auto is_it = [&](const std::string& name) { return name == kind_name || name == "*"; };
      if (kind->group() == group && std::ranges::any_of(kind->kinds(), is_it)) return kind.get();
    }
  }
  return nullptr;
}

bool NamesComputeResource(const Field& amounts) {
  return amounts.IsObject() && std::ranges::any_of(amounts.Members(), [](const auto& member) {
           const auto& [name, amount] = member;
           return amount.IsScalar() && (name == "cpu" || name == "memory" ||
                                        name.find(".com/") != std::string_view::npos);
         });
}

// A part of a pod's spec, or what only something that makes or scales pods has.
bool IsPodField(std::string_view key, const Field& value) {
  if (key == "containers" || key == "tolerations")
    return value.IsList() && value.ListSize() > 0 && value.Items()[0].IsObject();
  if (key == "requests" || key == "limits") return NamesComputeResource(value);
  if (key == "container" || key == "script") return value.IsObject() && value.Has("image");
  if (key == "numNodes") return value.IsScalar();
  constexpr std::array<std::string_view, 7> kObjects = {
      "podTemplate",     "podSpec",        "nodeAffinity", "podAffinity",
      "podAntiAffinity", "scaleTargetRef", "runtimeRef"};
  return value.IsObject() && std::ranges::count(kObjects, key) > 0;
}

// The path of the first such field in the value.
std::optional<std::string> FindPodFields(const Field& value) {
  for (const Field& item : value.IsList() ? value.Items() : std::vector<Field>()) {
    if (auto path = FindPodFields(item)) return "[]" + *path;
  }
  for (const auto& [key, inner] :
       value.IsObject() ? value.Members() : std::vector<Field::Member>()) {
    if (auto path = IsPodField(key, inner) ? std::optional<std::string>("") : FindPodFields(inner))
      return fmt::format(".{}{}", key, *path);
  }
  return std::nullopt;
}

// KEDA makes a HorizontalPodAutoscaler of it, which starts from one replica.
ObjectPtr AutoscalerOfScaledObject(const Field& spec, const ObjectKey& key) {
  auto hpa = std::make_shared<Autoscaler>();
  hpa->key = {key.ns, Symbol("keda-hpa-" + key.name.str())};
  const Field target = spec["scaleTargetRef"];
  hpa->target_kind = target.Has("kind") ? target["kind"].Name() : Symbol("Deployment");
  hpa->target_name = target["name"].Name();
  hpa->min_replicas = std::max(spec["minReplicaCount"].Int(), 1);
  hpa->max_replicas = std::max(spec["maxReplicaCount"].Int(100), hpa->min_replicas);
  return hpa;
}

// As an operator merges a user's containers into its own.
void MergeContainersByName(json& containers) {
  json merged = json::array();
  for (const json& container : containers) {
    const auto same = std::ranges::find_if(merged, [&](const json& earlier) {
      return container.contains("name") && earlier.contains("name") &&
             earlier["name"] == container["name"];
    });
    same != merged.end() ? same->merge_patch(container) : merged.push_back(container);
  }
  containers = std::move(merged);
}

absl::StatusOr<int64_t> NumberAt(std::string_view path, const PathScope& scope) {
  const json value = scope.Find(path);
  if (value.is_null()) return 0;
  if (!value.is_number_unsigned() || value > std::numeric_limits<int32_t>::max())
    return Invalid("{}: must be a number of pods", Split(path, "|")[0]);
  return value.get<int64_t>();
}

absl::StatusOr<int64_t> CountOf(const v1::PodSet& set, const PathScope& scope) {
  constexpr std::string_view kLessOne = " - 1";
  int64_t count = 1;
  for (int i = 0; i < set.count_size(); ++i) {
    std::string_view path = set.count(i);
    const bool less_one = path.ends_with(kLessOne);
    if (less_one) path.remove_suffix(kLessOne.size());
    BERTH_ASSIGN_OR_RETURN(int64_t factor, NumberAt(path, scope));
    if (i + 1 == set.count_size() && !scope.Find(set.at_most()).is_null()) {
      BERTH_ASSIGN_OR_RETURN(const int64_t most, NumberAt(set.at_most(), scope));
      factor = std::min(factor, most);
    }
    BERTH_ASSIGN_OR_RETURN(const int64_t least, i == 0 ? NumberAt(set.at_least(), scope) : 0);
    count = std::min<int64_t>(count * std::max(factor - (less_one ? 1 : 0), least),
                              std::numeric_limits<int32_t>::max());
  }
  return count;
}

// Null if the object has no template for the set.
absl::StatusOr<std::shared_ptr<Workload>> WorkloadOfSet(const v1::PodSet& set, PathScope scope,
                                                        const ObjectKey& object) {
  const std::string name = set.name().empty() ? object.name.str() : scope.Fill(set.name());
  scope.Define("$claim", name + "-db");
  BERTH_ASSIGN_OR_RETURN(const int64_t count, CountOf(set, scope));
  json spec = {{"replicas", count}, {"strategy", {{"type", "Recreate"}}}};
  spec["template"] = scope.Find(set.template_());
  for (const v1::PodSet::Patch& patch : set.patches()) {
    if (!patch.when().empty() && !scope.Holds(patch.when())) continue;
    BERTH_ASSIGN_OR_RETURN(const Document yaml, ParseYamlFile("spec", patch.spec()));
    spec.merge_patch(scope.Substitute(json::parse(yaml.root().ToJson())));
  }
  if (!spec.is_object() || !spec["template"].is_object()) return nullptr;
  if (const json::json_pointer at("/template/spec/containers");
      spec.contains(at) && spec[at].is_array())
    MergeContainersByName(spec[at]);

  Document document;
  const json whole = {{"metadata", {{"name", name}}}, {"spec", std::move(spec)}};
  BERTH_ASSIGN_OR_RETURN(const Field root, document.Parse(whole.dump()));
  auto workload = std::static_pointer_cast<Workload>(DecodeObject(
      set.stateful() ? Kind::kStatefulSet : Kind::kDeployment, root, object.ns.view()));
  BERTH_RETURN_IF_ERROR(Within("the pods of " + name, document.status()));
  if (!set.index_label().empty() && set.count_size() > 0) {
    BERTH_ASSIGN_OR_RETURN(int64_t indexes, NumberAt(set.count(0), scope));
    BERTH_ASSIGN_OR_RETURN(const int64_t least, NumberAt(set.at_least(), scope));
    indexes = std::max(indexes, least);
    workload->index_label = Symbol(set.index_label());
    workload->pods_per_index =
        static_cast<int32_t>(std::max<int64_t>(count / std::max<int64_t>(indexes, 1), 1));
  }
  if (set.selector().empty()) return workload;
  BERTH_ASSIGN_OR_RETURN(workload->selector, LabelSelector::Parse(scope.Fill(set.selector())));
  auto labelled = std::make_shared<Pod>(*workload->pod_template);
  for (const Requirement& label : workload->selector->requirements) {
    if (label.op == Operator::kIn) labelled->labels.Set(label.key, label.values[0]);
  }
  workload->pod_template = std::move(labelled);
  return workload;
}

// The anti-affinity that keeps every other Job, or replica, out of the pod's domain.
void KeepOthersOut(const Workload& workload, const Symbol& topology, Pod& pod) {
  std::vector<Symbol> identity = {workload.index_label};
  for (const Requirement& label : workload.selector->requirements) {
    if (!label.key.view().ends_with("/worker-index")) identity.push_back(label.key);
  }
  LabelSelector others;
  others.requirements = {{.key = workload.index_label, .op = Operator::kExists}};
  for (const Symbol& key : identity) {
    pod.pod_affinity.push_back({.anti = true,
                                .topology_key = topology,
                                .selector = others,
                                .namespace_selector = LabelSelector(),
                                .mismatch_label_keys = {key}});
  }
}

// JobSet's and LeaderWorkerSet's controllers copy this annotation of the object to its pods.
void PassOnTopology(const json& object, Workload& workload) {
  if (workload.index_label.empty() || !workload.selector) return;
  const json annotations = object["metadata"].value("annotations", json::object());
  for (const auto& [key, value] : annotations.items()) {
    if (!key.ends_with(".sigs.k8s.io/exclusive-topology") || !value.is_string()) continue;
    auto annotated = std::make_shared<Pod>(*workload.pod_template);
    annotated->annotations.Set(Symbol(key), Symbol(value.get<std::string>()));
    KeepOthersOut(workload, Symbol(value.get<std::string>()), *annotated);
    workload.pod_template = std::move(annotated);
  }
}

CustomPods PodsOfDescribedKind(const Manifest& manifest, const v1::PodKind& kind,
                               const ObjectKey& key) {
  const bool stored = HasUid(manifest.object);
  const std::string object = fmt::format("{} {}", manifest.kind, key.ToString());
  CustomPods pods{key, stored};
  json root = json::parse(manifest.object.ToJson());
  root["metadata"]["name"] = key.name.view().substr(0, key.name.view().find_last_not_of('-') + 1);
  bool any_set = false;
  for (const v1::PodSet& set : kind.pod_sets()) {
    for (const PathScope& scope : PathScope(root).Each(set.each())) {
      any_set = true;
      if ((!set.when().empty() && !scope.Holds(set.when())) || scope.Holds(set.unless())) continue;
      const absl::StatusOr<std::shared_ptr<Workload>> made = WorkloadOfSet(set, scope, key);
      if (stored && !made.value_or(nullptr)) return {};
      if (!made.ok()) {
        manifest.object.Fail(Message(made.status()));
      } else if (const std::shared_ptr<Workload>& workload = *made) {
        workload->custom_kind = Symbol(manifest.kind);
        workload->runs_alone = kind.runs_alone();
        PassOnTopology(root, *workload);
        pods.workloads.push_back(workload);
      } else {
        pods.unjudged = {object, fmt::format("it has no pod template at {}",
                                             fmt::join(Split(set.template_(), "|"), " or "))};
      }
    }
  }
  if (!any_set && !stored) {
    pods.unjudged = {object, fmt::format("it has nothing at {}",
                                         fmt::join(Split(kind.pod_sets(0).each(), "|"), " or "))};
  }
  return pods;
}

}  // namespace

std::optional<ReplicasField> ReplicasFieldOf(std::string_view api_version, std::string_view kind,
                                             const PodKinds& configured) {
  const v1::PodKind* found = FindPodKind(api_version, kind, configured);
  if (found == nullptr || found->runs_alone() || found->pod_sets().empty()) return std::nullopt;
  for (const v1::PodSet& set : found->pod_sets()) {
    if (set.stateful() || !set.each().empty() || set.count().empty() ||
        set.count(0) != found->pod_sets(0).count(0))
      return std::nullopt;
  }
  const std::vector<std::string_view> paths = Split(found->pod_sets(0).count(0), "|");
  const std::optional<int64_t> absent = paths.size() == 1 ? 0 : ParseInt(paths[1]);
  if (!absent || !paths[0].starts_with("spec.") || paths[0].find(' ') != std::string_view::npos)
    return std::nullopt;
  return ReplicasField{fmt::format("/{}", fmt::join(Split(paths[0], "."), "/")), *absent};
}

bool HaveOneTemplate(const Workload& a, const Workload& b) {
  return a.key == b.key && a.template_hash == b.template_hash &&
         a.pod_template->spec() == b.pod_template->spec();
}

CustomPods PodsOfCustomKind(const Manifest& manifest, const PodKinds& configured,
                            const Symbol& default_namespace) {
  const Field metadata = manifest.object.Find("metadata");
  const bool stored = HasUid(manifest.object);
  const v1::PodKind* kind = FindPodKind(manifest.api_version, manifest.kind, configured);
  if (kind != nullptr ? kind->pod_sets().empty() || (stored && kind->runs_alone()) : stored)
    return {};
  const std::optional<std::string> pod_fields =
      kind == nullptr ? FindPodFields(manifest.object) : std::nullopt;
  if (kind == nullptr && !pod_fields) return {};
  const Symbol ns = metadata["namespace"].Name();
  const ObjectKey key{ns.empty() ? default_namespace : ns,
                      metadata[metadata.Has("name") ? "name" : "generateName"].Name()};
  const std::string object = fmt::format("{} {}", manifest.kind, key.ToString());
  if (manifest.kind == "ScaledObject" && manifest.api_version.starts_with("keda.sh/"))
    return {.autoscaler = AutoscalerOfScaledObject(manifest.object["spec"], key)};
  if (kind == nullptr) {
    return {.unjudged = {{object, fmt::format("it has {}, and Berth does not know what pods this "
                                              "kind makes; describe it under podKinds, with no "
                                              "podSets if it makes none",
                                              pod_fields->substr(1))}}};
  }

  return PodsOfDescribedKind(manifest, *kind, key);
}

}  // namespace berth
