#include "federation/reconcile/progress.h"

#include <algorithm>

#include "kube/model/describe.h"

namespace berth::federation {
namespace {

// Each try starts pods that will likely fail again.
constexpr absl::Duration kRetryUnready = absl::Hours(1);

bool HasAll(const MemberManifests& manifests, Store& store) {
  return IsUpToDate(manifests.workload, store) &&
         std::ranges::all_of(manifests.dependencies,
                             [&](const DesiredObject& each) { return IsUpToDate(each, store); });
}

bool IsReadyElsewhere(const WorkloadState& workload, const Symbol& member) {
  return workload.progress.at(member).current &&
         std::ranges::any_of(workload.progress,
                             [](const auto& entry) { return entry.second.ready; });
}

}  // namespace

std::optional<Notice> TroubleOf(const MemberWorkload& member_copy) {
  const UnstructuredPtr& copy = member_copy.copy;
  const PodPtr& pod = member_copy.failing_pod;
  const std::string of_pod = pod ? fmt::format("pod {}: {}", pod->key.name, pod->start_error) : "";
  if (copy && copy->observed && copy->deadline_exceeded_at) {
    return Notice{
        "ProgressDeadlineExceeded",
        fmt::format("its rollout has stopped making progress{}{}", pod ? "; " : "", of_pod)};
  }
  return pod ? std::optional(Notice{pod->start_error.str(), of_pod}) : std::nullopt;
}

MemberProgress ProgressOf(const WorkloadState& workload, const MemberWorkload& member_copy,
                          int64_t wanted, const std::optional<Notice>& fault) {
  const UnstructuredPtr& copy = member_copy.copy;
  const auto manifests = workload.manifests_by_member.find(member_copy.view->member.name);
  MemberProgress progress{.current = manifests != workload.manifests_by_member.end() &&
                                     HasAll(manifests->second, member_copy.view->store)};
  if (!progress.current) {
    progress.why_not = fault ? fault->message : "it has yet to get the change";
    return progress;
  }
  const int64_t updated = copy->observed ? copy->updated : 0;
  progress.ready = copy->observed && updated >= copy->pods && copy->available >= wanted;
  if (progress.ready) return progress;
  const std::optional<Notice> trouble = TroubleOf(member_copy);
  progress.why_not = trouble ? fmt::format("{} ({})", trouble->message, trouble->reason)
                             : fmt::format("of {}, {} updated and {} available",
                                           Count(wanted, "replica"), updated, copy->available);
  if (trouble && trouble->message.ends_with(trouble->reason)) progress.why_not = trouble->message;
  if (copy->observed) progress.failed_at = copy->deadline_exceeded_at;
  return progress;
}

bool LimitShareIfUnready(WorkloadState& workload, const MemberWorkload& member_copy,
                         WorkloadStatus::ClusterStatus& cluster_status,
                         const ReconcileContext& context) {
  const Symbol& name = cluster_status.name;
  const int64_t ready = cluster_status.ready;
  if (cluster_status.limit || ready >= std::min(cluster_status.share, member_copy.scheduled)) {
    workload.unready.erase(name);
    const bool mended = cluster_status.limit &&
                        cluster_status.limit->why.reason == kUnreadyReason &&
                        ready > cluster_status.limit->replicas;
    if (mended) cluster_status.limit.reset();
    return mended;
  }
  WorkloadState::Wait& wait =
      workload.unready.try_emplace(name, WorkloadState::Wait{context.now, ready}).first->second;
  // Pods that crash and restart make no progress.
  if (ready > wait.count) wait = {context.now, ready};
  const std::optional<absl::Duration>& tolerated = workload.propagation().move_unready_after;
  const absl::Time due = wait.since + tolerated.value_or(context.timing.move_pending_after);
  if (context.now < due) {
    workload.wake_at = std::min(workload.wake_at, due);
    return false;
  }
  const std::optional<Notice> trouble = TroubleOf(member_copy);
  const Notice why{
      std::string(kUnreadyReason),
      fmt::format("its pods stayed unready{}", trouble ? ": " + trouble->message : "")};
  const bool has_data =
      member_copy.copy_counts.has_data && !workload.propagation().move_without_data;
  if (tolerated && IsReadyElsewhere(workload, name) && !workload.IsStateful() && !has_data &&
      !workload.placement().RunsEverywhere()) {
    cluster_status.limit = {ready, why, context.now + kRetryUnready};
    return true;
  }
  workload.status.problems.push_back({why.reason, fmt::format("{}: {}", name, why.message), name});
  return false;
}

bool Autoscale(WorkloadState& workload, std::span<const MemberWorkload> copies,
               const ReconcileContext& context) {
  if (!workload.autoscaler || workload.total == 0) return false;
  const Resource& original = *workload.binding->autoscaler;
  std::vector<TotalAutoscaler::Reading> readings;
  for (const MemberWorkload& each : copies) {
    if (each.share == 0) continue;
    readings.push_back(
        {each.view->member.name, each.share, each.copy_counts.ready,
         each.view->IsWritable() ? each.view->store.Find(ObjectId::Of(original)) : nullptr});
  }
  TotalAutoscaler& autoscaler = *workload.autoscaler;
  const int64_t before = autoscaler.total();
  autoscaler.Update(AutoscalerSpec::Parse(original.json), readings, context.timing.metrics_delay,
                    context.now);
  for (const Symbol& name : autoscaler.silent()) {
    workload.status.problems.push_back(
        {"NoMetrics",
         fmt::format("{}: its copy of {} reports no metric", name, original.Describe()), name});
  }
  if (autoscaler.is_waiting())
    workload.wake_at = std::min(workload.wake_at, context.now + context.timing.probe_interval);
  return autoscaler.total() != before;
}

}  // namespace berth::federation
