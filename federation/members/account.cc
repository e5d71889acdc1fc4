#include "federation/members/account.h"

#include <absl/time/clock.h>

#include <array>
#include <map>
#include <set>

#include "base/clock.h"
#include "base/text.h"
#include "federation/members/endpoint.h"
#include "federation/members/join_objects.h"
#include "federation/policy/hub_kinds.h"
#include "kube/client/client.h"

namespace berth::federation {
namespace {

using nlohmann::json;

constexpr absl::Duration kTokenControllerWait = absl::Seconds(5);
constexpr absl::Duration kRequestedTokenLife = absl::Hours(24 * 365);
constexpr const char* kAccountUidAnnotation = "kubernetes.io/service-account.uid";

constexpr ApiKind RbacKind(std::string_view name, std::string_view resource) {
  return {.kind = Kind::kCount,
          .name = name,
          .group = "rbac.authorization.k8s.io",
          .version = "v1",
          .resource = resource};
}
constexpr ApiKind kRoleKind = RbacKind("ClusterRole", "clusterroles");
constexpr ApiKind kBindingKind = RbacKind("ClusterRoleBinding", "clusterrolebindings");

json RoleRules(bool allow_secrets, std::span<const ServedKindPtr> further_kinds) {
  std::map<std::pair<std::string_view, std::string_view>, std::set<std::string_view>> verbs;
  const auto allow = [&](const ApiKind& kind, std::string_view more) {
    for (const std::string_view verb : Split(more, " "))
      verbs[{kind.group, kind.resource}].insert(verb);
  };
  for (const ApiKind& kind : MemberKinds()) allow(kind, "list watch");  // To count the room.
  const auto allow_sending = [&](const ApiKind& kind) {
    allow(kind, "get list watch create patch");
    if (!IsNeverDeleted(QualifiedKind(kind.ApiVersion(), kind.name))) allow(kind, "delete");
  };
  for (const ApiKind& kind : SentKinds()) {
    if (kind.name != "Secret" || allow_secrets) allow_sending(kind);
  }
  for (const ApiKind& kind : FurtherKindsOfEveryMember()) allow_sending(kind);
  allow(kEventKind, "list");
  allow({.resource = "pods/log"}, "get");
  for (const ServedKindPtr& kind : further_kinds) {
    allow_sending(kind->api());
    // Or it could only pass on the rights that it has itself.
    if (kind->group != kRoleKind.group) continue;
    if (kind->name.ends_with("Role")) allow(kind->api(), "escalate bind");
    if (kind->name.ends_with("Binding")) allow(kRoleKind, "bind");
  }

  json rules = json::array();
  for (const auto& [where, allowed] : verbs) {
    rules.push_back({{"apiGroups", json::array({where.first})},
                     {"resources", json::array({where.second})},
                     {"verbs", allowed}});
  }
  return rules;
}

ObjectKey KeyAs(const ApiKind& kind, const ObjectKey& key) {
  return {kind.namespaced ? key.ns : Symbol(), key.name};
}

absl::StatusOr<Document> ApplyPart(const Client& member, const ApiKind& kind, const ObjectKey& key,
                                   json fields) {
  return ApplyAsJoin(member, kind, KeyAs(kind, key), AsJoinMakes(kind, key, std::move(fields)));
}

// The binding is first, so that the token is useless from the first step on.
std::array<const ApiKind*, 4> AccountParts() {
  return {&kBindingKind, &kRoleKind, FindHubKind("Secret"), FindHubKind("ServiceAccount")};
}

}  // namespace

Account::Account(std::string_view hub_id) : key_(SystemKey(fmt::format("berth-hub-{}", hub_id))) {}

absl::StatusOr<AccountToken> Account::Grant(const Client& member, bool allow_secrets,
                                            std::span<const ServedKindPtr> further_kinds) const {
  const std::string_view name = key_.name.view();
  const json workload_info = {
      {"kind", "ServiceAccount"}, {"name", name}, {"namespace", key_.ns.view()}};
  const json binding = {
      {"roleRef", {{"apiGroup", kRoleKind.group}, {"kind", kRoleKind.name}, {"name", name}}},
      {"subjects", json::array({workload_info})}};
  BERTH_RETURN_IF_ERROR(EnsureSystemNamespace(member));
  BERTH_ASSIGN_OR_RETURN(const Document account,
                         ApplyPart(member, *FindHubKind("ServiceAccount"), key_,
                                   {{"automountServiceAccountToken", false}}));
  BERTH_RETURN_IF_ERROR(
      ApplyPart(member, kRoleKind, key_, {{"rules", RoleRules(allow_secrets, further_kinds)}})
          .status());
  BERTH_RETURN_IF_ERROR(ApplyPart(member, kBindingKind, key_, binding).status());

  absl::StatusOr<AccountToken> lasting = LastingToken(member, account["metadata"]["uid"].Text());
  return absl::IsDeadlineExceeded(lasting.status()) ? ExpiringToken(member) : std::move(lasting);
}

absl::StatusOr<AccountToken> Account::LastingToken(const Client& member,
                                                   const std::string& uid) const {
  const ApiKind& kind = *FindHubKind("Secret");
  // The token of an earlier account of this name no longer works, and would never be replaced.
  if (const absl::StatusOr<Document> old = member.Get(kind, key_);
      old.ok() && (*old)["metadata"]["annotations"][kAccountUidAnnotation].String() != uid) {
    BERTH_RETURN_IF_ERROR(DeleteIfPresent(member, kind, key_).status());
  }
  json fields = {{"type", "kubernetes.io/service-account-token"}};
  fields["metadata"]["annotations"] = {{"kubernetes.io/service-account.name", key_.name.view()},
                                       {kAccountUidAnnotation, uid}};
  const absl::Time deadline = SteadyNow() + kTokenControllerWait;
  while (SteadyNow() < deadline) {
    // Applied each time, since a token controller that has yet to see the account may delete it.
    BERTH_ASSIGN_OR_RETURN(const Document secret, ApplyPart(member, kind, key_, fields));
    if (absl::StatusOr<std::string> token = TokenIn(secret.root()); token.ok())
      return AccountToken{*std::move(token)};
    absl::SleepFor(absl::Milliseconds(100));
  }
  return absl::DeadlineExceededError("no token controller filled the Secret in");
}

absl::StatusOr<AccountToken> Account::ExpiringToken(const Client& member) const {
  BERTH_ASSIGN_OR_RETURN(const Document reply,
                         member.Create(*FindHubKind("ServiceAccount"), key_,
                                       fmt::format(R"({{"spec":{{"expirationSeconds":{}}}}})",
                                                   absl::ToInt64Seconds(kRequestedTokenLife)),
                                       {"token"}));
  // The member may grant less time than was asked for.
  return AccountToken{reply["status"]["token"].Text(),
                      reply["status"]["expirationTimestamp"].Time()};
}

absl::StatusOr<bool> Account::Revoke(const Client& member) const {
  bool any = false;
  for (const ApiKind* kind : AccountParts()) {
    BERTH_ASSIGN_OR_RETURN(const bool deleted, DeleteIfPresent(member, *kind, KeyAs(*kind, key_)));
    any = any || deleted;
  }
  return any;
}

std::string Account::RevokeCommand() const {
  std::vector<std::string> resources;
  for (const ApiKind* kind : AccountParts()) resources.emplace_back(kind->resource);
  return fmt::format("kubectl -n {} delete {} {}", key_.ns, Join(resources, ","), key_.name);
}

}  // namespace berth::federation
