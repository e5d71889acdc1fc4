#include "federation/members/registration.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "base/text.h"
#include "federation/members/endpoint.h"
#include "federation/members/join_objects.h"
#include "federation/policy/hub_kinds.h"
#include "federation/policy/member.h"
#include "kube/decode/common.h"

namespace berth::federation {
namespace {

Registration DecodeRegistration(const Field& cluster) {
  const Field metadata = cluster["metadata"];
  const Field spec = cluster["spec"];
  const Field status = cluster["status"];
  Registration member{.name = metadata["name"].Name(),
                      .id = metadata["annotations"][kMemberIdAnnotation].Text(),
                      .endpoint = ParseEndpoint(spec["apiEndpoint"].String()).value_or(""),
                      .labels = DecodeLabels(metadata["labels"]),
                      .taints = DecodeList(spec["taints"], DecodeTaint),
                      .leaving = metadata["deletionTimestamp"].present(),
                      .region = status["region"].Text(),
                      .nodes = status["nodes"].Int(),
                      .allocatable = DecodeLabels(status["allocatable"]),
                      .free = DecodeLabels(status["free"]),
                      .observed_at = status["observedAt"].Time()};
  member.draining = metadata["annotations"][kDrainKey].Text() == "true";
  member.cordoned = member.draining || metadata["annotations"][kCordonKey].Text() == "true";
  status["conditions"].ForEach([&](Field condition) {
    const std::string_view type = condition["type"].String();
    const std::string_view holds = condition["status"].String();
    if (type == "FailedOver") member.failed_over = holds == "True";
    if (type == "Orphans") member.orphans = condition["message"].String();
    if (type == "Drained") {
      member.drain_reason = condition["reason"].String();
      member.drain_message = condition["message"].String();
    }
    if (type != "Ready") return;
    if (holds != "Unknown") member.ready = holds == "True";
    member.message = condition["message"].String();
  });
  return member;
}

}  // namespace

absl::StatusOr<std::vector<Registration>> ListRegistrations(const Client& hub) {
  std::vector<Registration> registrations;
  const absl::Status listed =
      hub.List(*FindHubKind("KubeFedCluster"), {Symbol(kSystemNamespace)},
               [&](const Field& cluster) { registrations.push_back(DecodeRegistration(cluster)); });
  if (absl::IsNotFound(listed))
    return Invalid("the hub lacks Berth's CRDs; run `kubectl apply -f manifests/crds/` on it");
  BERTH_RETURN_IF_ERROR(listed);
  return registrations;
}

const Registration* FindRegistration(std::span<const Registration> registrations,
                                     std::string_view name) {
  const auto found = std::ranges::find(registrations, Symbol(name), &Registration::name);
  return found == registrations.end() ? nullptr : &*found;
}

absl::Status NoSuchMember(std::span<const Registration> registrations, std::string_view name) {
  if (registrations.empty()) return Invalid("unknown member {}; the hub has none", Quoted(name));
  std::vector<std::string> known;
  for (const Registration& member : registrations) known.emplace_back(member.name.view());
  return Invalid("{}", UnknownName("member", name, known));
}

absl::StatusOr<Registration> ReadRegistration(const Client& hub, std::string_view name) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<Registration> registrations, ListRegistrations(hub));
  const Registration* member = FindRegistration(registrations, name);
  if (member == nullptr) return NoSuchMember(registrations, name);
  return *member;
}

absl::StatusOr<Client> OpenMember(const Client& hub, const Symbol& name, absl::Duration timeout) {
  const std::string place = fmt::format("cluster {}", name);
  BERTH_ASSIGN_OR_RETURN(
      const Document cluster,
      Within(place, hub.Get(*FindHubKind("KubeFedCluster"), SystemKey(name.view()))));
  const std::string_view secret_name = cluster["spec"]["secretRef"]["name"].String();
  if (secret_name.empty()) return Invalid("{}: spec.secretRef.name is not set", place);
  BERTH_ASSIGN_OR_RETURN(const Document secret,
                         Within(place, hub.Get(*FindHubKind("Secret"), SystemKey(secret_name))));
  BERTH_ASSIGN_OR_RETURN(Connection connection,
                         Within(place, ConnectionTo(cluster.root(), secret.root())));
  return OpenCluster(place, std::move(connection), timeout);
}

std::string MissingController(const Client& hub) {
  const absl::StatusOr<Document> lease = hub.Get(kLeaseKind, SystemKey("berth-federate"));
  bool missing = absl::IsNotFound(lease.status());
  if (lease.ok()) {
    const Field spec = (*lease)["spec"];
    missing =
        spec["holderIdentity"].String().empty() ||
        spec["renewTime"].Time() + absl::Seconds(spec["leaseDurationSeconds"].Int()) < absl::Now();
  }
  return missing ? "no `berth federate` holds the Lease berth-federate" : "";
}

}  // namespace berth::federation
