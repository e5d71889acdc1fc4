#include "federation/members/pods.h"

#include <algorithm>
#include <future>

#include "federation/members/registration.h"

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

absl::StatusOr<std::vector<MemberPod>> PodsOfMember(const Client& hub, const Symbol& name,
                                                    const PodQuery& query) {
  BERTH_ASSIGN_OR_RETURN(const Client member, OpenMember(hub, name, query.timeout));
  std::vector<MemberPod> pods;
  BERTH_RETURN_IF_ERROR(
      member.List(ApiKindOf(Kind::kPod), {query.ns, query.selector},
                  [&](const Field& pod) { pods.push_back(DecodeMemberPod(name, pod)); }));
  return pods;
}

}  // namespace

absl::StatusOr<MemberPods> ListMemberPods(const Client& hub, const PodQuery& query) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<Registration> registrations, ListRegistrations(hub));
  if (!query.cluster.empty() && FindRegistration(registrations, query.cluster) == nullptr)
    return NoSuchMember(registrations, query.cluster);
  std::vector<std::pair<Symbol, std::future<absl::StatusOr<std::vector<MemberPod>>>>> asked;
  for (const Registration& member : registrations) {
    if (!query.cluster.empty() && member.name != query.cluster) continue;
    asked.emplace_back(member.name, std::async(std::launch::async, [&] {
                         return PodsOfMember(hub, member.name, query);
                       }));
  }
  MemberPods all;
  for (auto& [name, answer] : asked) {
    const absl::StatusOr<std::vector<MemberPod>> pods = answer.get();
    if (pods.ok()) {
      all.pods.insert(all.pods.end(), pods->begin(), pods->end());
    } else {
      all.missing.emplace_back(name, pods.status());
    }
  }
  // What every member calls a bad request, such as a malformed selector, is the user's mistake.
  const auto refused = std::ranges::count_if(
      all.missing, [](const auto& member) { return absl::IsFailedPrecondition(member.second); });
  if (refused > 0 && refused == std::ssize(asked)) return all.missing.front().second;
  return all;
}

}  // namespace berth::federation
