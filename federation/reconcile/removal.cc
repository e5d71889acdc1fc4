#include "federation/reconcile/removal.h"

#include <algorithm>

#include "federation/reconcile/evidence.h"
#include "kube/model/describe.h"

namespace berth::federation {
namespace {

using Hold = Ruling::Hold;

class RemovalRule {
 public:
  RemovalRule(const Tracked& workload, std::span<const MemberWorkload> copies, const Scene& scene)
      : workload_(workload),
        placement_(workload.placement()),
        copies_(copies),
        scene_(scene),
        rulings_(copies.size()),
        told_(copies.size()) {}

  std::vector<Ruling> Run() && {
    for (size_t i = 0; i < copies_.size(); ++i) Assess(i);
    if (placement_.duplicated) {
      for (size_t i = 0; i < copies_.size(); ++i) RuleOnDuplicate(i);
    } else {
      RuleOnDivided();
    }
    for (size_t i = 0; i < copies_.size(); ++i) Conclude(i);
    return std::move(rulings_);
  }

 private:
  bool IsVisible(size_t i) const {
    const StoredPtr& copy = copies_[i].copy;
    return copy && !copy->deleting && copy->unreadable.empty() && copies_[i].view->IsWritable();
  }

  // With retainReplicas the member's autoscaler sets the count, except that a move needs the share.
  int64_t TargetOf(const MemberWorkload& here) const {
    if (!workload_.handling().retain_replicas || !here.copy || here.share == 0) return here.share;
    const bool moving = std::ranges::any_of(copies_, [](const MemberWorkload& other) {
      return other.share == 0 && (other.view->footing == Footing::kFailedOver ||
                                  (other.copy && other.view->IsWritable()));
    });
    return std::max(here.holding.replicas, moving ? here.share : 0);
  }

  // Where every cluster runs a copy, one that comes back from an outage or a taint replaces none.
  bool RunsBeside(const MemberWorkload& other) const {
    const bool unseen =
        !other.view->IsWritable() && !workload_.unselected.contains(other.view->member.name);
    return other.share > 0 ||
           (placement_.RunsEverywhere() && !other.view->leaving && (other.copy || unseen));
  }

  // Release 0.1.0 wrote none, so what runs stands for the count that the hub then had. A copy that
  // was adopted has none either, and takes the count of the policy that overwrites it.
  std::optional<Origin> OriginOf(const MemberWorkload& here) const {
    std::optional<Origin> origin = Origin::Of(*here.copy);
    if (origin || here.copy->Annotation(kAppliedKey).empty() ||
        workload_.handling().retain_replicas)
      return origin;
    origin = {Origin::Version::Of(*workload_.source), Origin::Version::Of(*workload_.policy)};
    for (const MemberWorkload& other : copies_) {
      if (!other.copy) continue;
      if (placement_.duplicated) {
        origin->total = here.copy->replicas;
        ++origin->copies;
      } else if (Origin::Of(*other.copy)) {
        return std::nullopt;
      } else {
        origin->total += other.copy->replicas;
      }
    }
    return origin;
  }

  void Assess(size_t i) {
    const MemberWorkload& here = copies_[i];
    Holding& holding = holdings_.emplace_back(here.holding);
    holding.share = TargetOf(here);
    holding.has_data &= !workload_.handling().move_without_data;
    Origin& origin = rulings_[i].origin;
    origin = {Origin::Version::Of(*workload_.source), Origin::Version::Of(*workload_.policy),
              workload_.total};
    if (placement_.duplicated) {
      origin.total = Placement::FullCopyIn(placement_.ShareOf(here.view->member), workload_.total);
      origin.copies = std::ranges::count_if(
          copies_, [&](const MemberWorkload& other) { return RunsBeside(other); });
    }
    if (IsVisible(i)) told_[i] = OriginOf(here);
    if (!told_[i]) return;
    const Origin& told = *told_[i];
    const int64_t before =
        placement_.duplicated ? told.total : told.total * std::max<int64_t>(told.copies, 1);
    rulings_[i].descends = DescendsFrom(workload_, told, scene_);
    holding.lowered = rulings_[i].descends && origin.total < before;
    if (!holding.lowered) origin.kept = std::max(told.kept, rulings_[i].descends ? 0 : before);
    if (origin.kept <= origin.total) origin.kept = 0;
  }

  void HoldFor(size_t i, Hold hold, std::string why) {
    rulings_[i].hold = hold;
    rulings_[i].why = std::move(why);
  }

  void OrphanForCount(size_t i) {
    const Origin& origin = rulings_[i].origin;
    HoldFor(i, Hold::kOrphaned,
            fmt::format("the count was {} and is now {}, and the hub has no record of a user "
                        "lowering it",
                        origin.kept, origin.total));
  }

  void RuleOnDivided() {
    int64_t kept = 0;
    int64_t serving = 0;
    bool surplus = false;
    for (size_t i = 0; i < copies_.size(); ++i) {
      kept = std::max(kept, rulings_[i].origin.kept);
      serving += holdings_[i].serving;
      surplus |= IsVisible(i) && holdings_[i].replicas > holdings_[i].share;
    }
    if (!surplus) kept = 0;
    for (Holding& holding : holdings_) holding.lowered &= kept == 0;
    const Report& report = workload_.report;
    const int64_t total = std::max(report.desired, kept);
    const std::vector<int64_t> counts = NextCounts(holdings_, total);
    const bool falls_short =
        report.phase == "NoSchedule" || report.Sum(&Report::Part::share) < report.desired;
    for (size_t i = 0; i < copies_.size(); ++i) {
      Ruling& ruling = rulings_[i];
      const int64_t above = counts[i] - holdings_[i].share;
      ruling.replicas = counts[i];
      ruling.origin.kept = kept;
      ruling.removal = {"Replaced", fmt::format("{} ready for a total of {}", serving, total)};
      if (above > 0 && kept > 0) {
        OrphanForCount(i);
      } else if (falls_short && IsUnselected(i) && counts[i] > 0) {
        HoldFor(i, Hold::kOrphaned,
                "the policy no longer selects this cluster, and no other can take its replicas");
      } else if (above > 0) {
        HoldFor(i, Hold::kAwaitsReplacement,
                fmt::format("it keeps {} above its share until others replace them; {} of the "
                            "total of {} are ready elsewhere",
                            Count(above, "replica"), serving - holdings_[i].serving, total));
      }
    }
  }

  bool IsUnselected(size_t i) const {
    return workload_.unselected.contains(copies_[i].view->member.name);
  }

  // No full copy stands in for another that ran beside it, so they are counted whole.
  void RuleOnDuplicate(size_t i) {
    const Holding& holding = holdings_[i];
    Ruling& ruling = rulings_[i];
    Origin& origin = ruling.origin;
    if (holding.replicas <= origin.total) origin.kept = 0;
    const int64_t most = std::max(origin.total, origin.kept);
    const bool pinned = holding.has_data && !holding.lowered && most > 0;
    ruling.replicas =
        std::max(holding.share, pinned ? holding.replicas : std::min(holding.replicas, most));
    ruling.removal = {"CountLowered", fmt::format("each cluster is to run {}", origin.total)};
    if (origin.kept > 0 && ruling.replicas > holding.share) {
      if (holding.share == 0) origin.copies = CopiesBeside(i);
      OrphanForCount(i);
    } else if (holding.share == 0 && most > 0 && IsVisible(i)) {
      RuleOnWithdrawnDuplicate(i);
    }
  }

  // How many members ran the workload when this one last had a share.
  int64_t CopiesBeside(size_t i) const {
    if (told_[i]) return std::max<int64_t>(told_[i]->copies, 1);
    return std::ranges::count_if(copies_,
                                 [](const MemberWorkload& c) { return c.copy != nullptr; });
  }

  void RuleOnWithdrawnDuplicate(size_t i) {
    const MemberView& view = *copies_[i].view;
    Ruling& ruling = rulings_[i];
    ruling.origin.copies = CopiesBeside(i);
    const int64_t planned =
        std::ranges::count_if(copies_, [](const MemberWorkload& c) { return c.share > 0; });
    // To unjoin a member is to ask for one copy fewer.
    const int64_t needed = view.leaving ? 1 : ruling.origin.copies;
    const int64_t full = std::ranges::count_if(holdings_, [&](const Holding& other) {
      return other.share > 0 && other.serving >= std::max(other.share, ruling.replicas);
    });
    if (full >= needed && !holdings_[i].has_data) {
      ruling.replicas = 0;
      ruling.removal = {view.leaving ? "Unjoined" : "Replaced",
                        fmt::format("{} run a ready copy", Count(full, "other cluster"))};
      holdings_[i].lowered = false;
    } else if (planned >= needed || view.leaving || view.footing == Footing::kRecovering ||
               (!IsUnselected(i) && workload_.report.phase != "Scheduled")) {
      HoldFor(i, Hold::kAwaitsReplacement,
              fmt::format("it keeps its copy until {} run a ready one; {} do",
                          Count(needed, "other cluster"), full));
    } else {
      HoldFor(i, Hold::kOrphaned,
              fmt::format("it has no share ({}), and no other cluster takes its place",
                          workload_.report.Find(view.member.name)->reason));
    }
  }

  void Conclude(size_t i) {
    const Holding& holding = holdings_[i];
    Ruling& ruling = rulings_[i];
    if (!IsVisible(i)) {
      ruling = {.replicas = holding.share, .origin = ruling.origin};
      return;
    }
    if (holding.has_data && !holding.lowered && ruling.replicas > holding.share &&
        ruling.hold != Hold::kOrphaned)
      HoldFor(i, Hold::kData, fmt::format("it has a share of {}", holding.share));
    ruling.deletes = ruling.replicas == 0 && holding.share == 0 && ruling.hold == Hold::kNone;
    // The empty copy marks where the data is, and a StatefulSet may own its claims.
    if (ruling.deletes && holding.has_data) {
      ruling.deletes = false;
      if (copies_[i].view->leaving) {
        HoldFor(i, Hold::kData, "it has no replicas, but has a bound claim");
      } else if (IsUnselected(i)) {
        HoldFor(i, Hold::kOrphaned, "the policy no longer selects this cluster");
      }
    }
    if (!ruling.deletes && ruling.replicas >= holding.replicas) {
      ruling.removal.reset();
    } else if (holding.lowered) {
      ruling.removal = {"CountLowered", fmt::format("a user lowered the count from {} to {}",
                                                    told_[i]->total, ruling.origin.total)};
    }
    // The evidence stays until the copy has come down.
    if (holding.lowered && !placement_.duplicated && ruling.replicas > holding.share)
      std::tie(ruling.origin.total, ruling.origin.copies) =
          std::pair(told_[i]->total, told_[i]->copies);
  }

  const Tracked& workload_;
  const Placement& placement_;
  const std::span<const MemberWorkload> copies_;
  const Scene& scene_;
  std::vector<Ruling> rulings_;  // These three by copy.
  std::vector<std::optional<Origin>> told_;
  std::vector<Holding> holdings_;
};

}  // namespace

std::vector<Ruling> RuleOn(const Tracked& workload, std::span<const MemberWorkload> copies,
                           const Scene& scene) {
  return RemovalRule(workload, copies, scene).Run();
}

bool Remove(const ObjectId& id, MemberView& view, Notice reason, const Scene& scene,
            std::optional<Json> change) {
  const StoredPtr live = view.store.Find(id);
  if (!scene.hub_is_current || !live || live->deleting || id.IsClaim()) return false;
  Write write = change ? Patching(id, *live, *std::move(change)) : Deleting(id, *live);
  write.removal = std::move(reason);
  view.promised.erase(id);
  return view.store.Send(std::move(write), scene.now);
}

Json ScalingTo(int64_t replicas) { return {{"spec", {{"replicas", replicas}}}}; }

}  // namespace berth::federation
