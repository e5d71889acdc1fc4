#include <set>

#include "plugins/api/inputs.h"
#include "plugins/api/registry.h"

namespace spot_nodes {

// Keeps pods off the nodes whose Karpenter NodeClaim is for spot capacity.
class SpotNodes final : public berth::Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<berth::Plugin>> Create(
      const google::protobuf::Struct& /*args*/) {
    return std::make_unique<SpotNodes>();
  }

  berth::PluginInputs Inputs() const override { return {.watches = {claims_}}; }

  absl::StatusOr<berth::Stages> Prepare(const berth::CycleInput& input) const override {
    BERTH_ASSIGN_OR_RETURN(const berth::WatchedObjects* claims, claims_.Read(input.cluster));
    std::set<std::string_view> spot;
    for (const auto& [key, claim] : claims->by_key)
      spot.insert(claim->At({"status", "nodeName"}).string_value());
    return berth::Stages{.filter = berth::EachNode([spot](const berth::NodeInfo& node) {
                           return spot.contains(node.name().view())
                                      ? berth::Verdict::Unresolvable("it is a spot node")
                                      : berth::Verdict::Fits();
                         })};
  }

 private:
  const berth::Watch claims_{.api_version = "karpenter.sh/v1",
                             .kind = "NodeClaim",
                             .label_selector = "karpenter.sh/capacity-type=spot",
                             .fields = {"status.nodeName"}};
};

BERTH_REGISTER_PLUGIN("SpotNodes", google::protobuf::Struct, SpotNodes::Create);

}  // namespace spot_nodes
