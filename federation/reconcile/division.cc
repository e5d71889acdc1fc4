#include "federation/reconcile/division.h"

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "engine/offline/quotas.h"
#include "federation/reconcile/data_rules.h"
#include "kube/model/describe.h"

namespace berth::federation {
namespace {

class LiveDivision {
 public:
  LiveDivision(WorkloadState& workload, const Hub& hub, const MemberViews& members,
               const WorkloadInfo& workload_info, int64_t total)
      : workload_(workload),
        hub_(hub),
        members_(members),
        workload_info_(workload_info),
        total_(total),
        placement_(workload.binding->policy().placement) {
    if (workload.IsStateful()) placement_.rebalance = false;
  }

  absl::StatusOr<Plan> Run(std::vector<ClusterInfo> clusters) {
    workload_.unselected.clear();
    for (ClusterInfo& info : clusters) ApplyHealth(info);
    AwaitUnseenData(clusters);
    AddDeparted(clusters);
    RefillExistingClaims(workload_, members_, total_, clusters);
    std::vector<ClusterInfo> restricted = clusters;
    bool any_restricted = false;
    replaces_a_member_ = std::ranges::any_of(
        clusters, [](const ClusterInfo& info) { return info.lost || info.member->draining; });
    for (ClusterInfo& info : restricted) any_restricted |= RestrictIfUnreliable(info);
    BERTH_ASSIGN_OR_RETURN(Plan plan, Allocate(placement_, workload_info_, total_, restricted));
    if (any_restricted && (plan.unplaced > 0 || plan.phase == Phase::kNoSchedule))
      BERTH_RETURN_IF_ERROR(PlaceRemainder(clusters, plan));
    Explain(restricted, plan);
    return plan;
  }

 private:
  // The member keeps its current replicas, and gets no more.
  void Pin(ClusterInfo& info, std::string why) {
    (info.current > 0 ? info.pinned : info.lost) = true;
    if (info.pinned) info.capacity = info.current;
    info.why_full = [why] { return why; };
    reasons_[info.member->name] = std::move(why);
  }

  void ApplyHealth(ClusterInfo& info) {
    const Symbol& name = info.member->name;
    const MemberView& view = members_.at(name);
    const WorkloadStatus::ClusterStatus* cluster_status = workload_.status.Find(name);
    const UnstructuredPtr copy = view.store.Find(workload_.id);
    info.current = cluster_status != nullptr ? cluster_status->share : 0;
    if (!Selects(placement_, workload_info_, *info.member)) {
      workload_.unselected.insert(name);
      // It may have been pruned, and must not be made again.
      if (view.IsWritable() && !copy) info.current = 0;
    }
    info.has_data = HasOrMayHaveData(info, view, workload_, hub_);
    // Its claim was bound after the move away from it began.
    if (info.has_data && info.current == 0 && copy) info.current = copy->replicas;
    if (workload_.IsStateful() && info.capacity)
      info.capacity = std::max(*info.capacity, info.current);
    if (view.unjoining || (view.health == ClusterHealth::kFailedOver && !workload_.IsStateful())) {
      info.lost = true;
      reasons_[name] = view.unjoining ? "it is being unjoined" : "failed over";
    } else if (view.health == ClusterHealth::kNotReady ||
               view.health == ClusterHealth::kFailedOver) {
      Pin(info, "not ready");
    } else if (info.current > 0 && workload_.Adopts() && view.FindAdoptable(workload_.id)) {
      // Only a member with a share is written to. It may move once it is ours.
      Pin(info, "what runs there is being adopted");
    }
  }

  // After a restore, a member that has not been seen may have the data. Start no replicas until
  // then.
  void AwaitUnseenData(std::span<ClusterInfo> clusters) {
    const std::vector<Symbol> unseen = UnseenMembersWithData(workload_, hub_, members_);
    for (ClusterInfo& info : unseen.empty() ? std::span<ClusterInfo>() : clusters) {
      Pin(info, std::ranges::count(unseen, info.member->name) > 0
                    ? std::string(kNotYetSeen)
                    : fmt::format("it waits for {}, which may have its data", unseen.front()));
    }
  }

  // A member that left undrained still has the data.
  void AddDeparted(std::vector<ClusterInfo>& clusters) {
    for (const WorkloadStatus::ClusterStatus& cluster_status : workload_.status.clusters) {
      if (cluster_status.share == 0 || members_.contains(cluster_status.name) || workload_.IsJob())
        continue;
      const Member& member = departed_.emplace_back(Member::Named(cluster_status.name));
      if (!MayHaveData(member, workload_, hub_)) continue;
      clusters.push_back(
          {.member = &member, .current = cluster_status.share, .lost = true, .has_data = true});
      reasons_[cluster_status.name] = "it is no longer a member";
    }
    std::ranges::sort(clusters, {}, [](const ClusterInfo& info) { return info.member->name; });
  }

  bool RestrictIfUnreliable(ClusterInfo& info) {
    if (info.lost || info.pinned || placement_.RunsEverywhere()) return false;
    if (members_.at(info.member->name).health == ClusterHealth::kRecovering) {
      Pin(info, "recovering: replicas return after --failback-after of steady health");
      return true;
    }
    const WorkloadStatus::ClusterStatus* cluster_status = workload_.status.Find(info.member->name);
    if (replaces_a_member_ && workload_.policy_state->IsOnTrial(*info.member) &&
        (cluster_status == nullptr || !cluster_status->limit)) {
      info.capacity = std::min(info.capacity.value_or(info.current), info.current);
      info.why_full = [] { return "its revision has yet to pass its stage"; };
      return true;
    }
    if (cluster_status == nullptr || !cluster_status->limit ||
        cluster_status->limit->replicas >= info.capacity.value_or(kMaxReplicas))
      return false;
    info.capacity = cluster_status->limit->replicas;
    info.why_full = [cluster_status] { return cluster_status->limit->why.message; };
    return true;
  }

  // Replicas that fit nowhere else go to the restricted members after all.
  absl::Status PlaceRemainder(std::vector<ClusterInfo> clusters, Plan& plan) const {
    for (size_t i = 0; i < clusters.size(); ++i) {
      if (!clusters[i].pinned) clusters[i].current = plan.clusters[i].replicas;
    }
    Placement settled = placement_;
    settled.rebalance = false;
    BERTH_ASSIGN_OR_RETURN(const Plan more,
                           Allocate(settled, workload_info_, total_, std::move(clusters)));
    if (more.phase >= plan.phase && more.unplaced >= plan.unplaced) return absl::OkStatus();
    plan.phase = more.phase;
    plan.unplaced = more.unplaced;
    for (size_t i = 0; i < plan.clusters.size(); ++i)
      plan.clusters[i].replicas = more.clusters[i].replicas;
    return absl::OkStatus();
  }

  void Explain(std::span<const ClusterInfo> clusters, Plan& plan) {
    std::vector<Notice>& notices = workload_.shortfalls = {};
    std::vector<std::string> reasons;
    workload_.limited_by_room = plan.phase != Phase::kScheduled;
    workload_.held_by_data.clear();
    for (size_t i = 0; i < clusters.size(); ++i) {
      Plan::Cluster& row = plan.clusters[i];
      const ClusterInfo& info = clusters[i];
      const std::string ineligible = WhyIneligible(placement_, workload_info_, *info.member);
      if (reasons_.contains(row.name)) {
        const bool has_labels = members_.contains(row.name);
        row.reason = ineligible.empty() || !has_labels ? reasons_[row.name] : ineligible;
        row.held_by_data |= info.has_data && info.lost && row.replicas > 0;
        if (row.held_by_data) row.reason = HeldByData(row.reason);
      }
      if (row.held_by_data) workload_.held_by_data.insert(row.name);
      reasons.push_back(fmt::format("{}: {}", row.name, row.reason));
      const bool full = info.capacity && row.replicas >= *info.capacity;
      workload_.limited_by_room |= full;
      if (full && row.reason.find(kQuotaPlugin) != std::string::npos)
        notices.push_back({"QuotaExceeded", reasons.back(), row.name});
      const Share* share = placement_.ShareOf(*info.member);
      if (plan.phase != Phase::kScheduled && share != nullptr && ineligible.empty() && !info.lost &&
          row.replicas < share->min) {
        notices.push_back({"MinimumUnmet",
                           fmt::format("{} gets {}, below its minReplicas of {}: {}", row.name,
                                       row.replicas, share->min, row.reason),
                           row.name});
      }
    }
    const std::string why = reasons.empty() ? "no cluster has joined" : Join(reasons, "; ");
    if (plan.phase == Phase::kNoSchedule) {
      notices.push_back({"NoFeasibleCluster", "no cluster can take it: " + why});
    } else if (plan.unplaced > 0) {
      notices.push_back(
          {"Unplaced", fmt::format("no room for {}: {}", Count(plan.unplaced, "replica"), why)});
    } else if (plan.phase == Phase::kPartialSchedule &&
               std::ranges::count(notices, "MinimumUnmet", &Notice::reason) == 0) {
      notices.push_back({"MinimumUnmet", "fewer groups than minGroups are used: " + why});
    }
  }

  WorkloadState& workload_;
  const Hub& hub_;
  const MemberViews& members_;
  const WorkloadInfo& workload_info_;
  const int64_t total_;
  Placement placement_;
  bool replaces_a_member_ = false;
  std::deque<Member> departed_;
  std::map<Symbol, std::string> reasons_;  // These replace the allocator's reasons.
};

// With retainReplicas, when a member loses its share: the replicas that ran when the move began,
// which must all keep running. 0 if no member loses its share.
int64_t CountInTransit(const WorkloadState& workload, const MemberViews& members,
                       const Plan& plan) {
  int64_t running = 0;
  bool begins = false;
  for (const Plan::Cluster& row : plan.clusters) {
    const auto view = members.find(row.name);
    const UnstructuredPtr copy =
        view != members.end() ? view->second.store.Find(workload.id) : nullptr;
    if (!copy) continue;
    running += copy->replicas;
    if (row.replicas > 0) continue;
    const WorkloadStatus::ClusterStatus* cluster_status = workload.status.Find(row.name);
    if (cluster_status != nullptr && cluster_status->share == 0) return workload.status.desired;
    begins = true;
  }
  return begins ? running : 0;
}

}  // namespace

absl::StatusOr<Plan> DivideLive(WorkloadState& workload, const Hub& hub, const MemberViews& members,
                                const WorkloadInfo& workload_info, int64_t total,
                                std::vector<ClusterInfo> clusters) {
  workload.total = total;
  BERTH_ASSIGN_OR_RETURN(Plan plan,
                         LiveDivision(workload, hub, members, workload_info, total).Run(clusters));
  const int64_t in_transit =
      workload.RetainsReplicas() && total > 0 ? CountInTransit(workload, members, plan) : 0;
  if (in_transit <= total || workload.binding->policy().placement.duplicated) return plan;
  BERTH_ASSIGN_OR_RETURN(
      plan,
      LiveDivision(workload, hub, members, workload_info, in_transit).Run(std::move(clusters)));
  workload.limited_by_room = true;
  return plan;
}

}  // namespace berth::federation
