#pragma once

#include "federation/policy/policy.h"

// Readers for the parts that several dialects share.
namespace berth::federation {

LabelSelector ReadSelector(const LintField& selector);
Symbol ReadLabelKey(const LintField& key);
std::vector<Toleration> ReadTolerations(const LintField& list);
inline constexpr std::string_view kMatchKeys = "clusterSelector clusterNames exclude";
ClusterMatch ReadClusterMatch(const LintField& at);
// Karmada's form: clusterNames, exclude, labelSelector and fieldSelector, beside the keys in
// `others`.
ClusterMatch ReadTargetCluster(const LintField& target, std::string_view others = "");
// weight, minReplicas and maxReplicas.
void ReadBounds(const LintField& entry, Share& share);
// A preference's totalReplicas.
void ReadTotal(const LintField& spec, Policy& policy);
inline constexpr std::string_view kPropagationKeys =
    "retainReplicas propagateSecrets conflictResolution preserveResourcesOnDeletion "
    "moveWithoutData dependentOverrides";
PropagationOptions ReadPropagationOptions(const LintField& spec);
inline constexpr std::string_view kRolloutKeys = "rollout suspend failover";
void ReadRolloutOptions(const LintField& spec, PropagationOptions& options);
absl::Duration ReadTolerationSeconds(const LintField& seconds);
ResourceSelector ReadTarget(const LintField& at, const LintField& api_version,
                            std::string_view kind, const Symbol& ns, const Symbol& name);
std::vector<ResourceSelector> ReadResourceSelectors(const LintField& list, const Symbol& ns);

// A name, or a map of name and args. StaticWeight if it is absent.
StrategyChoice ReadStrategy(const LintField& strategy);
// One of those that Berth ships, with no arguments.
StrategyChoice BuiltInStrategy(std::string_view name);

}  // namespace berth::federation
