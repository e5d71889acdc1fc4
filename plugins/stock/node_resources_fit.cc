#include <algorithm>

#include "plugins/api/registry.h"
#include "plugins/stock/resource_needs.h"
#include "plugins/stock/scored_resources.h"

namespace berth {
namespace {

using FitArgs = v1::NodeResourcesFitArgs;

absl::Status CheckShape(const FitArgs& args) {
  if (args.shape().empty() == (args.strategy() == FitArgs::RequestedToCapacityRatio)) {
    return Invalid("shape: must be set with the strategy RequestedToCapacityRatio, and only then");
  }
  int32_t last = -1;
  for (const FitArgs::Point& point : args.shape()) {
    if (point.utilization() <= last || point.utilization() > 100) {
      return Invalid("shape: utilization must rise from point to point, within 0 to 100");
    }
    if (point.score() < 0 || point.score() > 10)
      return Invalid("shape: a score must be from 0 to 10");
    last = point.utilization();
  }
  return absl::OkStatus();
}

class NodeResourcesFit final : public Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(const FitArgs& args) {
    BERTH_RETURN_IF_ERROR(CheckShape(args));
    auto plugin = std::make_unique<NodeResourcesFit>();
    plugin->args_ = args;
    BERTH_ASSIGN_OR_RETURN(plugin->scored_, ScoredResourcesFrom(args.resources()));
    return plugin;
  }

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    const auto needs = std::make_shared<const ResourceNeeds>(
        input, [this](const Symbol& r) { return Ignores(r); });
    return WithoutPodState(
        {.filter = EachNode([needs](const NodeInfo& node) { return needs->Check(node); }),
         .score = EachNode([this, terms = TermsFor(input.pod)](const NodeInfo& node) {
           return Score(terms, node);
         }),
         .explain = [needs](const NodeInfo& node) { return needs->Explain(node); },
         .notes = [needs] { return needs->Notes(); },
         .room = [needs](const NodeInfo& node) { return needs->Room(node); },
         .filter_is_local = true,
         .score_is_local = true});
  }

 private:
  bool Ignores(const Symbol& resource) const {
    const std::string_view name = resource.view();
    const auto lists = [](const auto& list, std::string_view text) {
      return std::ranges::find(list, text) != list.end();
    };
    return IsExtendedResource(resource) &&
           (lists(args_.ignored_resources(), name) ||
            lists(args_.ignored_resource_groups(), name.substr(0, name.find('/'))));
  }

  // One resource's part in the score.
  struct Term {
    ResourceReader of;
    int64_t weight = 1;
    int64_t asked = 0;
    // CPU and memory are scored with a default for each container that asks for none.
    int64_t CpuAndMemory::* scored = nullptr;

    int64_t UsedWithThePod(const NodeInfo& node) const {
      return SaturatingAdd(
          scored != nullptr ? node.scored_requested().*scored : of(node.requested()), asked);
    }
  };

  std::vector<Term> TermsFor(const Pod& pod) const {
    std::vector<Term> terms;
    for (const auto& [resource, weight] : ScoredFor(pod, scored_)) {
      Term& term =
          terms.emplace_back(Term{ResourceReader(resource), weight, pod.Request(resource)});
      if (resource == names::kCpu) term.scored = &CpuAndMemory::cpu;
      if (resource == names::kMemory) term.scored = &CpuAndMemory::memory;
      if (term.scored != nullptr) term.asked = pod.request.scored_arriving.*term.scored;
    }
    return terms;
  }

  int64_t AlongShape(int64_t utilization) const {
    constexpr int64_t kScale = kMaxScore / 10;
    const auto& shape = args_.shape();
    const auto next =
        std::ranges::find_if(shape, [&](const auto& p) { return utilization <= p.utilization(); });
    if (next == shape.begin()) return next->score() * kScale;
    const FitArgs::Point& last = *std::prev(next);
    if (next == shape.end()) return last.score() * kScale;
    return last.score() * kScale + (next->score() - last.score()) * kScale *
                                       (utilization - last.utilization()) /
                                       (next->utilization() - last.utilization());
  }

  int64_t Score(std::span<const Term> terms, const NodeInfo& node) const {
    const bool shaped = args_.strategy() == FitArgs::RequestedToCapacityRatio;
    int64_t sum = 0;
    int64_t weights = 0;
    for (const Term& term : terms) {
      const int64_t total = term.of(node.allocatable());
      if (total == 0) continue;
      const int64_t used = std::min(term.UsedWithThePod(node), total);
      int64_t score = ShareOf(args_.strategy() == FitArgs::LeastAllocated ? total - used : used,
                              total, kMaxScore);
      if (shaped) score = AlongShape(score);
      sum += term.weight * score;
      // This strategy alone leaves zeros out of the mean, and rounds it.
      if (!shaped || score > 0) weights += term.weight;
    }
    if (weights == 0) return 0;
    return shaped ? (2 * sum + weights) / (2 * weights) : sum / weights;
  }

  FitArgs args_;
  std::vector<ScoredResource> scored_;
};

BERTH_REGISTER_PLUGIN_TYPE("NodeResourcesFit",
                           PluginType::Taking<FitArgs>(NodeResourcesFit::Create, Origin::kStock));

}  // namespace
}  // namespace berth
