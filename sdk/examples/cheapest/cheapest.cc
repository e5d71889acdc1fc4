#include <algorithm>

#include "base/text.h"
#include "cheapest_args.pb.h"
#include "plugins/api/strategy.h"

namespace cheapest {

// Fills the clusters in the order of a label that holds each one's cost, as a whole number.
class Cheapest final : public berth::Strategy {
 public:
  static absl::StatusOr<std::unique_ptr<berth::Strategy>> Create(const CheapestArgs& args) {
    if (args.label().empty()) return absl::InvalidArgumentError("label: must be set");
    return std::make_unique<Cheapest>(args);
  }

  explicit Cheapest(const CheapestArgs& args) : label_(args.label()) {}

  absl::StatusOr<std::vector<berth::ClusterWeight>> Weigh(
      std::span<const berth::ClusterCandidate> clusters, int64_t /*total*/) const override {
    std::vector<berth::ClusterWeight> weights;
    weights.reserve(clusters.size());
    for (const berth::ClusterCandidate& cluster : clusters) {
      // A cluster without a cost comes last.
      const int64_t cost = berth::ParseInt((*cluster.labels)[label_].view()).value_or(UINT16_MAX);
      const auto rank = static_cast<uint16_t>(std::clamp<int64_t>(cost, 0, UINT16_MAX));
      weights.push_back({.weight = 1, .rank = rank});
    }
    return weights;
  }

 private:
  const berth::Symbol label_;
};

BERTH_REGISTER_STRATEGY("Cheapest", CheapestArgs, Cheapest::Create);

}  // namespace cheapest
