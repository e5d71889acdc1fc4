#include "engine/offline/capacity.h"

#include <algorithm>

#include "base/text.h"
#include "engine/cycle.h"
#include "engine/offline/admission.h"
#include "engine/offline/provisioning.h"
#include "engine/offline/rollout.h"

namespace berth {
namespace {

constexpr int64_t kMostCounted = std::numeric_limits<int32_t>::max();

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

// A template that names a node would meet no filter, and the count would never end.
Replica NextUnbound(Replicator& replicator) {
  Replica replica = replicator.Next();
  if (!replica.pod->node_name.empty())
    replica.pod->PinTo(std::exchange(replica.pod->node_name, {}));
  return replica;
}

// Where each node's room is its own affair, sums them and fills the nodes. Otherwise does nothing.
absl::StatusOr<int64_t> FillAtOnce(Pod pod, World& world, Simulation& simulation) {
  if (Admit(pod, world.cluster())) return 0;
  std::vector<std::pair<Symbol, int64_t>> rooms;
  {
    ASSIGN_OR_RETURN(Cycle cycle,
                     Cycle::Prepare(world.profiles().For(pod), {pod, world.cluster()}));
    if (!cycle.KnowsRoom()) return 0;
    ASSIGN_OR_RETURN(const Cycle::Filtered filtered, cycle.Filter(world.cluster().nodes()));
    for (const NodeInfo* node : filtered.passed)
      rooms.emplace_back(node->name(), cycle.Room(*node));
  }
  const int64_t most = std::min(simulation.quotas().Room(pod), kMostCounted);
  int64_t total = 0;
  for (const auto& [node, room] : rooms) {
    const int64_t copies = std::min(room, most - total);
    if (copies > 0) simulation.rehearsal().Place(Heap(pod, copies, node), node);
    total += copies;
  }
  simulation.quotas().Charge(pod, total);
  return total;
}

absl::Status SayWhatStops(const Simulation::Stuck& next, World& world, Capacity& capacity) {
  std::vector<Reason> foremost;
  if (next.reason) {
    capacity.causes = {{*next.reason}};
    foremost = {*next.reason};
  } else {
    ASSIGN_OR_RETURN(const Diagnosis diagnosis,
                     Diagnose(*next.pod, world.profiles().For(*next.pod), world.cluster()));
    capacity.causes = diagnosis.Causes();
    if (!diagnosis.groups.empty()) foremost = diagnosis.nodes[diagnosis.groups[0].first].reasons;
  }
  std::vector<std::string> parts;
  for (const Reason& reason : foremost) {
    if (&*std::ranges::find(foremost, reason.cause, &Reason::cause) == &reason)
      parts.push_back(fmt::format("{}: {}", reason.plugin, reason.cause));
  }
  capacity.limited_by = parts.empty() ? "there are no nodes" : Join(parts, "; ");
  return absl::OkStatus();
}

absl::StatusOr<Capacity> CountCopies(World& world, Replicator replicator,
                                     const Progress& progress) {
  Simulation simulation(world.profiles(), world.cluster(), Quotas(world.cluster()));
  ProvisionNewClaims(simulation.rehearsal());
  if (ObjectPtr owner = replicator.MissingOwner()) simulation.rehearsal().Apply(std::move(owner));
  Capacity capacity;
  Replica next = NextUnbound(replicator);
  ASSIGN_OR_RETURN(capacity.replicas, FillAtOnce(*next.pod, world, simulation));
  for (; capacity.replicas < kMostCounted; next = NextUnbound(replicator)) {
    if (progress) progress(capacity.replicas, 0);
    simulation.Create(std::move(next));
    RETURN_IF_ERROR(simulation.Run(Simulation::Preempting::kNo));
    if (!simulation.stuck().empty()) {
      RETURN_IF_ERROR(SayWhatStops(simulation.stuck().front(), world, capacity));
      return capacity;
    }
    ++capacity.replicas;
  }
  capacity.limited_by = "the largest number of replicas that Kubernetes takes";
  return capacity;
}

}  // namespace

absl::StatusOr<Capacity> CountCapacity(World& world, const WorkloadPtr& workload,
                                       const Progress& progress) {
  const std::vector<PodPtr> pods =
      std::move(GroupByWorkload(world.cluster())[WorkloadId::Of(*workload)]);
  return CountCopies(world,
                     Replicator(workload, CurrentSibling(world, workload, pods), world.cluster()),
                     progress);
}

absl::StatusOr<Capacity> CountCapacity(World& world, const Pod& pod, const Progress& progress) {
  return CountCopies(world, Replicator(WorkloadLike(pod), &pod, world.cluster()), progress);
}

}  // namespace berth
