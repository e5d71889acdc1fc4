#include <algorithm>

#include "base/text.h"
#include "federation/policy/dialects.h"
#include "federation/policy/overrides.h"
#include "kube/decode/yaml.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

namespace berth::fuzz {
namespace {

constexpr std::string_view kPatchedSet = R"({"apiVersion":"apps/v1","kind":"StatefulSet",
  "metadata":{"name":"db","namespace":"shop","labels":{"app":"db"}},
  "spec":{"replicas":3,"volumeClaimTemplates":[{"spec":{"storageClassName":"slow"}}],
    "template":{"spec":{"volumes":[{"name":"v","ephemeral":{"volumeClaimTemplate":{}}}],
      "containers":[{"name":"db","image":"example.com/db:1","args":["-v"],"env":[{"name":"A"}]}]}}}})";

bool OnlyTests(const federation::OverrideRule& rule) {
  return std::ranges::all_of(rule.changes, [](const auto& change) { return change.op == "test"; });
}

}  // namespace

// The text is the spec of an OverridePolicy, which is applied to one StatefulSet.
void FuzzPatches(std::string_view text) {
  absl::StatusOr<Document> yaml = ParseYamlFile("file", text);
  if (Refused(yaml.status())) return;
  const federation::InputObject spec{"file", *std::move(yaml)};
  federation::Problems problems;
  federation::OverridePolicy policy;
  federation::ReadOverridePolicy({spec, problems}, policy);
  if (!federation::UnusableAsError(problems).ok()) return;

  const federation::Resource resource{.api_version = "apps/v1",
                                      .kind = Symbol("StatefulSet"),
                                      .key = {Symbol("shop"), Symbol("db")},
                                      .json = std::string(kPatchedSet)};
  const auto member = federation::Member::Named(Symbol("east"));
  const auto patched = federation::ManifestFor(member, resource, {&policy, 1}, problems);
  Check(patched.ok() == federation::UnusableAsError(problems).ok(), "lint tells of a failure");
  if (!patched.ok()) return;

  Document document;
  const Field object = ParseOwn(document, *patched);
  const std::string identity[] = {object["apiVersion"].ToJson(), object["kind"].ToJson(),
                                  object["metadata"]["namespace"].ToJson(),
                                  object["metadata"]["name"].ToJson(),
                                  object["spec"]["replicas"].ToJson()};
  CheckEqual(Join(identity, " "), R"("apps/v1" "StatefulSet" "shop" "db" 3)",
             "no override changes the identity or the count");
  if (std::ranges::all_of(policy.rules, OnlyTests)) {
    CheckEqual(*patched, federation::ManifestFor(member, resource, {}, problems).value(),
               "a test changes nothing");
  }
}

}  // namespace berth::fuzz
