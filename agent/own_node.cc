#include "agent/own_node.h"

#include "base/text.h"

namespace berth::agent {

absl::StatusOr<NodePtr> OwnNode::Get(const std::stop_token& stop) const {
  return client_.WithStop(stop).Get<Node>({.name = name_});
}

absl::StatusOr<std::vector<PodPtr>> OwnNode::Pods(const std::stop_token& stop) const {
  const ApiKind& kind = ApiKindOf(Kind::kPod);
  std::vector<PodPtr> pods;
  const auto keep = [&](const Field& item) {
    if (const ObjectPtr pod = DecodeAndLog(kind, item))
      pods.push_back(std::static_pointer_cast<const Pod>(pod));
  };
  BERTH_RETURN_IF_ERROR(
      client_.WithStop(stop).List(kind, {.fields = "spec.nodeName=" + name_.str()}, keep));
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
  BERTH_RETURN_IF_ERROR(
      client_.WithStop(stop)
          .Patch(ApiKindOf(Kind::kNode), {.name = name_}, PatchType::kMerge, patch)
          .status());
  return true;
}

}  // namespace berth::agent
