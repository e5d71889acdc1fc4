#include "host/guarded_strategy.h"

#include <stdexcept>

#include "plugins/testing/matchers.h"
#include "proto/strategy_args.pb.h"

namespace berth {
namespace {

class ThrowingStrategy final : public Strategy {
 public:
  absl::StatusOr<std::vector<ClusterWeight>> Weigh(std::span<const ClusterCandidate> /*clusters*/,
                                                   int64_t /*total*/) const override {
    throw std::out_of_range("no such cluster");
  }
  bool NeedsWholeCapacity() const override { return true; }
};

TEST(GuardedStrategyTest, TurnsAnExceptionIntoAnError) {
  const StrategyType type = Guarded(StrategyType::Taking<v1::NoArgs>(
      [](const v1::NoArgs&) -> absl::StatusOr<std::unique_ptr<Strategy>> {
        return std::make_unique<ThrowingStrategy>();
      }));
  const std::unique_ptr<Strategy> strategy = type.create(type.default_args()).value();
  EXPECT_TRUE(strategy->NeedsWholeCapacity());
  EXPECT_THAT(strategy->Weigh({}, 1), FailsWith("it threw: no such cluster"));
}

}  // namespace
}  // namespace berth
