#include "federation/reconcile/dispatch.h"

#include <algorithm>

#include "federation/allocator/allocate.h"
#include "federation/reconcile/delivery.h"
#include "federation/reconcile/evidence.h"
#include "federation/reconcile/zones.h"

namespace berth::federation {
namespace {

constexpr std::string_view kDataAdvice = "set moveWithoutData to let it start elsewhere, empty";

class Dispatcher {
 public:
  Dispatcher(Tracked& workload, Scene& scene)
      : workload_(workload), report_(workload.report), scene_(scene) {}

  Sequel Run() && {
    report_.problems = workload_.objections;
    if (workload_.failure) report_.problems.push_back(*workload_.failure);
    workload_.wake_at = absl::InfiniteFuture();
    workload_.orphans.clear();
    report_.applied = report_.ready = !workload_.IsHeld();
    Observe();
    if (workload_.IsHeld()) {
      report_.phase = "Invalid";
      return sequel_;
    }
    for (const auto* notices : {&workload_.remarks, &workload_.shortfalls})
      report_.problems.insert(report_.problems.end(), notices->begin(), notices->end());
    for (const Symbol& name : workload_.held_by_data)
      Note(name, "HeldByData", fmt::format("{}; {}", report_.Find(name)->reason, kDataAdvice));
    if (workload_.IsJob()) {
      AdvanceJob();
    } else {
      AdvanceReplicas();
    }
    report_.ready &= report_.applied && report_.phase == "Scheduled";
    return sequel_;
  }

 private:
  void Observe() {
    for (Report::Part& part : report_.clusters) {
      part.ready = 0;
      const auto member = scene_.members.find(part.name);
      if (member == scene_.members.end()) {
        part.replicas = 0;
        if (part.share == 0 || part.job == "Complete") continue;
        report_.ready = false;
        if (workload_.IsJob())
          Note(part.name, "MemberUnreachable", "it left with its part unfinished");
        continue;
      }
      MemberView& view = member->second;
      const MemberWorkload& here =
          copies_.emplace_back(MemberWorkload{Presence::Of(workload_.id, view), &view, part.share});
      parts_.push_back(&part);
      if (view.footing == Footing::kFailedOver && part.share == 0) part.replicas = 0;
      if (!view.IsWritable()) continue;
      part.replicas = here.holding.replicas;
      part.ready = std::min(here.holding.ready, here.holding.replicas);
    }
  }

  void Note(const Symbol& cluster, std::string reason, std::string_view message) {
    report_.problems.push_back(
        {std::move(reason), fmt::format("{}: {}", cluster, message), cluster});
  }

  void NoteOrphan(const MemberWorkload& here, std::string why) {
    const Symbol& name = here.view->member.name;
    workload_.orphans.push_back(
        {.cluster = name,
         .id = workload_.id,
         .workload = workload_.id,
         .policy = ObjectId::Of(workload_.binding->policy()),
         .why = std::move(why),
         .replicas = here.holding.replicas,
         .wanted = workload_.IsJob() || workload_.unselected.contains(name) ? 0 : here.share,
         .has_data = here.holding.has_data});
  }

  const Shipment* ShipmentTo(const Symbol& member) const {
    const auto found = workload_.shipments.find(member);
    return found != workload_.shipments.end() ? &found->second : nullptr;
  }

  void Collect(const Symbol& member, MemberWriter& writer) {
    report_.applied &= writer.settled();
    if (writer.fault()) Note(member, writer.fault()->reason, writer.fault()->message);
    std::ranges::move(writer.TakeOrphans(), std::back_inserter(workload_.orphans));
  }

  void Await(const MemberWorkload& here) {
    const Symbol& name = here.view->member.name;
    workload_.waits.erase(name);
    if (here.share == 0) return;
    report_.applied = false;
    if (here.view->probe.sight == Probe::Sight::kNone)
      Note(name, "MemberUnreachable", "it is not ready, and keeps its share");
  }

  std::vector<std::string> ZoneAnnotations() const {
    std::vector<ZoneUse> uses;
    uses.reserve(copies_.size());
    for (const MemberWorkload& here : copies_) {
      uses.push_back({here.share,
                      here.view->census ? here.view->census->zones : std::span<const Symbol>(),
                      here.pods_by_zone});
    }
    return OtherReplicas(uses);
  }

  void RememberLowering() {
    const auto may_not_know = [&](const MemberWorkload& here) {
      const std::optional<Origin> told = here.copy ? Origin::Of(*here.copy) : std::nullopt;
      return !here.view->IsWritable() || here.view->store.HasUnseenWrite(workload_.id) ||
             (here.copy && (!told || told->total > workload_.total));
    };
    if (workload_.highest_total <= workload_.total || std::ranges::none_of(copies_, may_not_know))
      workload_.highest_total = workload_.total;
    report_.lowered_from = workload_.highest_total > workload_.total ? workload_.highest_total : 0;
  }

  void AdvanceReplicas() {
    const std::vector<Ruling> rulings = RuleOn(workload_, copies_, scene_);
    const std::vector<std::string> zones = ZoneAnnotations();
    RememberLowering();
    for (size_t i = 0; i < copies_.size(); ++i) {
      const MemberWorkload& here = copies_[i];
      Report::Part& part = *parts_[i];
      if (!here.view->IsWritable()) {
        Await(here);
        continue;
      }
      MemberWriter writer(workload_, here, scene_);
      if (const Shipment* shipment = ShipmentTo(part.name)) {
        writer.Deliver(*shipment, rulings[i], zones[i]);
      } else {
        writer.Maintain(rulings[i]);
      }
      Collect(part.name, writer);
      NoteHold(here, rulings[i]);
      const bool retained = workload_.handling().retain_replicas && here.copy;
      report_.ready &=
          part.share == 0 || (part.ready >= (retained ? rulings[i].replicas : part.share) &&
                              (!here.copy || (here.copy->observed && !here.copy->rolling)));
      WatchPending(here, part, writer.fault());
    }
  }

  void NoteHold(const MemberWorkload& here, const Ruling& ruling) {
    const Symbol& name = here.view->member.name;
    switch (ruling.hold) {
      case Ruling::Hold::kNone:
        break;
      case Ruling::Hold::kAwaitsReplacement:
        report_.applied = false;
        Note(name, "MoveBlocked", ruling.why);
        break;
      case Ruling::Hold::kData:
        // The claim may have been bound since the plan was made.
        workload_.tight = true;
        report_.applied = false;
        Note(name, "HeldByData", fmt::format("{}; {}", HeldByData(ruling.why), kDataAdvice));
        break;
      case Ruling::Hold::kOrphaned:
        NoteOrphan(here, ruling.why);
        break;
    }
  }

  // So that no leader, this one or the next, can divide it another way.
  bool IsOnRecord() const {
    const StoredPtr record = scene_.hub.Find(workload_.RecordId());
    const Report stored = Report::FromStatus(record ? record->status : "{}");
    return stored.source_uid == report_.source_uid &&
           stored.DescribeShares() == report_.DescribeShares();
  }

  // Returns whether the member has a run of another Job of this name.
  bool MeetOtherRun(const MemberWorkload& here) {
    if (!here.copy || workload_.IsRunBy(*here.copy) || !here.view->IsWritable()) return false;
    report_.applied = false;
    if (std::optional<Notice> deletion = AnyDeletion(workload_.id, *here.copy, scene_)) {
      Remove(workload_.id, *here.view, *std::move(deletion), scene_);
    } else {
      NoteOrphan(here,
                 "it was sent for another Job of this name, which no user is known to have "
                 "deleted; this one waits until that is pruned or adopted");
    }
    return true;
  }

  void AdvanceJob() {
    bool clear = true;
    for (const MemberWorkload& here : copies_) clear &= !MeetOtherRun(here);
    clear = clear && IsOnRecord();
    for (size_t i = 0; i < copies_.size(); ++i) {
      const MemberWorkload& here = copies_[i];
      std::string& state = parts_[i]->job;
      if (here.view->IsWritable()) {
        AdvancePart(here, state, clear);
      } else if (state.empty() || state == "Sent") {
        Await(here);
      } else {
        report_.ready &= state == "Complete";
      }
    }
  }

  void AdvancePart(const MemberWorkload& here, std::string& state, bool may_start) {
    const Symbol& name = here.view->member.name;
    const Shipment* shipment = ShipmentTo(name);
    const bool is_ours = here.copy && workload_.IsRunBy(*here.copy);
    if (is_ours) state = here.copy->ending.empty() ? "Sent" : here.copy->ending;
    const bool finished = !state.empty() && state != "Sent";
    Ruling ruling{.replicas = here.share,
                  .origin = {Origin::Version::Of(*workload_.source),
                             Origin::Version::Of(*workload_.policy), report_.desired}};
    if (finished && here.view->leaving) {
      ruling.deletes = true;
      ruling.removal = {"Unjoined", "its part of the Job has ended"};
    }
    MemberWriter writer(workload_, here, scene_);
    if (!here.copy && state == "Sent") {
      Note(name, "Rejected", "the Job was deleted there, and is not sent again");
    } else if (shipment != nullptr && !finished && (is_ours || may_start)) {
      writer.Deliver(*shipment, ruling, "");
    } else if (is_ours) {
      writer.Maintain(ruling);
    } else if (shipment != nullptr && !finished) {
      report_.applied = false;
    }
    // Its room is taken from the moment that it is divided.
    if (shipment != nullptr && state.empty())
      here.view->Promise(shipment->workload, here.share, scene_.now);
    Collect(name, writer);
    if (state == "Failed")
      Note(name, "JobFailed", "its part of the Job failed, and is not run again");
    if ((here.view->leaving || here.view->member.draining) && is_ours && !finished)
      Note(name, "MoveBlocked", "a Job does not move; it has to finish there");
    report_.ready &= shipment == nullptr || state == "Complete" ||
                     (state == "Sent" && std::min(here.holding.ready, here.holding.replicas) > 0);
  }

  static Notice WhyShort(const MemberWorkload& here, const std::optional<Notice>& fault) {
    if (fault) return *fault;
    if (here.copy && !here.copy->failure.empty()) {
      const bool quota = here.copy->failure.find("quota") != std::string::npos;
      return {quota ? "QuotaExceeded" : "Rejected", here.copy->failure};
    }
    if (here.why_pending.empty()) return {"StuckPending", "its pods were not scheduled"};
    return {"StuckPending", "its pods stayed Pending: " + here.why_pending.str()};
  }

  void WatchPending(const MemberWorkload& here, Report::Part& part,
                    const std::optional<Notice>& fault) {
    if (part.limit && here.scheduled > part.limit->replicas) {
      part.limit.reset();
      sequel_ = Sequel::kPlanAgain;
    }
    if (part.limit) {
      if (!fault) Note(part.name, part.limit->why.reason, part.limit->why.message);
      workload_.wake_at = std::min(workload_.wake_at, part.limit->until);
    }
    const bool retained = workload_.handling().retain_replicas && here.copy;
    if (part.limit || retained || here.scheduled >= part.share) {
      workload_.waits.erase(part.name);
      return;
    }
    Tracked::Wait& wait =
        workload_.waits.try_emplace(part.name, Tracked::Wait{scene_.now, here.scheduled})
            .first->second;
    if (std::exchange(wait.scheduled, here.scheduled) < here.scheduled) wait.since = scene_.now;
    const absl::Time due = wait.since + scene_.timing.move_pending_after;
    const bool has_data = here.holding.has_data && !workload_.handling().move_without_data;
    if (scene_.now < due) {
      workload_.wake_at = std::min(workload_.wake_at, due);
    } else if (!workload_.IsStateful() && !has_data) {
      part.limit = {here.scheduled, WhyShort(here, fault),
                    scene_.now + scene_.timing.rebalance_interval};
      sequel_ = Sequel::kPlanAgain;
    } else if (!fault) {
      const Notice why = WhyShort(here, fault);
      Note(part.name, why.reason, why.message);
    }
  }

  Tracked& workload_;
  Report& report_;
  Scene& scene_;
  std::vector<MemberWorkload> copies_;
  std::vector<Report::Part*> parts_;  // By copy.
  Sequel sequel_ = Sequel::kNone;
};

}  // namespace

Sequel Dispatch(Tracked& workload, Scene& scene) { return Dispatcher(workload, scene).Run(); }

bool HasDeletedRun(const Tracked& job, const Scene& scene) {
  return !job.IsHeld() && std::ranges::any_of(scene.members, [&](const auto& member) {
    const StoredPtr copy = member.second.store.Find(job.id);
    return copy && !copy->deleting && member.second.IsWritable() && !job.IsRunBy(*copy) &&
           WorkloadDeletion(job.id, *copy, scene);
  });
}

}  // namespace berth::federation
