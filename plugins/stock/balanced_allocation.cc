#include <algorithm>
#include <cmath>

#include "kube/model/version.h"
#include "plugins/api/registry.h"
#include "plugins/stock/resource_reader.h"
#include "plugins/stock/scored_resources.h"

namespace berth {
namespace {

double Deviation(std::span<const double> values) {
  if (values.size() < 2) return 0;
  // The general form could differ from kube-scheduler's in the last bit, and so by a point.
  if (values.size() == 2) return std::abs((values[0] - values[1]) / 2);
  const auto count = static_cast<double>(values.size());
  double total = 0;
  for (const double value : values) total += value;
  double squares = 0;
  for (const double value : values) squares += (value - total / count) * (value - total / count);
  return std::sqrt(squares / count);
}

// How equal a node's used shares would be with these amounts added.
struct Balance {
  std::vector<std::pair<ResourceReader, int64_t>> asked;
  std::vector<double> shares = std::vector<double>(asked.size());

  int64_t operator()(const NodeInfo& node) {
    size_t count = 0;
    for (const auto& [of, amount] : asked) {
      const auto total = static_cast<double>(of(node.allocatable()));
      const auto used = static_cast<double>(SaturatingAdd(of(node.requested()), amount));
      if (total > 0) shares[count++] = std::min(used / total, 1.0);
    }
    return static_cast<int64_t>((1 - Deviation(std::span(shares).first(count))) * kMaxScore);
  }
};

// Favours the node whose resources would be used in the most equal shares.
class BalancedAllocation final : public Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(
      const v1::NodeResourcesBalancedAllocationArgs& args) {
    auto plugin = std::make_unique<BalancedAllocation>();
    BERTH_ASSIGN_OR_RETURN(plugin->scored_, ScoredResourcesFrom(args.resources()));
    return plugin;
  }

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    std::vector<std::pair<ResourceReader, int64_t>> asked;
    for (const ScoredResource& resource : ScoredFor(input.pod, scored_))
      asked.emplace_back(resource.name, input.pod.Request(resource.name));
    // Pods that ask for nothing would all go to the one best node.
    if (std::ranges::all_of(asked, [](const auto& entry) { return entry.second == 0; }))
      return WithoutPodState({});
    if (KubernetesMinor(input.cluster) < 36)
      return WithoutPodState(
          {.score = EachNode(Balance{std::move(asked)}), .score_is_local = true});
    // The score is then the change in balance, mapped to the upper half.
    Balance before{asked};
    for (auto& [of, amount] : before.asked) amount = 0;
    auto change = [before, after = Balance{asked}](const NodeInfo& node) mutable {
      return kMaxScore / 2 + (kMaxScore / 2 + after(node) - before(node)) / 2;
    };
    return WithoutPodState({.score = EachNode(std::move(change)), .score_is_local = true});
  }

 private:
  std::vector<ScoredResource> scored_;
};

BERTH_REGISTER_PLUGIN_TYPE("NodeResourcesBalancedAllocation",
                           PluginType::Taking<v1::NodeResourcesBalancedAllocationArgs>(
                               BalancedAllocation::Create, Origin::kStock));

}  // namespace
}  // namespace berth
