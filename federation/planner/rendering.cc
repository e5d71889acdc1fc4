#include "federation/planner/rendering.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "federation/planner/references.h"
#include "federation/policy/autoscaler.h"
#include "federation/policy/fields.h"
#include "federation/policy/hub_kinds.h"
#include "federation/policy/manifest.h"
#include "federation/policy/overrides.h"
#include "kube/decode/common.h"
#include "kube/decode/kinds.h"
#include "plugins/api/apportion.h"

namespace berth::federation {
namespace {

// It goes only with the workload that it scales.
bool ScalesAWorkload(const Resource& resource, const Hub& hub) {
  if (resource.kind != "HorizontalPodAutoscaler") return false;
  const AutoscalerSpec spec = AutoscalerSpec::Parse(resource.json);
  const Resource* target = hub.FindResource(spec.target_kind, {resource.key.ns, spec.target_name});
  return target != nullptr && target->IsWorkload();
}

// In proportion to the plan's replicas, and at least `floor` where there are any.
std::vector<int64_t> PartsOf(int64_t total, const Plan& plan, int64_t floor = 0) {
  std::vector<Recipient> recipients;
  recipients.reserve(plan.clusters.size());
  for (const Plan::Cluster& cluster : plan.clusters) {
    const int64_t held = cluster.replicas > 0 ? floor : 0;
    recipients.push_back(
        {.weight = cluster.replicas, .ceiling = kMaxReplicas, .tie_break = recipients.size()});
    recipients.back().held = held;
    total -= held;
  }
  Apportion(recipients, std::max<int64_t>(total, 0));
  std::vector<int64_t> parts(recipients.size());
  std::ranges::transform(recipients, parts.begin(), &Recipient::held);
  return parts;
}

std::string AutoscalerIn(size_t cluster, const std::string& json, const Resource& original,
                         const Plan& plan, Scaler scaler) {
  if (scaler == Scaler::kController) return AsReportingAutoscaler(json);
  const AutoscalerSpec spec = AutoscalerSpec::Parse(original.json);
  return WithBounds(json, PartsOf(spec.min, plan, 1)[cluster], PartsOf(spec.max, plan, 1)[cluster]);
}

absl::StatusOr<std::shared_ptr<Object>> DecodeManifest(std::string_view json,
                                                       const Resource& resource,
                                                       const Member& member) {
  Document document;
  BERTH_ASSIGN_OR_RETURN(const Field root, document.Parse(json));
  std::shared_ptr<Object> object =
      DecodeObject(FindApiKind("", NameOfKind(resource.kind))->kind, root);
  BERTH_RETURN_IF_ERROR(
      Within(fmt::format("{}: cluster {}: {} {} with its overrides", resource.location.ToString(),
                         member.name, resource.kind, resource.key.ToString()),
             document.status()));
  return object;
}

// A Job's completions are shared as its parallelism is. Each copy of a duplicated one has them all.
std::vector<std::optional<int64_t>> CompletionsFor(const PolicyBinding& binding, const Plan& plan) {
  std::vector<std::optional<int64_t>> shares(plan.clusters.size());
  if (!binding.workload.completions || binding.policy().placement.duplicated) return shares;
  std::ranges::copy(PartsOf(*binding.workload.completions, plan), shares.begin());
  return shares;
}

absl::StatusOr<ModelledWorkload> ModelPods(std::string_view manifest, const Resource& workload,
                                           const Member& member, const Hub& hub) {
  if (!workload.IsCustomWorkload()) {
    BERTH_ASSIGN_OR_RETURN(const auto decoded, DecodeManifest(manifest, workload, member));
    return ModelledWorkload{std::static_pointer_cast<Workload>(decoded)};
  }
  BERTH_ASSIGN_OR_RETURN(
      CustomReplica replica,
      Within(fmt::format("{}: {}", workload.location.ToString(), workload.Describe()),
             CustomReplica::Of(manifest, workload.custom_count_path, hub.pod_kinds)));
  return ModelledWorkload{.custom = std::move(replica)};
}

// The ResourceClaims and templates that the pods name and the policy selects.
std::vector<const Resource*> DeviceClaimsOf(std::span<const WorkloadPtr> sets,
                                            const PolicyBinding& binding, const Hub& hub) {
  std::vector<const Resource*> found;
  for (const WorkloadPtr& set : sets) {
    if (!set->pod_template) continue;
    for (const ResourceClaimRef& ref : set->pod_template->resource_claims) {
      const ApiKind& kind =
          ApiKindOf(ref.claim.empty() ? Kind::kResourceClaimTemplate : Kind::kResourceClaim);
      const Resource* source = hub.FindResource(
          QualifiedKind(kind.ApiVersion(), kind.name),
          {binding.workload.key.ns, ref.claim.empty() ? ref.claim_template : ref.claim});
      if (source != nullptr && binding.policy().Strength(*source) > 0) found.push_back(source);
    }
  }
  return found;
}

// In the model it is a workload that has no pods yet.
std::shared_ptr<Workload> ModelLargestPod(CustomReplica& replica,
                                          std::span<const ObjectPtr> device_claims) {
  ClusterState claims;
  for (const ObjectPtr& each : device_claims) claims.Apply(each);
  replica.FindLargest(claims);
  auto added = std::make_shared<Workload>(*replica.largest);
  added->key.name = Symbol(fmt::format("{}.{}", added->key.name, added->custom_kind));
  added->uid = added->key.name;
  added->custom_kind = {};
  return added;
}

absl::StatusOr<std::vector<RenderedObject>> RenderDependencies(std::string_view manifest,
                                                               const PolicyBinding& binding,
                                                               const Member& member,
                                                               const Hub& sources,
                                                               Problems& problems) {
  std::vector<RenderedObject> rendered;
  for (const Resource* dependency : DependenciesOf(manifest, binding, sources)) {
    BERTH_ASSIGN_OR_RETURN(std::string json,
                           ManifestFor(member, *dependency, sources.overrides, problems));
    rendered.push_back({member.name, dependency, std::move(json)});
  }
  return rendered;
}

}  // namespace

absl::Status CheckOverridesExist(const Policy& policy, const Hub& hub) {
  const std::vector<Symbol> missing = hub.MissingOverrides(policy);
  if (missing.empty()) return absl::OkStatus();
  return Invalid("{}: dependentOverrides: it waits for the OverridePolicy {}",
                 policy.location.ToString(), Quoted(missing[0].view()));
}

std::vector<const Resource*> CompanionsNamedBy(std::string_view manifest, const Symbol& ns,
                                               const Policy& policy, const Hub& hub) {
  std::vector<const Resource*> named;
  for (const auto& [kind, name] : ReferencesOf(manifest)) {
    const Resource* found = hub.FindResource(kind, {ns, name});
    if (found == nullptr || IsLocal(*found) ||
        (kind == "Secret" && !policy.propagation.propagate_secrets))
      continue;
    named.push_back(found);
    if (kind != "ServiceAccount") continue;
    for (const auto& [secret, secret_name] : ReferencesOf(found->json)) {
      const Resource* pull = hub.FindResource(secret, {ns, secret_name});
      if (pull != nullptr && policy.propagation.propagate_secrets) named.push_back(pull);
    }
  }
  return named;
}

std::vector<const Resource*> DependenciesOf(std::string_view manifest, const PolicyBinding& binding,
                                            const Hub& hub) {
  const Symbol& ns = binding.workload.key.ns;
  Document document;
  const Labels labels =
      DecodeLabels((*document.Parse(manifest))["spec"]["template"]["metadata"]["labels"]);
  const std::vector<const Resource*> named = CompanionsNamedBy(manifest, ns, binding.policy(), hub);
  std::vector<const Resource*> dependencies;
  for (const Resource& other : hub.resources) {
    if (other.IsWorkload() || other.key.ns != ns || !IsCompanionKind(other.kind)) continue;
    const bool wanted = &other == binding.autoscaler || std::ranges::count(named, &other) > 0 ||
                        (binding.policy().Strength(other) > 0 && !ScalesAWorkload(other, hub)) ||
                        (other.pod_selector && other.pod_selector->Matches(labels));
    if (wanted && !IsLocal(other)) dependencies.push_back(&other);
  }
  return dependencies;
}

absl::StatusOr<ModelledWorkload> ModelWorkloadFor(const Member& member,
                                                  const PolicyBinding& binding, const Hub& hub,
                                                  Problems& problems) {
  const Hub& sources = binding.revision != nullptr ? *binding.revision : hub;
  BERTH_ASSIGN_OR_RETURN(const std::string manifest,
                         ManifestFor(member, binding.workload, sources.overrides, problems));
  BERTH_ASSIGN_OR_RETURN(ModelledWorkload modelled,
                         ModelPods(manifest, binding.workload, member, hub));
  for (const Resource* dependency : DependenciesOf(manifest, binding, sources)) {
    if (dependency->kind != "PersistentVolumeClaim") continue;
    BERTH_ASSIGN_OR_RETURN(const std::string json,
                           ManifestFor(member, *dependency, sources.overrides, problems));
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Object> claim,
                           DecodeManifest(json, *dependency, member));
    modelled.claims.push_back(std::static_pointer_cast<const Claim>(claim));
  }
  const std::vector<WorkloadPtr> sets =
      modelled.custom ? modelled.custom->sets : std::vector<WorkloadPtr>{modelled.workload};
  for (const Resource* source : DeviceClaimsOf(sets, binding, sources)) {
    BERTH_ASSIGN_OR_RETURN(const std::string json,
                           ManifestFor(member, *source, sources.overrides, problems));
    BERTH_ASSIGN_OR_RETURN(modelled.resource_claims.emplace_back(),
                           DecodeManifest(json, *source, member));
  }
  if (modelled.custom)
    modelled.workload = ModelLargestPod(*modelled.custom, modelled.resource_claims);
  return modelled;
}

absl::StatusOr<std::vector<RenderedObject>> RenderObjects(const PolicyBinding& binding,
                                                          const Plan& plan, const Hub& hub,
                                                          Problems& problems, Scaler scaler) {
  BERTH_RETURN_IF_ERROR(CheckOverridesExist(binding.policy(), hub));
  const Hub& sources = binding.revision != nullptr ? *binding.revision : hub;
  const std::vector<std::optional<int64_t>> completions = CompletionsFor(binding, plan);
  std::vector<RenderedObject> rendered_objects;
  // These serve the next member too, unless an override tells the two apart.
  const Member* last = nullptr;
  std::string manifest;
  std::vector<RenderedObject> dependencies;
  for (size_t i = 0; i < plan.clusters.size(); ++i) {
    const Plan::Cluster& cluster = plan.clusters[i];
    if (cluster.replicas == 0 || completions[i] == 0 || hub.FindMember(cluster.name) == nullptr) {
      rendered_objects.push_back({cluster.name, &binding.workload});
      continue;
    }
    const Member& member = *hub.FindMember(cluster.name);
    if (last == nullptr || !AreOverriddenAlike(*last, member, sources.overrides)) {
      BERTH_ASSIGN_OR_RETURN(manifest,
                             ManifestFor(member, binding.workload, sources.overrides, problems));
      BERTH_ASSIGN_OR_RETURN(dependencies,
                             RenderDependencies(manifest, binding, member, sources, problems));
    }
    last = &member;
    rendered_objects.push_back(
        {cluster.name, &binding.workload,
         WithCount(manifest, binding.workload.CountPath(), cluster.replicas, completions[i])});
    for (RenderedObject dependency : dependencies) {
      dependency.cluster = cluster.name;
      if (dependency.resource == binding.autoscaler && binding.ScalesTotal())
        dependency.json = AutoscalerIn(i, dependency.json, *dependency.resource, plan, scaler);
      rendered_objects.push_back(std::move(dependency));
    }
  }
  return rendered_objects;
}

absl::StatusOr<std::vector<RenderedObject>> RenderObjects(const ObjectBinding& binding,
                                                          const Member& member, const Hub& hub,
                                                          Problems& problems) {
  std::vector<const Resource*> resources = binding.objects;
  std::vector<RenderedObject> rendered;
  for (size_t i = 0; i < resources.size(); ++i) {
    BERTH_ASSIGN_OR_RETURN(std::string json,
                           ManifestFor(member, *resources[i], hub.overrides, problems));
    for (const Resource* named : CompanionsNamedBy(json, binding.ns, *binding.policy, hub)) {
      if (std::ranges::count(resources, named) == 0) resources.push_back(named);
    }
    rendered.push_back({member.name, resources[i], std::move(json)});
  }
  std::ranges::sort(rendered, {}, [](const RenderedObject& each) {
    return std::tuple(SendOrderOf(each.resource->kind), each.resource->kind, each.resource->key);
  });
  return rendered;
}

std::set<Symbol> ClustersOfObjects(const ObjectBinding& binding, std::vector<ClusterInfo> clusters,
                                   std::set<Symbol> with_replicas) {
  Placement placement = binding.policy->placement;
  const bool follows_workloads =
      std::erase_if(placement.affinity, [](const auto& t) { return t.workloads.has_value(); }) > 0;
  placement.duplicated = true;
  if (!with_replicas.empty() && (follows_workloads || !placement.RunsEverywhere()))
    return with_replicas;
  placement.skews.clear();
  placement.strategy = BuiltInStrategy("StaticWeight");
  for (Share& share : placement.shares) share.min = 0;
  const Plan plan =
      Allocate(placement, {binding.policy->key}, 1, std::move(clusters)).value_or(Plan());
  for (const Plan::Cluster& cluster : plan.clusters) {
    if (cluster.replicas > 0) with_replicas.insert(cluster.name);
  }
  return with_replicas;
}

}  // namespace berth::federation
