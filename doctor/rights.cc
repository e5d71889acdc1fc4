#include "doctor/rights.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "federation/policy/hub_kinds.h"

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
    if (kind.scheduling && (!kind.optional || serves(kind))) Need(rights, "list watch", kind);
  }
  Need(rights, "create", ApiKindOf(Kind::kPod), "binding");
  Need(rights, "patch", ApiKindOf(Kind::kPod), "status");
  return rights;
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

}  // namespace

Rights RightsOf(Program program, absl::FunctionRef<bool(const ApiKind&)> serves) {
  Rights rights;
  switch (program) {
    case Program::kServe:
      rights = RightsToSchedule(serves);
      Need(rights, "get patch", ApiKindOf(Kind::kPod));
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
  if (denied.empty()) return {};
  std::vector<std::string> parts;
  std::vector<std::string> verbs;
  for (size_t i = 0; i < denied.size(); ++i) {
    verbs.push_back(denied[i].verb);
    if (i + 1 < denied.size() && TargetOf(denied[i + 1]) == TargetOf(denied[i])) continue;
    parts.push_back(Join(verbs, ", ") + ' ' + TargetOf(denied[i]));
    verbs.clear();
  }
  return {{"rbac", Severity::kError, std::string(who),
           fmt::format("{} is not allowed to: {}", NameOf(program), Join(parts, "; ")),
           "grant that in a role bound to the account, or apply Berth's manifests again"}};
}

}  // namespace berth::doctor
