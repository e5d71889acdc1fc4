#include <absl/strings/numbers.h>

#include <cmath>
#include <optional>

#include "node_price_args.pb.h"
#include "plugins/api/inputs.h"
#include "plugins/api/registry.h"

namespace node_price {

// Sends a pod where its share of a node costs least, and keeps it off the nodes where that share
// costs more than its annotation example.com/max-price.
class NodePrice final : public berth::Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<berth::Plugin>> Create(const NodePriceArgs& args) {
    if (args.label().empty()) return absl::InvalidArgumentError("label: must be set");
    return std::make_unique<NodePrice>(args);
  }

  explicit NodePrice(const NodePriceArgs& args) : label_(args.label()) {}

  absl::StatusOr<berth::Stages> Prepare(const berth::CycleInput& input) const override {
    const berth::Pod& pod = input.pod;
    berth::Stages stages{.score = [this, &pod](berth::NodeSpan nodes, std::span<int64_t> scores) {
      ScoreByCost(pod, nodes, scores);
      return absl::OkStatus();
    }};
    if (!pod.annotations.Has(max_price_)) return stages;
    const std::optional<double> most = PriceIn(pod.annotations[max_price_]);
    if (!most)
      return berth::RefuseAnnotation(max_price_, berth::Invalid("{} must be a number", max_price_));
    stages.filter = berth::EachNode([this, &pod, most](const berth::NodeInfo& node) {
      const std::optional<double> cost = CostOn(pod, node);
      if (!cost) return berth::Verdict::Unresolvable("the node has no price");
      return *cost <= *most
                 ? berth::Verdict::Fits()
                 : berth::Verdict::Unresolvable("the pod would cost more than its max-price");
    });
    stages.room = berth::AnyNumber;
    return stages;
  }

  berth::PluginInputs Inputs() const override { return {.annotations = {max_price_.str()}}; }

 private:
  static std::optional<double> PriceIn(const berth::Symbol& text) {
    double price = 0;
    if (absl::SimpleAtod(text.str(), &price) && std::isfinite(price) && price >= 0) return price;
    return std::nullopt;
  }

  // A pod pays for the largest share that it takes of any resource.
  std::optional<double> CostOn(const berth::Pod& pod, const berth::NodeInfo& node) const {
    const std::optional<double> price = PriceIn(node.labels()[label_]);
    if (!price) return std::nullopt;
    double share = 0;
    pod.request.total.ForEach([&](const berth::Symbol& resource, int64_t amount) {
      const int64_t whole = std::max(node.Allocatable(resource), amount);
      share = std::max(share, static_cast<double>(amount) / static_cast<double>(whole));
    });
    return *price * share;
  }

  // Twice the lowest cost gets half the score.
  void ScoreByCost(const berth::Pod& pod, berth::NodeSpan nodes, std::span<int64_t> scores) const {
    std::vector<double> costs;
    for (const berth::NodeInfo* node : nodes)
      costs.push_back(CostOn(pod, *node).value_or(HUGE_VAL));
    const double lowest = std::ranges::min(costs);
    for (size_t i = 0; i < nodes.size() && lowest != HUGE_VAL; ++i)
      scores[i] =
          costs[i] == lowest ? berth::kMaxScore : std::lround(berth::kMaxScore * lowest / costs[i]);
  }

  const berth::Symbol label_;
  const berth::Symbol max_price_{"example.com/max-price"};
};

BERTH_REGISTER_PLUGIN("NodePrice", NodePriceArgs, NodePrice::Create);

}  // namespace node_price
