#include "federation/reconcile/packing.h"

#include "federation/planner/shipment.h"
#include "federation/policy/hub_fields.h"
#include "federation/policy/hub_kinds.h"
#include "federation/reconcile/needs.h"

namespace berth::federation {
namespace {

Json& AnnotationOf(Json& manifest, std::string_view key) {
  return manifest["metadata"]["annotations"][std::string(key)];
}

Cargo PackWorkload(const Tracked& workload, std::string_view json, const Symbol& hub_id) {
  Json manifest = Json::parse(json);
  AnnotationOf(manifest, kPolicyKey) = ObjectId::Of(workload.binding->policy()).InNamespace();
  if (workload.handling().preserve) AnnotationOf(manifest, kKeepKey) = "true";
  if (workload.IsJob()) {
    AnnotationOf(manifest, kSourceKey) = workload.source->uid.view();
    // The copy is the evidence that the work was done, until the hub has noted it.
    manifest["spec"].erase("ttlSecondsAfterFinished");
  } else {
    manifest["spec"].erase("replicas");
  }
  return Cargo::Pack(workload.id, std::move(manifest), hub_id);
}

}  // namespace

absl::StatusOr<std::map<Symbol, Shipment>> PackShipments(const Tracked& workload, const Plan& plan,
                                                         const Hub& hub, const Scene& scene) {
  Problems for_lint;
  ASSIGN_OR_RETURN(const std::vector<Parcel> parcels,
                   ParcelsFor(*workload.binding, plan, hub, for_lint));
  std::map<Symbol, Shipment> shipments;
  for (const auto& [cluster, resource, json] : parcels) {
    // The hub has the originals.
    if (resource->IsWorkload() || scene.members.at(cluster).identity == scene.hub_id) continue;
    shipments[cluster].companions.push_back(
        Cargo::Pack(ObjectId::Of(*resource), Json::parse(json), scene.hub_id));
  }
  for (const auto& [cluster, resource, json] : parcels) {
    if (!resource->IsWorkload() || json.empty()) continue;
    shipments[cluster].workload = PackWorkload(workload, json, scene.hub_id);
  }
  return shipments;
}

Cargo PackRecord(const Tracked& workload, const Plan& plan, const Symbol& hub_id) {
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
  for (const auto& [cluster, shipment] : workload.shipments) {
    for (const Cargo& companion : shipment.companions) needs.insert(companion.id);
  }
  if (!needs.empty()) AnnotationOf(record, kNeedsKey) = DescribeNeeds(needs);
  return Cargo::Pack(id, std::move(record), hub_id);
}

}  // namespace berth::federation
