#include "kube/client/pod_writes.h"

#include "base/text.h"

namespace berth {
namespace {

std::string LabelsJson(const Labels& labels) {
  std::vector<std::string> members;
  for (const auto& [key, value] : labels) {
    members.push_back(JsonString(key.view()) + ':' + JsonString(value.view()));
  }
  return '{' + Join(members, ",") + '}';
}

std::string MetadataPatch(std::string_view if_version, const Labels& annotations) {
  return fmt::format(R"("metadata":{{"resourceVersion":{},"annotations":{}}})",
                     JsonString(if_version), LabelsJson(annotations));
}

}  // namespace

absl::Status PostBinding(const Client& client, const Pod& pod, const Symbol& node,
                         const Labels& annotations) {
  std::string binding = fmt::format(R"({{"apiVersion":"v1","kind":"Binding",)"
                                    R"("metadata":{{"name":{},"uid":{},"annotations":{}}},)"
                                    R"("target":{{"kind":"Node","name":{}}}}})",
                                    JsonString(pod.key.name.view()), JsonString(pod.uid.view()),
                                    LabelsJson(annotations), JsonString(node.view()));
  return client.Create(ApiKindOf(Kind::kPod), pod.key, std::move(binding), {"binding"}).status();
}

absl::Status PatchAnnotations(const Client& client, const ObjectKey& pod,
                              std::string_view if_version, const Labels& annotations) {
  std::string patch = '{' + MetadataPatch(if_version, annotations) + '}';
  return client.Patch(ApiKindOf(Kind::kPod), pod, PatchType::kMerge, std::move(patch)).status();
}

absl::Status PatchNomination(const Client& client, const Pod& pod, const Symbol& node,
                             const Labels& annotations) {
  std::string patch = fmt::format(R"({{{},"status":{{"nominatedNodeName":{}}}}})",
                                  MetadataPatch(pod.version, annotations), JsonString(node.view()));
  return client
      .Patch(ApiKindOf(Kind::kPod), pod.key, PatchType::kMerge, std::move(patch), {"status"})
      .status();
}

}  // namespace berth
