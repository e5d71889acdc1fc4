#include "federation/reconcile/staging.h"

#include <algorithm>

#include "federation/planner/rollout_check.h"
#include "federation/policy/manifest.h"

namespace berth::federation {
namespace {

class Stages {
 public:
  Stages(PolicyState& policy, const NamespaceState& state, ReconcileContext& context)
      : policy_(policy),
        spec_(*policy.policy->propagation.rollout),
        state_(state),
        context_(context) {
    for (const ObjectId& id : policy.workloads) {
      for (const auto& [name, progress] : state.workloads.at(id).progress)
        parts_.push_back({&context.members.at(name), id.InNamespace(), &progress});
    }
    for (const auto& [name, objects] : policy.objects_by_member)
      parts_.push_back({&context.members.at(name), "", &objects.progress});
  }

  bool AreAllSent() const {
    return std::ranges::all_of(parts_, [](const Part& part) { return part.progress->current; });
  }

  StageReport Report(int stage, absl::Time since) const {
    using State = StageReport::State;
    StageReport report{State::kReady};
    bool any = false;
    bool any_suspended = false;
    for (const auto& [view, what, progress] : parts_) {
      const int its = spec_.StageOf(view->member);
      const bool suspended = policy_.DeliveryTo(view->member) == Delivery::kSuspended;
      (suspended ? any_suspended : any) |= its == stage;
      if (its > stage || suspended || progress->ready || report.state == State::kFailed) continue;
      const bool failed = progress->failed_at && *progress->failed_at >= since;
      if (!failed && report.state == State::kNotReady) continue;
      report = {failed ? State::kFailed : State::kNotReady,
                fmt::format("{}: {}{}{}", view->member.name, what, what.empty() ? "" : ": ",
                            progress->why_not)};
    }
    if (any) return report;
    if (IsLast(stage)) return {};
    if (any_suspended) return {State::kSuspended, "its clusters are suspended"};
    const auto could_show = [&](const auto& entry) {
      return spec_.StageOf(entry.second.member) == stage &&
             entry.second.health == ClusterHealth::kUp;
    };
    if (std::ranges::any_of(context_.members, could_show)) return {};
    return {State::kNoMember, "it matches no cluster that is ready"};
  }

  std::string Check(int stage) {
    if (context_.now < policy_.check_again_at) return policy_.why_blocked;
    std::string why;
    for (auto& [name, view] : context_.members) {
      if (why.empty() && spec_.StageOf(view.member) == stage) why = CheckMember(view);
    }
    if (!why.empty()) policy_.check_again_at = context_.now + context_.timing.probe_interval;
    return policy_.why_blocked = why;
  }

  RolloutInput::Stored Store() {
    const ObjectId id = Revision::IdOf(*policy_.object, policy_.revision.hash);
    if (context_.hub.Find(id)) return RolloutInput::Stored::kYes;
    const Notice* failure = context_.hub.LastFailure(id);
    if (failure != nullptr && (failure->reason == "Forbidden" || failure->reason == "Rejected"))
      return RolloutInput::Stored::kRefused;
    // Or it would be taken for an unused one.
    if (policy_.stored.revision == policy_.revision.hash)
      context_.hub.Send(policy_.revision.CreateWrite(*policy_.object), context_.now);
    policy_.wake_at = context_.now + absl::Milliseconds(250);
    return RolloutInput::Stored::kNotYet;
  }

 private:
  struct Part {
    const MemberView* view;
    std::string what;
    const MemberProgress* progress;
  };

  bool IsLast(int stage) const { return stage + 1 == std::ssize(spec_.stages); }

  std::string CheckMember(MemberView& view) const {
    const Member& member = view.member;
    // Nodes that an autoscaler would add are not played out.
    if (!view.IsWritable() || !member.estimated || !member.headroom.empty() ||
        policy_.DeliveryTo(member) == Delivery::kSuspended)
      return "";
    std::vector<std::string> changed;
    for (const ObjectId& id : policy_.workloads) {
      const WorkloadState& workload = state_.workloads.at(id);
      const auto manifests = workload.manifests_by_member.find(member.name);
      const UnstructuredPtr copy = view.store.Find(id);
      if (!copy || !id.IsWorkload() || workload.IsJob() ||
          manifests == workload.manifests_by_member.end() ||
          IsUpToDate(manifests->second.workload, view.store))
        continue;
      changed.push_back(
          WithCount(manifests->second.workload.json, "/spec/replicas", copy->replicas));
      for (const DesiredObject& dependency : manifests->second.dependencies) {
        if (dependency.id.IsClaim()) changed.push_back(dependency.json);
      }
    }
    if (changed.empty()) return "";
    const std::string why = WhyRolloutSticks(*view.cache, member, changed, context_.now);
    return why.empty() ? "" : fmt::format("{}: {}", member.name, why);
  }

  PolicyState& policy_;
  const RolloutSpec& spec_;
  const NamespaceState& state_;
  ReconcileContext& context_;
  std::vector<Part> parts_;
};

}  // namespace

RolloutStatus NextRolloutStatus(PolicyState& policy, const NamespaceState& state,
                                ReconcileContext& context) {
  policy.wake_at = absl::InfiniteFuture();
  const UnstructuredPtr live = context.hub.Find(ObjectId::Of(*policy.policy));
  Stages stages(policy, state, context);
  const RolloutStep step = AdvanceRollout(RolloutStatus::Parse(live->status),
                                          {.spec = *policy.policy->propagation.rollout,
                                           .revision = policy.revision.hash,
                                           .request = live->Annotation(kRolloutRequestKey).str(),
                                           .has_good = policy.good != nullptr,
                                           .all_sent = stages.AreAllSent(),
                                           .now = context.now,
                                           .report = std::bind_front(&Stages::Report, &stages),
                                           .check = std::bind_front(&Stages::Check, &stages),
                                           .store = std::bind_front(&Stages::Store, &stages)});
  policy.wake_at = std::min(policy.wake_at, step.wake_at);
  if (step.status.phase == RolloutStatus::Phase::kBlocked)
    policy.wake_at = std::min(policy.wake_at, context.now + context.timing.probe_interval);
  return step.status;
}

}  // namespace berth::federation
