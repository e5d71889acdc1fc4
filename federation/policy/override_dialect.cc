#include <algorithm>

#include "base/text.h"
#include "federation/policy/dialects.h"
#include "federation/policy/fields.h"
#include "federation/policy/hub_kinds.h"
#include "federation/policy/overrides.h"

namespace berth::federation {
namespace {

using What = Override::What;

constexpr std::string_view kPlainVerbs = "add remove replace";

std::string TextsAsJson(const LintField& list) {
  std::vector<std::string> items;
  for (const Symbol& item : list.Names()) items.push_back(JsonString(item.view()));
  return '[' + Join(items, ",") + ']';
}

std::string LabelsAsJson(const LintField& map) {
  std::vector<std::string> members;
  for (const auto& [key, value] : map.Members())
    members.push_back(JsonString(key) + ':' + JsonString(value.Text()));
  return '{' + Join(members, ",") + '}';
}

Override ReadImageOverrider(const LintField& entry) {
  entry.Expect("component operator value predicate");
  entry["predicate"].Expect("path");
  const std::string verb = entry.Require("operator").OneOf(kPlainVerbs);
  const std::string component = entry.Require("component").OneOf("Registry Repository Tag");
  if (verb == "remove" && component == "Repository") entry.Reject("an image needs its repository");
  return {What::kImage,
          verb,
          component,
          entry["predicate"]["path"].Text(),
          JsonString((verb == "remove" ? entry["value"] : entry.Require("value")).Text()),
          entry.location()};
}

void ReadFieldOverrider(const LintField& entry, std::vector<Override>& changes) {
  entry.Expect("fieldPath json yaml");
  for (const char* format : {"json", "yaml"}) {
    for (const LintField& operation : entry[format].Items()) {
      operation.Expect("subPath operator value");
      const std::string verb = operation.Require("operator").OneOf(kPlainVerbs);
      changes.push_back(
          {What::kField, verb, entry.Require("fieldPath").Text(),
           operation.Require("subPath").Text(),
           (verb == "remove" ? operation["value"] : operation.Require("value")).ToJson(),
           operation.location(), format});
    }
  }
}

std::vector<Override> ReadOverriders(const LintField& at) {
  at.Expect(
      "imageOverrider commandOverrider argsOverrider labelsOverrider annotationsOverrider "
      "storageClassOverrider fieldOverrider plaintext");
  std::vector<Override> changes;
  for (const LintField& entry : at["imageOverrider"].Items())
    changes.push_back(ReadImageOverrider(entry));
  for (const What what : {What::kCommand, What::kArgs}) {
    for (const LintField& entry : at[OverriderName(what)].Items()) {
      entry.Expect("containerName operator value");
      changes.push_back({what, entry.Require("operator").OneOf("add remove"),
                         entry.Require("containerName").Text(), "", TextsAsJson(entry["value"]),
                         entry.location()});
    }
  }
  for (const What what : {What::kLabels, What::kAnnotations}) {
    for (const LintField& entry : at[OverriderName(what)].Items()) {
      entry.Expect("operator value");
      changes.push_back({what, entry.Require("operator").OneOf(kPlainVerbs), "", "",
                         LabelsAsJson(entry.Require("value")), entry.location()});
    }
  }
  for (const LintField& entry : at["storageClassOverrider"].Items()) {
    entry.Expect("from value");
    changes.push_back({What::kStorageClass, "replace", entry["from"].Text(), "",
                       JsonString(entry.Require("value").Text()), entry.location()});
  }
  for (const LintField& entry : at["fieldOverrider"].Items()) ReadFieldOverrider(entry, changes);
  for (const LintField& entry : at["plaintext"].Items())
    changes.push_back(ReadPatch(entry, entry["op"].present() ? "op" : "operator"));
  return changes;
}

}  // namespace

Override ReadPatch(const LintField& operation, std::string_view verb_key,
                   std::string_view default_verb) {
  operation.Expect(fmt::format("{} path value from", verb_key));
  const std::string verb =
      (default_verb.empty() ? operation.Require(verb_key) : operation[verb_key])
          .OneOf("add remove replace merge move copy test", default_verb);
  const bool takes_from = verb == "move" || verb == "copy";
  const LintField path = operation.Require("path");
  Override patch{What::kPatch,
                 verb,
                 path.Text(),
                 (takes_from ? operation.Require("from") : operation["from"]).Text(),
                 operation["value"].ToJson(),
                 operation.location()};
  if (!verb.empty() && verb != "remove" && !takes_from && operation.IsMap() &&
      !operation.field().Has("value"))
    operation.Require("value");
  if (!patch.target.empty() && !patch.target.starts_with('/'))
    path.Reject("must be a JSON pointer, which starts with /");
  if (verb != "test" && std::ranges::count(kProtectedPaths, patch.target) > 0) {
    path.Report("protected-path", Severity::kUnusable,
                fmt::format("no override may change {}; set it in the workload or its policy",
                            patch.target));
  }
  return patch;
}

void ReadOverridePolicy(const LintField& spec, OverridePolicy& policy) {
  spec.Expect("resourceSelectors overrideRules targetCluster overriders");
  policy.selectors = ReadResourceSelectors(spec["resourceSelectors"], policy.key.ns);
  for (const LintField& selector : spec["resourceSelectors"].Items()) {
    const Symbol kind = QualifiedKind(selector["apiVersion"].Text(), selector["kind"].Text());
    if (policy.dialect != Dialect::kBerth || policy.key.ns.empty() || !GovernsAccess(kind))
      continue;
    selector["kind"].Report(
        "escalation", Severity::kError,
        fmt::format("only an administrator may override a {}; use a ClusterOverridePolicy", kind));
  }
  std::vector<LintField> rules = spec["overrideRules"].Items();
  for (const LintField& rule : rules) rule.Expect("targetCluster overriders");
  if (spec["overriders"].present()) rules.push_back(spec);  // Karmada's older form, of one rule.
  for (const LintField& rule : rules)
    policy.rules.push_back(
        {ReadTargetCluster(rule["targetCluster"]), ReadOverriders(rule.Require("overriders"))});
}

}  // namespace berth::federation
