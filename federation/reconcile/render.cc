#include "federation/reconcile/render.h"

#include "federation/planner/rendering.h"
#include "federation/policy/hub_fields.h"
#include "federation/policy/hub_kinds.h"
#include "federation/policy/manifest.h"
#include "federation/reconcile/needs.h"

namespace berth::federation {
namespace {

Json& AnnotationOf(Json& manifest, std::string_view key) {
  return manifest["metadata"]["annotations"][std::string(key)];
}

DesiredObject DesiredWorkload(const WorkloadState& workload, std::string_view json,
                              const Symbol& hub_id) {
  Json manifest = Json::parse(json);
  AnnotationOf(manifest, kPolicyKey) = ObjectId::Of(workload.binding->policy()).InNamespace();
  if (workload.propagation().preserve) AnnotationOf(manifest, kKeepKey) = "true";
  if (workload.IsJob()) {
    AnnotationOf(manifest, kSourceKey) = workload.source->uid.view();
    // The copy is the evidence that the work was done, until the hub has noted it.
    manifest["spec"].erase("ttlSecondsAfterFinished");
  } else {
    manifest.merge_patch(PatchOfCount(workload.binding->workload.CountPath(), nullptr));
  }
  return DesiredObject::Of(workload.id, std::move(manifest), hub_id);
}

}  // namespace

absl::StatusOr<std::map<Symbol, MemberManifests>> RenderManifests(const WorkloadState& workload,
                                                                  const PolicyBinding& binding,
                                                                  const Plan& plan, const Hub& hub,
                                                                  const ReconcileContext& context) {
  Problems for_lint;
  BERTH_ASSIGN_OR_RETURN(const std::vector<RenderedObject> rendered_objects,
                         RenderObjects(binding, plan, hub, for_lint, Scaler::kController));
  std::map<Symbol, MemberManifests> manifests_by_member;
  for (const auto& [cluster, resource, json] : rendered_objects) {
    // The hub has the originals.
    if (resource->IsWorkload() || context.members.at(cluster).identity == context.hub_id) continue;
    manifests_by_member[cluster].dependencies.push_back(
        DesiredObject::Of(ObjectId::Of(*resource), Json::parse(json), context.hub_id));
  }
  std::map<std::string_view, DesiredObject> by_json;  // Many members get the same.
  for (const auto& [cluster, resource, json] : rendered_objects) {
    if (!resource->IsWorkload() || json.empty()) continue;
    const auto [desired, is_new] = by_json.try_emplace(json);
    if (is_new) desired->second = DesiredWorkload(workload, json, context.hub_id);
    manifests_by_member[cluster].workload = desired->second;
  }
  return manifests_by_member;
}

DesiredObject RenderRecord(const WorkloadState& workload, const Plan& plan, const Symbol& hub_id) {
  const ObjectId id = workload.RecordId();
  Json body = Json::parse(workload.binding->workload.json);
  StripHubFields(body);
  for (const char* key : {"apiVersion", "kind"}) body.erase(key);
  for (const char* key : {"name", "namespace"}) body["metadata"].erase(key);
  Json clusters = Json::array();
  Json overrides = Json::array();
  for (const Plan::Cluster& cluster : plan.clusters) {
    if (cluster.replicas == 0) continue;
    const Json count = {{"path", workload.IsJob() ? "/spec/parallelism" : "/spec/replicas"},
                        {"value", cluster.replicas}};
    clusters.push_back({{"name", cluster.name.view()}});
    overrides.push_back(
        {{"clusterName", cluster.name.view()}, {"clusterOverrides", Json::array({count})}});
  }
  Json record = {{"apiVersion", FindHubKind(id.kind.view())->ApiVersion()},
                 {"kind", id.kind.view()},
                 {"metadata", {{"name", id.key.name.view()}, {"namespace", id.key.ns.view()}}},
                 {"spec",
                  {{"template", std::move(body)},
                   {"placement", {{"clusters", std::move(clusters)}}},
                   {"overrides", std::move(overrides)}}}};
  AnnotationOf(record, kPolicyKey) = ObjectId::Of(workload.binding->policy()).InNamespace();
  std::set<ObjectId> needs;
  for (const auto& [cluster, manifests] : workload.manifests_by_member) {
    for (const DesiredObject& dependency : manifests.dependencies) needs.insert(dependency.id);
  }
  if (!needs.empty()) AnnotationOf(record, kNeedsKey) = DescribeNeeds(needs);
  return DesiredObject::Of(id, std::move(record), hub_id);
}

}  // namespace berth::federation
