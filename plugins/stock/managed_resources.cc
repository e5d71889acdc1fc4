#include <algorithm>

#include "plugins/api/registry.h"
#include "plugins/stock/resource_needs.h"
#include "proto/stock_args.pb.h"

namespace berth {
namespace {

// Counts the resources that kube-scheduler leaves to an extender, where nodes say how much they
// have.
class ManagedResources final : public Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(const v1::ManagedResourcesArgs& args) {
    auto plugin = std::make_unique<ManagedResources>();
    for (const std::string& name : args.resources()) plugin->managed_.emplace_back(name);
    return plugin;
  }

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    const auto needs = std::make_shared<const ResourceNeeds>(input, [&](const Symbol& resource) {
      return std::ranges::count(managed_, resource) == 0 || !input.cluster.Offers(resource);
    });
    return Stages{.filter = EachNode([needs](const NodeInfo& node) { return needs->Check(node); }),
                  .explain = [needs](const NodeInfo& node) { return needs->Explain(node); },
                  .room = [needs](const NodeInfo& node) { return needs->Room(node); }};
  }

 private:
  std::vector<Symbol> managed_;
};

BERTH_REGISTER_PLUGIN("ManagedResources", v1::ManagedResourcesArgs, ManagedResources::Create);

}  // namespace
}  // namespace berth
