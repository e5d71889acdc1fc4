#include "plugins/gpu_fragmentation/costs.h"

namespace berth::fragmentation {
namespace {

// Weighs more than a size: a pod that selects a GPU model has fewer nodes to fall back on.
constexpr double kPoolWeight = 2;
// For running short of CPU or memory by degrees, before any size stops fitting.
constexpr double kBalanceWeight = 0.5;
// Breaks ties by best fit, which keeps the largest nodes for sizes not yet seen.
constexpr double kPerFreeGpu = 0.01;
// Whole GPUs from DRA are packed harder, so that nodes empty as pods leave. With shares, that
// strands more than it saves.
constexpr double kPerFreeGpuOfDra = 0.1;
constexpr double kPerFreeMillicore = 1e-11;

template <typename Number>
double AsDouble(Number number) {
  return static_cast<double>(number);
}

double InGpus(int64_t thousandths) { return AsDouble(thousandths) / kWholeGpu; }

Ask AskToWeigh(const Pod& pod, const ClusterView& cluster, const Symbol& resource) {
  std::vector<Ask> asks = AsksOf(pod, cluster);
  std::erase_if(asks, [&](const Ask& ask) {
    return ask.resource != resource && dra::ClassBacking(ask.resource, cluster) == nullptr;
  });
  if (!asks.empty()) {
    return std::ranges::max(asks, {}, [&](const Ask& ask) {
      return std::pair(ask.resource == resource,
                       ask.resource.view().find("gpu") != std::string_view::npos);
    });
  }
  // The pod may still take the CPU that GPUs need.
  const auto& mixes = cluster.Track<Mixes>();
  const Symbol other = mixes.Of(resource).totals().gpus == 0 ? mixes.LargestOfDra() : Symbol();
  return {other.empty() ? resource : other};
}

}  // namespace

Costs::Costs(const Pod& pod, const ClusterView& cluster, const Symbol& resource,
             size_t max_shapes) {
  const Ask ask = AskToWeigh(pod, cluster, resource);
  Supply supply(ask.resource, cluster);
  ScanNodes(pod, ask, supply, cluster);

  const Mix& mix = cluster.Track<Mixes>().Of(ask.resource);
  demand_ = mix.totals();
  if (asked_.gpus > 0) demand_.Add(asked_, 1);
  if (demand_.gpus > 0) {
    cpu_per_gpu_ = AsDouble(demand_.cpu) / InGpus(demand_.gpus);
    memory_per_gpu_ = AsDouble(demand_.memory) / InGpus(demand_.gpus);
  }
  for (const SizeDemand& demand : mix.LeadingSizes(max_shapes)) WeighSize(demand);
  if (asked_.gpus > 0) {
    WeighSize({asked_, asked_.gpus});
    for (const PoolDemand& demand : mix.LeadingPools(max_shapes, cluster, supply))
      WeighPool(demand);
  }
  const double per_free_gpu = has_devices_ && !has_shares_ ? kPerFreeGpuOfDra : kPerFreeGpu;
  for (State& state : states_) {
    state.cost = Worth(state.free) -
                 Worth(state.free.Without({state.asked_gpus, asked_.cpu, asked_.memory})) +
                 per_free_gpu * InGpus(state.free.gpus()) +
                 kPerFreeMillicore * AsDouble(state.free.cpu);
  }
}

double Costs::On(const NodeInfo& node) const {
  const Slot& slot = slots_[node.index()];
  const State& state = states_[slot.state];
  return state.cost + kPoolWeight * slot.pressure * InGpus(state.asked_gpus);
}

void Costs::ScanNodes(const Pod& pod, const Ask& ask, Supply& supply, const ClusterView& cluster) {
  absl::flat_hash_map<std::pair<Room, int64_t>, size_t> known;
  slots_.resize(cluster.node_slots());
  asked_ = ask.ShapeOn(nullptr, pod);
  const int64_t whole_gpus = asked_.gpus;
  size_t state = 0;
  for (const NodeInfo* node : cluster.nodes()) {
    const Supply::Gpus& gpus = supply.On(*node);
    const int64_t asked = gpus.shareable ? ask.ShapeOn(gpus.first, pod).gpus : whole_gpus;
    has_devices_ |= gpus.first != nullptr;
    has_shares_ |= gpus.shareable;
    asked_.gpus = std::min(asked_.gpus, asked);
    Room free{gpus.whole, std::max<int64_t>(node->allocatable().cpu - node->requested().cpu, 0),
              std::max<int64_t>(node->allocatable().memory - node->requested().memory, 0),
              gpus.remainders};
    const bool open = !node->tainted_or_cordoned() || !node->node().unschedulable;
    const int64_t offered = open ? free.gpus() : 0;
    // A node is often like the one before it, which saves a hash.
    if (states_.empty() || states_[state].asked_gpus != asked || states_[state].free != free) {
      const auto [entry, added] = known.try_emplace({std::move(free), asked}, states_.size());
      if (added) states_.push_back({entry->first.first, asked});
      state = entry->second;
    }
    slots_[node->index()] = {.state = state, .supply = offered};
    states_[state].open_nodes += open ? 1 : 0;
    supply_ += offered;
  }
}

// Some pods' share of the demand over their share of the free GPUs. Above 1, they will run out of
// room before the cluster is full.
double Costs::Pressure(int64_t demand, int64_t supply) const {
  return supply == 0
             ? 0
             : AsDouble(demand) / AsDouble(demand_.gpus) * AsDouble(supply_) / AsDouble(supply);
}

void Costs::WeighSize(const SizeDemand& demand) {
  int64_t supply = 0;
  for (const State& state : states_) supply += state.open_nodes * state.free.UsableBy(demand.shape);
  sizes_.push_back({demand.shape, Pressure(demand.gpus, supply)});
}

void Costs::WeighPool(const PoolDemand& demand) {
  int64_t supply = 0;
  for (const NodeInfo* node : demand.nodes) supply += slots_[node->index()].supply;
  const double pressure = Pressure(demand.gpus, supply);
  for (const NodeInfo* node : demand.nodes) slots_[node->index()].pressure += pressure;
}

double Costs::Worth(const Room& free) const {
  // Those with enough CPU and memory beside them for a mean pod.
  double usable = InGpus(free.gpus());
  if (usable == 0) return 0;
  double worth = 0;
  for (const Size& size : sizes_) worth += size.pressure * AsDouble(free.UsableBy(size.shape));
  if (cpu_per_gpu_ > 0) usable = std::min(usable, AsDouble(free.cpu) / cpu_per_gpu_);
  if (memory_per_gpu_ > 0) usable = std::min(usable, AsDouble(free.memory) / memory_per_gpu_);
  return worth / kWholeGpu + kBalanceWeight * usable;
}

}  // namespace berth::fragmentation
