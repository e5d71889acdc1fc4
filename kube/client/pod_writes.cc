#include "kube/client/pod_writes.h"

#include "base/text.h"
#include "kube/client/api.h"
#include "kube/decode/kinds.h"

namespace berth {
namespace {

// Two of these fit within the shipped httpTimeout, so that a lost reply can still be looked into.
constexpr absl::Duration kPodCallTimeout = absl::Seconds(12);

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

absl::Status MergePatch(Transport& transport, std::string path, std::string_view members,
                        const std::stop_token& stop) {
  return Call(transport, {.method = "PATCH",
                          .path = std::move(path),
                          .body = fmt::format("{{{}}}", members),
                          .content_type = "application/merge-patch+json",
                          .timeout = kPodCallTimeout,
                          .stop = stop})
      .status();
}

}  // namespace

absl::StatusOr<PodPtr> GetPod(Transport& transport, const ObjectKey& key,
                              const std::stop_token& stop) {
  ASSIGN_OR_RETURN(
      const std::string body,
      Call(transport, {.path = PodPath(key), .timeout = kPodCallTimeout, .stop = stop}));
  Document document;
  ASSIGN_OR_RETURN(const Field object, document.ParseAnyDepth(body));
  PodPtr pod = std::static_pointer_cast<const Pod>(DecodeFromServer(ApiKindOf(Kind::kPod), object));
  if (pod->key.name.empty()) return Invalid("{}", pod->unreadable);
  return pod;
}

absl::Status PostBinding(Transport& transport, const Pod& pod, const Symbol& node,
                         const Labels& annotations) {
  return Call(transport,
              {.method = "POST",
               .path = PodPath(pod.key) + "/binding",
               .body = fmt::format(R"({{"apiVersion":"v1","kind":"Binding",)"
                                   R"("metadata":{{"name":{},"uid":{},"annotations":{}}},)"
                                   R"("target":{{"kind":"Node","name":{}}}}})",
                                   JsonString(pod.key.name.view()), JsonString(pod.uid.view()),
                                   LabelsJson(annotations), JsonString(node.view())),
               .timeout = kPodCallTimeout})
      .status();
}

absl::Status PatchAnnotations(Transport& transport, const ObjectKey& pod,
                              std::string_view if_version, const Labels& annotations,
                              const std::stop_token& stop) {
  return MergePatch(transport, PodPath(pod), MetadataPatch(if_version, annotations), stop);
}

absl::Status PatchNomination(Transport& transport, const Pod& pod, const Symbol& node,
                             const Labels& annotations, const std::stop_token& stop) {
  return MergePatch(transport, PodPath(pod.key) + "/status",
                    fmt::format(R"({},"status":{{"nominatedNodeName":{}}})",
                                MetadataPatch(pod.version, annotations), JsonString(node.view())),
                    stop);
}

}  // namespace berth
