#include "kube/client/pod_writes.h"

#include <array>

#include "base/clock.h"
#include "base/text.h"
#include "kube/client/protobuf.h"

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

std::string NowInSeconds() {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", SteadyNow(), absl::UTCTimeZone());
}

}  // namespace

absl::Status PostBinding(const Client& client, const Pod& pod, const Symbol& node,
                         const Labels& annotations, bool dry_run) {
  return client.CreateProtobuf(ApiKindOf(Kind::kPod), pod.key,
                               protobuf::EncodeBinding(pod, node, annotations),
                               {.subresource = "binding", .dry_run = dry_run});
}

absl::Status PostEviction(const Client& client, const Pod& pod, bool dry_run) {
  std::string eviction = fmt::format(R"({{"apiVersion":"policy/v1","kind":"Eviction",)"
                                     R"("metadata":{{"name":{}}},)"
                                     R"("deleteOptions":{{"preconditions":{{"uid":{}}}}}}})",
                                     JsonString(pod.key.name.view()), JsonString(pod.uid.view()));
  return client
      .Create(ApiKindOf(Kind::kPod), pod.key, std::move(eviction),
              {.subresource = "eviction", .dry_run = dry_run})
      .status();
}

absl::Status PostEvent(const Client& client, const Pod& pod, bool warning, std::string_view reason,
                       std::string_view message) {
  constexpr size_t kMaxPrefix = 200;
  std::string event = fmt::format(
      R"({{"apiVersion":"v1","kind":"Event","metadata":{{"generateName":{0}}},)"
      R"("involvedObject":{{"apiVersion":"v1","kind":"Pod","namespace":{1},"name":{2},"uid":{3}}},)"
      R"("type":"{4}","reason":{5},"message":{6},"source":{{"component":"berth"}},)"
      R"("count":1,"firstTimestamp":"{7}","lastTimestamp":"{7}"}})",
      JsonString(pod.key.name.str().substr(0, kMaxPrefix) + '-'), JsonString(pod.key.ns.view()),
      JsonString(pod.key.name.view()), JsonString(pod.uid.view()), warning ? "Warning" : "Normal",
      JsonString(reason), JsonString(message), NowInSeconds());
  return client
      .Create({.version = "v1", .resource = "events"}, {.ns = pod.key.ns}, std::move(event))
      .status();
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

absl::Status PatchMove(const Client& client, const Pod& pod, MoveState state,
                       std::string_view message) {
  constexpr std::array<std::string_view, 4> kReasons = {"", "Requested", "Held", "Refused"};
  const std::string fields =
      state == MoveState::kNone
          ? R"("$patch":"delete")"
          : fmt::format(R"("status":"{}","reason":"{}","message":{},"lastTransitionTime":"{}")",
                        state == MoveState::kRefused ? "False" : "True",
                        kReasons.at(static_cast<size_t>(state)), JsonString(message),
                        NowInSeconds());
  std::string patch = fmt::format(R"({{{},"status":{{"conditions":[{{"type":"{}",{}}}]}}}})",
                                  MetadataPatch(pod.version, {}), names::kMoveCondition, fields);
  return client
      .Patch(ApiKindOf(Kind::kPod), pod.key, PatchType::kStrategic, std::move(patch), {"status"})
      .status();
}

absl::Status LiftGate(const Client& client, const Pod& pod) {
  std::vector<std::string> others;
  others.reserve(pod.gates.size());
  for (const Symbol& gate : pod.gates)
    others.push_back(fmt::format(R"({{"name":{}}})", JsonString(gate.view())));
  std::string patch = fmt::format(R"({{{},"spec":{{"schedulingGates":[{}]}}}})",
                                  MetadataPatch(pod.version, {}), Join(others, ","));
  return client.Patch(ApiKindOf(Kind::kPod), pod.key, PatchType::kMerge, std::move(patch)).status();
}

}  // namespace berth
