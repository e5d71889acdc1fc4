#include <algorithm>

#include "plugins/api/registry.h"
#include "proto/plugin_args.pb.h"

namespace berth {
namespace {

using Args = v1::NodeResourcesFitArgs;

class NodeResourcesFit final : public Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(const Args& args) {
    auto plugin = std::make_unique<NodeResourcesFit>();
    plugin->strategy_ = args.strategy();
    for (const Args::Resource& resource : args.resources()) {
      const std::string place = fmt::format("resources[{}]", plugin->scored_.size());
      const int64_t weight = resource.has_weight() ? resource.weight() : 1;
      if (resource.name().empty()) return Invalid("{}.name: must be set", place);
      if (weight < 1 || weight > 100) return Invalid("{}.weight: must be from 1 to 100", place);
      plugin->scored_.push_back({Symbol(resource.name()), weight});
    }
    if (plugin->scored_.empty()) plugin->scored_ = {{names::kCpu, 1}, {names::kMemory, 1}};
    for (const std::string& name : args.ignored_resources()) plugin->ignored_.emplace_back(name);
    return plugin;
  }

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    const Pod& pod = input.pod;
    return Stages{
        .filter =
            EachNode([needs = NeedsOf(pod)](const NodeInfo& node) { return Check(needs, node); }),
        .score = EachNode([this, &pod](const NodeInfo& node) { return Score(pod, node); })};
  }

 private:
  struct Weighted {
    Symbol resource;
    int64_t weight;
  };
  struct Need {
    Symbol resource;
    int64_t amount;
    std::string reason;
  };

  std::vector<Need> NeedsOf(const Pod& pod) const {
    std::vector<Need> needs;
    pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
      if (std::ranges::find(ignored_, resource) != ignored_.end()) return;
      needs.push_back(
          {resource, amount,
           resource == names::kPods ? "too many pods" : fmt::format("insufficient {}", resource)});
    });
    return needs;
  }

  static Verdict Check(std::span<const Need> needs, const NodeInfo& node) {
    Verdict verdict;
    for (const Need& need : needs) {
      if (need.amount <= node.Free(need.resource)) continue;
      if (need.amount > node.Allocatable(need.resource)) return Verdict::Unresolvable(need.reason);
      if (verdict.fits()) verdict = Verdict::Refused(need.reason);
    }
    return verdict;
  }

  // What the node would hold with the pod on it; nothing for an extended resource it does not use.
  static std::optional<int64_t> UsedWith(const Pod& pod, const NodeInfo& node,
                                         const Symbol& resource) {
    const CpuAndMemory& asked = pod.request.scored_arriving;
    if (resource == names::kCpu) return SaturatingAdd(node.scored_requested().cpu, asked.cpu);
    if (resource == names::kMemory)
      return SaturatingAdd(node.scored_requested().memory, asked.memory);
    const int64_t amount = pod.Request(resource);
    if (resource == names::kPods || (amount == 0 && resource != names::kEphemeralStorage)) {
      return std::nullopt;
    }
    return SaturatingAdd(node.requested()[resource], amount);
  }

  int64_t Score(const Pod& pod, const NodeInfo& node) const {
    int64_t sum = 0;
    int64_t weights = 0;
    for (const auto& [resource, weight] : scored_) {
      const int64_t total = node.Allocatable(resource);
      const std::optional<int64_t> wanted = UsedWith(pod, node, resource);
      if (total == 0 || !wanted) continue;
      const int64_t used = std::min(*wanted, total);
      sum += weight *
             ShareOf(strategy_ == Args::MostAllocated ? used : total - used, total, kMaxScore);
      weights += weight;
    }
    return weights == 0 ? 0 : sum / weights;
  }

  Args::Strategy strategy_ = Args::LeastAllocated;
  std::vector<Weighted> scored_;
  std::vector<Symbol> ignored_;
};

REGISTER_PLUGIN_TYPE("NodeResourcesFit",
                     PluginType::Taking<Args>(NodeResourcesFit::Create, Origin::kStock));

}  // namespace
}  // namespace berth
