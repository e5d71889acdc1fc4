#include "federation/reconcile/dispatch.h"

#include <algorithm>

#include "federation/reconcile/presence.h"
#include "federation/reconcile/zones.h"
#include "kube/model/describe.h"

namespace berth::federation {
namespace {

class Dispatcher {
 public:
  Dispatcher(Tracked& workload, Scene& scene)
      : workload_(workload), report_(workload.report), scene_(scene) {}

  Sequel Run() && {
    report_.problems = workload_.objections;
    if (workload_.failure) report_.problems.push_back(*workload_.failure);
    workload_.wake_at = absl::InfiniteFuture();
    report_.applied = report_.ready = !workload_.IsHeld();
    Observe();
    if (workload_.IsHeld()) {
      report_.phase = "Invalid";
      return sequel_;
    }
    for (const auto* notices : {&workload_.remarks, &workload_.shortfalls})
      report_.problems.insert(report_.problems.end(), notices->begin(), notices->end());
    SetCounts();
    SetZones();
    for (Leg& leg : legs_) Advance(leg);
    report_.ready &= report_.applied && report_.phase == "Scheduled";
    return sequel_;
  }

 private:
  // The workload in one member.
  struct Leg : Presence {
    MemberView* view = nullptr;
    Report::Part* part = nullptr;
    const Shipment* shipment = nullptr;  // Null if it is to have none.
    int64_t next = 0;
    std::string zones;
    std::optional<Notice> fault;
  };

  void Observe() {
    for (Report::Part& part : report_.clusters) {
      part.ready = 0;
      const auto member = scene_.members.find(part.name);
      if (member == scene_.members.end()) {
        part.replicas = 0;
        if (workload_.IsJob() && part.share > 0 && part.job != "Complete") {
          report_.ready = false;
          report_.problems.push_back(
              {"MemberUnreachable", fmt::format("{}: it left with its part unfinished", part.name),
               part.name});
        }
        continue;
      }
      Leg& leg = legs_.emplace_back(
          Leg{Presence::Of(workload_.id, member->second), &member->second, &part});
      const auto shipment = workload_.shipments.find(part.name);
      if (shipment != workload_.shipments.end()) leg.shipment = &shipment->second;
      if (leg.view->footing == Footing::kFailedOver && part.share == 0) part.replicas = 0;
      if (!leg.view->IsWritable()) continue;
      part.replicas = leg.holding.replicas;
      part.ready = std::min(leg.holding.ready, leg.holding.replicas);
    }
  }

  void SetCounts() {
    const bool retains = workload_.handling().retain_replicas;
    const bool moving = std::ranges::any_of(legs_, [](const Leg& leg) {
      return leg.part->share == 0 &&
             (leg.view->footing == Footing::kFailedOver || (leg.copy && leg.view->IsWritable()));
    });
    std::vector<Holding> holdings;
    for (Leg& leg : legs_) {
      leg.holding.share = leg.part->share;
      if (retains && leg.copy && leg.part->share > 0)
        leg.holding.share = std::max(leg.holding.replicas, moving ? leg.part->share : 0);
      serving_ += leg.holding.serving;
      holdings.push_back(leg.holding);
    }
    const std::vector<int64_t> counts = NextCounts(holdings, report_.desired);
    for (size_t i = 0; i < legs_.size(); ++i)
      legs_[i].next = scene_.hub_is_current ? counts[i] : std::max(counts[i], holdings[i].replicas);
  }

  void SetZones() {
    std::vector<ZoneUse> uses;
    for (const Leg& leg : legs_) {
      const bool counted = leg.view->census && !workload_.IsJob();
      uses.push_back({leg.part->share,
                      counted ? leg.view->census->zones : std::span<const Symbol>(),
                      leg.pods_by_zone});
    }
    std::vector<std::string> values = OtherReplicas(uses);
    for (size_t i = 0; i < legs_.size(); ++i) legs_[i].zones = std::move(values[i]);
  }

  void Note(const Leg& leg, std::string reason, std::string_view message) {
    report_.problems.push_back(
        {std::move(reason), fmt::format("{}: {}", leg.part->name, message), leg.part->name});
  }

  void Advance(Leg& leg) {
    if (workload_.IsJob() && !leg.part->job.empty() && leg.part->job != "Sent" &&
        !leg.view->IsWritable()) {
      report_.ready &= leg.part->job == "Complete";
      return;
    }
    if (!leg.view->IsWritable()) {
      workload_.waits.erase(leg.part->name);
      if (leg.part->share == 0) return;
      report_.applied = false;
      if (leg.view->probe.sight == Probe::Sight::kNone)
        Note(leg, "MemberUnreachable", "it is not ready, and keeps its share");
      return;
    }
    if (workload_.IsJob()) {
      AdvanceJob(leg);
    } else if (leg.shipment == nullptr) {
      Withdraw(leg);
    } else {
      Deliver(leg);
    }
    if (leg.fault) Note(leg, leg.fault->reason, leg.fault->message);
    if (workload_.IsJob()) return;
    report_.ready &= leg.part->ready >= leg.holding.share &&
                     (!leg.copy || (leg.copy->observed && !leg.copy->rolling));
    if (leg.next > leg.holding.share) {
      report_.applied = false;
      Note(leg, "MoveBlocked",
           fmt::format("it keeps {} above its share until more than {} are ready; {} are",
                       Count(leg.next - leg.holding.share, "replica"), report_.desired, serving_));
    }
    WatchPending(leg);
  }

  bool Send(Leg& leg, Write write) {
    report_.applied = false;
    const Notice* fault = leg.view->store.FaultAt(write.id);
    if (fault != nullptr && !leg.fault) leg.fault = *fault;
    if (write.shrinks && !scene_.hub_is_current) return false;
    return leg.view->store.Send(std::move(write), scene_.now);
  }

  // It gets no new template, since the policy may no longer allow the workload there.
  void Withdraw(Leg& leg) {
    if (!leg.copy || leg.copy->deleting) return;
    leg.view->promised.erase(workload_.id);
    if (leg.next == 0) {
      Send(leg, Deleting(workload_.id, *leg.copy));
    } else if (leg.next < leg.copy->replicas) {
      Scale(leg);
    }
  }

  void Scale(Leg& leg) {
    Write write = Patching(workload_.id, *leg.copy, {{"spec", {{"replicas", leg.next}}}});
    write.shrinks = leg.next < leg.copy->replicas;
    Send(leg, std::move(write));
  }

  // A template that the member rejects must not hold up the count.
  bool ScaleAlone(Leg& leg) {
    const Notice* fault = leg.view->store.FaultAt(workload_.id);
    if (fault == nullptr || fault->reason != "Rejected" || workload_.IsJob() || !leg.copy ||
        leg.copy->replicas == leg.next)
      return false;
    Scale(leg);
    return true;
  }

  // Returns whether the workload may follow.
  bool SendCompanions(Leg& leg) {
    const Symbol& ns = workload_.id.key.ns;
    if (!leg.copy && !leg.view->world->cluster().Get(Kind::kNamespace, {.name = ns})) {
      const Json body = {{"metadata", {{"name", ns.view()}}}};
      Send(leg, {Write::Verb::kMakeNamespace, {{.name = ns}, Symbol("Namespace")}, Dump(body)});
      return false;
    }
    bool clear = true;
    for (const Cargo& cargo : leg.shipment->companions) {
      Store& store = leg.view->store;
      if (IsInPlace(cargo, store)) {
        const Stored& copy = *store.Find(cargo.id);
        // Not in the manifest, which other workloads may share.
        if (workload_.handling().preserve && copy.Annotation(kKeepKey).empty())
          Send(leg, Patching(cargo.id, copy, Annotating(kKeepKey, kKeepIfDeleted)));
        continue;
      }
      Send(leg, Applying(cargo.id, Json::parse(cargo.json), store.Find(cargo.id).get(),
                         workload_.handling().adopt));
      // What runs already must still be able to scale.
      clear &= leg.copy && store.FaultAt(cargo.id) != nullptr;
    }
    return clear;
  }

  void Deliver(Leg& leg) {
    const Cargo& cargo = leg.shipment->workload;
    if (leg.view->identity == scene_.hub_id && workload_.binding->workload.path.empty()) {
      report_.applied = false;
      leg.fault = {"Conflict",
                   "it is the hub, where the original has the name; use an inline template"};
      return;
    }
    if (!SendCompanions(leg) || ScaleAlone(leg)) return;
    const Symbol* told = leg.copy ? leg.copy->annotations.Find(names::kOtherReplicas) : nullptr;
    const bool counts_hold = leg.copy && (workload_.IsJob() || leg.copy->replicas == leg.next) &&
                             (told != nullptr ? told->view() : "") == leg.zones;
    if (leg.copy && (leg.copy->deleting || (counts_hold && IsInPlace(cargo, leg.view->store)))) {
      report_.applied &= !leg.copy->deleting;
      return;
    }
    Json manifest = Json::parse(cargo.json);
    if (!workload_.IsJob()) manifest["spec"]["replicas"] = leg.next;
    // Once given it is emptied and not removed, which a ReplicaSet's copy of it would not follow.
    if (told != nullptr || !leg.zones.empty())
      manifest["metadata"]["annotations"][names::kOtherReplicas.str()] = leg.zones;
    const bool shrinks = leg.next < leg.holding.replicas;
    const bool grows = leg.next > leg.holding.replicas;
    // Then the count rests on what was seen, and not on the plan alone.
    if (leg.copy &&
        (shrinks || leg.next != leg.part->share || workload_.handling().retain_replicas))
      manifest["metadata"]["resourceVersion"] = leg.copy->version;
    Write write =
        Applying(workload_.id, std::move(manifest), leg.copy.get(), workload_.handling().adopt);
    write.shrinks = shrinks;
    const std::string body = grows ? write.body : "";
    if (!Send(leg, std::move(write))) return;
    if (shrinks) leg.view->promised.erase(workload_.id);
    if (grows) leg.view->Promise(workload_.id, body, scene_.now);
  }

  // So that no leader, this one or the next, can divide it another way.
  bool IsOnRecord() const {
    const StoredPtr record = scene_.hub.Find(workload_.RecordId());
    const Report stored = Report::FromStatus(record ? record->status : "{}");
    return stored.source_uid == report_.source_uid &&
           stored.DescribeShares() == report_.DescribeShares();
  }

  void AdvanceJob(Leg& leg) {
    std::string& state = leg.part->job;
    const bool is_ours = leg.copy && workload_.IsRunBy(*leg.copy);
    if (is_ours) state = leg.copy->ending.empty() ? "Sent" : leg.copy->ending;
    const bool finished = !state.empty() && state != "Sent";
    leg.next = leg.part->share;
    if (leg.copy && (!is_ours || (finished && leg.view->leaving))) {
      if (!leg.copy->deleting) Send(leg, Deleting(workload_.id, *leg.copy));
    } else if (!leg.copy && state == "Sent") {
      Note(leg, "Rejected", "the Job was deleted there, and is not sent again");
    } else if (leg.shipment != nullptr && !finished && (leg.copy || IsOnRecord())) {
      leg.holding.replicas = leg.copy ? leg.next : 0;
      Deliver(leg);
    } else if (leg.shipment != nullptr && !finished) {
      report_.applied = false;
    }
    if (state == "Failed")
      Note(leg, "JobFailed", "its part of the Job failed, and is not run again");
    if (leg.view->leaving && is_ours && !finished)
      Note(leg, "MoveBlocked", "a Job does not move; it has to finish there");
    report_.ready &=
        leg.shipment == nullptr || state == "Complete" || (state == "Sent" && leg.part->ready > 0);
  }

  static Notice WhyShort(const Leg& leg) {
    if (leg.fault) return *leg.fault;
    if (leg.copy && !leg.copy->failure.empty()) {
      const bool quota = leg.copy->failure.find("quota") != std::string::npos;
      return {quota ? "QuotaExceeded" : "Rejected", leg.copy->failure};
    }
    if (leg.why_pending.empty()) return {"StuckPending", "its pods were not scheduled"};
    return {"StuckPending", "its pods stayed Pending: " + leg.why_pending.str()};
  }

  void WatchPending(const Leg& leg) {
    Report::Part& part = *leg.part;
    if (part.limit && leg.scheduled > part.limit->replicas) {
      part.limit.reset();
      sequel_ = Sequel::kPlanAgain;
    }
    if (part.limit) {
      if (!leg.fault) Note(leg, part.limit->why.reason, part.limit->why.message);
      workload_.wake_at = std::min(workload_.wake_at, part.limit->until);
    }
    const bool retained = workload_.handling().retain_replicas && leg.copy;
    if (part.limit || retained || leg.scheduled >= part.share) {
      workload_.waits.erase(part.name);
      return;
    }
    Tracked::Wait& wait =
        workload_.waits.try_emplace(part.name, Tracked::Wait{scene_.now, leg.scheduled})
            .first->second;
    if (std::exchange(wait.scheduled, leg.scheduled) < leg.scheduled) wait.since = scene_.now;
    const absl::Time due = wait.since + scene_.timing.move_pending_after;
    if (scene_.now < due) {
      workload_.wake_at = std::min(workload_.wake_at, due);
    } else if (!workload_.IsStateful()) {
      part.limit = {leg.scheduled, WhyShort(leg), scene_.now + scene_.timing.rebalance_interval};
      sequel_ = Sequel::kPlanAgain;
    } else if (!leg.fault) {
      const Notice why = WhyShort(leg);
      Note(leg, why.reason, why.message);
    }
  }

  Tracked& workload_;
  Report& report_;
  Scene& scene_;
  std::vector<Leg> legs_;
  int64_t serving_ = 0;
  Sequel sequel_ = Sequel::kNone;
};

}  // namespace

Sequel Dispatch(Tracked& workload, Scene& scene) { return Dispatcher(workload, scene).Run(); }

}  // namespace berth::federation
