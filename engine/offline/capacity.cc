#include "engine/offline/capacity.h"

#include <algorithm>

#include "base/text.h"
#include "engine/cycle.h"
#include "engine/offline/admission.h"
#include "engine/offline/rollout.h"

namespace berth {
namespace {

// Other orders are tried until one of these is reached.
constexpr size_t kMostOrders = 48;
constexpr int64_t kMostNodeChecks = 100'000'000;

// One pod that takes the room of `copies`.
PodPtr Heap(const Pod& pod, int64_t copies, const Symbol& node) {
  auto heap = std::make_shared<Pod>(pod);
  heap->uid = Symbol("heap on " + node.str());
  pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
    heap->request.total.Slot(resource) =
        static_cast<int64_t>(std::min<absl::int128>(absl::int128{amount} * copies, kMaxAmount));
  });
  return heap;
}

using Rooms = std::vector<std::pair<const NodeInfo*, int64_t>>;

// Unset unless each node's room for the admitted pod is its own affair.
std::optional<Rooms> RoomsFor(const Pod& pod, World& world) {
  Cycle cycle = Cycle::Prepare(world.profiles().For(pod), {pod, world.cluster()});
  if (!cycle.KnowsRoom()) return std::nullopt;
  std::vector<const NodeInfo*> nodes(world.cluster().nodes().begin(),
                                     world.cluster().nodes().end());
  cycle.Sift(nodes);
  const std::optional<std::vector<int64_t>> counts = cycle.Room(nodes);
  if (!counts) return std::nullopt;
  Rooms rooms(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) rooms[i] = {nodes[i], (*counts)[i]};
  return rooms;
}

// Sums the nodes' room, where that can be done, and unless it is hasty, fills them.
std::optional<int64_t> FillAtOnce(Pod pod, const CapacityOptions& options, World& world,
                                  Simulation& simulation) {
  const std::optional<Rooms> rooms =
      Admit(pod, world.cluster()) ? std::nullopt : RoomsFor(pod, world);
  if (!rooms) return std::nullopt;
  const int64_t most = std::min(simulation.quotas().Room(pod), options.most);
  int64_t total = 0;
  for (const auto& [node, room] : *rooms) {
    const int64_t copies = std::min(room, most - total);
    if (copies > 0 && !options.hasty)
      simulation.rehearsal().Place(Heap(pod, copies, node->name()), node->name());
    total += copies;
  }
  simulation.quotas().Charge(pod, total);
  return total;
}

absl::Status SayWhatStops(const Simulation::Stuck& next, World& world, Capacity& capacity) {
  std::vector<Reason>& foremost = capacity.foremost;
  if (next.reason) {
    capacity.causes = {{*next.reason}};
    foremost = {*next.reason};
  } else {
    ASSIGN_OR_RETURN(const Diagnosis diagnosis,
                     Diagnose(*next.pod, world.profiles().For(*next.pod), world.cluster()));
    capacity.causes = diagnosis.Causes();
    for (const Diagnosis::Group& group : diagnosis.groups) {
      const std::vector<Reason>& reasons = diagnosis.nodes[group.first].reasons;
      if (group.first > 0 && !std::ranges::all_of(reasons, &Reason::resolvable)) continue;
      for (const Reason& reason : reasons) {
        if (std::ranges::count(foremost, reason.cause, &Reason::cause) == 0)
          foremost.push_back(reason);
      }
    }
  }
  std::vector<std::string> parts;
  parts.reserve(foremost.size());
  for (const Reason& reason : foremost)
    parts.push_back(fmt::format("{}: {}", reason.plugin, reason.cause));
  capacity.limited_by = parts.empty() ? "there are no nodes" : Join(parts, "; ");
  return absl::OkStatus();
}

// Whether the order of placement changes the count.
enum class Order : uint8_t { kNo, kUnknown, kMay };

// One rule that ties replicas to each other ends at the same count in any order. Two may not; nor
// may affinity or a volume, where the first pod decides for the rest.
Order OrderOfOwnRules(const Pod& pod) {
  auto ties = std::ranges::count(pod.spread, true, &SpreadConstraint::hard) +
              std::ranges::count(pod.annotations[names::kSpread].view(), '=');
  for (const PodAffinityTerm& term : pod.pod_affinity) {
    if (term.required()) ties += term.anti ? 1 : 2;
  }
  if (ties > 1 || !pod.claims.empty()) return Order::kMay;
  return ties == 1 ? Order::kNo : Order::kUnknown;
}

// The profile's defaults and other plugins can tie them too.
Order OrderFor(const Pod& pod, World& world) {
  const Cycle cycle = Cycle::Prepare(world.profiles().For(pod), {pod, world.cluster()});
  return cycle.CountTyingFilters() > 1 ? Order::kMay : OrderOfOwnRules(pod);
}

struct OrderedCount {
  Capacity capacity;
  Order order = Order::kUnknown;
};

absl::StatusOr<OrderedCount> CountInOrder(World& world, Replicator replicator,
                                          const CapacityOptions& options,
                                          Simulation::Chooser chooser) {
  Simulation simulation(world.profiles(), world.cluster(),
                        options.quotas != nullptr ? *options.quotas : Quotas(world.cluster()));
  simulation.ChooseWith(std::move(chooser));
  if (options.quotas == nullptr) simulation.CreateNewClaims();  // Otherwise that simulation has.
  if (ObjectPtr owner = replicator.MissingOwner()) simulation.rehearsal().Apply(std::move(owner));
  Replica next = replicator.Next();
  const std::optional<int64_t> summed = FillAtOnce(*next.pod, options, world, simulation);
  OrderedCount count{{.replicas = summed.value_or(0)},
                     summed ? OrderOfOwnRules(*next.pod) : OrderFor(*next.pod, world)};
  if (summed && options.hasty) return count;
  const bool in_any_order = options.hasty && count.order == Order::kNo;
  if (in_any_order) simulation.TakeAnyNode();
  Capacity& capacity = count.capacity;
  for (; capacity.replicas < options.most; next = replicator.Next()) {
    if (options.progress) options.progress(capacity.replicas, 0);
    simulation.Create(std::move(next));
    RETURN_IF_ERROR(simulation.Run(Simulation::Preempting::kNo));
    if (!simulation.stuck().empty()) {
      if (in_any_order) return count;
      RETURN_IF_ERROR(SayWhatStops(simulation.stuck().front(), world, capacity));
      return count;
    }
    ++capacity.replicas;
  }
  capacity.limited_by = "the count stops here";
  return count;
}

// The n-th starts from the n-th node. Even ones then keep to one seeded order, and odd ones roam.
Simulation::Chooser NthOrder(size_t n) {
  return [n, step = size_t{0}](NodeSpan nodes) mutable {
    if (step++ == 0)
      return nodes[n * std::max<size_t>(nodes.size() / kMostOrders, 1) % nodes.size()];
    const uint64_t salt = StableHash(fmt::format("{} {}", n, n % 2 == 0 ? 0 : step)) | 1;
    return std::ranges::min(
        nodes, {}, [&](const NodeInfo* node) { return StableHash(node->name().view()) * salt; });
  };
}

absl::StatusOr<Capacity> CountCopies(World& world, const Replicator& replicator,
                                     const CapacityOptions& options) {
  ASSIGN_OR_RETURN(OrderedCount first, CountInOrder(world, replicator, options, {}));
  Capacity least = std::move(first.capacity);
  if (!options.cautious || first.order != Order::kMay) return least;
  int64_t checks = 0;
  for (size_t n = 0; n < kMostOrders && least.replicas > 1 && checks < kMostNodeChecks; ++n) {
    ASSIGN_OR_RETURN(OrderedCount other, CountInOrder(world, replicator, options, NthOrder(n)));
    checks += other.capacity.replicas * std::ssize(world.cluster().nodes());
    if (other.capacity.replicas < least.replicas) least = std::move(other.capacity);
  }
  return least;
}

}  // namespace

absl::StatusOr<Capacity> CountCapacity(World& world, const WorkloadPtr& workload,
                                       const CapacityOptions& options) {
  const std::vector<PodPtr> pods = PodsOf(*workload, world.cluster());
  return CountCopies(
      world, Replicator(workload, CurrentSibling(world, workload, pods), world.cluster()), options);
}

absl::StatusOr<Capacity> CountCapacity(World& world, const Pod& pod,
                                       const CapacityOptions& options) {
  return CountCopies(world, Replicator(WorkloadLike(pod), &pod, world.cluster()), options);
}

}  // namespace berth
