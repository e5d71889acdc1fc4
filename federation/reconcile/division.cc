#include "federation/reconcile/division.h"

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "engine/offline/quotas.h"
#include "federation/planner/claims.h"
#include "federation/planner/rendering.h"
#include "kube/model/describe.h"

namespace berth::federation {
namespace {

class LiveDivision {
 public:
  LiveDivision(WorkloadState& workload, const Hub& hub, const MemberViews& members,
               const Subject& subject, int64_t total)
      : workload_(workload),
        hub_(hub),
        members_(members),
        subject_(subject),
        total_(total),
        placement_(workload.binding->policy().placement) {
    if (workload.IsStateful()) placement_.rebalance = false;
  }

  absl::StatusOr<Plan> Run(std::vector<ClusterFacts> clusters) {
    workload_.unselected.clear();
    for (ClusterFacts& facts : clusters) ApplyHealth(facts);
    AwaitUnseenData(clusters);
    AddDeparted(clusters);
    ReturnToData(clusters);
    std::vector<ClusterFacts> wary = clusters;
    bool held_back = false;
    for (ClusterFacts& facts : wary) held_back |= HoldBack(facts);
    BERTH_ASSIGN_OR_RETURN(Plan plan, Allocate(placement_, subject_, total_, wary));
    if (held_back && (plan.unplaced > 0 || plan.phase == Phase::kNoSchedule))
      BERTH_RETURN_IF_ERROR(TopUp(clusters, plan));
    Explain(wary, plan);
    return plan;
  }

 private:
  // It keeps what it has, if anything, and gets no more.
  void Freeze(ClusterFacts& facts, std::string why) {
    (facts.current > 0 ? facts.pinned : facts.lost) = true;
    if (facts.pinned) facts.capacity = facts.current;
    facts.why_full = [why] { return why; };
    reasons_[facts.member->name] = std::move(why);
  }

  // Of a member that cannot be asked.
  bool MayHaveData(const Member& member) const {
    if (workload_.handling().move_without_data) return false;
    Problems for_lint;
    const absl::StatusOr<ModelledWorkload> sent =
        ModelWorkloadFor(member, *workload_.binding, hub_, for_lint);
    return sent.ok() && NamesClaims(*sent->workload);
  }

  void ApplyHealth(ClusterFacts& facts) {
    const Symbol& name = facts.member->name;
    const MemberView& view = members_.at(name);
    const WorkloadStatus::Part* part = workload_.report.Find(name);
    const StoredPtr copy = view.store.Find(workload_.id);
    facts.current = part != nullptr ? part->share : 0;
    if (!Selects(placement_, subject_, *facts.member)) {
      workload_.unselected.insert(name);
      // It may have been pruned, and must not be made again.
      if (view.IsWritable() && !copy) facts.current = 0;
    }
    if (!view.IsWritable()) {
      facts.has_data =
          (facts.current > 0 || (copy && copy->replicas == 0)) && MayHaveData(*facts.member);
    } else if (!view.CanList("persistentvolumeclaims")) {
      facts.has_data = !workload_.handling().move_without_data && view.HasData(workload_.id);
    }
    facts.has_data &= !workload_.IsJob();
    // Its claim was bound after the move away from it began.
    if (facts.has_data && facts.current == 0 && copy) facts.current = copy->replicas;
    if (workload_.IsStateful() && facts.capacity)
      facts.capacity = std::max(*facts.capacity, facts.current);
    if (view.leaving || (view.health == ClusterHealth::kFailedOver && !workload_.IsStateful())) {
      facts.lost = true;
      reasons_[name] = view.leaving ? "it is being unjoined" : "failed over";
    } else if (view.health == ClusterHealth::kNotReady ||
               view.health == ClusterHealth::kFailedOver) {
      Freeze(facts, "not ready");
    } else if (facts.current > 0 && workload_.Adopts() && view.FindAdoptable(workload_.id)) {
      // Only a member with a share is written to. It may move once it is ours.
      Freeze(facts, "what runs there is being adopted");
    }
  }

  // After a restore the hub may not know where the data is. Nothing starts empty beside it.
  void AwaitUnseenData(std::span<ClusterFacts> clusters) {
    if (workload_.IsJob() || placement_.RunsEverywhere()) return;
    std::vector<Symbol> unseen;
    for (const ClusterFacts& facts : clusters) {
      const Symbol& name = facts.member->name;
      const WorkloadStatus::Part* part = workload_.report.Find(name);
      if (part != nullptr && part->reason == kNotYetSeen && !members_.at(name).node_summary &&
          !workload_.unselected.contains(name) && MayHaveData(*facts.member))
        unseen.push_back(name);
    }
    for (ClusterFacts& facts : unseen.empty() ? std::span<ClusterFacts>() : clusters) {
      Freeze(facts, std::ranges::count(unseen, facts.member->name) > 0
                        ? std::string(kNotYetSeen)
                        : fmt::format("it waits for {}, which may have its data", unseen.front()));
    }
  }

  // A count that rises again fills the claims that it left behind, before it makes new ones.
  void ReturnToData(std::span<ClusterFacts> clusters) const {
    int64_t spare = total_;
    std::vector<std::pair<ClusterFacts*, int64_t>> claims;
    for (ClusterFacts& facts : clusters) {
      spare -= facts.current;
      const auto view = members_.find(facts.member->name);
      if (!facts.has_data || view == members_.end() || workload_.unselected.contains(view->first) ||
          !view->second.store.Find(workload_.id))
        continue;
      if (placement_.duplicated && facts.current == 0) facts.current = total_;
      const WorkloadPtr copy = view->second.FindInWorld(workload_.id);
      const int64_t ordinals = copy ? OrdinalsWithClaims(*copy, view->second.world->cluster()) : 0;
      claims.emplace_back(&facts, std::max<int64_t>(ordinals, 1));
    }
    for (bool returned = !placement_.duplicated; std::exchange(returned, false);) {
      for (const auto& [facts, replicas] : claims) {
        if (spare <= 0 || facts->current >= replicas) continue;
        --spare;
        ++facts->current;
        returned = true;
      }
    }
  }

  // A member that left undrained still has the data.
  void AddDeparted(std::vector<ClusterFacts>& clusters) {
    for (const WorkloadStatus::Part& part : workload_.report.clusters) {
      if (part.share == 0 || members_.contains(part.name) || workload_.IsJob()) continue;
      const Member& member = departed_.emplace_back(Member::Named(part.name));
      if (!MayHaveData(member)) continue;
      clusters.push_back(
          {.member = &member, .current = part.share, .lost = true, .has_data = true});
      reasons_[part.name] = "it is no longer a member";
    }
    std::ranges::sort(clusters, {}, [](const ClusterFacts& facts) { return facts.member->name; });
  }

  bool HoldBack(ClusterFacts& facts) {
    if (facts.lost || facts.pinned || placement_.RunsEverywhere()) return false;
    if (members_.at(facts.member->name).health == ClusterHealth::kRecovering) {
      Freeze(facts, "recovering: replicas return after --failback-after of steady health");
      return true;
    }
    const WorkloadStatus::Part* part = workload_.report.Find(facts.member->name);
    if (part == nullptr || !part->limit ||
        part->limit->replicas >= facts.capacity.value_or(kMostReplicas))
      return false;
    facts.capacity = part->limit->replicas;
    facts.why_full = [part] { return part->limit->why.message; };
    return true;
  }

  // What fits nowhere else is better off trying the members that were held back.
  absl::Status TopUp(std::vector<ClusterFacts> clusters, Plan& plan) const {
    for (size_t i = 0; i < clusters.size(); ++i) {
      if (!clusters[i].pinned) clusters[i].current = plan.clusters[i].replicas;
    }
    Placement settled = placement_;
    settled.rebalance = false;
    BERTH_ASSIGN_OR_RETURN(const Plan more,
                           Allocate(settled, subject_, total_, std::move(clusters)));
    if (more.phase >= plan.phase && more.unplaced >= plan.unplaced) return absl::OkStatus();
    plan.phase = more.phase;
    plan.unplaced = more.unplaced;
    for (size_t i = 0; i < plan.clusters.size(); ++i)
      plan.clusters[i].replicas = more.clusters[i].replicas;
    return absl::OkStatus();
  }

  void Explain(std::span<const ClusterFacts> clusters, Plan& plan) {
    std::vector<Notice>& notices = workload_.shortfalls = {};
    std::vector<std::string> reasons;
    workload_.tight = plan.phase != Phase::kScheduled;
    workload_.held_by_data.clear();
    for (size_t i = 0; i < clusters.size(); ++i) {
      Plan::Cluster& row = plan.clusters[i];
      const ClusterFacts& facts = clusters[i];
      const std::string barred = WhyBarred(placement_, subject_, *facts.member);
      if (reasons_.contains(row.name)) {
        const bool has_labels = members_.contains(row.name);
        row.reason = barred.empty() || !has_labels ? reasons_[row.name] : barred;
        row.held_by_data |= facts.has_data && facts.lost && row.replicas > 0;
        if (row.held_by_data) row.reason = HeldByData(row.reason);
      }
      if (row.held_by_data) workload_.held_by_data.insert(row.name);
      reasons.push_back(fmt::format("{}: {}", row.name, row.reason));
      const bool full = facts.capacity && row.replicas >= *facts.capacity;
      workload_.tight |= full;
      if (full && row.reason.find(kQuotaPlugin) != std::string::npos)
        notices.push_back({"QuotaExceeded", reasons.back(), row.name});
      const Share* share = placement_.ShareOf(*facts.member);
      if (plan.phase != Phase::kScheduled && share != nullptr && barred.empty() && !facts.lost &&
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
  const Subject& subject_;
  const int64_t total_;
  Placement placement_;
  std::deque<Member> departed_;
  std::map<Symbol, std::string> reasons_;  // Better ones than the allocator has.
};

// When a copy whose autoscaler set its count must go, all that ran as the move began has to run on.
// 0 if none must go.
int64_t CountInTransit(const WorkloadState& workload, const MemberViews& members,
                       const Plan& plan) {
  int64_t running = 0;
  bool begins = false;
  for (const Plan::Cluster& row : plan.clusters) {
    const auto view = members.find(row.name);
    const StoredPtr copy = view != members.end() ? view->second.store.Find(workload.id) : nullptr;
    if (!copy) continue;
    running += copy->replicas;
    if (row.replicas > 0) continue;
    const WorkloadStatus::Part* part = workload.report.Find(row.name);
    if (part != nullptr && part->share == 0) return workload.report.desired;
    begins = true;
  }
  return begins ? running : 0;
}

}  // namespace

absl::StatusOr<Plan> DivideLive(WorkloadState& workload, const Hub& hub, const MemberViews& members,
                                const Subject& subject, int64_t total,
                                std::vector<ClusterFacts> clusters) {
  workload.total = total;
  BERTH_ASSIGN_OR_RETURN(Plan plan,
                         LiveDivision(workload, hub, members, subject, total).Run(clusters));
  const int64_t in_transit = workload.handling().retain_replicas && total > 0
                                 ? CountInTransit(workload, members, plan)
                                 : 0;
  if (in_transit <= total || workload.binding->policy().placement.duplicated) return plan;
  BERTH_ASSIGN_OR_RETURN(
      plan, LiveDivision(workload, hub, members, subject, in_transit).Run(std::move(clusters)));
  workload.tight = true;
  return plan;
}

}  // namespace berth::federation
