#include "plugins/group_locality/room.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace berth::group {
namespace {

// No node runs more, and sums over all nodes stay far from overflow.
constexpr int64_t kMaxCopies = int64_t{1} << 31;

bool SharePort(const Pod& a, const Pod& b) {
  return std::ranges::any_of(a.host_ports, [&](const HostPort& port) {
    return std::ranges::any_of(b.host_ports, [&](const auto& p) { return p.ConflictsWith(port); });
  });
}

bool ExcludesItsCopies(const PodAffinityTerm& term, const Pod& pod) {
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

absl::Status LimitByFilter(const Plugin& plugin, const CycleInput& input, NodeSpan nodes,
                           std::span<int64_t> rooms) {
  BERTH_ASSIGN_OR_RETURN(const Stages stages, plugin.Prepare(input));
  if (!stages.filter) return absl::OkStatus();
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (rooms[i] == 0) continue;
    Verdict verdict;
    BERTH_RETURN_IF_ERROR(stages.filter(nodes.subspan(i, 1), {&verdict, 1}));
    if (!verdict.fits()) {
      rooms[i] = 0;
    } else if (stages.room) {
      rooms[i] = std::min(rooms[i], stages.room(*nodes[i]));
    }
  }
  return absl::OkStatus();
}

}  // namespace

int64_t CopiesThatFit(const Pod& pod, const NodeInfo& node, std::span<const HeldSlots> held,
                      const ClusterTotals& totals) {
  if (std::ranges::any_of(
          held, [&](const HeldSlots& p) { return SharePort(pod, *p.group->largest_member); }))
    return 0;
  int64_t copies = kMaxCopies;
  pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
    int64_t free = node.Free(resource);
    if (free <= 0 && !totals.IsCounted(resource, node)) return;
    for (const HeldSlots& slots : held)
      free -= slots.count * slots.group->largest_member->Request(resource);
    copies = std::clamp<int64_t>(free / amount, 0, copies);
  });
  return copies;
}

absl::StatusOr<std::vector<int64_t>> CountRoomPerNode(const CycleInput& input, NodeSpan nodes,
                                                      const HeldByNode& held) {
  const Pod& pod = input.pod;
  const auto& totals = input.cluster.Track<ClusterTotals>();
  std::vector<int64_t> rooms(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!pod.MayUse(nodes[i]->node())) continue;
    const auto here = held.find(nodes[i]);
    rooms[i] = CopiesThatFit(
        pod, *nodes[i], here != held.end() ? here->second : std::span<const HeldSlots>(), totals);
  }
  for (const auto& filter : input.group_room_filters)
    BERTH_RETURN_IF_ERROR(LimitByFilter(*filter,
                                        {.pod = pod,
                                         .cluster = input.cluster,
                                         .evicted = input.evicted,
                                         .allocated_by = input.allocated_by},
                                        nodes, rooms));
  for (const PodAffinityTerm& term : pod.pod_affinity) {
    if (ExcludesItsCopies(term, pod)) KeepOnePerValue(term.topology_key, nodes, rooms);
  }
  return rooms;
}

}  // namespace berth::group
