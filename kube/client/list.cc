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

absl::StatusOr<std::string> ListObjects(Transport& transport, const ApiKind& kind,
                                        const std::stop_token& stop,
                                        absl::FunctionRef<void(const Field&)> visit) {
  Document document;
  std::string next_page;
  while (true) {
    const std::string path =
        fmt::format("{}&limit=500&continue={}", CollectionUrl(kind), UrlEscape(next_page));
    ASSIGN_OR_RETURN(const std::string body, Call(transport, {.path = path, .stop = stop}));
    ASSIGN_OR_RETURN(const Field page, document.ParseAnyDepth(body));
    const Field metadata = page.Require("metadata");
    const std::string_view version = metadata.Require("resourceVersion").String();
    next_page = metadata["continue"].String();
    RETURN_IF_ERROR(document.status());
    page["items"].ForEach([&](Field item) { visit(item); });
    RETURN_IF_ERROR(document.status());
    if (next_page.empty()) return std::string(version);
  }
}

absl::StatusOr<std::string> ListAll(Transport& transport, const ApiKind& kind,
                                    const std::stop_token& stop,
                                    absl::FunctionRef<void(ObjectPtr)> visit) {
  return ListObjects(transport, kind, stop, [&](const Field& item) {
    if (ObjectPtr object = DecodeAndLog(kind, item)) visit(std::move(object));
  });
}

ObjectPtr DecodeAndLog(const ApiKind& kind, const Field& object) {
  ObjectPtr decoded = DecodeFromServer(kind, object);
  LogIfUnreadable(kind, *decoded);
  return decoded->key.name.empty() ? nullptr : decoded;
}

void LogIfUnreadable(const ApiKind& kind, const Object& object) {
  if (object.unreadable.empty()) return;
  Log(LogLevel::kError, "cannot read an object",
      {{"kind", kind.name},
       {"object", object.key.ToString()},
       {"error", object.unreadable.view()}});
}

}  // namespace berth
