#include "federation/policy/dialects.h"
#include "federation/policy/fields.h"

namespace berth::federation {
namespace {

// Groups and their overflow are all tiers: each is filled before the next is used.
void ReadAffinities(const LintField& at, Placement& placement) {
  if (at["clusterAffinity"].present()) {
    placement.affinity.push_back({.clusters = ReadTargetCluster(at["clusterAffinity"])});
    if (!at["clusterAffinities"].Items().empty())
      at.Reject("give clusterAffinity or clusterAffinities, not both");
  }
  for (const LintField& group : at["clusterAffinities"].Items()) {
    placement.tiers.push_back(ReadTargetCluster(group, "affinityName overflowAffinities"));
    for (const LintField& overflow : group["overflowAffinities"].Items())
      placement.tiers.push_back(ReadTargetCluster(overflow, "affinityName"));
  }
  at["workloadAffinity"].Expect("affinity antiAffinity");
  for (const bool anti : {false, true}) {
    const LintField term = at["workloadAffinity"][anti ? "antiAffinity" : "affinity"];
    if (!term.present()) continue;
    term.Expect("groupByLabelKey");
    placement.affinity.push_back(
        {.anti = anti,
         .clusters = {.location = term.location()},
         .workloads = WorkloadMatch{.same_label = ReadLabelKey(term.Require("groupByLabelKey"))}});
  }
}

void ReadSpreadConstraints(const LintField& list, Placement& placement) {
  for (const LintField& entry : list.Items()) {
    entry.Expect("spreadByField spreadByLabel minGroups maxGroups");
    const std::string field = entry["spreadByField"].OneOf("cluster region zone provider");
    Symbol key = ReadLabelKey(entry["spreadByLabel"]);
    if (!key.empty() && !field.empty())
      entry.Reject("give spreadByField or spreadByLabel, not both");
    if (field == "region" || field == "zone")
      key = field == "region" ? names::kRegion : names::kZone;
    if (key.empty()) key = Symbol(field == "provider" ? kProviderLabel : kClusterLabel);
    GroupRule rule{key, std::max<int64_t>(entry["minGroups"].Int().value_or(1), 1),
                   entry["maxGroups"].Int(), entry.location()};
    if (rule.max == 0) rule.max.reset();
    placement.groups.push_back(std::move(rule));
  }
}

void ReadReplicaScheduling(const LintField& at, Placement& placement) {
  at.Expect("replicaSchedulingType replicaDivisionPreference weightPreference");
  const LintField weights = at["weightPreference"];
  weights.Expect("staticWeightList dynamicWeight");
  placement.duplicated =
      !at.present() || at["replicaSchedulingType"].OneOf("Duplicated Divided") == "Duplicated";
  std::string_view strategy = "StaticWeight";
  if (!weights["dynamicWeight"].OneOf("AvailableReplicas").empty()) strategy = "DynamicWeight";
  if (at["replicaDivisionPreference"].OneOf("Weighted Aggregated") == "Aggregated")
    strategy = "Aggregated";
  placement.strategy = BuiltInStrategy(strategy);
  if (placement.duplicated || strategy != "StaticWeight") {
    weights["staticWeightList"].NoteUnhonoured(
        "neither Karmada nor Berth reads it under this division");
    return;
  }
  placement.equal_if_none_listed = true;
  for (const LintField& entry : weights["staticWeightList"].Items()) {
    entry.Expect("targetCluster weight");
    placement.shares.push_back({.clusters = ReadTargetCluster(entry["targetCluster"]),
                                .weight = entry["weight"].Int(0, kMaxAmount)});
  }
}

// Berth removes a replica only once its replacement is ready, which Karmada calls graceful.
void ReadPurgeMode(const LintField& mode) {
  if (mode.present() && !mode.Text().starts_with("Grac"))
    mode.NoteUnhonoured("Berth removes a replica once its replacement is ready");
}

void ReadFailover(const LintField& at, PropagationOptions& options) {
  at.Expect("application cluster");
  at["cluster"].Expect("purgeMode", "statePreservation");
  ReadPurgeMode(at["cluster"]["purgeMode"]);
  const LintField application = at["application"];
  if (!application.present()) return;
  application.Expect("decisionConditions purgeMode", "gracePeriodSeconds statePreservation");
  application["decisionConditions"].Expect("tolerationSeconds");
  ReadPurgeMode(application["purgeMode"]);
  options.move_unready_after =
      ReadTolerationSeconds(application["decisionConditions"]["tolerationSeconds"]);
}

void ReadControllerFields(const LintField& spec, PropagationOptions& options) {
  options.propagate_secrets = spec["propagateDeps"].Bool(false) || spec["association"].Bool(false);
  ReadFailover(spec["failover"], options);
  const LintField suspension = spec["suspension"];
  suspension.Expect("dispatching dispatchingOnClusters");
  suspension["dispatchingOnClusters"].Expect("clusterNames");
  const LintField names = suspension["dispatchingOnClusters"]["clusterNames"];
  if (!names.Items().empty()) options.suspended = {names.Names(), {}, {}, names.location()};
  if (suspension["dispatching"].Bool(false)) options.suspended = ClusterMatch();
  if (spec["preemption"].OneOf("Always Never") == "Never" &&
      spec["priority"].Int(-kMaxReplicas) > 0)
    spec["preemption"].NoteUnhonoured("in Berth a policy of higher priority always takes over");
  if (const LintField name = spec["schedulerName"]; name.Text() != "default-scheduler")
    name.NoteUnhonoured();
}

}  // namespace

void ReadKarmadaPolicy(const LintField& spec, Policy& policy) {
  spec.Expect(
      "resourceSelectors placement priority conflictResolution preserveResourcesOnDeletion "
      "dependentOverrides association propagateDeps preemption schedulerName failover suspension",
      "activationPreference schedulePriority");
  policy.propagation = ReadPropagationOptions(spec);
  ReadControllerFields(spec, policy.propagation);
  policy.selectors = ReadResourceSelectors(spec.Require("resourceSelectors"), policy.key.ns);
  policy.priority = spec["priority"].Int(-kMaxReplicas).value_or(0);
  const LintField at = spec["placement"];
  at.Expect(
      "clusterAffinity clusterAffinities clusterTolerations spreadConstraints replicaScheduling "
      "workloadAffinity");
  Placement& placement = policy.placement;
  placement.rebalance = true;
  placement.tolerations = ReadTolerations(at["clusterTolerations"]);
  ReadAffinities(at, placement);
  ReadSpreadConstraints(at["spreadConstraints"], placement);
  ReadReplicaScheduling(at["replicaScheduling"], placement);
}

}  // namespace berth::federation
