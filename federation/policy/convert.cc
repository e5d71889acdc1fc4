#include "federation/policy/convert.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "federation/policy/hub_kinds.h"
#include "federation/policy/json.h"
#include "federation/policy/overrides.h"
#include "federation/policy/to_yaml.h"
#include "kube/model/describe.h"

namespace berth::federation {
namespace {

template <typename Range, typename Convert>
void SetList(Json& map, const char* key, const Range& items, Convert convert) {
  for (const auto& item : items) map[key].push_back(convert(item));
}

void SetNames(Json& map, const char* key, std::span<const Symbol> names) {
  SetList(map, key, names, [](const Symbol& name) { return name.view(); });
}

Json SelectorOut(const LabelSelector& selector) {
  constexpr std::array<std::string_view, 6> kOperators = {"In",           "NotIn", "Exists",
                                                          "DoesNotExist", "Gt",    "Lt"};
  Json out = Json::object();
  SetList(out, "matchExpressions", selector.requirements, [&](const Requirement& requirement) {
    Json expression = {{"key", requirement.key.view()},
                       {"operator", kOperators[static_cast<size_t>(requirement.op)]}};
    SetNames(expression, "values", requirement.values);
    return expression;
  });
  return out;
}

Json MatchOut(const ClusterMatch& match, const char* selector_key = "clusterSelector") {
  Json out = Json::object();
  SetNames(out, "clusterNames", match.names);
  SetNames(out, "exclude", match.exclude);
  if (!match.selector.requirements.empty() || out.empty())
    out[selector_key] = SelectorOut(match.selector);
  return out;
}

Json ShareOut(const Share& share, std::span<const Share> all) {
  Json out = MatchOut(share.clusters);
  // Only entries without `name` may list a cluster twice, as Karmada allows.
  const bool alone = std::ranges::count(all, share.Describe(), &Share::Describe) == 1;
  if (share.fallback || (alone && out.size() == 1 && share.clusters.names.size() == 1))
    out = {{"name", share.Describe()}};
  if (share.weight) out["weight"] = *share.weight;
  if (share.min > 0) out["minReplicas"] = share.min;
  if (share.max) out["maxReplicas"] = *share.max;
  return out;
}

Json TolerationOut(const Toleration& toleration) {
  Json out = {{"key", toleration.key.view()},
              {"operator", toleration.any_value ? "Exists" : "Equal"}};
  if (!toleration.value.empty()) out["value"] = toleration.value.view();
  if (toleration.effect != TaintEffect::kAny) out["effect"] = Describe(toleration.effect);
  return out;
}

Json ResourceSelectorOut(const ResourceSelector& selector, bool with_namespace) {
  Json out = {{"apiVersion", selector.api_version}, {"kind", NameOfKind(selector.kind)}};
  if (with_namespace && !selector.ns.empty()) out["namespace"] = selector.ns.view();
  if (!selector.name.empty()) out["name"] = selector.name.view();
  if (selector.labels) out["labelSelector"] = SelectorOut(*selector.labels);
  return out;
}

Json WithHandling(Json spec, const PropagationOptions& propagation) {
  if (propagation.retain_replicas) spec["retainReplicas"] = true;
  if (propagation.propagate_secrets) spec["propagateSecrets"] = true;
  if (propagation.adopt) spec["conflictResolution"] = "Overwrite";
  if (propagation.preserve) spec["preserveResourcesOnDeletion"] = true;
  if (propagation.move_without_data) spec["moveWithoutData"] = true;
  SetNames(spec, "dependentOverrides", propagation.dependent_overrides);
  if (propagation.suspended)
    spec["suspend"] =
        propagation.suspended->names.empty() ? Json(true) : MatchOut(*propagation.suspended);
  if (propagation.move_unready_after) {
    spec["failover"]["application"]["tolerationSeconds"] =
        absl::ToInt64Seconds(*propagation.move_unready_after);
  }
  return spec;
}

Json PreferenceSpec(const Policy& policy) {
  const Placement& placement = policy.placement;
  const ResourceSelector& target = policy.selectors[0];
  Json spec = {{"targetTemplate",
                {{"apiVersion", target.api_version},
                 {"kind", target.kind.view()},
                 {"metadata", {{"name", target.name.view()}}}}},
               {"totalReplicas", placement.total.value_or(0)},
               {"rebalance", placement.rebalance}};
  SetList(spec, "clusters", placement.shares,
          [&](const Share& share) { return ShareOut(share, placement.shares); });
  if (!placement.affinity.empty())
    spec["selector"] = SelectorOut(placement.affinity[0].clusters.selector);
  return spec;
}

// KubeFed and Karmada have only required terms, and no maxSkew.
Json PlacementOut(const Placement& placement) {
  Json out = Json::object();
  if (placement.total) out["replicas"] = *placement.total;
  if (placement.duplicated) out["duplicated"] = true;
  if (!placement.duplicated) out["strategy"] = {{"name", placement.strategy.name}};
  SetList(out, "clusters", placement.shares,
          [&](const Share& share) { return ShareOut(share, placement.shares); });
  for (const AffinityTerm& term : placement.affinity) {
    out[term.anti ? "clusterAntiAffinity" : "clusterAffinity"]
       ["requiredDuringSchedulingIgnoredDuringExecution"]
           .push_back(term.workloads ? Json{{"sameLabel", term.workloads->same_label.view()}}
                                     : MatchOut(term.clusters));
  }
  SetList(out, "tiers", placement.tiers, [](const ClusterMatch& tier) { return MatchOut(tier); });
  SetList(out, "clusterTolerations", placement.tolerations, TolerationOut);
  SetList(out, "groups", placement.groups, [](const GroupRule& rule) {
    Json group = {{"topologyKey", rule.key.view()}, {"minGroups", rule.min}};
    if (rule.max) group["maxGroups"] = *rule.max;
    return group;
  });
  return out;
}

Json OverrideOut(const Override& change) {
  if (change.what == Override::What::kField) {
    Json operation = {{"subPath", change.scope}, {"operator", change.op}};
    if (change.op != "remove") operation["value"] = Json::parse(change.value);
    return {{"fieldPath", change.target}, {change.format, Json::array({std::move(operation)})}};
  }
  const bool is_class = change.what == Override::What::kStorageClass;
  constexpr std::array<const char*, 7> kTargetKeys = {
      "path", "component", "containerName", "containerName", "", "", "from"};
  Json out = Json::object();
  if (!change.target.empty()) out[kTargetKeys[static_cast<size_t>(change.what)]] = change.target;
  if (!is_class) out["operator"] = change.op;
  if (!change.scope.empty() && change.what == Override::What::kImage)
    out["predicate"] = {{"path", change.scope}};
  if (!change.scope.empty() && change.what == Override::What::kPatch) out["from"] = change.scope;
  if (change.op != "remove" || change.what != Override::What::kPatch)
    out["value"] = Json::parse(change.value);
  return out;
}

Json OverrideRuleOut(const OverrideRule& rule) {
  Json overriders = Json::object();
  for (const Override& change : rule.changes)
    overriders[std::string(OverriderName(change.what))].push_back(OverrideOut(change));
  return {{"targetCluster", MatchOut(rule.clusters, "labelSelector")},
          {"overriders", std::move(overriders)}};
}

// Each cluster runs the highest count, cut to its own by maxReplicas.
Placement WithCountOverrides(const Policy& policy, const Hub& hub) {
  Placement placement = policy.placement;
  if (policy.count_overrides.empty()) return placement;
  const int64_t usual = hub.FindResource(policy.selectors[0].kind, policy.key)->replicas;
  placement.total = usual;
  for (const auto& [cluster, count] : policy.count_overrides) {
    placement.total = std::max(*placement.total, count.first);
    placement.shares.push_back({.clusters = {.names = {cluster}}, .weight = 1, .max = count.first});
  }
  placement.shares.push_back({.fallback = true, .weight = 1, .max = usual});
  return placement;
}

// Without a namespace, it is of the cluster-scoped kind.
std::string DocumentOut(std::string_view version, std::string_view kind, const ObjectKey& key,
                        Json spec) {
  Json object = {{"apiVersion", version},
                 {"kind", fmt::format("{}{}", key.ns.empty() ? "Cluster" : "", kind)},
                 {"metadata", {{"name", key.name.view()}}},
                 {"spec", std::move(spec)}};
  if (!key.ns.empty()) object["metadata"]["namespace"] = key.ns.view();
  return "---\n" + ToYaml(Dump(object));
}

// Federated objects of several kinds may share a name.
ObjectKey KeyOut(const PolicyHead& policy) {
  const std::string_view kind = policy.kind.view();
  if (!kind.starts_with(kFederatedPrefix) || kind == "FederatedDeployment") return policy.key;
  std::string name = fmt::format("{}-{}", policy.key.name, kind.substr(kFederatedPrefix.size()));
  for (char& c : name) c = c == ':' ? '-' : absl::ascii_tolower(c);
  return {policy.key.ns, Symbol(name)};
}

Json SelectorsOut(const PolicyHead& policy, const ObjectKey& key) {
  Json spec = Json::object();
  SetList(spec, "resourceSelectors", policy.selectors, [&](const ResourceSelector& selector) {
    return ResourceSelectorOut(selector, key.ns.empty());
  });
  return spec;
}

std::string PolicyOut(const Policy& policy, const Hub& hub) {
  if (policy.kind == "ReplicaSchedulingPreference") {
    return DocumentOut(kPreferenceVersion, policy.kind.view(), policy.key,
                       WithHandling(PreferenceSpec(policy), policy.propagation));
  }
  Json spec = SelectorsOut(policy, policy.key);
  spec["placement"] = PlacementOut(WithCountOverrides(policy, hub));
  if (policy.priority != 0) spec["priority"] = policy.priority;
  return DocumentOut(kPolicyVersion, "PropagationPolicy", KeyOut(policy),
                     WithHandling(std::move(spec), policy.propagation));
}

std::string OverridePolicyOut(const OverridePolicy& policy) {
  ObjectKey key = KeyOut(policy);
  if (!key.ns.empty() &&
      std::ranges::any_of(policy.selectors, GovernsAccess, &ResourceSelector::kind))
    key = {.name = Symbol(fmt::format("{}.{}", key.ns, key.name))};
  Json spec = SelectorsOut(policy, key);
  SetList(spec, "overrideRules", policy.rules, OverrideRuleOut);
  return DocumentOut(kPolicyVersion, "OverridePolicy", key, std::move(spec));
}

}  // namespace

std::string ConvertToOwnKinds(const Hub& hub, Problems& problems) {
  problems = hub.problems;
  const auto is_sound = [&](const std::shared_ptr<const InputObject>& document) {
    const auto is_bad = [&](const PolicyHead& policy) {
      return !policy.usable && policy.location == LintField(*document, problems).location();
    };
    return std::ranges::none_of(hub.policies, is_bad) &&
           std::ranges::none_of(hub.overrides, is_bad);
  };
  std::string yaml;
  for (const Resource& resource : hub.resources) {
    if (!resource.path.empty() && resource.path.back() == "template" && is_sound(resource.document))
      yaml += "---\n" + ToYaml(resource.json);
  }
  for (const Policy& policy : hub.policies) {
    if (policy.dialect == Dialect::kBerth || !policy.usable) continue;
    yaml += PolicyOut(policy, hub);
    for (const auto& entry : policy.count_overrides) {
      std::erase_if(problems, [&](const Problem& problem) {
        return problem.rule == "not-honoured" && problem.location == entry.second.second;
      });
    }
  }
  for (const OverridePolicy& policy : hub.overrides) {
    if (policy.dialect != Dialect::kBerth && policy.usable) yaml += OverridePolicyOut(policy);
  }
  return yaml;
}

}  // namespace berth::federation
