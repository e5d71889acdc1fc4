#include "federation/members/made.h"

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

absl::Status EnsureSystemNamespace(const ApiServer& server) {
  const ApiKind& kind = ApiKindOf(Kind::kNamespace);
  const ObjectKey key{Symbol(), Symbol(kSystemNamespace)};
  absl::Status found = server.Get(kind, key).status();
  if (!absl::IsNotFound(found)) return found;
  return server.Apply(kind, key, AsJoinMakes(kind, key, {})).status();
}

}  // namespace berth::federation
