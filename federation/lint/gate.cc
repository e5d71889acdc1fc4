#include "federation/lint/gate.h"

#include <algorithm>

#include "federation/policy/fields.h"
#include "kube/decode/yaml.h"
#include "kube/model/describe.h"

namespace berth::federation {
namespace {

// Whether every cluster that `has` lets in, present or future, also meets `wanted`.
bool Implies(const Requirement& has, const Requirement& wanted) {
  if (has.key != wanted.key) return false;
  switch (has.op) {
    case Operator::kIn:
      // A cluster that is in one zone may be in any other too.
      if (has.key == names::kZone && wanted.op == Operator::kNotIn) return false;
      return std::ranges::all_of(has.values,
                                 [&](const Symbol& value) { return wanted.Accepts(&value); });
    case Operator::kDoesNotExist:
      return wanted.Accepts(nullptr);
    case Operator::kNotIn:
      return wanted.op == Operator::kNotIn &&
             std::ranges::none_of(wanted.values,
                                  [&](const Symbol& value) { return has.Accepts(&value); });
    default:
      return has == wanted;
  }
}

// Whether the placement demands, of every cluster that it may use, a requirement that passes
// `test`.
bool Demands(const Placement& placement, absl::FunctionRef<bool(const Requirement&)> test) {
  const auto in = [&](const ClusterMatch& match) {
    return std::ranges::any_of(match.selector.requirements, test);
  };
  return (!placement.tiers.empty() && std::ranges::all_of(placement.tiers, in)) ||
         std::ranges::any_of(placement.affinity, [&](const AffinityTerm& term) {
           return !term.anti && term.required() && in(term.clusters);
         });
}

void CheckSpreadKey(const Gate& gate, const Placement& placement, const Symbol& key,
                    const SourceLocation& location, Problems& problems) {
  const auto names_values = [&](const Requirement& has) {
    return has.key == key && has.op == Operator::kIn;
  };
  if (std::ranges::count(gate.protected_labels, key) == 0 || Demands(placement, names_values))
    return;
  problems.push_back(
      {location, "protected-label", Severity::kError,
       fmt::format("spreading over the protected label {0} sends replicas to every value of it; "
                   "add a required clusterAffinity that lists the values of {0} allowed",
                   key)});
}

// A CronJob, or any other object, is held to the same rules as a workload.
std::vector<PolicyBinding> WithObjects(std::span<const PolicyBinding> bindings, const Hub& hub) {
  std::vector<PolicyBinding> all(bindings.begin(), bindings.end());
  for (const ObjectBinding& binding : BindObjects(hub, bindings)) {
    for (const Resource* object : binding.objects) all.push_back({*object, {binding.policy}});
  }
  return all;
}

}  // namespace

absl::StatusOr<Gate> Gate::Parse(const std::string& name, std::string_view text) {
  BERTH_ASSIGN_OR_RETURN(Document yaml, ParseYamlFile(name, text));
  const InputObject document{name, std::move(yaml)};
  Problems problems;
  const LintField root(document, problems);
  root.Expect("rules protectedLabels");
  Gate gate;
  for (const LintField& entry : root["rules"].Items()) {
    entry.Expect("name workloads clusters");
    gate.rules.push_back({entry.Require("name").Text(), ReadSelector(entry.Require("workloads")),
                          ReadSelector(entry.Require("clusters"))});
  }
  for (const LintField& label : root["protectedLabels"].Items())
    gate.protected_labels.push_back(ReadLabelKey(label));
  if (problems.empty() && gate.rules.empty() && gate.protected_labels.empty())
    root.Reject("has neither rules nor protectedLabels");
  BERTH_RETURN_IF_ERROR(UnusableAsError(std::move(problems)));
  return gate;
}

void Gate::Check(const Hub& hub, std::span<const PolicyBinding> bindings,
                 Problems& problems) const {
  for (const Policy& policy : hub.policies) {
    for (const SkewRule& rule : policy.placement.skews)
      CheckSpreadKey(*this, policy.placement, rule.key, rule.location, problems);
    for (const GroupRule& rule : policy.placement.groups)
      CheckSpreadKey(*this, policy.placement, rule.key, rule.location, problems);
  }
  if (rules.empty()) return;
  for (const PolicyBinding& binding : WithObjects(bindings, hub)) {
    const Resource& workload = binding.workload;
    for (const Policy* policy : binding.policies) {
      for (const Rule& rule : rules) {
        const auto is_demanded = [&](const Requirement& wanted) {
          return Demands(policy->placement,
                         [&](const Requirement& has) { return Implies(has, wanted); });
        };
        if (std::ranges::all_of(rule.clusters.requirements, is_demanded)) continue;
        if (rule.workloads.Matches(workload.labels)) {
          problems.push_back({policy->location, "gate", Severity::kError,
                              fmt::format("rule {}: {} {} may run only in clusters with {}; add "
                                          "that to {} as a required affinity or selector",
                                          rule.name, workload.kind, workload.key.ToString(),
                                          Describe(rule.clusters), policy->Describe())});
        } else if (!binding.exists()) {
          problems.push_back({policy->location, "gate", Severity::kWarning,
                              fmt::format("rule {} cannot be checked without the labels of {} {}; "
                                          "add its manifest to the input",
                                          rule.name, workload.kind, workload.key.ToString())});
        }
      }
    }
  }
}

}  // namespace berth::federation
