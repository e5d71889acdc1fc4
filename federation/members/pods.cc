#include "federation/members/pods.h"

#include "kube/client/discovery.h"
#include "kube/decode/common.h"

namespace berth::federation {
namespace {

std::string_view StatusWord(const Field& pod) {
  if (pod["metadata"]["deletionTimestamp"].present()) return "Terminating";
  const Field status = pod["status"];
  std::string_view word = status["reason"].String();
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    status[list].ForEach([&](Field container) {
      const Field state = container["state"];
      if (word.empty()) word = state["waiting"]["reason"].String();
      if (word.empty() && state["terminated"]["exitCode"].Int() != 0)
        word = state["terminated"]["reason"].String();
    });
  }
  if (!word.empty()) return word;
  const std::string_view phase = status["phase"].String();
  return phase == "Succeeded" ? "Completed" : phase;
}

MemberPod DecodeMemberPod(const Symbol& cluster, const Field& object) {
  const Field metadata = object["metadata"];
  MemberPod pod{.cluster = cluster,
                .key = {metadata["namespace"].Name(), metadata["name"].Name()},
                .node = object["spec"]["nodeName"].Name(),
                .status = std::string(StatusWord(object)),
                .created = metadata["creationTimestamp"].Time()};
  object["status"]["conditions"].ForEach([&](Field condition) {
    if (condition["type"].String() == "Ready") pod.ready = condition["status"].String() == "True";
  });
  object["status"]["containerStatuses"].ForEach(
      [&](Field container) { pod.restarts += container["restartCount"].Int(); });
  return pod;
}

// Unset if the member has no such workload.
absl::StatusOr<std::optional<LabelSelector>> SelectorOf(const Client& member, std::string_view kind,
                                                        const ObjectKey& key) {
  BERTH_ASSIGN_OR_RETURN(const ServedKindPtr served, DiscoverSpelling(member, kind));
  const absl::StatusOr<Document> workload = member.Get(served->api(), key);
  if (absl::IsNotFound(workload.status())) return std::nullopt;
  BERTH_RETURN_IF_ERROR(workload.status());
  const Field selector = (*workload)["spec"]["selector"];
  if (!selector.Has("matchLabels") && !selector.Has("matchExpressions"))
    return absl::FailedPreconditionError(fmt::format("a {} selects no pods; use -l", served->name));
  return DecodeLabelSelector(selector);
}

std::string LogPathOf(const Field& pod, const LogOptions& options) {
  const Field metadata = pod["metadata"];
  std::string container = options.container;
  if (container.empty())
    container = metadata["annotations"]["kubectl.kubernetes.io/default-container"].Text();
  if (const auto all = pod["spec"]["containers"].Items(); container.empty() && !all.empty())
    container = all[0]["name"].Text();
  return fmt::format(
      "{}/log?container={}&previous={}{}",
      ObjectPath(ApiKindOf(Kind::kPod), {metadata["namespace"].Name(), metadata["name"].Name()}),
      UrlEscape(container), options.previous,
      options.tail >= 0 ? fmt::format("&tailLines={}", options.tail) : "");
}

}  // namespace

absl::StatusOr<MemberPods> ListMemberPods(const Client& hub, const MemberQuery& query) {
  return AskMembers<MemberPod>(
      hub, query,
      [&](const Symbol& name, const Client& member) -> absl::StatusOr<std::vector<MemberPod>> {
        std::vector<MemberPod> pods;
        BERTH_RETURN_IF_ERROR(
            member.List(ApiKindOf(Kind::kPod), query.AsListOptions(),
                        [&](const Field& pod) { pods.push_back(DecodeMemberPod(name, pod)); }));
        return pods;
      });
}

absl::StatusOr<FromMembers<PodLog>> ReadMemberLogs(const Client& hub, const MemberQuery& query,
                                                   std::string_view workload,
                                                   const LogOptions& options) {
  return AskMembers<PodLog>(
      hub, query,
      [&](const Symbol& name, const Client& member) -> absl::StatusOr<std::vector<PodLog>> {
        std::vector<PodLog> logs;
        ListOptions listed = query.AsListOptions();
        std::optional<LabelSelector> selector = LabelSelector();
        if (!workload.empty()) {
          BERTH_ASSIGN_OR_RETURN(selector,
                                 SelectorOf(member, workload, {query.ns, Symbol(query.name)}));
          listed.fields.clear();
        }
        if (!selector) return logs;
        BERTH_RETURN_IF_ERROR(member.List(ApiKindOf(Kind::kPod), listed, [&](const Field& pod) {
          if (selector->Matches(DecodeLabels(pod["metadata"]["labels"])))
            logs.push_back(
                {name, pod["metadata"]["name"].Name(), member.GetText(LogPathOf(pod, options))});
        }));
        return logs;
      });
}

}  // namespace berth::federation
