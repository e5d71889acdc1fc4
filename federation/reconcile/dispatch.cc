#include "federation/reconcile/dispatch.h"

#include <algorithm>

#include "federation/allocator/allocate.h"
#include "federation/reconcile/evidence.h"
#include "federation/reconcile/member_writer.h"
#include "federation/reconcile/progress.h"
#include "federation/reconcile/zones.h"
#include "kube/decode/quota_message.h"

namespace berth::federation {
namespace {

constexpr std::string_view kDataAdvice = "set moveWithoutData to let it start elsewhere, empty";

class Dispatcher {
 public:
  Dispatcher(WorkloadState& workload, ReconcileContext& context)
      : workload_(workload), status_(workload.status), context_(context) {}

  DispatchResult Run() && {
    status_.problems = workload_.errors;
    if (workload_.failure) status_.problems.push_back(*workload_.failure);
    workload_.wake_at = absl::InfiniteFuture();
    workload_.orphans.clear();
    workload_.progress.clear();
    status_.applied = status_.ready = !workload_.IsInvalid();
    Observe();
    if (workload_.IsInvalid()) {
      status_.phase = "Invalid";
      return result_;
    }
    for (const auto* notices : {&workload_.warnings, &workload_.shortfalls})
      status_.problems.insert(status_.problems.end(), notices->begin(), notices->end());
    for (const Symbol& name : workload_.held_by_data)
      Note(name, "HeldByData", fmt::format("{}; {}", status_.Find(name)->reason, kDataAdvice));
    if (workload_.IsJob()) {
      AdvanceJob();
    } else {
      AdvanceReplicas();
    }
    status_.ready &= status_.applied && status_.phase == "Scheduled";
    return result_;
  }

 private:
  void Observe() {
    for (WorkloadStatus::ClusterStatus& cluster_status : status_.clusters) {
      cluster_status.ready = 0;
      const auto member = context_.members.find(cluster_status.name);
      if (member == context_.members.end()) {
        cluster_status.replicas = 0;
        if (cluster_status.share == 0 || cluster_status.job == "Complete") continue;
        status_.ready = false;
        if (workload_.IsJob())
          Note(cluster_status.name, "MemberUnreachable", "it left with its part unfinished");
        continue;
      }
      MemberView& view = member->second;
      const MemberWorkload& member_copy = copies_.emplace_back(
          MemberWorkload{ObservedWorkload::Of(workload_.id, view), &view, cluster_status.share});
      cluster_statuses_.push_back(&cluster_status);
      if (view.health == ClusterHealth::kFailedOver && cluster_status.share == 0)
        cluster_status.replicas = 0;
      if (!view.IsWritable()) continue;
      cluster_status.replicas = member_copy.copy_counts.replicas;
      cluster_status.ready =
          std::min(member_copy.copy_counts.ready, member_copy.copy_counts.replicas);
    }
  }

  void Note(const Symbol& cluster, std::string reason, std::string_view message) {
    status_.problems.push_back(
        {std::move(reason), fmt::format("{}: {}", cluster, message), cluster});
  }

  void NoteOrphan(const MemberWorkload& member_copy, std::string why) {
    const Symbol& name = member_copy.view->member.name;
    workload_.orphans.push_back(
        {.cluster = name,
         .id = workload_.id,
         .workload = workload_.id,
         .policy = ObjectId::Of(workload_.binding->policy()),
         .why = std::move(why),
         .replicas = member_copy.copy_counts.replicas,
         .wanted = workload_.IsJob() || workload_.unselected.contains(name) ? 0 : member_copy.share,
         .has_data = member_copy.copy_counts.has_data});
  }

  const MemberManifests* ManifestsFor(const Symbol& member) const {
    const auto found = workload_.manifests_by_member.find(member);
    return found != workload_.manifests_by_member.end() ? &found->second : nullptr;
  }

  Delivery DeliveryTo(const Symbol& member) const {
    return workload_.policy_state->DeliveryTo(context_.members.at(member).member);
  }

  void Collect(const Symbol& member, MemberWriter& writer) {
    status_.applied &= writer.in_sync();
    if (writer.fault()) Note(member, writer.fault()->reason, writer.fault()->message);
    if (!writer.in_sync() && DeliveryTo(member) == Delivery::kSuspended)
      Note(member, "Suspended", "it is sent nothing");
    std::ranges::move(writer.TakeOrphans(), std::back_inserter(workload_.orphans));
  }

  void NoteUnwritable(const MemberWorkload& member_copy) {
    const Symbol& name = member_copy.view->member.name;
    workload_.waits.erase(name);
    workload_.unready.erase(name);
    if (member_copy.share == 0) return;
    status_.applied = false;
    workload_.progress[name] = {.why_not = "it is not ready"};
    if (member_copy.view->probe.sync == Probe::SyncState::kUnreachable)
      Note(name, "MemberUnreachable", "it is not ready, and keeps its share");
  }

  std::vector<std::string> ZoneAnnotations() const {
    std::vector<ZoneUse> uses;
    uses.reserve(copies_.size());
    for (const MemberWorkload& member_copy : copies_) {
      uses.push_back({member_copy.share,
                      member_copy.view->node_summary ? member_copy.view->node_summary->zones
                                                     : std::span<const Symbol>(),
                      member_copy.pods_by_zone});
    }
    return OtherReplicas(uses);
  }

  void TrackScaleDown() {
    const auto may_have_old_total = [&](const MemberWorkload& member_copy) {
      const std::optional<OriginAnnotation> recorded =
          member_copy.copy ? OriginAnnotation::Of(*member_copy.copy) : std::nullopt;
      return !member_copy.view->IsWritable() ||
             member_copy.view->store.HasUnseenWrite(workload_.id) ||
             (member_copy.copy && (!recorded || recorded->total > workload_.total));
    };
    if (workload_.highest_total <= workload_.total ||
        std::ranges::none_of(copies_, may_have_old_total))
      workload_.highest_total = workload_.total;
    status_.lowered_from = workload_.highest_total > workload_.total ? workload_.highest_total : 0;
  }

  void AdvanceReplicas() {
    const std::vector<RemovalVerdict> verdicts = ApplyRemovalRule(workload_, copies_, context_);
    const std::vector<std::string> zones = ZoneAnnotations();
    TrackScaleDown();
    for (size_t i = 0; i < copies_.size(); ++i) {
      const MemberWorkload& member_copy = copies_[i];
      WorkloadStatus::ClusterStatus& cluster_status = *cluster_statuses_[i];
      if (!member_copy.view->IsWritable()) {
        NoteUnwritable(member_copy);
        continue;
      }
      MemberWriter writer(workload_, member_copy, context_);
      if (ManifestsFor(cluster_status.name) != nullptr) {
        writer.Propagate(verdicts[i], zones[i]);
      } else {
        writer.UpdateExisting(verdicts[i]);
      }
      Collect(cluster_status.name, writer);
      NoteHold(member_copy, verdicts[i]);
      NoteProgress(member_copy, verdicts[i], writer.fault());
      CapShareIfStuckPending(member_copy, cluster_status, writer.fault());
    }
    for (size_t i = 0; i < copies_.size(); ++i) {
      if (copies_[i].view->IsWritable() &&
          LimitShareIfUnready(workload_, copies_[i], *cluster_statuses_[i], context_))
        result_ = DispatchResult::kPlanAgain;
    }
    if (Autoscale(workload_, copies_, context_)) result_ = DispatchResult::kPlanAgain;
  }

  void NoteProgress(const MemberWorkload& member_copy, const RemovalVerdict& verdict,
                    const std::optional<Notice>& fault) {
    const Symbol& name = member_copy.view->member.name;
    if (const std::optional<Notice> trouble = TroubleOf(member_copy))
      Note(name, trouble->reason, trouble->message);
    if (member_copy.share == 0) return;
    const bool retained = workload_.RetainsReplicas() && member_copy.copy;
    const MemberProgress& progress = workload_.progress[name] =
        ProgressOf(workload_, member_copy, retained ? verdict.replicas : member_copy.share, fault);
    status_.ready &= progress.ready;
  }

  void NoteHold(const MemberWorkload& member_copy, const RemovalVerdict& verdict) {
    const Symbol& name = member_copy.view->member.name;
    switch (verdict.hold) {
      case RemovalVerdict::Hold::kNone:
        break;
      case RemovalVerdict::Hold::kAwaitsReplacement:
        status_.applied = false;
        Note(name, "MoveBlocked", verdict.why);
        break;
      case RemovalVerdict::Hold::kData:
        // The claim may have been bound since the plan was made.
        workload_.limited_by_room = true;
        status_.applied = false;
        Note(name, "HeldByData", fmt::format("{}; {}", HeldByData(verdict.why), kDataAdvice));
        break;
      case RemovalVerdict::Hold::kOrphaned:
        NoteOrphan(member_copy, verdict.why);
        break;
    }
  }

  // A Job is sent only once its shares are in its record, so that no leader divides it again.
  bool AreSharesPersisted() const {
    const UnstructuredPtr record = context_.hub.Find(workload_.RecordId());
    const WorkloadStatus stored = WorkloadStatus::Parse(record ? record->status : "{}");
    return stored.source_uid == status_.source_uid &&
           stored.DescribeShares() == status_.DescribeShares();
  }

  // Returns whether the member has a run of another Job of this name.
  bool HandleOtherRun(const MemberWorkload& member_copy) {
    if (!member_copy.copy || workload_.IsSourceOf(*member_copy.copy) ||
        !member_copy.view->IsWritable())
      return false;
    status_.applied = false;
    if (std::optional<Notice> deletion = AnyDeletion(workload_.id, *member_copy.copy, context_)) {
      ScaleDownOrDelete(workload_.id, *member_copy.view, *std::move(deletion), context_);
    } else {
      NoteOrphan(member_copy,
                 "it was sent for another Job of this name, which no user is known to have "
                 "deleted; this one waits until that is pruned or adopted");
    }
    return true;
  }

  void AdvanceJob() {
    bool may_start = true;
    for (const MemberWorkload& member_copy : copies_) may_start &= !HandleOtherRun(member_copy);
    may_start = may_start && AreSharesPersisted();
    for (size_t i = 0; i < copies_.size(); ++i) {
      const MemberWorkload& member_copy = copies_[i];
      std::string& state = cluster_statuses_[i]->job;
      if (member_copy.view->IsWritable()) {
        AdvanceJobIn(member_copy, state, may_start);
      } else if (state.empty() || state == "Sent") {
        NoteUnwritable(member_copy);
      } else {
        status_.ready &= state == "Complete";
      }
    }
  }

  void NoteJobProgress(const Symbol& name, const std::string& state) {
    MemberProgress& progress = workload_.progress[name] = {!state.empty(), state == "Complete",
                                                           "its part of the Job has not finished"};
    if (state != "Failed") return;
    progress.why_not = "its part of the Job failed";
    progress.failed_at = context_.now;
  }

  void AdvanceJobIn(const MemberWorkload& member_copy, std::string& state, bool may_start) {
    const Symbol& name = member_copy.view->member.name;
    const MemberManifests* manifests = ManifestsFor(name);
    const bool is_ours = member_copy.copy && workload_.IsSourceOf(*member_copy.copy);
    if (is_ours)
      state = member_copy.copy->job_result.empty() ? "Sent" : member_copy.copy->job_result;
    const bool finished = !state.empty() && state != "Sent";
    RemovalVerdict verdict{
        .replicas = member_copy.share,
        .origin = {OriginAnnotation::Version::Of(*workload_.source),
                   OriginAnnotation::Version::Of(*workload_.policy), status_.desired}};
    if (finished && member_copy.view->unjoining) {
      verdict.deletes = true;
      verdict.removal = {"Unjoined", "its part of the Job has ended"};
    }
    MemberWriter writer(workload_, member_copy, context_);
    if (!member_copy.copy && state == "Sent") {
      Note(name, "Rejected", "the Job was deleted there, and is not sent again");
    } else if (manifests != nullptr && !finished && (is_ours || may_start)) {
      writer.Propagate(verdict, "");
    } else if (is_ours) {
      writer.UpdateExisting(verdict);
    } else if (manifests != nullptr && !finished) {
      status_.applied = false;
    }
    // Assume its pods as soon as it is divided, before it is sent.
    if (manifests != nullptr && state.empty())
      member_copy.view->Assume(manifests->workload, member_copy.share, context_.now);
    Collect(name, writer);
    if (const std::optional<Notice> trouble = finished ? std::nullopt : TroubleOf(member_copy))
      Note(name, trouble->reason, trouble->message);
    if (manifests != nullptr) NoteJobProgress(name, state);
    if (state == "Failed")
      Note(name, "JobFailed", "its part of the Job failed, and is not run again");
    if ((member_copy.view->unjoining || member_copy.view->member.draining) && is_ours && !finished)
      Note(name, "MoveBlocked", "a Job does not move; it has to finish there");
    status_.ready &= manifests == nullptr || state == "Complete" ||
                     (state == "Sent" && std::min(member_copy.copy_counts.ready,
                                                  member_copy.copy_counts.replicas) > 0);
  }

  static Notice WhyShort(const MemberWorkload& member_copy, const std::optional<Notice>& fault) {
    if (fault) return *fault;
    if (member_copy.copy && !member_copy.copy->failure.empty()) {
      const bool quota = IsQuotaMessage(member_copy.copy->failure);
      return {quota ? "QuotaExceeded" : "Rejected", member_copy.copy->failure};
    }
    if (member_copy.why_pending.empty()) return {"StuckPending", "its pods were not scheduled"};
    return {"StuckPending", "its pods stayed Pending: " + member_copy.why_pending.str()};
  }

  void CapShareIfStuckPending(const MemberWorkload& member_copy,
                              WorkloadStatus::ClusterStatus& cluster_status,
                              const std::optional<Notice>& fault) {
    if (cluster_status.limit && cluster_status.limit->why.reason != kUnreadyReason &&
        member_copy.scheduled > cluster_status.limit->replicas) {
      cluster_status.limit.reset();
      result_ = DispatchResult::kPlanAgain;
    }
    if (cluster_status.limit) {
      if (!fault)
        Note(cluster_status.name, cluster_status.limit->why.reason,
             cluster_status.limit->why.message);
      workload_.wake_at = std::min(workload_.wake_at, cluster_status.limit->until);
    }
    const bool retained = workload_.RetainsReplicas() && member_copy.copy;
    const Delivery delivery = DeliveryTo(cluster_status.name);
    const bool withheld =
        delivery == Delivery::kSuspended ||
        (delivery != Delivery::kCurrent && !member_copy.copy && workload_.good_by_member.empty());
    if (cluster_status.limit || retained || withheld ||
        member_copy.scheduled >= cluster_status.share) {
      workload_.waits.erase(cluster_status.name);
      return;
    }
    WorkloadState::Wait& wait =
        workload_.waits
            .try_emplace(cluster_status.name,
                         WorkloadState::Wait{context_.now, member_copy.scheduled})
            .first->second;
    if (std::exchange(wait.count, member_copy.scheduled) < member_copy.scheduled)
      wait.since = context_.now;
    const absl::Time due = wait.since + context_.timing.move_pending_after;
    const bool has_data =
        member_copy.copy_counts.has_data && !workload_.propagation().move_without_data;
    if (context_.now < due) {
      workload_.wake_at = std::min(workload_.wake_at, due);
    } else if (!workload_.IsStateful() && !has_data) {
      cluster_status.limit = {member_copy.scheduled, WhyShort(member_copy, fault),
                              context_.now + context_.timing.rebalance_interval};
      result_ = DispatchResult::kPlanAgain;
    } else if (!fault) {
      const Notice why = WhyShort(member_copy, fault);
      Note(cluster_status.name, why.reason, why.message);
    }
  }

  WorkloadState& workload_;
  WorkloadStatus& status_;
  ReconcileContext& context_;
  std::vector<MemberWorkload> copies_;
  std::vector<WorkloadStatus::ClusterStatus*> cluster_statuses_;  // By copy.
  DispatchResult result_ = DispatchResult::kNone;
};

}  // namespace

DispatchResult Dispatch(WorkloadState& workload, ReconcileContext& context) {
  return Dispatcher(workload, context).Run();
}

bool HasCopyOfDeletedJob(const WorkloadState& job, const ReconcileContext& context) {
  return !job.IsInvalid() && std::ranges::any_of(context.members, [&](const auto& member) {
    const UnstructuredPtr copy = member.second.store.Find(job.id);
    return copy && !copy->deleting && member.second.IsWritable() && !job.IsSourceOf(*copy) &&
           WorkloadDeletion(job.id, *copy, context);
  });
}

}  // namespace berth::federation
