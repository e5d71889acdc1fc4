#include "federation/members/join_objects.h"

#include "federation/policy/hub_kinds.h"

namespace berth::federation {
namespace {

constexpr const char* kManagedByLabel = "app.kubernetes.io/managed-by";
constexpr const char* kJoinManager = "berth-join";

}  // namespace

ObjectKey SystemKey(std::string_view name) { return {Symbol(kSystemNamespace), Symbol(name)}; }

ObjectKey TokenKey(std::string_view member) { return SystemKey(fmt::format("{}-token", member)); }

std::string AsJoinMakes(const ApiKind& kind, const ObjectKey& key, nlohmann::json fields) {
  fields["apiVersion"] = kind.ApiVersion();
  fields["kind"] = kind.name;
  fields["metadata"]["name"] = key.name.view();
  fields["metadata"]["labels"][kManagedByLabel] = kJoinManager;
  return fields.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

bool IsMadeByJoin(const Field& object) {
  return object["metadata"]["labels"][kManagedByLabel].String() == kJoinManager;
}

absl::StatusOr<Client> OpenCluster(std::string name, Connection connection,
                                   absl::Duration timeout) {
  BERTH_ASSIGN_OR_RETURN(const Client client, Client::Open(std::move(connection), std::move(name)));
  return client.WithTimeout(timeout);
}

absl::StatusOr<Document> ApplyAsJoin(const Client& server, const ApiKind& kind,
                                     const ObjectKey& key, std::string json) {
  return server.Patch(kind, key, PatchType::kApply, std::move(json),
                      {.field_manager = kJoinManager});
}

absl::StatusOr<bool> DeleteIfPresent(const Client& server, const ApiKind& kind,
                                     const ObjectKey& key, std::string_view version) {
  nlohmann::json options = nlohmann::json::object();
  if (!version.empty()) options["preconditions"]["resourceVersion"] = version;
  absl::Status status = server.Delete(kind, key, options.dump()).status();
  if (status.ok() || absl::IsNotFound(status)) return status.ok();
  return status;
}

absl::Status EnsureSystemNamespace(const Client& server) {
  const ApiKind& kind = ApiKindOf(Kind::kNamespace);
  const ObjectKey key{Symbol(), Symbol(kSystemNamespace)};
  absl::Status found = server.Get(kind, key).status();
  if (!absl::IsNotFound(found)) return found;
  return ApplyAsJoin(server, kind, key, AsJoinMakes(kind, key, {})).status();
}

}  // namespace berth::federation
