#pragma once

#include "federation/policy/policy.h"

// Readers for the parts that several dialects share.
namespace berth::federation {

LabelSelector ReadSelector(const Cursor& selector);
Symbol ReadLabelKey(const Cursor& key);
std::vector<Toleration> ReadTolerations(const Cursor& list);
// Karmada's form: clusterNames, exclude, labelSelector and fieldSelector, beside the keys in
// `others`.
ClusterMatch ReadTargetCluster(const Cursor& target, std::string_view others = "");
// weight, minReplicas and maxReplicas.
void ReadBounds(const Cursor& entry, Share& share);
// A preference's totalReplicas.
void ReadTotal(const Cursor& spec, Policy& policy);
inline constexpr std::string_view kHandlingKeys =
    "retainReplicas propagateSecrets conflictResolution preserveResourcesOnDeletion "
    "moveWithoutData dependentOverrides";
Handling ReadHandling(const Cursor& spec);
ResourceSelector ReadTarget(const Cursor& at, const Cursor& api_version, std::string_view kind,
                            const Symbol& ns, const Symbol& name);
std::vector<ResourceSelector> ReadResourceSelectors(const Cursor& list, const Symbol& ns);

// A name, or a map of name and args. StaticWeight if it is absent.
StrategyChoice ReadStrategy(const Cursor& strategy);
// One of those that Berth ships, with no arguments.
StrategyChoice BuiltInStrategy(std::string_view name);

}  // namespace berth::federation
