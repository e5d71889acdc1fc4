#include "kube/client/client.h"

#include <absl/strings/cord.h>

#include "base/clock.h"
#include "base/text.h"
#include "kube/client/protobuf.h"

namespace berth {
namespace {

constexpr std::string_view kNotAnApiServer = "the answer is not a Kubernetes API server's";

std::string WritePath(const ApiKind& kind, const ObjectKey& key, const WriteOptions& options,
                      bool applies = false) {
  std::string path = ObjectPath(kind, key);
  if (!options.subresource.empty()) path += fmt::format("/{}", options.subresource);
  std::vector<std::string> query;
  if (!options.field_manager.empty())
    query.push_back("fieldManager=" + UrlEscape(options.field_manager));
  if (options.dry_run) query.emplace_back("dryRun=All");
  // An apply refuses unknown fields regardless. The server would parse it twice, only to warn.
  if (applies) query.emplace_back("force=true&fieldValidation=Ignore");
  return query.empty() ? path : path + '?' + Join(query, "&");
}

const char* ContentTypeOf(PatchType type) {
  if (type == PatchType::kApply) return "application/apply-patch+yaml";
  if (type == PatchType::kStrategic) return "application/strategic-merge-patch+json";
  return type == PatchType::kJson ? "application/json-patch+json" : "application/merge-patch+json";
}

}  // namespace

absl::StatusOr<Client> Client::Open(Connection connection, std::string name) {
  absl::StatusOr<std::unique_ptr<Transport>> transport = Connect(std::move(connection));
  if (transport.ok()) return Client(*std::move(transport), std::move(name));
  return name.empty() ? transport.status() : Within(name, transport.status());
}

Client Client::WithTimeout(absl::Duration timeout) const {
  Client copy = *this;
  copy.timeout_ = timeout;
  return copy;
}

Client Client::WithStop(std::stop_token stop) const {
  Client copy = *this;
  copy.stop_ = std::move(stop);
  return copy;
}

absl::Status Client::Named(const absl::Status& status) const {
  if (name_.empty()) return status;
  absl::Status named = Within(name_, status);
  status.ForEachPayload([&](auto type, const absl::Cord& error) { named.SetPayload(type, error); });
  return named;
}

absl::StatusOr<std::string> Client::Call(ApiRequest request) const {
  const absl::Time deadline = SteadyNow() + timeout_;
  request.timeout = timeout_;
  request.stop = stop_;
  for (int tries = 1;; ++tries) {
    absl::StatusOr<ApiReply> reply = transport_->Send(request);
    if (!reply.ok()) return Named(reply.status());
    const absl::Status status = StatusOfReply(reply->code, reply->body);
    if (status.ok()) return std::move(reply->body);
    const absl::Duration wait = RetryDelay(*reply, tries).value_or(absl::InfiniteDuration());
    request.timeout = deadline - SteadyNow() - wait;
    if (request.timeout <= absl::ZeroDuration() || !SleepFor(wait, stop_)) return Named(status);
  }
}

absl::StatusOr<Document> Client::CallForJson(ApiRequest request) const {
  BERTH_ASSIGN_OR_RETURN(const std::string body, Call(std::move(request)));
  Document document;
  BERTH_RETURN_IF_ERROR(Named(document.ParseAnyDepth(body).status()));
  return document;
}

absl::StatusOr<std::string> Client::GetText(std::string path) const {
  return Call({.path = std::move(path)});
}

absl::StatusOr<Document> Client::GetJson(std::string path) const {
  return CallForJson({.path = std::move(path)});
}

absl::StatusOr<Document> Client::Get(const ApiKind& kind, const ObjectKey& key) const {
  return GetJson(ObjectPath(kind, key));
}

absl::Status Client::List(const ApiKind& kind, const ListOptions& options,
                          ListPager::Visitor visit) const {
  for (ListPager pager(kind, options); !pager.done();) {
    const absl::StatusOr<std::string> page = GetText(pager.NextPath());
    if (absl::IsNotFound(page.status()) && kind.Older()) return List(*kind.Older(), options, visit);
    BERTH_RETURN_IF_ERROR(page.status());
    BERTH_RETURN_IF_ERROR(Named(pager.Read(*page, visit)));
  }
  return absl::OkStatus();
}

absl::StatusOr<Document> Client::Create(const ApiKind& kind, const ObjectKey& key, std::string json,
                                        const WriteOptions& options) const {
  return CallForJson({"POST", WritePath(kind, key, options), std::move(json)});
}

absl::StatusOr<Document> Client::Update(const ApiKind& kind, const ObjectKey& key,
                                        std::string json) const {
  return CallForJson({"PUT", ObjectPath(kind, key), std::move(json)});
}

absl::StatusOr<Document> Client::Patch(const ApiKind& kind, const ObjectKey& key, PatchType type,
                                       std::string json, const WriteOptions& options) const {
  return CallForJson({"PATCH", WritePath(kind, key, options, type == PatchType::kApply),
                      std::move(json), ContentTypeOf(type)});
}

absl::StatusOr<Document> Client::Delete(const ApiKind& kind, const ObjectKey& key, std::string json,
                                        const WriteOptions& options) const {
  return CallForJson(
      {"DELETE", WritePath(kind, key, {.dry_run = options.dry_run}), std::move(json)});
}

absl::StatusOr<std::string> Client::GetProtobuf(const ApiKind& kind, const ObjectKey& key) const {
  return Call({.path = ObjectPath(kind, key), .accept = protobuf::kContentType});
}

absl::StatusOr<Document> Client::UpdateProtobuf(const ApiKind& kind, const ObjectKey& key,
                                                std::string bytes) const {
  return CallForJson({"PUT", ObjectPath(kind, key), std::move(bytes), protobuf::kContentType});
}

absl::Status Client::CreateProtobuf(const ApiKind& kind, const ObjectKey& key, std::string bytes,
                                    const WriteOptions& options) const {
  return CallForJson({.method = "POST",
                      .path = WritePath(kind, key, options),
                      .body = std::move(bytes),
                      .content_type = protobuf::kContentType,
                      .prefers_protobuf = true})
      .status();
}

absl::StatusOr<std::string> Client::ServerVersion() const {
  BERTH_ASSIGN_OR_RETURN(const Document reply, GetJson("/version"));
  std::string version = reply["gitVersion"].Text();
  if (version.empty()) return Named(Invalid("{}", kNotAnApiServer));
  return version;
}

absl::StatusOr<std::string> Client::ClusterId() const {
  BERTH_ASSIGN_OR_RETURN(const Document ns,
                         Get(ApiKindOf(Kind::kNamespace), {.name = Symbol("kube-system")}));
  std::string uid = ns["metadata"]["uid"].Text();
  if (uid.empty()) return Named(Invalid("{}", kNotAnApiServer));
  return uid;
}

absl::StatusOr<std::set<std::string>> Client::Discover(const ApiKind& kind) const {
  const absl::StatusOr<Document> reply =
      GetJson((kind.group.empty() ? "/api/" : "/apis/") + kind.ApiVersion());
  std::set<std::string> served;
  if (absl::IsNotFound(reply.status())) return served;
  BERTH_RETURN_IF_ERROR(reply.status());
  (*reply)["resources"].ForEach([&](Field resource) { served.insert(resource["name"].Text()); });
  return served;
}

}  // namespace berth
