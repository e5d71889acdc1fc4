#include "federation/reconcile/removal.h"

#include <algorithm>

#include "federation/reconcile/evidence.h"
#include "kube/model/describe.h"

namespace berth::federation {
namespace {

using Hold = RemovalVerdict::Hold;

class RemovalRule {
 public:
  RemovalRule(const WorkloadState& workload, std::span<const MemberWorkload> copies,
              const ReconcileContext& context)
      : workload_(workload),
        placement_(workload.placement()),
        copies_(copies),
        context_(context),
        verdicts_(copies.size()),
        recorded_(copies.size()) {}

  std::vector<RemovalVerdict> Run() && {
    for (size_t i = 0; i < copies_.size(); ++i) Assess(i);
    if (placement_.duplicated) {
      for (size_t i = 0; i < copies_.size(); ++i) JudgeDuplicate(i);
    } else {
      JudgeDivided();
    }
    for (size_t i = 0; i < copies_.size(); ++i) Conclude(i);
    return std::move(verdicts_);
  }

 private:
  bool IsVisible(size_t i) const {
    const UnstructuredPtr& copy = copies_[i].copy;
    return copy && !copy->deleting && copy->unreadable.empty() && copies_[i].view->IsWritable();
  }

  // With retainReplicas the member's autoscaler sets the count, except that a move needs the share.
  int64_t TargetOf(const MemberWorkload& member_copy) const {
    if (!workload_.RetainsReplicas() || !member_copy.copy || member_copy.share == 0)
      return member_copy.share;
    const bool moving = std::ranges::any_of(copies_, [](const MemberWorkload& other) {
      return other.share == 0 && (other.view->health == ClusterHealth::kFailedOver ||
                                  (other.copy && other.view->IsWritable()));
    });
    return std::max(member_copy.copy_counts.replicas, moving ? member_copy.share : 0);
  }

  // Whether `other` counts as running a copy. Where every cluster runs one, so does a member that
  // is only unreachable or tainted, whose return must not count as a replacement.
  bool RunsBeside(const MemberWorkload& other) const {
    const bool unseen =
        !other.view->IsWritable() && !workload_.unselected.contains(other.view->member.name);
    return other.share > 0 ||
           (placement_.RunsEverywhere() && !other.view->unjoining && (other.copy || unseen));
  }

  // Release 0.1.0 wrote none, so what runs stands for the count that the hub then had. A copy that
  // was adopted has none either, and takes the count of the policy that overwrites it.
  std::optional<OriginAnnotation> OriginOf(const MemberWorkload& member_copy) const {
    std::optional<OriginAnnotation> origin = OriginAnnotation::Of(*member_copy.copy);
    if (origin || member_copy.copy->Annotation(kAppliedKey).empty() || workload_.RetainsReplicas())
      return origin;
    origin = {OriginAnnotation::Version::Of(*workload_.source),
              OriginAnnotation::Version::Of(*workload_.policy)};
    for (const MemberWorkload& other : copies_) {
      if (!other.copy) continue;
      if (placement_.duplicated) {
        origin->total = member_copy.copy->replicas;
        ++origin->copies;
      } else if (OriginAnnotation::Of(*other.copy)) {
        return std::nullopt;
      } else {
        origin->total += other.copy->replicas;
      }
    }
    return origin;
  }

  void Assess(size_t i) {
    const MemberWorkload& member_copy = copies_[i];
    ReplicaCounts& copy_counts = counts_by_copy_.emplace_back(member_copy.copy_counts);
    copy_counts.share = TargetOf(member_copy);
    copy_counts.has_data &= !workload_.propagation().move_without_data;
    OriginAnnotation& origin = verdicts_[i].origin;
    origin = {OriginAnnotation::Version::Of(*workload_.source),
              OriginAnnotation::Version::Of(*workload_.policy), workload_.total};
    if (placement_.duplicated) {
      origin.total =
          Placement::FullCopyIn(placement_.ShareOf(member_copy.view->member), workload_.total);
      origin.copies = std::ranges::count_if(
          copies_, [&](const MemberWorkload& other) { return RunsBeside(other); });
    }
    if (IsVisible(i)) recorded_[i] = OriginOf(member_copy);
    if (!recorded_[i]) return;
    const OriginAnnotation& recorded = *recorded_[i];
    const int64_t before = placement_.duplicated
                               ? recorded.total
                               : recorded.total * std::max<int64_t>(recorded.copies, 1);
    verdicts_[i].hub_is_same_or_newer = IsHubSameOrNewer(workload_, recorded, context_);
    copy_counts.lowered = verdicts_[i].hub_is_same_or_newer && origin.total < before;
    if (!copy_counts.lowered)
      origin.unconfirmed_total =
          std::max(recorded.unconfirmed_total, verdicts_[i].hub_is_same_or_newer ? 0 : before);
    if (origin.unconfirmed_total <= origin.total) origin.unconfirmed_total = 0;
  }

  void HoldFor(size_t i, Hold hold, std::string why) {
    verdicts_[i].hold = hold;
    verdicts_[i].why = std::move(why);
  }

  void OrphanForCount(size_t i) {
    const OriginAnnotation& origin = verdicts_[i].origin;
    HoldFor(i, Hold::kOrphaned,
            fmt::format("the count was {} and is now {}, and the hub has no record of a user "
                        "lowering it",
                        origin.unconfirmed_total, origin.total));
  }

  void JudgeDivided() {
    int64_t unconfirmed_total = 0;
    int64_t serving = 0;
    bool surplus = false;
    for (size_t i = 0; i < copies_.size(); ++i) {
      unconfirmed_total = std::max(unconfirmed_total, verdicts_[i].origin.unconfirmed_total);
      serving += counts_by_copy_[i].serving;
      surplus |= IsVisible(i) && counts_by_copy_[i].replicas > counts_by_copy_[i].share;
    }
    if (!surplus) unconfirmed_total = 0;
    for (ReplicaCounts& copy_counts : counts_by_copy_)
      copy_counts.lowered &= unconfirmed_total == 0;
    const WorkloadStatus& status = workload_.status;
    const int64_t total = std::max(status.desired, unconfirmed_total);
    const std::vector<int64_t> counts = NextCounts(counts_by_copy_, total);
    const bool falls_short = status.phase == "NoSchedule" ||
                             status.Sum(&WorkloadStatus::ClusterStatus::share) < status.desired;
    for (size_t i = 0; i < copies_.size(); ++i) {
      RemovalVerdict& verdict = verdicts_[i];
      const int64_t above = counts[i] - counts_by_copy_[i].share;
      verdict.replicas = counts[i];
      verdict.origin.unconfirmed_total = unconfirmed_total;
      verdict.removal = {"Replaced", fmt::format("{} ready for a total of {}", serving, total)};
      if (above > 0 && unconfirmed_total > 0) {
        OrphanForCount(i);
      } else if (falls_short && IsUnselected(i) && counts[i] > 0) {
        HoldFor(i, Hold::kOrphaned,
                "the policy no longer selects this cluster, and no other can take its replicas");
      } else if (above > 0) {
        HoldFor(i, Hold::kAwaitsReplacement,
                fmt::format("it keeps {} above its share until others replace them; {} of the "
                            "total of {} are ready elsewhere",
                            Count(above, "replica"), serving - counts_by_copy_[i].serving, total));
      }
    }
  }

  bool IsUnselected(size_t i) const {
    return workload_.unselected.contains(copies_[i].view->member.name);
  }

  // For a duplicated workload, whole copies are counted. One that already ran replaces no other.
  void JudgeDuplicate(size_t i) {
    const ReplicaCounts& copy_counts = counts_by_copy_[i];
    RemovalVerdict& verdict = verdicts_[i];
    OriginAnnotation& origin = verdict.origin;
    if (copy_counts.replicas <= origin.total) origin.unconfirmed_total = 0;
    const int64_t most = std::max(origin.total, origin.unconfirmed_total);
    const bool pinned = copy_counts.has_data && !copy_counts.lowered && most > 0;
    verdict.replicas = std::max(
        copy_counts.share, pinned ? copy_counts.replicas : std::min(copy_counts.replicas, most));
    verdict.removal = {"CountLowered", fmt::format("each cluster is to run {}", origin.total)};
    if (origin.unconfirmed_total > 0 && verdict.replicas > copy_counts.share) {
      if (copy_counts.share == 0) origin.copies = CopiesBeside(i);
      OrphanForCount(i);
    } else if (copy_counts.share == 0 && most > 0 && IsVisible(i)) {
      JudgeWithdrawnDuplicate(i);
    }
  }

  // How many members ran the workload when this one last had a share.
  int64_t CopiesBeside(size_t i) const {
    if (recorded_[i]) return std::max<int64_t>(recorded_[i]->copies, 1);
    return std::ranges::count_if(copies_,
                                 [](const MemberWorkload& c) { return c.copy != nullptr; });
  }

  void JudgeWithdrawnDuplicate(size_t i) {
    const MemberView& view = *copies_[i].view;
    RemovalVerdict& verdict = verdicts_[i];
    verdict.origin.copies = CopiesBeside(i);
    const int64_t planned =
        std::ranges::count_if(copies_, [](const MemberWorkload& c) { return c.share > 0; });
    // To unjoin a member is to ask for one copy fewer.
    const int64_t needed = view.unjoining ? 1 : verdict.origin.copies;
    const int64_t full = std::ranges::count_if(counts_by_copy_, [&](const ReplicaCounts& other) {
      return other.share > 0 && other.serving >= std::max(other.share, verdict.replicas);
    });
    if (full >= needed && !counts_by_copy_[i].has_data) {
      verdict.replicas = 0;
      verdict.removal = {view.unjoining ? "Unjoined" : "Replaced",
                         fmt::format("{} run a ready copy", Count(full, "other cluster"))};
      counts_by_copy_[i].lowered = false;
    } else if (planned >= needed || view.unjoining || view.health == ClusterHealth::kRecovering ||
               (!IsUnselected(i) && workload_.status.phase != "Scheduled")) {
      HoldFor(i, Hold::kAwaitsReplacement,
              fmt::format("it keeps its copy until {} run a ready one; {} do",
                          Count(needed, "other cluster"), full));
    } else {
      HoldFor(i, Hold::kOrphaned,
              fmt::format("it has no share ({}), and no other cluster takes its place",
                          workload_.status.Find(view.member.name)->reason));
    }
  }

  void Conclude(size_t i) {
    const ReplicaCounts& copy_counts = counts_by_copy_[i];
    RemovalVerdict& verdict = verdicts_[i];
    if (!IsVisible(i)) {
      verdict = {.replicas = copy_counts.share, .origin = verdict.origin};
      return;
    }
    if (copy_counts.has_data && !copy_counts.lowered && verdict.replicas > copy_counts.share &&
        verdict.hold != Hold::kOrphaned)
      HoldFor(i, Hold::kData, fmt::format("it has a share of {}", copy_counts.share));
    verdict.deletes =
        verdict.replicas == 0 && copy_counts.share == 0 && verdict.hold == Hold::kNone;
    // The empty copy marks where the data is, and a StatefulSet may own its claims.
    if (verdict.deletes && copy_counts.has_data) {
      verdict.deletes = false;
      if (copies_[i].view->unjoining) {
        HoldFor(i, Hold::kData, "it has no replicas, but has a bound claim");
      } else if (IsUnselected(i)) {
        HoldFor(i, Hold::kOrphaned, "the policy no longer selects this cluster");
      }
    }
    if (!verdict.deletes && verdict.replicas >= copy_counts.replicas) {
      verdict.removal.reset();
    } else if (copy_counts.lowered) {
      verdict.removal = {"CountLowered",
                         fmt::format("{} lowered the count from {} to {}",
                                     workload_.autoscaler ? "its autoscaler" : "a user",
                                     recorded_[i]->total, verdict.origin.total)};
    }
    // Keep the old total in the annotation until the copy has been scaled down.
    if (copy_counts.lowered && !placement_.duplicated && verdict.replicas > copy_counts.share)
      std::tie(verdict.origin.total, verdict.origin.copies) =
          std::pair(recorded_[i]->total, recorded_[i]->copies);
  }

  const WorkloadState& workload_;
  const Placement& placement_;
  const std::span<const MemberWorkload> copies_;
  const ReconcileContext& context_;
  std::vector<RemovalVerdict> verdicts_;  // These three by copy.
  std::vector<std::optional<OriginAnnotation>> recorded_;
  std::vector<ReplicaCounts> counts_by_copy_;
};

}  // namespace

std::vector<RemovalVerdict> ApplyRemovalRule(const WorkloadState& workload,
                                             std::span<const MemberWorkload> copies,
                                             const ReconcileContext& context) {
  return RemovalRule(workload, copies, context).Run();
}

bool ScaleDownOrDelete(const ObjectId& id, MemberView& view, Notice reason,
                       const ReconcileContext& context, std::optional<Json> change) {
  const UnstructuredPtr live = view.store.Find(id);
  if (!context.hub_is_current || !live || live->deleting || IsNeverDeleted(id.kind)) return false;
  Write write = change ? PatchWrite(id, *live, *std::move(change)) : DeleteWrite(id, *live);
  write.removal = std::move(reason);
  view.assumed.erase(id);
  return view.store.Send(std::move(write), context.now);
}

}  // namespace berth::federation
