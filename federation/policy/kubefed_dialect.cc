#include "base/text.h"
#include "federation/policy/dialects.h"
#include "federation/policy/fields.h"

namespace berth::federation {

bool ReadKubeFedPreference(const LintField& spec, Policy& policy) {
  spec.Expect("targetKind totalReplicas rebalance intersectWithClusterSelector clusters");
  const bool of_replica_set =
      spec.Require("targetKind").OneOf("FederatedDeployment FederatedReplicaSet") ==
      "FederatedReplicaSet";
  policy.selectors = {{"apps/v1", Symbol(of_replica_set ? "ReplicaSet" : "Deployment"),
                       policy.key.ns, policy.key.name, std::nullopt, policy.location}};
  Placement& placement = policy.placement;
  ReadTotal(spec, policy);
  placement.rebalance = spec["rebalance"].Bool(false);
  placement.strategy = BuiltInStrategy("StaticWeight");
  for (const auto& [name, entry] : spec["clusters"].Members()) {
    entry.Expect("weight minReplicas maxReplicas");
    Share& share = placement.shares.emplace_back(Share{.fallback = name == "*"});
    if (!share.fallback) share.clusters.names = {Symbol(name)};
    ReadBounds(entry, share);
  }
  return spec["intersectWithClusterSelector"].Bool(false);
}

void ReadFederatedPlacement(const LintField& spec, Policy& policy) {
  spec.Expect(fmt::format("template placement overrides {}", kPropagationKeys));
  policy.propagation = ReadPropagationOptions(spec);
  const LintField at = spec["placement"];
  at.Expect("clusters clusterSelector");
  Placement& placement = policy.placement;
  placement.duplicated = placement.rebalance = true;
  placement.strategy = BuiltInStrategy("StaticWeight");
  if (at["clusterSelector"].present()) {
    placement.affinity = {{.clusters = {.selector = ReadSelector(at["clusterSelector"]),
                                        .location = at["clusterSelector"].location()}}};
    if (!at["clusters"].present()) return;
  }
  // A list, even an empty one, outranks the selector; with neither, the object goes nowhere.
  ClusterMatch listed{.location = at.location()};
  for (const LintField& entry : at["clusters"].Items())
    listed.names.push_back(entry.Require("name").Name());
  if (listed.names.empty())
    listed.selector.requirements = {{Symbol(kClusterLabel), Operator::kDoesNotExist}};
  placement.tiers = {std::move(listed)};
}

void ReadFederatedOverrides(const LintField& spec, Policy& placed, OverridePolicy& policy) {
  for (const LintField& entry : spec["overrides"].Items()) {
    entry.Expect("clusterName clusterOverrides");
    OverrideRule rule{
        {.names = {entry.Require("clusterName").Name()}, .location = entry.location()}};
    for (const LintField& operation : entry["clusterOverrides"].Items()) {
      const std::string path = operation["path"].Text();
      if (path == "/spec/replicas" || path == "/spec/parallelism") {
        operation.NoteUnhonoured(fmt::format(
            "no override sets {} in Berth, where the policy alone gives the count", path));
        if (const std::optional<int64_t> count = ParseInt(operation["value"].field().ToJson()))
          placed.count_overrides[rule.clusters.names[0]] = {*count, operation.location()};
      } else {
        rule.changes.push_back(ReadPatch(operation, "op", "replace"));
      }
    }
    if (!rule.changes.empty()) policy.rules.push_back(std::move(rule));
  }
}

}  // namespace berth::federation
