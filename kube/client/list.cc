#include "kube/client/list.h"

#include "base/log.h"
#include "kube/client/paths.h"
#include "kube/model/names.h"

namespace berth {

ListOptions ListOptions::Watched(const ApiKind& kind) {
  return {.labels = std::string(kind.selector),
          .fields = kind.kind == Kind::kPod ? "status.phase!=Succeeded,status.phase!=Failed" : ""};
}

std::string ListOptions::PathOf(const ApiKind& kind) const {
  return fmt::format("{}?fieldSelector={}&labelSelector={}", ObjectPath(kind, {ns, Symbol()}),
                     UrlEscape(fields), UrlEscape(labels));
}

std::string ListPager::NextPath() const {
  return fmt::format("{}&limit=500&continue={}", path_, UrlEscape(next_page_));
}

absl::Status ListPager::Read(std::string_view page, Visitor visit) {
  BERTH_ASSIGN_OR_RETURN(const Field list, document_.ParseAnyDepth(page));
  const Field metadata = list.Require("metadata");
  version_ = metadata.Require("resourceVersion").String();
  next_page_ = metadata["continue"].String();
  const std::vector<Field> items = list["items"].Items();
  BERTH_RETURN_IF_ERROR(document_.status());
  for (const Field& item : items) visit(item);
  return absl::OkStatus();
}

ObjectPtr DecodeAndLog(const ApiKind& kind, const Field& object) {
  const std::shared_ptr<Object> decoded = DecodeFromServer(kind, object);
  // Every pod has its own, and no cache is asked for it.
  decoded->annotations.Erase(names::kDecision);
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
