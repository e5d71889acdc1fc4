#include "doctor/rights.h"

#include <map>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "federation/policy/hub_kinds.h"
#include "kube/decode/group_kinds.h"

namespace berth::doctor {
namespace {

void Need(Rights& rights, std::string_view verbs, const ApiKind& kind,
          std::string_view subresource = "") {
  for (const std::string_view verb : Split(verbs, " ")) {
    rights.push_back({std::string(verb), std::string(kind.group), std::string(kind.resource),
                      std::string(subresource)});
  }
}

Rights RightsToSchedule(absl::FunctionRef<bool(const ApiKind&)> serves) {
  Rights rights;
  for (const ApiKind& kind : ApiKinds()) {
    if (kind.scheduling && !IsOfDra(kind.kind) && (!kind.optional || serves(kind)))
      Need(rights, "list watch", kind);
  }
  Need(rights, "create", ApiKindOf(Kind::kPod), "binding");
  Need(rights, "patch", ApiKindOf(Kind::kPod), "status");
  return rights;
}

// Berth works without these, as it must under the roles of 0.1.0.
void NeedFor(std::string_view feature, Rights& rights, std::string_view verbs, const ApiKind& kind,
             std::string_view subresource = "") {
  const size_t first = rights.size();
  Need(rights, verbs, kind, subresource);
  for (Right& right : std::span(rights).subspan(first)) right.feature = feature;
}

void AddRightsOfFeatures(absl::FunctionRef<bool(const ApiKind&)> serves, Rights& rights) {
  constexpr std::string_view kGroups = "reading a group's size";
  NeedFor(kGroups, rights, "list watch", ApiKindOf(Kind::kJob));
  for (const ApiKind& kind : GroupKinds()) {
    if (kind.scheduling && serves(kind)) NeedFor(kGroups, rights, "list watch", kind);
  }
  for (const ApiKind& kind : ApiKinds()) {
    if (IsOfDra(kind.kind) && serves(kind))
      NeedFor("counting DRA devices", rights, "list watch", kind);
  }
  if (const ApiKind& claims = ApiKindOf(Kind::kResourceClaim); serves(claims)) {
    NeedFor("allocateDevices", rights, "get create update patch delete", claims);
    for (const char* part : {"status", "binding"})
      NeedFor("allocateDevices", rights, "update patch", claims, part);
  }
  constexpr std::string_view kPreemption = "Berth's own preemption";
  NeedFor(kPreemption, rights, "list watch", ApiKindOf(Kind::kDisruptionBudget));
  NeedFor(kPreemption, rights, "create", ApiKindOf(Kind::kPod), "eviction");
  NeedFor(kPreemption, rights, "create", {.resource = "events"});
}

Rights RightsToFederate() {
  Rights rights;
  for (const ApiKind& kind : federation::OwnKinds()) {
    Need(rights, "list watch patch", kind);
    if (kind.name.starts_with(federation::kFederatedPrefix))
      Need(rights, "get create delete", kind);
    Need(rights, "patch", kind, "status");
  }
  for (const ApiKind& kind : federation::SentKinds()) Need(rights, "list watch", kind);
  using federation::FindHubKind;
  constexpr std::string_view kAnyKind = "sending any kind";
  for (const char* kind : {"Namespace", "CronJob", "ClusterPropagationPolicy"})
    NeedFor(kAnyKind, rights, "list watch", *FindHubKind(kind));
  for (const char* part : {"", "status"})
    NeedFor(kAnyKind, rights, "patch", *FindHubKind("ClusterPropagationPolicy"), part);
  NeedFor(kAnyKind, rights, "create",
          {.group = "authorization.k8s.io", .resource = "subjectaccessreviews"});
  for (const char* kind :
       {"Deployment", "StatefulSet", "Job", "Service", "Ingress", "HorizontalPodAutoscaler"})
    NeedFor("the status of the hub's own objects", rights, "patch", *FindHubKind(kind), "status");
  rights.push_back({.verb = "get", .resource = "namespaces", .name = "kube-system"});
  rights.push_back({.verb = "create", .resource = "events"});
  return rights;
}

// As kubectl names it.
std::string TargetOf(const Right& right) {
  std::string target = right.resource;
  if (!right.group.empty()) target += '.' + right.group;
  if (!right.subresource.empty()) target += '/' + right.subresource;
  if (!right.name.empty()) target += " named " + right.name;
  return right.ns.empty() ? target : target + " in " + right.ns;
}

std::string Describe(std::span<const Right> rights) {
  std::vector<std::string> parts;
  std::vector<std::string> verbs;
  for (size_t i = 0; i < rights.size(); ++i) {
    verbs.push_back(rights[i].verb);
    if (i + 1 < rights.size() && TargetOf(rights[i + 1]) == TargetOf(rights[i])) continue;
    parts.push_back(Join(verbs, ", ") + ' ' + TargetOf(rights[i]));
    verbs.clear();
  }
  return Join(parts, "; ");
}

}  // namespace

Rights RightsOf(Program program, absl::FunctionRef<bool(const ApiKind&)> serves) {
  Rights rights;
  switch (program) {
    case Program::kServe:
      rights = RightsToSchedule(serves);
      Need(rights, "get patch", ApiKindOf(Kind::kPod));
      AddRightsOfFeatures(serves, rights);
      break;
    case Program::kKubeScheduler:
      rights = RightsToSchedule([](const ApiKind&) { return false; });
      Need(rights, "delete", ApiKindOf(Kind::kPod));
      Need(rights, "list watch", ApiKindOf(Kind::kDisruptionBudget));
      Need(rights, "update", ApiKindOf(Kind::kClaim));
      Need(rights, "update", ApiKindOf(Kind::kVolume));
      Need(rights, "create", {.group = "events.k8s.io", .resource = "events"});
      break;
    case Program::kFederate:
      return RightsToFederate();
    case Program::kAgent:
      Need(rights, "get patch", ApiKindOf(Kind::kNode));
      Need(rights, "list", ApiKindOf(Kind::kPod));
      break;
  }
  return rights;
}

Rights RightsToLead(const ObjectKey& lease) {
  Rights rights;
  Need(rights, "create get update", {.group = "coordination.k8s.io", .resource = "leases"});
  for (Right& right : rights) {
    right.ns = lease.ns.view();
    if (right.verb != "create") right.name = lease.name.view();
  }
  return rights;
}

std::string AccessReview(const Right& right, const std::optional<ObjectKey>& account) {
  nlohmann::json spec;
  spec["resourceAttributes"] = {{"verb", right.verb},         {"group", right.group},
                                {"resource", right.resource}, {"subresource", right.subresource},
                                {"namespace", right.ns},      {"name", right.name}};
  if (account) {
    spec["user"] = fmt::format("system:serviceaccount:{}:{}", account->ns, account->name);
    spec["groups"] = {"system:authenticated", "system:serviceaccounts",
                      fmt::format("system:serviceaccounts:{}", account->ns)};
  }
  return nlohmann::json{{"spec", spec}}.dump(-1, ' ', false,
                                             nlohmann::json::error_handler_t::replace);
}

Findings CheckRights(std::string_view who, Program program, std::span<const Right> denied) {
  std::map<std::string_view, Rights> by_feature;
  for (const Right& right : denied) by_feature[right.feature].push_back(right);
  Findings findings;
  for (const auto& [feature, rights] : by_feature) {
    findings.push_back(
        {"rbac", feature.empty() ? Severity::kError : Severity::kWarning, std::string(who),
         fmt::format("{} is not allowed to: {}{}", NameOf(program), Describe(rights),
                     feature.empty() ? "" : fmt::format("; {} needs that", feature)),
         "grant that in a role bound to the account, or apply Berth's manifests again"});
  }
  return findings;
}

}  // namespace berth::doctor
