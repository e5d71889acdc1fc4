#include <algorithm>

#include "base/text.h"
#include "kube/model/describe.h"
#include "plugins/api/registry.h"
#include "plugins/stock/device_findings.h"

namespace berth::dra {
namespace {

using Outcome = Allocator::Outcome;

// Checks the nodes for the claims of one pod.
class FirstFit {
 public:
  FirstFit(const CycleInput& input, PodClaims claims)
      : input_(input),
        claims_(std::move(claims)),
        answers_(input.cluster.Track<NodeAnswers<PodClaims, Answer>>().For(claims_)) {}

  const PodClaims& claims() const { return claims_; }

  absl::Status Filter(NodeSpan nodes, std::span<Verdict> verdicts) {
    failed_on_ = nullptr;
    for (size_t i = 0; i < nodes.size(); ++i) verdicts[i] = Check(*nodes[i]);
    if (failed_on_ != nullptr) std::ranges::fill(verdicts, Verdict::Unresolvable(kFailed));
    return absl::OkStatus();
  }

  Findings Explain(const NodeInfo& node) {
    if (const PodClaims::Use* use = claims_.UnavailableOn(node.node())) {
      return {
          {std::string(kElsewhere), fmt::format("claim {} is allocated for the nodes with {}",
                                                use->key.name, Describe(*use->allocation->nodes))}};
    }
    const Outcome outcome = On(node).outcome;
    if (outcome == Outcome::kTooCostly) return {{std::string(kTooCostly), std::string(kTooCostly)}};
    if (outcome == Outcome::kUnavailable) return WhyUnavailable(claims_, node, input_);
    const NodeInfo& culprit = outcome == Outcome::kError ? node : *failed_on_;
    int64_t budget = Allocator::kBudget;
    Allocator allocator(claims_, culprit, input_.cluster, budget);
    allocator.FirstFit();
    return {{std::string(kFailed), fmt::format("{}: {}", kFailed, allocator.error()), 0.5,
             WhyUnavailable(claims_, culprit, input_)[0].remedies}};
  }

  // As from 1.35: the earlier the alternatives that a node can meet, the better.
  absl::Status Score(NodeSpan nodes, std::span<int64_t> scores) {
    for (size_t i = 0; i < nodes.size(); ++i) scores[i] = On(*nodes[i]).preference;
    ScaleToHighest(scores);
    return absl::OkStatus();
  }

  int64_t Room(const NodeInfo& node) {
    Answer answer = On(node);
    if (answer.outcome != Outcome::kAllocated) return kMaxAmount;
    if (answer.room > 0) return answer.room;
    int64_t budget = Allocator::kBudget;
    Allocator allocator(claims_, node, input_.cluster, budget);
    answer.room = allocator.FirstFit() == Outcome::kAllocated ? allocator.CountCopies() : 1;
    return answers_->Set(node, answer).room;
  }

  PodDevicesPtr Allocate(const NodeInfo& node) const {
    int64_t budget = Allocator::kBudget;
    Allocator allocator(claims_, node, input_.cluster, budget);
    return allocator.FirstFit() == Outcome::kAllocated ? allocator.Result() : nullptr;
  }

 private:
  struct Answer {
    Outcome outcome = Outcome::kTooCostly;
    bool held_by_others = false;  // Some of the node's devices are in use.
    int64_t preference = 0;
    int64_t room = 0;  // 0 until it is asked for.
  };

  static constexpr std::string_view kElsewhere = "a claim's devices are on another node";
  static constexpr std::string_view kUnavailable = "cannot allocate all claims";
  static constexpr std::string_view kFailed = "an error in allocating ends the whole attempt";
  static constexpr std::string_view kTooCostly =
      "not judged: its selectors or requests are too costly to work out";

  Answer On(const NodeInfo& node) {
    constexpr size_t kMaxAlternatives = 8;
    if (const Answer* known = answers_->Find(node)) return *known;
    if (budget_ < 0) return {};
    Allocator allocator(claims_, node, input_.cluster, budget_);
    Answer answer{allocator.FirstFit(),
                  std::ranges::any_of(allocator.devices().entries,
                                      [](const auto& entry) { return !entry.holders.empty(); })};
    const Allocator::Slot* last = nullptr;
    for (const auto& [slot, device] : allocator.picks()) {
      if (std::exchange(last, slot) != slot && slot->request->name != slot->request->parent)
        answer.preference +=
            static_cast<int64_t>(kMaxAlternatives - std::min(slot->rank, kMaxAlternatives));
    }
    // The next cycle has a new budget, and goes on from here.
    return budget_ < 0 ? Answer() : answers_->Set(node, answer);
  }

  Verdict Check(const NodeInfo& node) {
    // kube-scheduler tries the other claims even there, and may meet an error.
    if (has_allocated_ && claims_.UnavailableOn(node.node()) != nullptr &&
        (input_.allocated_by != AllocatedBy::kSimulation || On(node).outcome != Outcome::kError))
      return Verdict::Unresolvable(kElsewhere);
    const Answer answer = On(node);
    if (answer.outcome == Outcome::kAllocated) return Verdict::Fits();
    // kube-scheduler preempts nothing for devices.
    if (answer.outcome == Outcome::kUnavailable && !MayHaveUnseenDevices())
      return {kUnavailable, claims_.by_berth && answer.held_by_others};
    if (input_.allocated_by == AllocatedBy::kScheduler) return Verdict::Fits();
    if (answer.outcome == Outcome::kTooCostly) return Verdict::Unresolvable(kTooCostly);
    if (failed_on_ == nullptr && IsReached(node)) failed_on_ = &node;
    return Verdict::Unresolvable(kFailed);
  }

  // kube-scheduler may be able to read a slice that Berth cannot.
  bool MayHaveUnseenDevices() {
    if (input_.allocated_by != AllocatedBy::kScheduler) return false;
    if (!has_unreadable_slice_) {
      has_unreadable_slice_ =
          std::ranges::any_of(input_.cluster.objects(Kind::kResourceSlice),
                              [](const auto& entry) { return !entry.second->unreadable.empty(); });
    }
    return *has_unreadable_slice_;
  }

  // `explain` runs this filter even on nodes that an earlier one refuses.
  bool IsReached(const NodeInfo& node) const {
    const Resources& asked = input_.pod.request.total;
    return input_.pod.MayUse(node.node()) && asked.cpu <= node.Free(names::kCpu) &&
           asked.memory <= node.Free(names::kMemory);
  }

  const CycleInput input_;
  const PodClaims claims_;
  const bool has_allocated_ =
      std::ranges::any_of(claims_.uses, [](const PodClaims::Use& use) { return !!use.allocation; });
  const std::shared_ptr<NodeAnswers<PodClaims, Answer>::Table> answers_;
  int64_t budget_ = Allocator::kBudget;
  const NodeInfo* failed_on_ = nullptr;
  std::optional<bool> has_unreadable_slice_;
};

// For claims that no node can serve, or that Berth cannot judge.
Stages RefuseClaims(const PodClaims& claims, const CycleInput& input) {
  Findings findings;
  if (!claims.unjudged.empty()) {
    const std::string text = "not judged: " + claims.unjudged;
    return RefuseEverywhere({{text, text}});
  }
  for (const PodClaims::Error& error : claims.errors) {
    if (std::ranges::count(findings, error.Describe(), &Finding::cause) == 0)
      findings.push_back(FindingOf(error, input));
  }
  return RefuseEverywhere(std::move(findings));
}

bool HasAlternatives(const PodClaims::Use& use) {
  return std::ranges::any_of(use.spec->requests, [](auto& each) { return each.size() > 1; });
}

class DynamicResources final : public Plugin {
 public:
  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    PodClaims claims = PodClaims::Of(input.pod, input.cluster, input.allocated_by);
    if (claims.empty()) return WithoutPodState({});
    const bool is_known = claims.errors.empty() && claims.unjudged.empty();
    // kube-scheduler has checked them, and Berth may lack the right to read them.
    if (input.allocated_by == AllocatedBy::kScheduler &&
        (!is_known || input.cluster.objects(Kind::kResourceSlice).empty()))
      return Stages{};
    if (!is_known) return RefuseClaims(claims, input);

    const auto fit = std::make_shared<FirstFit>(input, std::move(claims));
    const std::vector<PodClaims::Use>& uses = fit->claims().uses;
    Stages stages{.filter = std::bind_front(&FirstFit::Filter, fit),
                  .explain = std::bind_front(&FirstFit::Explain, fit),
                  .allocate = std::bind_front(&FirstFit::Allocate, fit)};
    if (std::ranges::any_of(uses, HasAlternatives) &&
        (fit->claims().by_berth || !fit->claims().up_to_134))
      stages.score = std::bind_front(&FirstFit::Score, fit);
    // The first copy decides where a shared claim is.
    if (std::ranges::none_of(uses, [](auto& use) { return use.is_shared && !use.allocation; }))
      stages.room = std::bind_front(&FirstFit::Room, fit);
    // A victim may be the last consumer of a shared claim.
    if (std::ranges::any_of(uses, &PodClaims::Use::is_shared)) return stages;
    return WithoutPodState(std::move(stages));
  }

  bool LimitsGroupRoom() const override { return true; }
};

BERTH_REGISTER_PLUGIN_TYPE("DynamicResources",
                           PluginType{.origin = Origin::kStock,
                                      .create = [](const google::protobuf::Message*)
                                          -> absl::StatusOr<std::unique_ptr<Plugin>> {
                                        return std::make_unique<DynamicResources>();
                                      }});

}  // namespace
}  // namespace berth::dra
