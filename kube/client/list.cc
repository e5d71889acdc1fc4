#include "kube/client/list.h"

#include "base/log.h"
#include "kube/client/api.h"

namespace berth {

std::string CollectionUrl(const ApiKind& kind) {
  const std::string_view selector =
      kind.kind == Kind::kPod ? "status.phase!=Succeeded,status.phase!=Failed" : "";
  return fmt::format("{}?fieldSelector={}&labelSelector={}", kind.ListPath(), UrlEscape(selector),
                     UrlEscape(kind.selector));
}

absl::StatusOr<std::string> ListObjects(
    Transport& transport, const ApiKind& kind, const std::stop_token& stop,
    absl::FunctionRef<void(const Field&, JsonDocument&)> visit) {
  JsonDocument document;
  std::string next_page;
  while (true) {
    const std::string path =
        fmt::format("{}&limit=500&continue={}", CollectionUrl(kind), UrlEscape(next_page));
    ASSIGN_OR_RETURN(const std::string body, Call(transport, {.path = path, .stop = stop}));
    ASSIGN_OR_RETURN(const Field page, document.Parse(body));
    const Field metadata = page.Require("metadata");
    const std::string_view version = metadata.Require("resourceVersion").String();
    next_page = metadata["continue"].String();
    RETURN_IF_ERROR(document.status());
    page["items"].ForEach([&](Field item) { visit(item, document); });
    RETURN_IF_ERROR(document.status());
    if (next_page.empty()) return std::string(version);
  }
}

absl::StatusOr<std::string> ListAll(Transport& transport, const ApiKind& kind,
                                    const std::stop_token& stop,
                                    absl::FunctionRef<void(ObjectPtr)> visit) {
  return ListObjects(transport, kind, stop, [&](const Field& item, JsonDocument& document) {
    if (ObjectPtr object = DecodeOrLog(kind, item, document)) visit(std::move(object));
  });
}

ObjectPtr DecodeOrLog(const ApiKind& kind, const Field& object, JsonDocument& document) {
  ObjectPtr decoded = DecodeObject(kind, object);
  if (document.status().ok()) return decoded;
  Log(LogLevel::kError, "skipped an object",
      {{"kind", kind.name},
       {"object", decoded->key.ToString()},
       {"error", Message(document.status())}});
  document.ClearError();
  return nullptr;
}

}  // namespace berth
