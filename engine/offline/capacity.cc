#include "engine/offline/capacity.h"

#include <algorithm>

#include "base/text.h"
#include "engine/alike.h"
#include "engine/cycle.h"
#include "engine/offline/admission.h"
#include "engine/offline/full_nodes.h"
#include "engine/offline/revisions.h"
#include "engine/schedule.h"

namespace berth {
namespace {

// Other orders are tried until one of these is reached.
constexpr size_t kMaxOrders = 48;
constexpr int64_t kMaxNodeChecks = 100'000'000;

// One pod that takes the room of `copies`.
PodPtr MergeCopies(const Pod& pod, int64_t copies, const Symbol& node) {
  auto merged = std::make_shared<Pod>(pod);
  merged->uid = Symbol("heap on " + node.str());
  pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
    merged->request.total.Slot(resource) =
        static_cast<int64_t>(std::min<absl::int128>(absl::int128{amount} * copies, kMaxAmount));
  });
  return merged;
}

// Unset if a node's room for the admitted pod depends on the copies on other nodes.
std::optional<Rooms> RoomPerNode(const Pod& pod, OfflineCluster& offline) {
  Cycle cycle = Cycle::Prepare(offline.profiles().For(pod), {pod, offline.cluster()});
  if (!cycle.KnowsRoom()) return std::nullopt;
  std::vector<const NodeInfo*> nodes(offline.cluster().nodes().begin(),
                                     offline.cluster().nodes().end());
  cycle.FilterInPlace(nodes);
  const std::optional<std::vector<int64_t>> counts = cycle.Room(nodes);
  if (!counts) return std::nullopt;
  Rooms rooms(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) rooms[i] = {nodes[i], (*counts)[i]};
  return rooms;
}

// Copies with devices cannot be merged. Their room is only a bound, as it takes the first fit.
int64_t PlaceCopies(const Pod& pod, int64_t most, const NodeInfo* node, OfflineCluster& offline,
                    Simulation& simulation) {
  for (int64_t copies = 0; copies < most; ++copies) {
    auto copy = std::make_shared<Pod>(pod);
    copy->uid = Symbol(fmt::format("copy {} on {}", copies, node->name()));
    const Decision decision = Schedule(copy, offline.profiles().For(pod), offline.cluster(),
                                       {.nodes = NodeSpan(&node, 1)});
    if (decision.node.empty()) return copies;
    Commit(decision, simulation.what_if());
  }
  return most;
}

// Sums the nodes' room. Unless skip_scoring is set it also fills them, so
// that the next pod shows what the limit is.
int64_t SumRooms(const Pod& pod, const Rooms& rooms, const CapacityOptions& options,
                 OfflineCluster& offline, Simulation& simulation) {
  const int64_t most = std::min(simulation.quotas().Room(pod), options.most);
  const bool has_devices = dra::MayUseDevices(pod, offline.cluster());
  int64_t total = 0;
  for (const auto& [node, room] : rooms) {
    int64_t copies = std::min(room, most - total);
    if (has_devices) {
      copies = PlaceCopies(pod, copies, node, offline, simulation);
    } else if (copies > 0 && !options.skip_scoring) {
      Commit({MergeCopies(pod, copies, node->name()), node->name()}, simulation.what_if());
    }
    total += copies;
  }
  simulation.quotas().Charge(pod, total);
  return total;
}

// Unset if it takes placing them to know.
std::optional<int64_t> CountUnderOneSkew(const Pod& pod, int64_t most, OfflineCluster& offline,
                                         const Quotas& quotas) {
  if (dra::MayUseDevices(pod, offline.cluster())) return std::nullopt;
  const std::optional<int64_t> total =
      Cycle::Prepare(offline.profiles().For(pod), {pod, offline.cluster()})
          .TotalRoom(offline.cluster().nodes());
  return total ? std::optional(std::min({*total, quotas.Room(pod), most})) : std::nullopt;
}

absl::Status RecordLimits(const Simulation::Unscheduled& next, OfflineCluster& offline,
                          Capacity& capacity, const NodeSample* sample = nullptr) {
  std::vector<Reason>& limiting_reasons = capacity.limiting_reasons;
  if (next.reason) {
    capacity.causes = {{*next.reason}};
    limiting_reasons = {*next.reason};
  } else {
    BERTH_ASSIGN_OR_RETURN(
        const Diagnosis diagnosis,
        Diagnose(*next.pod, offline.profiles().For(*next.pod), offline.cluster(), sample));
    capacity.causes = diagnosis.Causes();
    for (const Diagnosis::Group& group : diagnosis.groups) {
      const std::vector<Reason>& reasons = diagnosis.nodes[group.first].reasons;
      if (group.first > 0 && !std::ranges::all_of(reasons, &Reason::resolvable)) continue;
      for (const Reason& reason : reasons) {
        if (std::ranges::count(limiting_reasons, reason.cause, &Reason::cause) == 0)
          limiting_reasons.push_back(reason);
      }
    }
  }
  std::vector<std::string> parts;
  parts.reserve(limiting_reasons.size());
  for (const Reason& reason : limiting_reasons)
    parts.push_back(fmt::format("{}: {}", reason.plugin, reason.cause));
  capacity.limited_by = parts.empty() ? "there are no nodes" : Join(parts, "; ");
  return absl::OkStatus();
}

// Fills only a sample of the nodes, and sees what stops the next pod there. It records nothing
// unless that is all their resources.
absl::Status RecordLimitsOfSample(const Pod& pod, const Rooms& rooms, OfflineCluster& offline,
                                  Capacity& capacity) {
  if (!pod.claims.empty() || !pod.host_ports.empty() || dra::MayUseDevices(pod, offline.cluster()))
    return absl::OkStatus();
  const std::optional<NodeSample> sample = SampleOfFullNodes(pod, rooms, offline.cluster());
  if (!sample) return absl::OkStatus();
  WhatIf what_if(offline.cluster());
  for (const auto& [node, room] : rooms) {
    if (std::ranges::count(sample->nodes, node) > 0)
      Commit({MergeCopies(pod, room, node->name()), node->name()}, what_if);
  }
  Capacity found{.replicas = capacity.replicas};
  BERTH_RETURN_IF_ERROR(RecordLimits({std::make_shared<Pod>(pod)}, offline, found, &*sample));
  const auto is_of_resources = [](const Diagnosis::Cause& each) {
    return each.reason.plugin == "NodeResourcesFit";
  };
  if (std::ranges::all_of(found.causes, is_of_resources)) capacity = std::move(found);
  return absl::OkStatus();
}

// Whether the order of placement changes the count.
enum class Order : uint8_t { kNo, kUnknown, kMay };

// With one constraint between replicas, every order ends at the same count. With two it may not,
// nor with affinity, a volume or a shared claim, where the first pod's node decides for the rest.
Order OrderOfOwnRules(const Pod& pod) {
  auto constraints = std::ranges::count(pod.spread, true, &SpreadConstraint::hard) +
                     std::ranges::count(pod.annotations[names::kSpread].view(), '=');
  for (const PodAffinityTerm& term : pod.pod_affinity) {
    if (term.required()) constraints += term.anti ? 1 : 2;
  }
  const bool shares_claim =
      std::ranges::any_of(pod.resource_claims, [](auto& ref) { return !ref.claim.empty(); });
  if (constraints > 1 || !pod.claims.empty() || shares_claim) return Order::kMay;
  return constraints == 1 ? Order::kNo : Order::kUnknown;
}

// The profile's defaults and other plugins can add constraints between replicas too.
Order OrderFor(const Pod& pod, OfflineCluster& offline) {
  const Cycle cycle = Cycle::Prepare(offline.profiles().For(pod), {pod, offline.cluster()});
  return cycle.CountCrossNodeFilters() > 1 ? Order::kMay : OrderOfOwnRules(pod);
}

struct OrderedCount {
  Capacity capacity;
  Order order = Order::kUnknown;
};

absl::StatusOr<OrderedCount> CountInOrder(OfflineCluster& offline, Replicator replicator,
                                          const CapacityOptions& options, NodePicker picker) {
  Simulation simulation(offline.profiles(), offline.cluster(),
                        options.quotas != nullptr ? *options.quotas : Quotas(offline.cluster()));
  simulation.IgnoreGroups();
  simulation.PickWith(std::move(picker));
  if (options.quotas == nullptr) simulation.CreateNewClaims();  // Otherwise that simulation has.
  if (ObjectPtr owner = replicator.MissingOwner()) simulation.what_if().Apply(std::move(owner));
  Replica next = replicator.Next();
  Pod pod = *next.pod;
  const bool admitted = !Admit(pod, offline.cluster());
  const std::optional<Rooms> rooms = admitted ? RoomPerNode(pod, offline) : std::nullopt;
  OrderedCount count{.order = rooms ? OrderOfOwnRules(*next.pod) : OrderFor(*next.pod, offline)};
  Capacity& capacity = count.capacity;
  if (rooms) capacity.replicas = SumRooms(pod, *rooms, options, offline, simulation);
  if (rooms && options.skip_scoring) {
    if (options.sample_limits && capacity.replicas < options.most &&
        simulation.quotas().Room(pod) > 0)
      BERTH_RETURN_IF_ERROR(RecordLimitsOfSample(pod, *rooms, offline, capacity));
    return count;
  }
  const bool in_any_order = options.skip_scoring && count.order == Order::kNo;
  // A rule may read a label that only some of a StatefulSet's pods have.
  const bool by_formula = in_any_order && admitted &&
                          AreScheduledAlike(*next.pod, *Replicator(replicator).Next().pod,
                                            offline.profiles().For(pod), offline.cluster());
  if (const auto counted = by_formula
                               ? CountUnderOneSkew(pod, options.most, offline, simulation.quotas())
                               : std::nullopt)
    return OrderedCount{{.replicas = *counted}, count.order};
  if (in_any_order) simulation.UseFirstFit();
  // With `rooms` the nodes are full, and only one more pod is tried.
  if (!rooms) simulation.KeepClassesBetweenRuns();
  for (; capacity.replicas < options.most; next = replicator.Next()) {
    if (options.progress) options.progress(capacity.replicas, 0);
    simulation.Create(std::move(next));
    simulation.Run(Simulation::Preempting::kNo);
    if (!simulation.unscheduled().empty()) {
      if (in_any_order) return count;
      BERTH_RETURN_IF_ERROR(RecordLimits(simulation.unscheduled().front(), offline, capacity));
      return count;
    }
    ++capacity.replicas;
  }
  capacity.limited_by = "the count stops here";
  return count;
}

// Starts from the n-th node. An even n then uses one pseudo-random order of the nodes, and an odd n
// a new one for each pod.
NodePicker NthOrder(size_t n) {
  return [n, step = size_t{0}](NodeSpan nodes) mutable {
    if (step++ == 0)
      return nodes[n * std::max<size_t>(nodes.size() / kMaxOrders, 1) % nodes.size()];
    const uint64_t salt = StableHash(fmt::format("{} {}", n, n % 2 == 0 ? 0 : step)) | 1;
    return std::ranges::min(
        nodes, {}, [&](const NodeInfo* node) { return StableHash(node->name().view()) * salt; });
  };
}

absl::StatusOr<Capacity> CountCopies(OfflineCluster& offline, const Replicator& replicator,
                                     const CapacityOptions& options) {
  BERTH_ASSIGN_OR_RETURN(OrderedCount first, CountInOrder(offline, replicator, options, {}));
  Capacity least = std::move(first.capacity);
  if (!options.try_other_orders || first.order != Order::kMay) return least;
  int64_t checks = 0;
  for (size_t n = 0; n < kMaxOrders && least.replicas > 1 && checks < kMaxNodeChecks; ++n) {
    BERTH_ASSIGN_OR_RETURN(OrderedCount other,
                           CountInOrder(offline, replicator, options, NthOrder(n)));
    checks += other.capacity.replicas * std::ssize(offline.cluster().nodes());
    if (other.capacity.replicas < least.replicas) least = std::move(other.capacity);
  }
  return least;
}

}  // namespace

absl::StatusOr<Capacity> CountCapacity(OfflineCluster& offline, const WorkloadPtr& workload,
                                       const CapacityOptions& options) {
  const std::vector<PodPtr> pods = PodsOf(*workload, offline.cluster());
  return CountCopies(
      offline,
      Replicator(workload, Revisions::Of(offline, workload, pods).sibling(), offline.cluster()),
      options);
}

absl::StatusOr<Capacity> CountCapacity(OfflineCluster& offline, const Pod& pod,
                                       const CapacityOptions& options) {
  return CountCopies(offline, Replicator(WorkloadLike(pod), &pod, offline.cluster()), options);
}

}  // namespace berth
