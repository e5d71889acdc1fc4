#include "host/guarded_strategy.h"

#include "engine/catching.h"

namespace berth {
namespace {

class GuardedStrategy final : public Strategy {
 public:
  explicit GuardedStrategy(std::unique_ptr<Strategy> inner)
      : inner_(std::move(inner)),
        needs_whole_capacity_(inner_->NeedsWholeCapacity()),
        needs_load_(inner_->NeedsLoad()),
        uses_listed_weights_(inner_->UsesListedWeights()) {}

  absl::StatusOr<std::vector<ClusterWeight>> Weigh(std::span<const ClusterCandidate> clusters,
                                                   int64_t total) const override {
    return Catching([&] { return inner_->Weigh(clusters, total); });
  }
  bool NeedsWholeCapacity() const override { return needs_whole_capacity_; }
  bool NeedsLoad() const override { return needs_load_; }
  bool UsesListedWeights() const override { return uses_listed_weights_; }

 private:
  const std::unique_ptr<Strategy> inner_;
  const bool needs_whole_capacity_;
  const bool needs_load_;
  const bool uses_listed_weights_;
};

struct GuardedFactory {
  decltype(StrategyType::create) create;

  absl::StatusOr<std::unique_ptr<Strategy>> operator()(
      const google::protobuf::Message& args) const {
    return Catching([&]() -> absl::StatusOr<std::unique_ptr<Strategy>> {
      BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Strategy> made, create(args));
      if (!made) return absl::InternalError("it made no strategy");
      return std::make_unique<GuardedStrategy>(std::move(made));
    });
  }
};

}  // namespace

StrategyType Guarded(StrategyType type) {
  return {type.default_args, GuardedFactory{std::move(type.create)}};
}

bool IsGuarded(const StrategyType& type) { return type.create.target<GuardedFactory>() != nullptr; }

}  // namespace berth
