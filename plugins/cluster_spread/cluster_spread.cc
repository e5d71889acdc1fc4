#include "base/text.h"
#include "plugins/api/pod_group.h"
#include "plugins/api/registry.h"
#include "plugins/cluster_spread/balance.h"
#include "plugins/cluster_spread/deletion_costs.h"
#include "plugins/cluster_spread/spread_groups.h"
#include "proto/plugin_args.pb.h"

namespace berth::spread {
namespace {

// A profile's default counts for less than the pod's own annotation.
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

Remedy EditLevel(Levels levels, size_t level, Level meant, Effort effort) {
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
                                    ? EditLevel(levels, i, {level.key}, Effort::kGiveUp)
                                    : EditLevel(levels, i, {near, level.max_skew}, Effort::kTypo)};
                          }});
    } else if (balance.Skews(node, i)) {
      const auto [pods, fewest] = balance.PodsAndFewest(node, i);
      findings.push_back(
          {fmt::format("the skew over {} would exceed {}", level.key, *level.max_skew),
           fmt::format(
               "{} over {}: {} has {} of the group and the emptiest domain has {}; the limit is {}",
               names::kSpread, level.key, node.labels()[level.key], pods, fewest, *level.max_skew),
           1, [&levels, &level, i, skew = std::max(pods + 1 - fewest, *level.max_skew + 1)] {
             return Remedies{EditLevel(levels, i, {level.key, skew}, Effort::kRelax),
                             EditLevel(levels, i, {level.key}, Effort::kGiveUp)};
           }});
    }
  }
  return findings;
}

class ClusterSpread final : public Plugin, public LevelSource {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(const v1::ClusterSpreadArgs& args) {
    BERTH_ASSIGN_OR_RETURN(Levels defaults,
                           Within("defaultSpread", ParseLevels(args.default_spread())));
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
    // It is built on first use, since many cycles only filter.
    const auto balance = [this, input, levels = *std::move(levels),
                          made =
                              std::make_shared<std::shared_ptr<const Balance>>()]() -> const auto& {
      if (!*made)
        *made = std::make_shared<const Balance>(input.pod, input.cluster, levels, weight_by_);
      return *made;
    };
    Stages stages;
    if (hard) {
      stages.filter = HardLimits(balance());
      stages.explain = [made = balance()](const NodeInfo& node) {
        return ExplainLimits(*made, node);
      };
      if (SpreadGroups::InGroup(pod))
        stages.total_room = std::bind_front(&Balance::TotalRoom, balance());
      stages.depends_on = [own = group::GroupOf(pod)](const Pod& other) {
        return group::GroupOf(other) == own;
      };
    }
    const int64_t best = pod.annotations.Has(names::kSpread) ? kMaxScore : kMaxDefaultScore;
    stages.score = [balance, best](NodeSpan nodes, std::span<int64_t> scores) {
      balance()->Score(nodes, best, scores);
      return absl::OkStatus();
    };
    stages.classify = [balance](const NodeInfo& node, NodeClass& node_class) {
      balance()->Classify(node, node_class);
    };
    if (SpreadGroups::InGroup(pod) && KeepsDeletionCost(pod)) {
      // A pod on the best node gets the last rank, so setting it now saves a later patch.
      const SpreadGroups::Revision* revision = input.cluster.Track<SpreadGroups>().RevisionOf(pod);
      stages.annotations =
          DeletionCostAnnotations(revision != nullptr ? std::ssize(revision->pods) : 0);
    }
    return stages;
  }

  std::vector<AnnotationPatch> SyncAnnotations(const Pod& pod,
                                               const ClusterView& cluster) const override {
    absl::StatusOr<Levels> levels = LevelsOf(pod);
    if (!levels.ok() || levels->empty()) return {};
    const SpreadGroups::Revision* revision = cluster.Track<SpreadGroups>().RevisionOf(pod);
    if (revision == nullptr) return {};
    return UpdateDeletionCosts(*revision, Balance(pod, cluster, *std::move(levels), weight_by_));
  }

  absl::StatusOr<Levels> LevelsOf(const Pod& pod) const override {
    const Symbol* annotation = pod.annotations.Find(names::kSpread);
    // A pod with topologySpreadConstraints, or one that GroupLocality packs, gets no default.
    if (annotation == nullptr)
      return SpreadGroups::InGroup(pod) && pod.spread.empty() && !group::HasPodGroupSpec(pod)
                 ? defaults_
                 : Levels();
    return Within(names::kSpread.view(), ParseLevels(annotation->view()));
  }

 private:
  const Levels defaults_;
  const Symbol weight_by_;
};

BERTH_REGISTER_PLUGIN("ClusterSpread", v1::ClusterSpreadArgs, ClusterSpread::Create);

}  // namespace
}  // namespace berth::spread
