#include <absl/strings/numbers.h>

#include <cmath>

#include "plugins/api/inputs.h"
#include "plugins/api/registry.h"
#include "price_list_args.pb.h"

namespace price_list {

// Favours the nodes whose CPUs cost least, by a ConfigMap of prices for each instance type.
class PriceList final : public berth::Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<berth::Plugin>> Create(const PriceListArgs& args) {
    if (args.namespace_().empty()) return absl::InvalidArgumentError("namespace: must be set");
    if (args.name().empty()) return absl::InvalidArgumentError("name: must be set");
    return std::make_unique<PriceList>(args);
  }

  explicit PriceList(const PriceListArgs& args)
      : watch_{.api_version = "v1",
               .kind = "ConfigMap",
               .ns = args.namespace_(),
               .name = args.name(),
               .fields = {"data"}} {}

  berth::PluginInputs Inputs() const override { return {.watches = {watch_}}; }

  absl::StatusOr<berth::Stages> Prepare(const berth::CycleInput& input) const override {
    BERTH_ASSIGN_OR_RETURN(const berth::WatchedObjects* maps, watch_.Read(input.cluster));
    if (maps->by_key.empty()) return berth::Invalid("there is no ConfigMap {}", watch_.name);
    const berth::WatchedObject& prices = *maps->by_key.begin()->second;
    return berth::Stages{.score = [this, &prices](berth::NodeSpan nodes, std::span<int64_t> out) {
      for (size_t i = 0; i < nodes.size(); ++i) out[i] = CpuForTheMoney(prices, *nodes[i]);
      berth::ScaleToHighest(out);
      return absl::OkStatus();
    }};
  }

 private:
  // 0 for a node that has no price.
  int64_t CpuForTheMoney(const berth::WatchedObject& prices, const berth::NodeInfo& node) const {
    const std::string& text = prices.At({"data", node.labels()[type_].view()}).string_value();
    double price = 0;
    if (!absl::SimpleAtod(text, &price) || !std::isfinite(price) || price < 0) return 0;
    return std::llround(static_cast<double>(node.allocatable().cpu) / std::max(price, 1e-6));
  }

  const berth::Watch watch_;
  const berth::Symbol type_{"node.kubernetes.io/instance-type"};
};

BERTH_REGISTER_PLUGIN("PriceList", PriceListArgs, PriceList::Create);

}  // namespace price_list
