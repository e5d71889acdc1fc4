#include "cli/live_plan.h"

#include "base/text.h"
#include "cli/terminal.h"

namespace berth::cli {
namespace {

using federation::WorkloadState;

// KubeFed's and Karmada's own policies are not the controller's.
bool IsForController(const federation::Policy& policy) {
  return policy.dialect == federation::Dialect::kBerth ||
         federation::ObjectId::Of(policy).IsFederated();
}

federation::WorkloadPlan PlanOf(const WorkloadState& workload,
                                const federation::MemberViews& members) {
  const federation::WorkloadStatus& status = workload.status;
  federation::WorkloadPlan plan{workload.binding,
                                workload.IsJob() ? status.desired : workload.total};
  for (const auto phase : {federation::Phase::kPartialSchedule, federation::Phase::kNoSchedule}) {
    if (status.phase == PhaseName(phase)) plan.plan.phase = phase;
  }
  plan.plan.unplaced =
      status.desired - status.Sum(&federation::WorkloadStatus::ClusterStatus::share);
  for (const auto& cluster : status.clusters) {
    const auto view = members.find(cluster.name);
    const auto copy = view != members.end() ? view->second.store.Find(workload.id) : nullptr;
    plan.plan.clusters.push_back(
        {cluster.name, copy ? copy->replicas : cluster.replicas, cluster.share, cluster.reason});
  }
  for (const federation::Notice& notice : workload.shortfalls) {
    if (notice.reason == "UnknownScheduler") plan.note = notice.message;
  }
  return plan;
}

absl::StatusOr<HubPlans> PlansOf(const federation::NamespaceState& state,
                                 const federation::MemberViews& members) {
  HubPlans plans{&state.hub};
  for (const auto& [id, workload] : state.workloads) {
    if (workload.IsInvalid()) return Invalid("{}", workload.status.problems.at(0).message);
    plans.workloads.push_back(PlanOf(workload, members));
  }
  for (const auto& [id, policy] : state.policies) {
    if (policy.policy->propagation.suspended || policy.IsRollingOut()) {
      Warn(fmt::format("{} is suspended or in a rollout, so some of this plan is held back",
                       id.ToString()));
    }
    if (policy.objects.objects.empty()) continue;
    const auto names = policy.objects_by_member | std::views::keys;
    plans.objects.push_back({policy.objects, {names.begin(), names.end()}});
  }
  return plans;
}

}  // namespace

absl::StatusOr<LivePlans> PlanAsController(const InputFlags& input, const MemberFlags& members,
                                           const federation::Hub& hub) {
  if (!input.NamesCluster() || !members.dumps.empty() || !members.capacity.empty() ||
      !members.current.empty() || !hub.unreadable.empty() ||
      std::ranges::none_of(hub.members,
                           [](const auto& member) { return member.location.from_server; }) ||
      !std::ranges::all_of(hub.policies, IsForController))
    return LivePlans();
  federation::Settings settings;
  BERTH_ASSIGN_OR_RETURN(settings.profiles, LoadProfiles(members.config));
  BERTH_ASSIGN_OR_RETURN(const Client client, input.source.Connect());
  auto preview =
      federation::Preview::Load(client, std::move(settings), hub.manifests, input.Namespace());
  if (!preview.ok() || (*preview)->Missing().size() == hub.members.size()) {
    Warn(fmt::format(
        "the members are taken to be empty and without limit, as they cannot be read: {}",
        preview.ok() ? (*preview)->Missing()[0].second : Message(preview.status())));
    return LivePlans();
  }
  LivePlans live{*std::move(preview)};
  for (const auto& [name, why] : live.preview->Missing())
    Warn(fmt::format("cluster {} is not ready: {}", name, why));
  for (const std::string& flag : members.lost) {
    for (const std::string_view name : Split(flag, ","))
      BERTH_RETURN_IF_ERROR(Within("--lose-cluster", live.preview->FailOver(Symbol(name))));
  }
  const federation::Reconciler& reconciler = live.preview->Plan();
  for (const auto& [ns, state] : reconciler.namespaces()) {
    if (!input.ns.empty() && ns != input.ns) continue;
    BERTH_ASSIGN_OR_RETURN(live.plans.emplace_back(), PlansOf(state, reconciler.members()));
  }
  return live;
}

}  // namespace berth::cli
