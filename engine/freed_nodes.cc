#include "engine/freed_nodes.h"

#include <algorithm>

namespace berth {
namespace {

constexpr size_t kMaxFreedNodes = 256;
constexpr size_t kMaxDepartures = 1024;
// Several times as long as the agent takes to report.
constexpr absl::Duration kDepartureMemory = absl::Seconds(30);

}  // namespace

void FreedNodes::Add(const Symbol& node) {
  ++sequence_;
  nodes_.push_back(node);
  if (nodes_.size() > kMaxFreedNodes) nodes_.pop_front();
}

void FreedNodes::AddDeparture(const Pod& pod) {
  Add(pod.node_name);
  if (pod.request.devices.empty()) return;
  auto stand_in = std::make_shared<Pod>();
  stand_in->node_name = pod.node_name;
  stand_in->request = pod.request;
  departures_.push_back({std::move(stand_in), cluster_.now()});
  ForgetOldDepartures();
}

void FreedNodes::ForgetOldDepartures() {
  while (departures_.size() > kMaxDepartures ||
         (!departures_.empty() && cluster_.now() - departures_.front().at > kDepartureMemory))
    departures_.pop_front();
}

std::optional<std::vector<const NodeInfo*>> FreedNodes::Between(uint64_t from, uint64_t to) const {
  if (sequence_ - from > nodes_.size()) return std::nullopt;
  std::vector<const NodeInfo*> nodes;
  for (uint64_t i = from; i < to; ++i) {
    const NodeInfo* node = cluster_.FindNode(nodes_[nodes_.size() - (sequence_ - i)].view());
    if (node != nullptr && std::ranges::count(nodes, node) == 0) nodes.push_back(node);
  }
  return nodes;
}

std::vector<PlacedPod> FreedNodes::Departed() {
  ForgetOldDepartures();
  std::vector<PlacedPod> departed;
  for (const auto& [pod, at] : departures_) {
    const NodeInfo* node = cluster_.FindNode(pod->node_name.view());
    if (node != nullptr && !node->node().annotations[names::kGpusInUse].empty())
      departed.push_back({pod, node});
  }
  return departed;
}

}  // namespace berth
