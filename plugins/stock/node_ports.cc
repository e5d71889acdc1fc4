#include <algorithm>

#include "plugins/api/registry.h"

namespace berth {
namespace {

const Pod* HolderOf(const HostPort& port, const NodeInfo& node) {
  for (const PodPtr& pod : node.pods()) {
    const auto conflicts = [&](const HostPort& held) { return held.ConflictsWith(port); };
    if (std::ranges::any_of(pod->host_ports, conflicts)) return pod.get();
  }
  return nullptr;
}

Findings ExplainPorts(const Pod& pod, const NodeInfo& node) {
  Findings findings;
  for (const HostPort& port : pod.host_ports) {
    const Pod* holder = HolderOf(port, node);
    if (holder == nullptr) continue;
    const std::string name = fmt::format("host port {}/{}", port.port, port.protocol);
    findings.push_back(
        {name + " is taken", fmt::format("{} is taken by {}", name, holder->key.ToString()), 1,
         [name, port, holder, &node] {
           return Remedies{
               EditPod(fmt::format("give up {}, or choose a free one", name), Effort::kEditPod,
                       [port](Pod& edited) { std::erase(edited.host_ports, port); }),
               MoveAway(*holder, node)};
         }});
  }
  return findings;
}

absl::StatusOr<Stages> PrepareNodePorts(const CycleInput& input) {
  const Pod& pod = input.pod;
  if (pod.host_ports.empty()) return Stages{};
  return Stages{
      .filter = EachNode([&pod](const NodeInfo& node) {
        const auto taken = [&](const HostPort& port) { return HolderOf(port, node) != nullptr; };
        return std::ranges::any_of(pod.host_ports, taken) ? Verdict::Refused("a host port is taken")
                                                          : Verdict::Fits();
      }),
      .explain = [&pod](const NodeInfo& node) { return ExplainPorts(pod, node); },
      .room = [](const NodeInfo&) { return 1; }};
}

REGISTER_PLUGIN_TYPE("NodePorts", PluginType::Of(PrepareNodePorts, Origin::kStock));

}  // namespace
}  // namespace berth
