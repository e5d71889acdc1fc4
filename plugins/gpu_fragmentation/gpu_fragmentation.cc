#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "gpu_fragmentation.pb.h"
#include "plugins/api/registry.h"
#include "plugins/gpu_fragmentation/costs.h"

namespace berth::fragmentation {
namespace {

constexpr uint32_t kDefaultShapes = 32;
constexpr uint32_t kMaxShapes = 1024;

// Only the cheapest nodes get the top score, so rounding never picks the winner. The rest fall with
// the GPUs at stake, so that a small difference yields to other plugins: one GPU halves the score.
int64_t ScoreOfExcess(double excess) {
  return excess == 0 ? kMaxScore : std::lround((kMaxScore - 1) / (1 + excess));
}

class GpuFragmentation final : public Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(const v1::GpuFragmentationArgs& args) {
    const std::string resource = args.resource().empty() ? "nvidia.com/gpu" : args.resource();
    if (!IsLabelKey(resource) || !IsExtendedResource(Symbol(resource))) {
      return Invalid("resource: {} is not an extended resource such as nvidia.com/gpu",
                     Quoted(resource));
    }
    if (args.max_shapes() > kMaxShapes)
      return Invalid("maxShapes: {} is more than {}", args.max_shapes(), kMaxShapes);
    return std::make_unique<GpuFragmentation>(
        Symbol(resource), args.max_shapes() == 0 ? kDefaultShapes : args.max_shapes());
  }

  GpuFragmentation(Symbol resource, size_t max_shapes)
      : resource_(std::move(resource)), max_shapes_(max_shapes) {}

  // The work is done in the stage, since many cycles only filter.
  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    return Stages{.score = [this, input](NodeSpan nodes, std::span<int64_t> scores) {
      const Costs costs(input.pod, input.cluster, resource_, max_shapes_);
      std::vector<double> each(nodes.size());
      double least = HUGE_VAL;
      for (size_t i = 0; i < nodes.size(); ++i) {
        each[i] = costs.On(*nodes[i]);
        least = std::min(least, each[i]);
      }
      for (size_t i = 0; i < nodes.size(); ++i) scores[i] = ScoreOfExcess(each[i] - least);
      return absl::OkStatus();
    }};
  }

 private:
  const Symbol resource_;
  const size_t max_shapes_;
};

BERTH_REGISTER_PLUGIN("GpuFragmentation", v1::GpuFragmentationArgs, GpuFragmentation::Create);

}  // namespace
}  // namespace berth::fragmentation
