#include "federation/members/join.h"

#include <absl/strings/escaping.h>
#include <absl/time/clock.h>

#include "base/clock.h"
#include "base/text.h"
#include "federation/members/account.h"
#include "federation/members/adoption.h"
#include "federation/members/cluster_object.h"
#include "federation/members/endpoint.h"
#include "federation/members/join_objects.h"
#include "federation/members/registration.h"
#include "federation/policy/hub_kinds.h"
#include "kube/client/discovery.h"
#include "kube/model/describe.h"

namespace berth::federation {
namespace {

// A new binding takes a moment to reach every API server's authorizer.
constexpr absl::Duration kAuthorizerWait = absl::Seconds(5);
constexpr absl::Duration kEndpointTimeout = absl::Seconds(5);

absl::Status CheckNameIsFree(const Client& hub, const std::string& name, const std::string& id,
                             const std::string& endpoint) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<Registration> registrations, ListRegistrations(hub));
  for (const Registration& other : registrations) {
    const bool same_name = other.name == name;
    const bool same_cluster = other.IsCluster(id, endpoint);
    if (same_name && !same_cluster) {
      return Invalid("the name {} is taken by the member at {}; choose another, or unjoin that one",
                     name, Quoted(other.endpoint));
    }
    if (same_cluster && !same_name)
      return Invalid("this cluster is already a member, as {}", other.name);
    if (same_name && other.leaving)
      return Invalid("{0} is leaving; let `berth unjoin {0}` finish first, or end it with --force",
                     name);
  }
  const absl::StatusOr<Document> secret = hub.Get(*FindHubKind("Secret"), TokenKey(name));
  if (secret.ok() && !IsMadeByJoin(secret->root())) {
    return Invalid(
        "the hub has a Secret {} that join did not make; remove it, or choose another "
        "name",
        TokenKey(name).ToString());
  }
  return absl::IsNotFound(secret.status()) ? absl::OkStatus() : secret.status();
}

// A second run finds the copies adopted already.
absl::Status CheckAdoption(const std::string& from, const std::string& hub_id,
                           const std::map<std::string, int64_t>& copies) {
  std::vector<std::string> others;
  for (const auto& [hub, count] : copies) {
    if (hub != hub_id) others.push_back(hub);
  }
  if (from.empty() || from == hub_id || others.empty() || copies.contains(from))
    return absl::OkStatus();
  return Invalid("--adopt-from: {}", UnknownName("hub", from, others));
}

absl::Status TryToken(Connection connection, const std::string& member_id) {
  BERTH_ASSIGN_OR_RETURN(const Client member, OpenCluster("trying the new token",
                                                          std::move(connection), kEndpointTimeout));
  const absl::Time deadline = SteadyNow() + kAuthorizerWait;
  absl::StatusOr<std::string> id = member.ClusterId();
  while (absl::IsPermissionDenied(id.status()) && SteadyNow() < deadline) {
    absl::SleepFor(absl::Milliseconds(100));
    id = member.ClusterId();
  }
  if (id.ok() && *id != member_id) return Invalid("the endpoint leads to another cluster");
  return id.status();
}

// The token is tried as the controller will use it. Only an address given by flag may be out of
// our reach, and then the token is tried at ours.
absl::Status VerifyAccess(const Connection& as_hub, const Connection& admin, const std::string& id,
                          std::vector<std::string>& warnings) {
  absl::Status tried = TryToken(as_hub, id);
  if (as_hub.server == admin.server || !absl::IsUnavailable(tried)) return tried;
  warnings.push_back(fmt::format(
      "--api-endpoint fails from here, so see that it works from the hub: {}", Message(tried)));
  return TryToken({.server = admin.server,
                   .certificate_authority = admin.certificate_authority,
                   .skip_verification = admin.skip_verification,
                   .tls_server_name = admin.tls_server_name,
                   .proxy = admin.proxy,
                   .credentials = as_hub.credentials},
                  id);
}

// Returns the warnings.
absl::StatusOr<std::vector<std::string>> Register(const Client& hub, const std::string& name,
                                                  nlohmann::json cluster, const Connection& admin,
                                                  const std::string& id, const std::string& token) {
  const ApiKind& cluster_kind = *FindHubKind("KubeFedCluster");
  const ApiKind& secret_kind = *FindHubKind("Secret");
  nlohmann::json secret = {{"data", {{"token", absl::Base64Escape(token)}}}};
  secret["metadata"]["annotations"] =
      cluster["metadata"]["annotations"] = {{kMemberIdAnnotation, id}};
  const std::string cluster_json = AsJoinMakes(cluster_kind, SystemKey(name), std::move(cluster));
  const std::string secret_json = AsJoinMakes(secret_kind, TokenKey(name), std::move(secret));

  Document cluster_object;
  BERTH_RETURN_IF_ERROR(cluster_object.Parse(cluster_json).status());
  Document secret_object;
  BERTH_RETURN_IF_ERROR(secret_object.Parse(secret_json).status());
  BERTH_ASSIGN_OR_RETURN(const Connection as_hub,
                         ConnectionTo(cluster_object.root(), secret_object.root()));
  std::vector<std::string> warnings;
  BERTH_RETURN_IF_ERROR(VerifyAccess(as_hub, admin, id, warnings));

  BERTH_RETURN_IF_ERROR(EnsureSystemNamespace(hub));
  BERTH_RETURN_IF_ERROR(ApplyAsJoin(hub, secret_kind, TokenKey(name), secret_json).status());
  BERTH_RETURN_IF_ERROR(ApplyAsJoin(hub, cluster_kind, SystemKey(name), cluster_json).status());
  return warnings;
}

// The member may not have a custom kind until the hub sends it the CRD.
absl::StatusOr<std::vector<ServedKindPtr>> KindsToAllow(const JoinRequest& request,
                                                        const Client& hub, const Client& member) {
  std::vector<ServedKindPtr> kinds;
  for (const std::string& written : request.allow_kinds) {
    absl::StatusOr<ServedKindPtr> kind = DiscoverSpelling(hub, written);
    if (absl::IsNotFound(kind.status())) kind = DiscoverSpelling(member, written);
    if (absl::IsNotFound(kind.status()))
      return Invalid("--allow-kind: neither the hub nor the member has a kind {}", Quoted(written));
    BERTH_RETURN_IF_ERROR(kind.status());
    kinds.push_back(*std::move(kind));
  }
  return kinds;
}

}  // namespace

absl::StatusOr<Joined> JoinMember(const Client& hub, const Connection& member_admin,
                                  const JoinRequest& request) {
  BERTH_ASSIGN_OR_RETURN(nlohmann::json cluster, ClusterToRegister(request, member_admin));
  Joined joined{.endpoint = cluster["spec"]["apiEndpoint"]};
  BERTH_ASSIGN_OR_RETURN(const Client member, OpenCluster("the member", member_admin));
  BERTH_ASSIGN_OR_RETURN(const std::string hub_id, hub.ClusterId());
  BERTH_ASSIGN_OR_RETURN(const std::string id, member.ClusterId());
  BERTH_RETURN_IF_ERROR(CheckNameIsFree(hub, request.name, id, joined.endpoint));
  BERTH_ASSIGN_OR_RETURN(const auto further_kinds, KindsToAllow(request, hub, member));
  std::map<std::string, int64_t> copies = CountCopiesByHub(member);
  BERTH_RETURN_IF_ERROR(CheckAdoption(request.adopt_from, hub_id, copies));

  BERTH_ASSIGN_OR_RETURN(const AccountToken token,
                         Account(hub_id).Grant(member, request.allow_secrets, further_kinds));
  // Adopt before registering, so that the controller's first list shows every copy.
  if (!request.adopt_from.empty()) {
    BERTH_ASSIGN_OR_RETURN(joined.adopted,
                           AdoptCopies(member, request.adopt_from, hub_id, further_kinds));
  }
  BERTH_ASSIGN_OR_RETURN(joined.warnings, Register(hub, request.name, std::move(cluster),
                                                   member_admin, id, token.value));
  for (const auto& [other, count] : copies) {
    if (other == hub_id) continue;
    joined.warnings.push_back(
        other == request.adopt_from
            ? "the old hub's account may still be in the member; to remove it, run there: " +
                  Account(other).RevokeCommand()
            : fmt::format("another hub made {} there; if this one replaces it, run this again with "
                          "--adopt-from {}",
                          Count(count, "object"), other));
  }
  if (token.expires != absl::InfiniteFuture()) {
    joined.warnings.push_back(
        fmt::format("no token controller answered in the member, so its token expires at {}; "
                    "run this command again before then",
                    absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", token.expires, absl::UTCTimeZone())));
  }
  if (member_admin.skip_verification)
    joined.warnings.emplace_back("like its kubeconfig, the hub will not check its certificate");
  return joined;
}

}  // namespace berth::federation
