#include "federation/members/api_server.h"

#include "base/text.h"
#include "kube/client/api.h"

namespace berth::federation {

absl::StatusOr<Fetched> Fetched::Parse(std::string_view json) {
  Fetched fetched;
  ASSIGN_OR_RETURN(fetched.root_, fetched.document_->ParseAnyDepth(json));
  return fetched;
}

absl::StatusOr<ApiServer> ApiServer::Open(std::string name, Connection connection,
                                          absl::Duration timeout) {
  ApiServer server;
  ASSIGN_OR_RETURN(server.transport_, Within(name, Connect(std::move(connection))));
  server.name_ = std::move(name);
  server.timeout_ = timeout;
  return server;
}

absl::StatusOr<Fetched> ApiServer::Send(ApiRequest request) const {
  request.timeout = timeout_;
  ASSIGN_OR_RETURN(const std::string body, Within(name_, Call(*transport_, std::move(request))));
  return Within(name_, Fetched::Parse(body));
}

absl::StatusOr<std::string> ApiServer::Id() const {
  ASSIGN_OR_RETURN(const Fetched ns, Send({.path = "/api/v1/namespaces/kube-system"}));
  std::string uid = ns["metadata"]["uid"].Text();
  if (uid.empty()) return Invalid("{}: the answer is not a Kubernetes API server's", name_);
  return uid;
}

absl::StatusOr<Fetched> ApiServer::Get(const ApiKind& kind, const ObjectKey& key) const {
  return Send({.path = ObjectPath(kind, key)});
}

absl::Status ApiServer::List(const ApiKind& kind, const Symbol& ns, std::string_view selector,
                             absl::FunctionRef<void(const Field&)> visit) const {
  const std::string collection = ObjectPath(kind, {ns, Symbol()});
  std::string next_page;
  while (true) {
    const std::string path = fmt::format("{}?limit=500&labelSelector={}&continue={}", collection,
                                         UrlEscape(selector), UrlEscape(next_page));
    ASSIGN_OR_RETURN(const Fetched page, Send({.path = path}));
    page["items"].ForEach([&](Field item) { visit(item); });
    next_page = page["metadata"]["continue"].String();
    if (next_page.empty()) return absl::OkStatus();
  }
}

absl::StatusOr<Fetched> ApiServer::Apply(const ApiKind& kind, const ObjectKey& key,
                                         std::string json) const {
  return Send({.method = "PATCH",
               .path = ObjectPath(kind, key) + "?fieldManager=berth-join&force=true",
               .body = std::move(json),
               .content_type = "application/apply-patch+yaml"});
}

absl::StatusOr<Fetched> ApiServer::Patch(const ApiKind& kind, const ObjectKey& key,
                                         std::string json) const {
  return Send({.method = "PATCH",
               .path = ObjectPath(kind, key),
               .body = std::move(json),
               .content_type = "application/merge-patch+json"});
}

absl::StatusOr<bool> ApiServer::Delete(const ApiKind& kind, const ObjectKey& key,
                                       std::string_view version) const {
  ApiRequest request{.method = "DELETE", .path = ObjectPath(kind, key)};
  if (!version.empty()) {
    request.body =
        fmt::format(R"({{"preconditions":{{"resourceVersion":{}}}}})", JsonString(version));
  }
  absl::Status status = Send(std::move(request)).status();
  if (status.ok() || absl::IsNotFound(status)) return status.ok();
  return status;
}

}  // namespace berth::federation
