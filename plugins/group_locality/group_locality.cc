#include <algorithm>

#include "base/text.h"
#include "group_locality.pb.h"
#include "plugins/api/registry.h"
#include "plugins/group_locality/group_fit.h"

namespace berth::group {
namespace {

constexpr absl::Duration kDefaultTimeout = absl::Minutes(2);
constexpr int32_t kDefaultPercent = 50;
constexpr absl::Duration kDefaultReserveAfter = absl::Seconds(15);

absl::Duration ToDuration(const google::protobuf::Duration& duration) {
  return absl::Seconds(duration.seconds()) + absl::Nanoseconds(duration.nanos());
}

absl::StatusOr<std::vector<Symbol>> LevelsFrom(const v1::GroupLocalityArgs& args) {
  if (args.levels().empty()) return WellKnownLevels();
  std::vector<Symbol> levels;
  for (const std::string& key : args.levels()) {
    if (!IsLabelKey(key)) return Invalid("levels: {} is not a label key", Quoted(key));
    if (std::ranges::count(args.levels(), key) > 1)
      return Invalid("levels: {} is listed twice", Quoted(key));
    levels.emplace_back(key);
  }
  return levels;
}

Stages HoldStages(const std::shared_ptr<const Holds>& holds) {
  if (holds->held().empty()) return {};
  return {.filter = EachNode([holds](const NodeInfo& node) { return holds->Check(node); }),
          .explain = [holds](const NodeInfo& node) { return holds->Explain(node); },
          .room = [holds](const NodeInfo& node) { return holds->Room(node); }};
}

Stages WithinStages(const std::shared_ptr<const GroupFit>& fit) {
  return {.filter = EachNode([fit](const NodeInfo& node) { return fit->Check(node); }),
          .explain = [fit](const NodeInfo& node) { return fit->Explain(node); },
          .notes = [fit] { return fit->Notes(); }};
}

class GroupLocality final : public GroupPlugin {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(const v1::GroupLocalityArgs& args) {
    BERTH_ASSIGN_OR_RETURN(std::vector<Symbol> levels, LevelsFrom(args));
    const absl::Duration timeout =
        args.has_hold_timeout() ? ToDuration(args.hold_timeout()) : kDefaultTimeout;
    if (timeout <= absl::ZeroDuration()) return Invalid("holdTimeout: must be above 0");
    const int32_t percent = args.has_max_held_percent() ? args.max_held_percent() : kDefaultPercent;
    if (percent < 0 || percent > 100)
      return Invalid("maxHeldPercent: must be from 0 to 100, not {}", percent);
    const absl::Duration reserve_after =
        args.has_reserve_after() ? ToDuration(args.reserve_after()) : kDefaultReserveAfter;
    if (reserve_after < absl::ZeroDuration()) return Invalid("reserveAfter: must not be negative");
    return std::make_unique<GroupLocality>(
        Settings{std::move(levels), timeout, percent / 100.0, reserve_after});
  }

  explicit GroupLocality(Settings settings) : settings_(std::move(settings)) {}

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    const auto& groups = settings_.GroupsOf(input.cluster);
    const bool member = HasPodGroupSpec(input.pod);
    if (!member && !groups.MayHold(settings_.timeout)) return Stages{};
    if (member) return PrepareMember(input);
    BERTH_ASSIGN_OR_RETURN(Holds holds, Holds::Against(input, {}, settings_));
    return HoldStages(std::make_shared<const Holds>(std::move(holds)));
  }

  std::vector<std::vector<const NodeInfo*>> Domains(const Symbol& within, NodeSpan touching,
                                                    const ClusterView& cluster) const override {
    const NetworkTopology network(cluster, settings_.levels, within);
    std::vector<bool> listed(network.tree().size());
    std::vector<std::vector<const NodeInfo*>> domains;
    for (const NodeInfo* node : touching) {
      const std::optional<DomainId> domain = network.DomainOf(*node);
      if (!domain || listed[*domain]) continue;
      listed[*domain] = true;
      const NodeSpan nodes = network.NodesIn(*domain);
      domains.emplace_back(nodes.begin(), nodes.end());
    }
    return domains;
  }

  absl::Duration reserve_after() const override { return settings_.reserve_after; }

 private:
  absl::StatusOr<Stages> PrepareMember(const CycleInput& input) const {
    const absl::StatusOr<PodGroupSpec> spec = PodGroupSpecOf(input.pod, input.cluster);
    if (!spec.ok()) {
      const std::string text = Message(spec.status());
      if (absl::IsUnavailable(spec.status())) return RefuseEverywhere({{text, text}});
      return RefuseAnnotation(Symbol(text.substr(0, text.find(':'))), spec.status());
    }
    BERTH_ASSIGN_OR_RETURN(GroupFit made, GroupFit::Of(input, *spec, settings_));
    const auto fit = std::make_shared<const GroupFit>(std::move(made));
    Stages stages = spec->within.empty() ? HoldStages({fit, &fit->holds()}) : WithinStages(fit);
    // berth.dev/spread decides where the pod goes within its domain.
    const bool spread = !Trim(input.pod.annotations[names::kSpread].view()).empty();
    const bool alone = spec->sized && spec->size == 1 && !spec->size_is_annotated;
    if (!spread && !alone && !spec->placed_by_kueue) {
      stages.score = [fit](NodeSpan nodes, std::span<int64_t> scores) {
        return fit->Score(nodes, scores);
      };
    }
    return stages;
  }

  const Settings settings_;
};

BERTH_REGISTER_PLUGIN("GroupLocality", v1::GroupLocalityArgs, GroupLocality::Create);

}  // namespace
}  // namespace berth::group
