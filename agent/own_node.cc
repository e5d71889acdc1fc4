#include "agent/own_node.h"

#include "base/text.h"
#include "kube/client/api.h"
#include "kube/client/list.h"

namespace berth::agent {
namespace {

// The two calls at shutdown fit within a pod's usual grace period.
constexpr absl::Duration kNodeCallTimeout = absl::Seconds(10);

}  // namespace

std::string OwnNode::Path() const { return ObjectPath(ApiKindOf(Kind::kNode), {.name = name_}); }

absl::StatusOr<NodePtr> OwnNode::Get(const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(const std::string body,
                   Call(transport_, {.path = Path(), .timeout = kNodeCallTimeout, .stop = stop}));
  Document document;
  ASSIGN_OR_RETURN(const Field object, document.ParseAnyDepth(body));
  NodePtr node =
      std::static_pointer_cast<const Node>(DecodeFromServer(ApiKindOf(Kind::kNode), object));
  if (node->key.name.empty()) return Invalid("{}", node->unreadable);
  return node;
}

absl::StatusOr<std::vector<PodPtr>> OwnNode::Pods(const std::stop_token& stop) const {
  const ApiKind& kind = ApiKindOf(Kind::kPod);
  const std::string path = fmt::format("{}?fieldSelector={}", kind.ListPath(),
                                       UrlEscape("spec.nodeName=" + name_.str()));
  ASSIGN_OR_RETURN(const std::string body,
                   Call(transport_, {.path = path, .timeout = kNodeCallTimeout, .stop = stop}));
  Document document;
  ASSIGN_OR_RETURN(const Field list, document.ParseAnyDepth(body));
  std::vector<PodPtr> pods;
  list["items"].ForEach([&](Field item) {
    if (const ObjectPtr pod = DecodeAndLog(kind, item)) {
      pods.push_back(std::static_pointer_cast<const Pod>(pod));
    }
  });
  return pods;
}

absl::StatusOr<bool> OwnNode::Annotate(const Node& node, const WantedAnnotations& wanted,
                                       const std::stop_token& stop) const {
  std::vector<std::string> changes;
  for (const auto& [key, value] : wanted) {
    const Symbol* present = node.annotations.Find(key);
    if (value ? present != nullptr && present->view() == *value : present == nullptr) continue;
    changes.push_back(JsonString(key.view()) + ':' + (value ? JsonString(*value) : "null"));
  }
  if (changes.empty()) return false;
  const std::string patch =
      fmt::format(R"({{"metadata":{{"annotations":{{{}}}}}}})", Join(changes, ","));
  RETURN_IF_ERROR(Call(transport_, {.method = "PATCH",
                                    .path = Path(),
                                    .body = patch,
                                    .content_type = "application/merge-patch+json",
                                    .timeout = kNodeCallTimeout,
                                    .stop = stop})
                      .status());
  return true;
}

}  // namespace berth::agent
