#include <algorithm>

#include "base/text.h"
#include "group_locality.pb.h"
#include "plugins/api/registry.h"
#include "plugins/group_locality/prospects.h"

namespace berth::group {
namespace {

constexpr absl::Duration kDefaultTimeout = absl::Minutes(2);
constexpr int32_t kDefaultPercent = 50;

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

Stages Respecting(const std::shared_ptr<const Holds>& holds) {
  if (holds->kept().empty()) return {};
  return {.filter = EachNode([holds](const NodeInfo& node) { return holds->Check(node); }),
          .explain = [holds](const NodeInfo& node) { return holds->Explain(node); },
          .room = [holds](const NodeInfo& node) { return holds->Room(node); }};
}

Stages Confining(const std::shared_ptr<const Prospects>& prospects) {
  return {.filter = EachNode([prospects](const NodeInfo& node) { return prospects->Check(node); }),
          .explain = [prospects](const NodeInfo& node) { return prospects->Explain(node); },
          .notes = [prospects] { return prospects->Notes(); }};
}

class GroupLocality final : public Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(const v1::GroupLocalityArgs& args) {
    ASSIGN_OR_RETURN(std::vector<Symbol> levels, LevelsFrom(args));
    const absl::Duration timeout = args.has_hold_timeout()
                                       ? absl::Seconds(args.hold_timeout().seconds()) +
                                             absl::Nanoseconds(args.hold_timeout().nanos())
                                       : kDefaultTimeout;
    if (timeout <= absl::ZeroDuration()) return Invalid("holdTimeout: must be above 0");
    const int32_t percent = args.has_max_held_percent() ? args.max_held_percent() : kDefaultPercent;
    if (percent < 0 || percent > 100)
      return Invalid("maxHeldPercent: must be from 0 to 100, not {}", percent);
    ASSIGN_OR_RETURN(RoomCounter room, RoomCounter::Create());
    return std::make_unique<GroupLocality>(
        Terms{std::move(levels), timeout, percent / 100.0, std::move(room)});
  }

  explicit GroupLocality(Terms terms) : terms_(std::move(terms)) {}

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    const auto& roster = input.cluster.Track<Roster>();
    const bool member = HasWish(input.pod);
    if (!member && !roster.MayHold(terms_.timeout)) return Stages{};
    roster.Expire(terms_.memory());
    if (member) return PrepareMember(input);
    ASSIGN_OR_RETURN(Holds holds, Holds::Against(input, {}, terms_));
    return Respecting(std::make_shared<const Holds>(std::move(holds)));
  }

 private:
  absl::StatusOr<Stages> PrepareMember(const CycleInput& input) const {
    const absl::StatusOr<Wish> wish = WishOf(input.pod);
    if (!wish.ok()) {
      const bool of_size = Message(wish.status()).starts_with(kSizeKey.view());
      return RefuseAnnotation(of_size ? kSizeKey : kWithinKey, wish.status());
    }
    ASSIGN_OR_RETURN(Prospects made, Prospects::Of(input, *wish, terms_));
    const auto prospects = std::make_shared<const Prospects>(std::move(made));
    Stages stages =
        wish->within.empty() ? Respecting({prospects, &prospects->holds()}) : Confining(prospects);
    // A pod that asks to be spread has said how it wants to lie within its domain.
    if (Trim(input.pod.annotations[names::kSpread].view()).empty()) {
      stages.score = [prospects](NodeSpan nodes, std::span<int64_t> scores) {
        prospects->Score(nodes, scores);
        return absl::OkStatus();
      };
    }
    return stages;
  }

  const Terms terms_;
};

REGISTER_PLUGIN("GroupLocality", v1::GroupLocalityArgs, GroupLocality::Create);

}  // namespace
}  // namespace berth::group
