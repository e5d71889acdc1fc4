#include "federation/reconcile/replanning.h"

#include <algorithm>

#include "base/text.h"
#include "federation/reconcile/data_rules.h"
#include "federation/reconcile/division.h"
#include "federation/reconcile/render.h"
#include "kube/decode/common.h"

namespace berth::federation {
namespace {

std::vector<WorkloadState*> DueIn(NamespaceState& state, const std::set<ObjectId>& workloads) {
  std::vector<WorkloadState*> due;
  for (auto& [id, workload] : state.workloads) {
    if ((state.has_workload_affinity || workloads.contains(id)) && workload.errors.empty())
      due.push_back(&workload);
  }
  return due;
}

// A Job is divided once.
bool IsDividedJob(const WorkloadState& workload) {
  return workload.IsJob() && workload.status.Sum(&WorkloadStatus::ClusterStatus::share) > 0;
}

Plan PlanOnRecord(const WorkloadStatus& status) {
  Plan plan{.unplaced = std::max<int64_t>(
                status.desired - status.Sum(&WorkloadStatus::ClusterStatus::share), 0)};
  if (plan.unplaced > 0) plan.phase = Phase::kPartialSchedule;
  for (const WorkloadStatus::ClusterStatus& cluster_status : status.clusters)
    plan.clusters.push_back(
        {cluster_status.name, cluster_status.share, cluster_status.share, cluster_status.reason});
  return plan;
}

std::vector<Notice> EditsTooLate(const WorkloadState& job) {
  const Placement& placement = job.binding->policy().placement;
  const Resource& source = job.binding->workload;
  const int64_t total = std::min(placement.total.value_or(source.replicas), source.MostReplicas());
  if (placement.duplicated || total == job.status.desired) return {};
  return {
      {"NotHonoured", fmt::format("the Job was divided for a total of {}, and is not divided again",
                                  job.status.desired)}};
}

// As an autoscaler takes it.
std::string PodSelectorOf(const Resource& workload) {
  Document document;
  std::vector<std::string> terms;
  const Field spec = (*document.Parse(workload.json))["spec"];
  const Field labels = spec["selector"]["matchLabels"];
  for (const auto& [key, value] :
       DecodeLabels(labels.present() ? labels : spec["template"]["metadata"]["labels"]))
    terms.push_back(fmt::format("{}={}", key, value));
  return Join(terms, ",");
}

// The total is that of the last plan, or what the members' own autoscalers had come to.
void ResumeAutoscaling(WorkloadState& workload, const ReconcileContext& context) {
  if (!workload.binding->ScalesTotal()) workload.autoscaler.reset();
  if (!workload.binding->ScalesTotal() || workload.autoscaler) return;
  int64_t running = 0;
  for (const auto& [name, view] : context.members) {
    if (const UnstructuredPtr copy = view.store.Find(workload.id)) running += copy->replicas;
  }
  const int64_t total =
      std::max(workload.status.desired, workload.propagation().retain_replicas ? running : 0);
  workload.highest_total = std::max(workload.highest_total, total);
  if (total > 0) workload.autoscaler.emplace(total, context.now);
}

PlanChange ChangeOf(const WorkloadState& workload) {
  std::vector<std::string> refused;
  for (const WorkloadStatus::ClusterStatus& cluster_status : workload.status.clusters) {
    if (cluster_status.share == 0)
      refused.push_back(fmt::format("{}: {}", cluster_status.name, cluster_status.reason));
  }
  return {workload.id, workload.status.phase, workload.status.DescribeShares(),
          Join(refused, "; ")};
}

}  // namespace

void Replanning::OpenModels() {
  if (std::exchange(has_models_, true)) return;
  for (auto& [name, view] : context_.members) {
    if (!view.IsWritable()) continue;
    // Without a model its room has no limit, until replicas stay Pending.
    if (auto model = view.OpenModel(context_.now); model.ok())
      observations_.models[name] = *std::move(model);
  }
}

void Replanning::Prepare(WorkloadState& workload) const {
  WorkloadStatus& status = workload.status;
  if (status.clusters.empty()) {
    // With no record, what runs is all that is known of the last plan.
    for (const auto& [name, view] : context_.members) {
      const UnstructuredPtr copy = view.store.Find(workload.id);
      const WorkloadPtr theirs = workload.Adopts() ? view.FindAdoptable(workload.id) : nullptr;
      if (copy && workload.IsSourceOf(*copy)) {
        status.clusters.push_back({name, copy->replicas});
      } else if (theirs) {
        status.clusters.push_back({name, theirs->replicas});
      } else if (!view.node_summary) {
        status.clusters.push_back({.name = name, .reason = std::string(kNotYetSeen)});
      }
    }
    status.desired = status.Sum(&WorkloadStatus::ClusterStatus::share);
  }
  ResumeAutoscaling(workload, context_);
  const bool edited = std::exchange(status.revision, workload.revision) != workload.revision;
  if (edited) {
    workload.waits.clear();
    workload.unready.clear();
  }
  for (WorkloadStatus::ClusterStatus& cluster_status : status.clusters) {
    if (cluster_status.limit && (edited || cluster_status.limit->until <= context_.now))
      cluster_status.limit.reset();
  }
}

void Replanning::Resume(NamespaceState& state, const std::set<ObjectId>& workloads) {
  state.hub.members.clear();
  for (const auto& [name, view] : context_.members) state.hub.members.push_back(view.member);
  for (WorkloadState* workload : DueIn(state, workloads)) {
    Prepare(*workload);
    if (!IsDividedJob(*workload)) continue;
    workload->limited_by_room = false;
    std::erase_if(workload->shortfalls, [](const Notice& n) { return n.reason == "NotHonoured"; });
    std::ranges::move(EditsTooLate(*workload), std::back_inserter(workload->shortfalls));
    ApplyPlan(*workload, PlanOnRecord(workload->status), state.hub);
    for (const auto& [name, manifests] : workload->manifests_by_member) {
      const WorkloadStatus::ClusterStatus& cluster_status = *workload->status.Find(name);
      const auto view = context_.members.find(name);
      if (cluster_status.job.empty() && view != context_.members.end())
        view->second.Assume(manifests.workload, cluster_status.share, context_.now);
    }
  }
}

void Replanning::Run(NamespaceState& state, const std::set<ObjectId>& workloads) {
  std::vector<PolicyBinding> bindings;
  for (const WorkloadState* workload : DueIn(state, workloads)) {
    if (IsDividedJob(*workload)) continue;
    // A template that has yet to prove itself moves no replica.
    bindings.push_back(workload->good_binding.value_or(*workload->binding));
    if (workload->autoscaler) bindings.back().autoscaled_total = workload->autoscaler->total();
  }
  if (bindings.empty()) return;
  OpenModels();
  observations_.divide = [&](const PolicyBinding& binding, const WorkloadInfo& workload_info,
                             int64_t total, std::vector<ClusterInfo> clusters) {
    return DivideLive(state.workloads.at(ObjectId::Of(binding.workload)), state.hub,
                      context_.members, workload_info, total, std::move(clusters));
  };
  Problems for_lint;
  for (WorkloadPlan& each : PlanWorkloads(state.hub, bindings, observations_, for_lint)) {
    WorkloadState& workload = state.workloads.at(ObjectId::Of(each.binding->workload));
    if (!each.note.empty()) workload.shortfalls.push_back({"UnknownScheduler", each.note});
    if (workload.binding->ScalesTotal() && !workload.autoscaler && each.total > 0)
      workload.autoscaler.emplace(each.total, context_.now);
    ApplyPlan(workload, each.status.ok() ? absl::StatusOr<Plan>(std::move(each.plan)) : each.status,
              state.hub);
  }
}

void Replanning::AssumeShares(NamespaceState& state, const std::set<ObjectId>& workloads) {
  for (const WorkloadState* workload : DueIn(state, workloads)) {
    for (const auto& [name, manifests] : workload->manifests_by_member) {
      const WorkloadStatus::ClusterStatus* planned = workload->status.Find(name);
      const auto view = context_.members.find(name);
      if (planned != nullptr && planned->job.empty() && planned->share > planned->replicas &&
          view != context_.members.end())
        view->second.Assume(manifests.workload, planned->share, context_.now);
    }
  }
}

void Replanning::ApplyPlan(WorkloadState& workload, const absl::StatusOr<Plan>& plan,
                           const Hub& hub) {
  auto manifests_by_member =
      plan.ok() ? RenderManifests(workload, *workload.binding, *plan, hub, context_)
                : plan.status();
  if (!manifests_by_member.ok()) {
    workload.failure = {"Invalid", Message(manifests_by_member.status())};
    return;
  }
  workload.failure.reset();
  workload.manifests_by_member = *std::move(manifests_by_member);
  workload.good_by_member.clear();
  if (workload.good_binding) {
    workload.good_by_member =
        RenderManifests(workload, *workload.good_binding, *plan, hub, context_)
            .value_or(workload.good_by_member);
  }
  if (workload.HasRecord()) workload.record = RenderRecord(workload, *plan, context_.hub_id);

  WorkloadStatus& status = workload.status;
  const std::string before = status.phase + status.DescribeShares();
  std::vector<WorkloadStatus::ClusterStatus> parts;
  for (const Plan::Cluster& cluster : plan->clusters) {
    const WorkloadStatus::ClusterStatus* last = status.Find(cluster.name);
    WorkloadStatus::ClusterStatus& cluster_status =
        parts.emplace_back(last != nullptr ? *last : WorkloadStatus::ClusterStatus{cluster.name});
    if (cluster.replicas > cluster_status.share) workload.waits.erase(cluster.name);
    cluster_status.share = cluster.replicas;
    cluster_status.reason = cluster.reason;
  }
  status.clusters = std::move(parts);
  status.phase = PhaseName(plan->phase);
  status.desired = status.Sum(&WorkloadStatus::ClusterStatus::share) + plan->unplaced;
  status.selector = PodSelectorOf(workload.binding->workload);
  if (status.phase + status.DescribeShares() != before) changes_.push_back(ChangeOf(workload));
}

}  // namespace berth::federation
