#include "plugins/group_locality/room.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "plugins/api/registry.h"

namespace berth::group {
namespace {

// No node runs more, and sums over all nodes stay far from overflow.
constexpr int64_t kMostCopies = int64_t{1} << 31;

bool SharePort(const Pod& a, const Pod& b) {
  return std::ranges::any_of(a.host_ports, [&](const HostPort& port) {
    return std::ranges::any_of(b.host_ports, [&](const auto& p) { return p.ConflictsWith(port); });
  });
}

bool RepelsItsCopies(const PodAffinityTerm& term, const Pod& pod) {
  return term.anti && term.required() && term.selector && term.selector->Matches(pod.labels) &&
         (term.namespace_selector || std::ranges::count(term.namespaces, pod.key.ns) > 0);
}

void KeepOnePerValue(const Symbol& key, NodeSpan nodes, std::span<int64_t> rooms) {
  absl::flat_hash_set<Symbol> taken;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Symbol* value = rooms[i] > 0 ? nodes[i]->labels().Find(key) : nullptr;
    if (value != nullptr) rooms[i] = taken.insert(*value).second ? 1 : 0;
  }
}

absl::Status AskFilter(const Plugin& plugin, const CycleInput& input, NodeSpan nodes,
                       std::span<int64_t> rooms) {
  ASSIGN_OR_RETURN(const Stages stages, plugin.Prepare(input));
  if (!stages.filter) return absl::OkStatus();
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (rooms[i] == 0) continue;
    Verdict verdict;
    RETURN_IF_ERROR(stages.filter(nodes.subspan(i, 1), {&verdict, 1}));
    if (!verdict.fits()) {
      rooms[i] = 0;
    } else if (stages.room) {
      rooms[i] = std::min(rooms[i], stages.room(*nodes[i]));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Plugin>> BuiltIn(std::string_view name) {
  const auto type = PluginTypes().find(name);
  if (type == PluginTypes().end()) return Invalid("it needs the plugin {}", name);
  return type->second.create(nullptr);
}

}  // namespace

int64_t CopiesBeside(const Pod& pod, const NodeInfo& node, std::span<const Places> kept,
                     const Inventory& inventory) {
  if (std::ranges::any_of(kept, [&](const Places& p) { return SharePort(pod, *p.group->shape); }))
    return 0;
  int64_t copies = kMostCopies;
  pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
    int64_t free = node.Free(resource);
    // An extended resource that no node has is one that kube-scheduler was told to ignore.
    if (free <= 0 && !inventory.Offers(resource)) return;
    for (const Places& places : kept) free -= places.count * places.group->shape->Request(resource);
    copies = std::clamp<int64_t>(free / amount, 0, copies);
  });
  return copies;
}

absl::StatusOr<RoomCounter> RoomCounter::Create() {
  RoomCounter counter;
  for (const std::string_view name : {"NodePorts", "InterPodAffinity", "GpuLocality"}) {
    ASSIGN_OR_RETURN(counter.filters_.emplace_back(), BuiltIn(name));
  }
  return counter;
}

absl::StatusOr<std::vector<int64_t>> RoomCounter::Count(const CycleInput& input, NodeSpan nodes,
                                                        const Kept& kept) const {
  const Pod& pod = input.pod;
  const auto& inventory = input.cluster.Track<Inventory>();
  std::vector<int64_t> rooms(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!pod.MayUse(nodes[i]->node())) continue;
    const auto here = kept.find(nodes[i]);
    rooms[i] = CopiesBeside(
        pod, *nodes[i], here != kept.end() ? here->second : std::span<const Places>(), inventory);
  }
  for (const auto& filter : filters_) RETURN_IF_ERROR(AskFilter(*filter, input, nodes, rooms));
  for (const PodAffinityTerm& term : pod.pod_affinity) {
    if (RepelsItsCopies(term, pod)) KeepOnePerValue(term.topology_key, nodes, rooms);
  }
  return rooms;
}

}  // namespace berth::group
