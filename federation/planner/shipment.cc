#include "federation/planner/shipment.h"

#include <algorithm>
#include <set>

#include "federation/policy/manifest.h"
#include "federation/policy/overrides.h"
#include "kube/decode/common.h"
#include "kube/decode/kinds.h"
#include "plugins/api/apportion.h"

namespace berth::federation {
namespace {

using Reference = std::pair<std::string, Symbol>;  // Kind and name.

void FindReferences(const Field& value, std::set<Reference>& found) {
  if (value.IsList()) value.ForEach([&](Field item) { FindReferences(item, found); });
  if (!value.IsObject()) return;
  value.ForEachMember([&](std::string_view key, Field inner) {
    if (key == "configMap" || key == "configMapRef" || key == "configMapKeyRef")
      found.emplace("ConfigMap", inner["name"].Text());
    if (key == "persistentVolumeClaim")
      found.emplace("PersistentVolumeClaim", inner["claimName"].Text());
    if (key == "serviceAccountName") found.emplace("ServiceAccount", inner.Text());
    FindReferences(inner, found);
  });
}

bool SelectsPods(const Resource& resource, const Labels& pod_labels) {
  if (resource.kind != "Service" && resource.kind != "PodDisruptionBudget") return false;
  JsonDocument document;
  const Field selector = (*document.Parse(resource.json))["spec"]["selector"];
  if (!selector.present()) return false;
  const LabelSelector wanted = resource.kind == "Service"
                                   ? LabelSelector::Exactly(DecodeLabels(selector))
                                   : *DecodeLabelSelector(selector);
  return !wanted.requirements.empty() && wanted.Matches(pod_labels);
}

// By the manifest as the member gets it, since an override may name another claim or ConfigMap.
std::vector<const Resource*> CompanionsOf(std::string_view manifest, const Binding& binding,
                                          const Hub& hub) {
  JsonDocument document;
  const Field pod = (*document.Parse(manifest))["spec"]["template"];
  const Labels labels = DecodeLabels(pod["metadata"]["labels"]);
  std::set<Reference> references;
  FindReferences(pod["spec"], references);
  std::vector<const Resource*> companions;
  for (const Resource& other : hub.resources) {
    if (other.IsWorkload() || other.key.ns != binding.workload.key.ns) continue;
    if (binding.policy().Strength(other) > 0 ||
        references.contains({other.kind.str(), other.key.name}) || SelectsPods(other, labels)) {
      companions.push_back(&other);
    }
  }
  return companions;
}

absl::StatusOr<std::shared_ptr<Object>> DecodeManifest(std::string_view json,
                                                       const Resource& resource,
                                                       const Member& member) {
  JsonDocument document;
  ASSIGN_OR_RETURN(const Field root, document.Parse(json));
  std::shared_ptr<Object> object = DecodeObject(FindApiKind("", resource.kind.view())->kind, root);
  RETURN_IF_ERROR(
      Within(fmt::format("{}:{}: cluster {}: {} {} with its overrides", resource.place.file,
                         resource.place.line, member.name, resource.kind, resource.key.ToString()),
             document.status()));
  return object;
}

// A Job's completions are shared as its parallelism is. Each copy of a duplicated one has them all.
std::vector<std::optional<int64_t>> CompletionsFor(const Binding& binding, const Plan& plan) {
  std::vector<std::optional<int64_t>> shares(plan.clusters.size());
  JsonDocument document;
  const Field completions = (*document.Parse(binding.workload.json))["spec"]["completions"];
  if (binding.workload.kind != "Job" || !completions.present() ||
      binding.policy().placement.duplicated)
    return shares;
  std::vector<Bidder> bidders;
  bidders.reserve(plan.clusters.size());
  for (const Plan::Cluster& cluster : plan.clusters)
    bidders.push_back(
        {.weight = cluster.replicas, .ceiling = kMostReplicas, .tie_break = bidders.size()});
  Apportion(bidders, completions.Int());
  std::ranges::transform(bidders, shares.begin(), &Bidder::held);
  return shares;
}

}  // namespace

int64_t OwnReplicas(const Resource& workload) {
  JsonDocument document;
  const Field spec = (*document.Parse(workload.json))["spec"];
  return std::min<int64_t>(spec[workload.kind == "Job" ? "parallelism" : "replicas"].Int(1),
                           MostReplicas(workload));
}

int64_t MostReplicas(const Resource& workload) {
  if (workload.kind != "Job") return kMostReplicas;
  JsonDocument document;
  return std::max((*document.Parse(workload.json))["spec"]["completions"].Int(kMostReplicas), 0);
}

absl::StatusOr<Delivery> DeliveryTo(const Member& member, const Binding& binding, const Hub& hub,
                                    Problems& problems) {
  ASSIGN_OR_RETURN(const std::string manifest,
                   ManifestFor(member, binding.workload, hub.overrides, problems));
  ASSIGN_OR_RETURN(const std::shared_ptr<Object> workload,
                   DecodeManifest(manifest, binding.workload, member));
  Delivery delivery{std::static_pointer_cast<Workload>(workload)};
  for (const Resource* companion : CompanionsOf(manifest, binding, hub)) {
    if (companion->kind != "PersistentVolumeClaim") continue;
    ASSIGN_OR_RETURN(const std::string json,
                     ManifestFor(member, *companion, hub.overrides, problems));
    ASSIGN_OR_RETURN(const std::shared_ptr<Object> claim, DecodeManifest(json, *companion, member));
    delivery.claims.push_back(std::static_pointer_cast<const Claim>(claim));
  }
  return delivery;
}

absl::StatusOr<std::vector<Parcel>> ParcelsFor(const Binding& binding, const Plan& plan,
                                               const Hub& hub, Problems& problems) {
  const std::vector<std::optional<int64_t>> completions = CompletionsFor(binding, plan);
  std::vector<Parcel> parcels;
  for (size_t i = 0; i < plan.clusters.size(); ++i) {
    const Plan::Cluster& cluster = plan.clusters[i];
    if (cluster.replicas == 0 || completions[i] == 0) {
      parcels.push_back({cluster.name, &binding.workload});
      continue;
    }
    const Member& member = *hub.FindMember(cluster.name);
    ASSIGN_OR_RETURN(const std::string manifest,
                     ManifestFor(member, binding.workload, hub.overrides, problems));
    parcels.push_back(
        {cluster.name, &binding.workload, WithCount(manifest, cluster.replicas, completions[i])});
    for (const Resource* companion : CompanionsOf(manifest, binding, hub)) {
      ASSIGN_OR_RETURN(std::string json, ManifestFor(member, *companion, hub.overrides, problems));
      parcels.push_back({cluster.name, companion, std::move(json)});
    }
  }
  return parcels;
}

}  // namespace berth::federation
