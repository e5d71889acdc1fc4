#include "federation/policy/fields.h"

#include <google/protobuf/message.h>

#include "base/text.h"
#include "engine/yaml_message.h"
#include "federation/policy/hub_kinds.h"
#include "kube/decode/common.h"
#include "kube/decode/kinds.h"

namespace berth::federation {
namespace {

void ReadFieldSelector(const LintField& selector, LabelSelector& labels) {
  selector.Expect("matchExpressions");
  for (const LintField& expression : selector["matchExpressions"].Items()) {
    expression.Expect("key operator values");
    const std::string field = expression.Require("key").OneOf("provider region zone");
    Symbol key(kProviderLabel);
    if (field != "provider") key = field == "region" ? names::kRegion : names::kZone;
    const bool in = expression.Require("operator").OneOf("In NotIn") == "In";
    labels.requirements.push_back(
        {key, in ? Operator::kIn : Operator::kNotIn, expression["values"].Names()});
  }
}

// Strategies are spelled as their names, in any case and with any dashes.
bool IsSpellingOf(std::string written, std::string_view name) {
  std::erase_if(written, [](char c) { return c == '-' || c == '_'; });
  return EqualsIgnoringCase(written, name);
}

}  // namespace

LabelSelector ReadSelector(const LintField& selector) {
  selector.Expect("matchLabels matchExpressions");
  for (const LintField& expression : selector["matchExpressions"].Items()) {
    expression.Expect("key operator values");
    const std::string op = expression["operator"].Text();
    if ((op == "In" || op == "NotIn") && expression["values"].Items().empty())
      expression.Reject(op + " needs values");
  }
  LabelSelector result;
  if (selector.IsMap())
    selector.Decode([&](const Field& field) { result = *DecodeLabelSelector(field); });
  return result;
}

Symbol ReadLabelKey(const LintField& key) {
  const std::string text = key.Text();
  if (!text.empty() && !IsLabelKey(text))
    key.Reject(fmt::format("{} is not a label key", Quoted(text)));
  return Symbol(text);
}

std::vector<Toleration> ReadTolerations(const LintField& list) {
  std::vector<Toleration> tolerations;
  for (const LintField& item : list.Items()) {
    item.Expect("key operator value effect", "tolerationSeconds");
    item.Decode([&](const Field& field) { tolerations.push_back(DecodeToleration(field)); });
  }
  return tolerations;
}

ClusterMatch ReadClusterMatch(const LintField& at) {
  if (const LintField names = at["clusterNames"]; names.IsList() && names.Items().empty()) {
    names.Reject("is empty, which would match every cluster; name some, or remove it");
  }
  return {at["clusterNames"].Names(), at["exclude"].Names(), ReadSelector(at["clusterSelector"]),
          at.location()};
}

ClusterMatch ReadTargetCluster(const LintField& target, std::string_view others) {
  target.Expect(Trim(fmt::format("clusterNames exclude labelSelector fieldSelector {}", others)));
  ClusterMatch match{target["clusterNames"].Names(), target["exclude"].Names(),
                     ReadSelector(target["labelSelector"]), target.location()};
  ReadFieldSelector(target["fieldSelector"], match.selector);
  return match;
}

void ReadBounds(const LintField& entry, Share& share) {
  share.weight = entry["weight"].Int(0, kMaxAmount);
  share.min = std::min(entry["minReplicas"].Int(0, kMaxAmount).value_or(0), kMaxReplicas);
  share.max = entry["maxReplicas"].Int(0, kMaxAmount);
  if (share.max) share.max = std::min(*share.max, kMaxReplicas);
  share.clusters.location = entry.location();
}

void ReadTotal(const LintField& spec, Policy& policy) {
  const LintField total = spec["totalReplicas"];
  if (!total.present() && spec.IsMap()) {
    total.Report("total-replicas", Severity::kUnusable,
                 "is missing, and the workload's own count is not used; set it");
  }
  policy.placement.total = total.Int();
  policy.total_location = total.location();
}

PropagationOptions ReadPropagationOptions(const LintField& spec) {
  return {spec["retainReplicas"].Bool(false),
          spec["propagateSecrets"].Bool(false),
          spec["conflictResolution"].OneOf("Abort Overwrite") == "Overwrite",
          spec["preserveResourcesOnDeletion"].Bool(false),
          spec["moveWithoutData"].Bool(false),
          spec["dependentOverrides"].Names()};
}

ResourceSelector ReadTarget(const LintField& at, const LintField& api_version,
                            std::string_view kind, const Symbol& ns, const Symbol& name) {
  std::string version = api_version.Text();
  // A custom resource may share a workload's name, but its group has a dot.
  if (Resource::IsWorkloadKind(kind) && !version.empty() &&
      version.find('.') == std::string::npos) {
    const std::string right = FindApiKind("", kind)->ApiVersion();
    if (version != right) {
      api_version.Report(
          "api-version", Severity::kUnusable,
          fmt::format("a {} is {}, not {}; change it", kind, right, Quoted(version)));
    }
    version = right;
  }
  return {version, QualifiedKind(version, kind), ns, name, std::nullopt, at.location()};
}

std::vector<ResourceSelector> ReadResourceSelectors(const LintField& list, const Symbol& ns) {
  std::vector<ResourceSelector> selectors;
  for (const LintField& item : list.Items()) {
    item.Expect("apiVersion kind namespace name labelSelector");
    const Symbol named = item["namespace"].Name();
    if (!ns.empty() && !named.empty() && named != ns) {
      item["namespace"].Reject(
          fmt::format("a policy acts only in its own namespace, {}; move the policy", ns));
    }
    selectors.push_back(ReadTarget(item, item["apiVersion"], item.Require("kind").Text(),
                                   ns.empty() ? named : ns, item["name"].Name()));
    if (item["labelSelector"].present())
      selectors.back().labels = ReadSelector(item["labelSelector"]);
  }
  return selectors;
}

StrategyChoice BuiltInStrategy(std::string_view name) {
  const StrategyType& type = StrategyTypes().find(name)->second;
  return {std::string(name), "", *type.create(type.default_args())};
}

StrategyChoice ReadStrategy(const LintField& strategy) {
  StrategyChoice fallback = BuiltInStrategy("StaticWeight");
  if (!strategy.present()) return fallback;
  if (strategy.IsMap()) strategy.Expect("name args");
  const LintField name = strategy.IsMap() ? strategy.Require("name") : strategy;
  const auto type = std::ranges::find_if(
      StrategyTypes(), [&](const auto& entry) { return IsSpellingOf(name.Text(), entry.first); });
  if (type == StrategyTypes().end()) {
    std::vector<std::string> valid;
    for (const auto& [known, unused] : StrategyTypes()) valid.push_back(known);
    if (name.present()) name.Reject(UnknownName("strategy", name.Text(), valid));
    return fallback;
  }
  const bool has_args = strategy.IsMap() && strategy["args"].present();
  const std::unique_ptr<google::protobuf::Message> args(type->second.default_args().New());
  if (const absl::Status read =
          has_args ? ReadMessage(strategy["args"].field(), *args) : absl::OkStatus();
      !read.ok()) {
    strategy["args"].Reject("line " + Message(read));
    return fallback;
  }
  absl::StatusOr<std::unique_ptr<Strategy>> made = type->second.create(*args);
  if (made.ok()) return {type->first, has_args ? strategy["args"].ToJson() : "", *std::move(made)};
  strategy.Reject("args." + Message(made.status()));
  return fallback;
}

}  // namespace berth::federation
