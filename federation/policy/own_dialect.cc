#include <algorithm>

#include "base/text.h"
#include "federation/policy/dialects.h"
#include "federation/policy/fields.h"

namespace berth::federation {
namespace {

constexpr std::string_view kRequiredTerms = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view kPreferredTerms = "preferredDuringSchedulingIgnoredDuringExecution";

std::vector<Share> ReadShares(const LintField& list) {
  if (list.IsMap()) {
    list.Reject("must be a list of entries with a name; `berth convert` rewrites KubeFed's map");
    return {};
  }
  std::vector<Share> shares;
  for (const LintField& entry : list.Items()) {
    entry.Expect(fmt::format("name weight minReplicas maxReplicas {}", kMatchKeys));
    Share share{ReadClusterMatch(entry)};
    const bool by_match = entry["clusterSelector"].present() || entry["clusterNames"].present() ||
                          entry["exclude"].present();
    const Symbol name = (by_match ? entry["name"] : entry.Require("name")).Name();
    share.fallback = name == "*";
    if (!name.empty() && !share.fallback) share.clusters.names.push_back(name);
    if (!by_match && !name.empty() &&
        std::ranges::count(shares, share.Describe(), &Share::Describe) > 0) {
      entry.Report("duplicate-cluster", Severity::kUnusable,
                   fmt::format("{} is listed twice; keep one entry", Quoted(name.view())));
    }
    ReadBounds(entry, share);
    shares.push_back(std::move(share));
  }
  return shares;
}

AffinityTerm ReadAffinityTerm(const LintField& entry, bool anti, bool preferred) {
  AffinityTerm term{anti, preferred ? entry["weight"].Int(1, 100).value_or(1) : 0};
  // As in a pod's node affinity, a preferred term may stand under `preference`.
  const bool wrapped = preferred && entry["preference"].present();
  if (wrapped) entry.Expect("weight preference");
  const LintField at = wrapped ? entry["preference"] : entry;
  if (wrapped && (at["matchExpressions"].present() || at["matchLabels"].present())) {
    term.clusters = {.selector = ReadSelector(at), .location = at.location()};
    return term;
  }
  at.Expect(fmt::format("{} workloadSelector workloadNames sameLabel{}", kMatchKeys,
                        preferred && !wrapped ? " weight" : ""));
  term.clusters = ReadClusterMatch(at);
  if (at["workloadSelector"].present() || at["workloadNames"].present() ||
      at["sameLabel"].present()) {
    term.workloads = {at["workloadNames"].Names(), ReadSelector(at["workloadSelector"]),
                      ReadLabelKey(at["sameLabel"])};
  }
  return term;
}

void ReadAffinity(const LintField& affinity, bool anti, Placement& placement) {
  affinity.Expect(fmt::format("{} {}", kRequiredTerms, kPreferredTerms));
  for (const std::string_view key : {kRequiredTerms, kPreferredTerms}) {
    const LintField terms = affinity[key];
    for (const LintField& entry : terms.IsMap() ? std::vector{terms} : terms.Items()) {
      placement.affinity.push_back(ReadAffinityTerm(entry, anti, key == kPreferredTerms));
    }
  }
}

void ReadSpread(const LintField& at, Placement& placement) {
  for (const LintField& entry : at["topologySpreadConstraints"].Items()) {
    entry.Expect("maxSkew topologyKey whenUnsatisfiable");
    placement.skews.push_back(
        {ReadLabelKey(entry.Require("topologyKey")), entry.Require("maxSkew").Int(1).value_or(1),
         entry["whenUnsatisfiable"].OneOf("DoNotSchedule ScheduleAnyway") != "ScheduleAnyway",
         entry.location()});
  }
  for (const LintField& entry : at["groups"].Items()) {
    entry.Expect("topologyKey minGroups maxGroups");
    placement.groups.push_back({ReadLabelKey(entry.Require("topologyKey")),
                                entry["minGroups"].Int().value_or(1), entry["maxGroups"].Int(1),
                                entry.location()});
  }
}

}  // namespace

void ReadPreference(const LintField& spec, Policy& policy) {
  spec.Expect(fmt::format(
      "targetTemplate totalReplicas clusters selector rebalance strategy clusterTolerations {} {}",
      kPropagationKeys, kRolloutKeys));
  policy.propagation = ReadPropagationOptions(spec);
  ReadRolloutOptions(spec, policy.propagation);
  const LintField target = spec.Require("targetTemplate");
  target.Expect("apiVersion kind metadata spec");
  const LintField metadata = target.Require("metadata");
  if (const Symbol ns = metadata["namespace"].Name(); !ns.empty() && ns != policy.key.ns) {
    metadata["namespace"].Reject(
        fmt::format("a policy acts only in its own namespace, {}; move the policy", policy.key.ns));
  }
  const std::string kind = target.Require("kind").OneOf("Deployment StatefulSet ReplicaSet Job");
  if (!kind.empty())
    policy.selectors = {ReadTarget(target, target["apiVersion"], kind, policy.key.ns,
                                   metadata.Require("name").Name())};

  Placement& placement = policy.placement;
  ReadTotal(spec, policy);
  placement.rebalance = spec["rebalance"].Bool(false);
  placement.strategy = ReadStrategy(spec["strategy"]);
  placement.shares = ReadShares(spec["clusters"]);
  placement.tolerations = ReadTolerations(spec["clusterTolerations"]);
  if (const LintField selector = spec["selector"]; selector.present()) {
    placement.affinity.push_back(
        {.clusters = {.selector = ReadSelector(selector), .location = selector.location()}});
  }
}

void ReadPropagationPolicy(const LintField& spec, Policy& policy) {
  spec.Expect(
      fmt::format("resourceSelectors placement priority {} {}", kPropagationKeys, kRolloutKeys));
  policy.propagation = ReadPropagationOptions(spec);
  ReadRolloutOptions(spec, policy.propagation);
  if (policy.key.ns.empty() && policy.propagation.rollout)
    spec["rollout"].Reject("only a namespace's policy has one; use a PropagationPolicy");
  policy.selectors = ReadResourceSelectors(spec.Require("resourceSelectors"), policy.key.ns);
  policy.priority = spec["priority"].Int(-kMaxReplicas).value_or(0);
  const LintField at = spec["placement"];
  at.Expect(
      "replicas clusters clusterAffinity clusterAntiAffinity clusterTolerations "
      "topologySpreadConstraints "
      "strategy rebalance duplicated tiers groups");
  Placement& placement = policy.placement;
  placement.total = at["replicas"].Int();
  policy.total_location = at["replicas"].location();
  placement.rebalance = at["rebalance"].Bool(true);
  placement.duplicated = at["duplicated"].Bool(false);
  placement.strategy = ReadStrategy(at["strategy"]);
  placement.shares = ReadShares(at["clusters"]);
  placement.tolerations = ReadTolerations(at["clusterTolerations"]);
  ReadAffinity(at["clusterAffinity"], /*anti=*/false, placement);
  ReadAffinity(at["clusterAntiAffinity"], /*anti=*/true, placement);
  ReadSpread(at, placement);
  for (const LintField& tier : at["tiers"].Items()) {
    tier.Expect(kMatchKeys);
    placement.tiers.push_back(ReadClusterMatch(tier));
  }
}

}  // namespace berth::federation
