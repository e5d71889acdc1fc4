#include "federation/controller/controller.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "federation/controller/further_kinds.h"
#include "federation/controller/member_access.h"
#include "federation/controller/member_connection.h"

namespace berth::federation {
namespace {

// The reconciler's clocks are read this often.
constexpr absl::Duration kTick = absl::Milliseconds(100);
// Events that come in a burst are taken together.
constexpr absl::Duration kBatchDelay = absl::Milliseconds(5);
// Writing this many workloads takes longer than planning four times as many.
constexpr size_t kFirstBatch = 100;

// What is asked of the hub once, at the start of a term.
struct HubFacts {
  Symbol id;
  std::set<std::string_view> absent_kinds;
  bool has_current_crds = true;
};

absl::StatusOr<HubFacts> AskHub(const Client& hub) {
  BERTH_ASSIGN_OR_RETURN(const std::string id, hub.ClusterId());
  BERTH_ASSIGN_OR_RETURN(std::set<std::string_view> absent, FindAbsentKinds(hub));
  return HubFacts{Symbol(id), std::move(absent)};
}

// Unset if it is stopped first.
std::optional<HubFacts> AwaitHub(const Client& hub, const std::stop_token& stop) {
  do {
    absl::StatusOr<HubFacts> facts = AskHub(hub.WithStop(stop));
    if (facts.ok()) return *std::move(facts);
    if (!stop.stop_requested())
      Log(LogLevel::kWarning, "cannot read the hub's kube-system namespace",
          {{"error", Message(facts.status())}});
  } while (SleepFor(absl::Seconds(2), stop));
  return std::nullopt;
}

// Any client may read the schemas, though not the CRDs themselves.
bool HasCurrentCrds(const Client& hub, const std::stop_token& stop) {
  const std::string path = "/openapi/v3/apis/" + FindHubKind("PropagationPolicy")->ApiVersion();
  const absl::StatusOr<std::string> schemas =
      hub.WithTimeout(absl::Seconds(2)).WithStop(stop).GetText(path);
  if (!schemas.ok()) return true;
  std::vector<std::string> missing = {"moveWithoutData", "dependentOverrides", "rollout", "suspend",
                                      "failover"};  // Since 0.1.0.
  std::erase_if(missing, [&](const std::string& field) {
    return schemas->find(JsonString(field)) != std::string::npos;
  });
  if (missing.empty()) return true;
  Log(LogLevel::kWarning, "the CRDs are older than the controller",
      {{"off", Join(missing, ", ")}, {"fix", "kubectl apply -f manifests/crds/"}});
  return false;
}

}  // namespace

class Controller::Term {
 public:
  Term(Controller& controller, const HubFacts& hub, const std::stop_token& stop)
      : controller_(controller),
        hub_id_(hub.id),
        stop_(stop),
        reconciler_(controller.settings_, hub.id),
        watches_(WatchSet::OfHub(hub.absent_kinds, PostWhile(hub_active_))),
        informers_(controller.hub_, watches_->all(), kMaxDataAge),
        further_kinds_(controller.hub_, PostWhile(hub_active_)),
        write_queue_(controller.hub_, hub.id, WriteReporter({}, PostWhile(hub_active_)), stop) {
    if (!hub.has_current_crds) reconciler_.OnOldCrds();
    controller_.metrics_.SetLeading(true);
  }

  ~Term() { controller_.metrics_.SetLeading(false); }

  void Run() {
    while (!informers_.IsCurrent() && SleepFor(kBatchDelay, stop_))
      controller_.metrics_.Publish(reconciler_, SteadyNow());
    while (SleepFor(kBatchDelay, stop_)) {
      // Read before taking the events, so that they are at least as fresh as this says.
      const bool hub_is_current = informers_.IsCurrent();
      Deliver(events_.Take(reconciler_.HasPlansDue() ? absl::ZeroDuration() : kTick, stop_));
      for (const PlanChange& change : reconciler_.Decide(SteadyNow(), kFirstBatch))
        LogPlanChange(change);
      UpdateConnections();
      Deliver(events_.Take(absl::ZeroDuration(), stop_));
      if (!stop_.stop_requested()) SendWrites(reconciler_.Act(SteadyNow(), hub_is_current));
      controller_.metrics_.Publish(reconciler_, SteadyNow());
    }
  }

 private:
  // It turns false when a connection is replaced, so that its queued events are dropped.
  using Active = std::shared_ptr<bool>;

  struct MemberState {
    MemberAccess access;
    Active active;
    std::unique_ptr<MemberConnection> connection;
    ClusterHealth health = ClusterHealth::kNotReady;
  };

  WatchSet::Post PostWhile(Active active) {
    return [this, active = std::move(active)](EventQueue::Event event) {
      events_.Post([active, event = std::move(event)](Reconciler& reconciler) {
        if (*active) event(reconciler);
      });
    };
  }

  WriteQueue::Done WriteReporter(Symbol server_name, WatchSet::Post post) {
    return [this, server_name = std::move(server_name), post = std::move(post)](
               const Write& write, WriteOutcome outcome) {
      controller_.metrics_.CountWrite(server_name, outcome.result);
      Log(outcome.failed() ? LogLevel::kWarning : LogLevel::kDebug,
          outcome.failed() ? "write failed" : "wrote",
          {{"cluster", server_name.view()},
           {"object", write.id.ToString()},
           {"error", outcome.fault.message}});
      post([server_name, id = write.id, outcome = std::move(outcome)](Reconciler& reconciler) {
        reconciler.OnWriteDone(server_name, id, outcome, SteadyNow());
      });
    };
  }

  void Deliver(std::span<const EventQueue::Event> events) {
    for (const EventQueue::Event& event : events) event(reconciler_);
  }

  static void LogPlanChange(const PlanChange& change) {
    Log(LogLevel::kInfo, "decision",
        {{"kind", change.workload.kind.view()},
         {"workload", change.workload.key.ToString()},
         {"phase", change.phase},
         {"matched", change.matched},
         {"refused", change.refused}});
  }

  // Logged before the write is sent, so that a crash cannot leave a deletion unlogged.
  static void LogRemoval(const Symbol& member, const Write& write) {
    if (!write.removal) return;
    Log(LogLevel::kInfo, write.verb == Write::Verb::kDelete ? "deleting" : "scaling down",
        {{"cluster", member.view()},
         {"object", write.id.ToString()},
         {"reason", write.removal->reason},
         {"why", write.removal->message}});
  }

  void Connect(const Symbol& name, MemberState& member) {
    if (member.active) *member.active = false;
    member.connection.reset();
    member.active = std::make_shared<bool>(true);
    reconciler_.OnReconnect(name);
    absl::StatusOr<Client> client = member.access.Open();
    if (!client.ok()) {
      reconciler_.OnProbe(name, {Probe::SyncState::kUnreachable, Message(client.status())});
      return;
    }
    const WatchSet::Post post = PostWhile(member.active);
    member.connection = std::make_unique<MemberConnection>(
        *std::move(client),
        MemberConnection::Options{name, hub_id_, controller_.settings_.timing.probe_interval, post,
                                  WriteReporter(name, post), stop_});
  }

  void UpdateConnections() {
    std::erase_if(members_, [&](const auto& entry) {
      return !(*entry.second.active = reconciler_.members().contains(entry.first));
    });
    for (const auto& [name, view] : reconciler_.members()) {
      MemberState& member = members_[name];
      if (std::exchange(member.health, view.health) != view.health) {
        Log(LogLevel::kInfo, "member",
            {{"cluster", name.view()},
             {"state", HealthName(view.health)},
             {"error", view.probe.error}});
      }
      if (member.active && connected_at_ == reconciler_.access_changes()) continue;
      MemberAccess access =
          MemberAccess::To(*reconciler_.hub().Find(MemberId(name)), reconciler_.hub());
      if (member.active && access == member.access) continue;
      member.access = std::move(access);
      Connect(name, member);
    }
    connected_at_ = reconciler_.access_changes();
    further_kinds_.Want(reconciler_.TakeWantedKinds());
    const std::vector<ServedKindPtr> kinds = further_kinds_.Found();
    for (auto& [name, member] : members_) {
      if (member.connection) member.connection->WatchFurther(kinds);
    }
  }

  void SendWrites(std::map<Symbol, std::vector<Write>> writes) {
    write_queue_.Add(std::move(writes[{}]));
    for (auto& [name, member] : members_) {
      if (!member.connection) continue;
      for (const Write& write : writes[name]) LogRemoval(name, write);
      member.connection->write_queue().Add(std::move(writes[name]));
    }
    for (const Orphan& orphan : reconciler_.TakeNewOrphans()) {
      Log(LogLevel::kWarning, "orphaned",
          {{"cluster", orphan.cluster.view()},
           {"object", orphan.id.ToString()},
           {"why", orphan.why}});
    }
  }

  Controller& controller_;
  const Symbol hub_id_;
  const std::stop_token& stop_;
  Reconciler reconciler_;
  EventQueue events_;
  const Active hub_active_ = std::make_shared<bool>(true);
  const std::unique_ptr<WatchSet> watches_;
  const Informers informers_;
  FurtherKindWatches further_kinds_;
  WriteQueue write_queue_;
  std::map<Symbol, MemberState> members_;
  uint64_t connected_at_ = 0;
};

void Controller::Lead(const std::stop_token& stop) {
  std::optional<HubFacts> hub = AwaitHub(hub_, stop);
  if (!hub) return;
  hub->has_current_crds = HasCurrentCrds(hub_, stop);
  for (const std::string_view kind : hub->absent_kinds) {
    Log(LogLevel::kWarning, "the hub lacks or withholds a kind",
        {{"kind", kind}, {"fix", "apply manifests/crds/ and the controller's role again"}});
  }
  Term(*this, *hub, stop).Run();
}

}  // namespace berth::federation
