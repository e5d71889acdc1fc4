#include "federation/controller/access.h"

#include "federation/members/endpoint.h"
#include "federation/policy/json.h"
#include "kube/client/client.h"

namespace berth::federation {

absl::StatusOr<Symbol> ReadHubId(Transport& hub, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::string reply,
                   Call(hub, {.path = "/api/v1/namespaces/kube-system", .stop = stop}));
  Document document;
  ASSIGN_OR_RETURN(const Field ns, document.ParseAnyDepth(reply));
  return ns["metadata"]["uid"].Name();
}

Access Access::To(const Stored& cluster, const Store& hub) {
  Json spec = Json::parse(cluster.content).value("spec", Json::object());
  spec.erase("taints");
  const Symbol name(spec.value(Json::json_pointer("/secretRef/name"), ""));
  const ObjectId id{{cluster.key.ns, name}, Symbol("Secret")};
  const StoredPtr secret = hub.Find(id);
  return {Dump({{"metadata", {{"name", cluster.key.name.view()}}}, {"spec", std::move(spec)}}),
          secret ? secret->content : "", secret ? "" : id.ToString() + " does not exist"};
}

absl::StatusOr<std::unique_ptr<Transport>> Access::Open() const {
  if (!fault.empty()) return Invalid("{}", fault);
  Document one;
  Document other;
  ASSIGN_OR_RETURN(Connection connection, ConnectionTo(*one.Parse(cluster), *other.Parse(secret)));
  return Connect(std::move(connection));
}

}  // namespace berth::federation
