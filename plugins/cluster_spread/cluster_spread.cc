#include "base/text.h"
#include "plugins/api/registry.h"
#include "plugins/cluster_spread/balance.h"
#include "plugins/cluster_spread/deletion_costs.h"
#include "plugins/cluster_spread/groups.h"
#include "plugins/group_locality/wish.h"
#include "proto/plugin_args.pb.h"

namespace berth::spread {
namespace {

// A profile's default is a gentler wish than one that the pod states itself.
constexpr int64_t kMaxDefaultScore = 40;

FilterStage HardLimits(const std::shared_ptr<const Balance>& balance) {
  std::vector<std::string> missing;
  std::vector<std::string> skewed;
  for (const Level& level : balance->levels()) {
    missing.push_back(fmt::format("the node has no {} label", level.key));
    skewed.push_back(
        fmt::format("the skew over {} would exceed {}", level.key, level.max_skew.value_or(0)));
  }
  return EachNode([=](const NodeInfo& node) {
    if (const auto level = balance->MissingLevel(node))
      return Verdict::Unresolvable(missing[*level]);
    if (const auto level = balance->SkewedLevel(node)) return Verdict::Refused(skewed[*level]);
    return Verdict::Fits();
  });
}

Remedy Respread(Levels levels, size_t level, Level meant, Effort effort) {
  levels[level] = std::move(meant);
  const Symbol text(FormatLevels(levels));
  return EditPod(fmt::format(R"(set the annotation {} to "{}")", names::kSpread, text), effort,
                 [text](Pod& pod) { pod.annotations.Set(names::kSpread, text); });
}

Findings ExplainLimits(const Balance& balance, const NodeInfo& node) {
  const Levels& levels = balance.levels();
  Findings findings;
  for (size_t i = 0; i < levels.size(); ++i) {
    const Level& level = levels[i];
    if (balance.Lacks(node, i)) {
      const std::string text =
          fmt::format("{} needs the label {}, which the node lacks", names::kSpread, level.key);
      const Symbol near = NearMissKey(level.key, node.labels());
      findings.push_back({text, text, near.empty() ? 1.0 : 0.0, [&levels, &level, i, near] {
                            return Remedies{
                                near.empty()
                                    ? Respread(levels, i, {level.key}, Effort::kGiveUp)
                                    : Respread(levels, i, {near, level.max_skew}, Effort::kTypo)};
                          }});
    } else if (balance.Skews(node, i)) {
      const auto [pods, fewest] = balance.PodsAndFewest(node, i);
      findings.push_back(
          {fmt::format("the skew over {} would exceed {}", level.key, *level.max_skew),
           fmt::format(
               "{} over {}: {} has {} of the group and the emptiest domain has {}; the limit is {}",
               names::kSpread, level.key, node.labels()[level.key], pods, fewest, *level.max_skew),
           1, [&levels, &level, i, skew = std::max(pods + 1 - fewest, *level.max_skew + 1)] {
             return Remedies{Respread(levels, i, {level.key, skew}, Effort::kEditPod),
                             Respread(levels, i, {level.key}, Effort::kGiveUp)};
           }});
    }
  }
  return findings;
}

class ClusterSpread final : public Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(const v1::ClusterSpreadArgs& args) {
    ASSIGN_OR_RETURN(Levels defaults, Within("defaultSpread", ParseLevels(args.default_spread())));
    const std::string& resource = args.weight_by();
    const std::vector<std::string> native = {"cpu", "memory", "ephemeral-storage", "pods"};
    const bool extended = IsLabelKey(resource) && resource.find('/') != std::string::npos;
    if (!resource.empty() && !extended && std::ranges::find(native, resource) == native.end()) {
      return Invalid("weightBy: {}", UnknownName("resource", resource, native));
    }
    return std::make_unique<ClusterSpread>(std::move(defaults), Symbol(resource));
  }

  ClusterSpread(Levels defaults, Symbol weight_by)
      : defaults_(std::move(defaults)), weight_by_(std::move(weight_by)) {}

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    const Pod& pod = input.pod;
    absl::StatusOr<Levels> levels = LevelsOf(pod);
    if (!levels.ok()) return RefuseAnnotation(names::kSpread, levels.status());
    if (levels->empty()) return Stages{};

    const bool hard =
        std::ranges::any_of(*levels, [](const Level& l) { return l.max_skew.has_value(); });
    std::shared_ptr<const Balance> balance;
    Stages stages;
    if (hard) {
      balance = std::make_shared<const Balance>(pod, input.cluster, *levels, weight_by_);
      stages.filter = HardLimits(balance);
      stages.explain = [balance](const NodeInfo& node) { return ExplainLimits(*balance, node); };
    }
    const int64_t best = pod.annotations.Has(names::kSpread) ? kMaxScore : kMaxDefaultScore;
    // Many cycles score nothing.
    stages.score = [this, input, levels = *std::move(levels), balance, best](
                       NodeSpan nodes, std::span<int64_t> scores) {
      (balance ? balance
               : std::make_shared<const Balance>(input.pod, input.cluster, levels, weight_by_))
          ->Score(nodes, best, scores);
      return absl::OkStatus();
    };
    if (Groups::InGroup(pod) && KeepsDeletionCost(pod)) {
      // Last in line is right for a pod that goes where it evens things most, and saves a write.
      const Groups::Cohort* cohort = input.cluster.Track<Groups>().CohortOf(pod);
      stages.annotations =
          DeletionCostAnnotations(cohort != nullptr ? std::ssize(cohort->pods) : 0);
    }
    return stages;
  }

  std::vector<AnnotationPatch> Upkeep(const Pod& pod, const ClusterState& cluster) const override {
    absl::StatusOr<Levels> levels = LevelsOf(pod);
    if (!levels.ok() || levels->empty()) return {};
    const Groups::Cohort* cohort = cluster.Track<Groups>().CohortOf(pod);
    if (cohort == nullptr) return {};
    return MendDeletionCosts(*cohort, Balance(pod, cluster, *std::move(levels), weight_by_));
  }

 private:
  absl::StatusOr<Levels> LevelsOf(const Pod& pod) const {
    const Symbol* annotation = pod.annotations.Find(names::kSpread);
    // A pod with topologySpreadConstraints, or one that stays close, has said how it wants to lie.
    if (annotation == nullptr)
      return Groups::InGroup(pod) && pod.spread.empty() && !group::HasWish(pod) ? defaults_
                                                                                : Levels();
    return Within(names::kSpread.view(), ParseLevels(annotation->view()));
  }

  const Levels defaults_;
  const Symbol weight_by_;
};

REGISTER_PLUGIN("ClusterSpread", v1::ClusterSpreadArgs, ClusterSpread::Create);

}  // namespace
}  // namespace berth::spread
