#include "federation/controller/controller.h"

#include "base/clock.h"
#include "base/log.h"
#include "federation/controller/access.h"
#include "federation/controller/link.h"
#include "kube/client/api.h"

namespace berth::federation {
namespace {

// The reconciler's clocks are read this often.
constexpr absl::Duration kTick = absl::Milliseconds(100);
// News that comes in a burst is taken together.
constexpr absl::Duration kLull = absl::Milliseconds(5);

// Empty if it is stopped first.
Symbol AwaitHubId(Transport& hub, const std::stop_token& stop) {
  do {
    const absl::StatusOr<Symbol> id = ReadHubId(hub, stop);
    if (id.ok()) return *id;
    if (!stop.stop_requested())
      Log(LogLevel::kWarning, "cannot read the hub's kube-system namespace",
          {{"error", Message(id.status())}});
  } while (SleepFor(absl::Seconds(2), stop));
  return {};
}

// Any client may read the schemas, though not the CRDs themselves.
void WarnOfOldCrds(Transport& hub, const std::stop_token& stop) {
  const std::string path = "/openapi/v3/apis/" + FindHubKind("PropagationPolicy")->ApiVersion();
  const absl::StatusOr<std::string> schemas =
      Call(hub, {.path = path, .timeout = absl::Seconds(2), .stop = stop});
  if (!schemas.ok() || schemas->find("\"moveWithoutData\"") != std::string::npos) return;
  Log(LogLevel::kWarning, "the CRDs are older than the controller",
      {{"off", "moveWithoutData, dependentOverrides"},
       {"fix", "kubectl apply -f manifests/crds/"}});
}

}  // namespace

class Controller::Term {
 public:
  Term(Controller& controller, const Symbol& hub_id, const std::stop_token& stop)
      : controller_(controller),
        hub_id_(hub_id),
        stop_(stop),
        reconciler_(controller.settings_, hub_id),
        feeds_(Feeds::OfHub(Poster(hub_heeded_))),
        informers_(controller.hub_, feeds_->all(), kMaxDataAge),
        writers_(controller.hub_, hub_id, Finisher({}, Poster(hub_heeded_))) {
    writers_.StopWith(stop_);
    const std::lock_guard lock(controller_.mutex_);
    controller_.reconciler_ = &reconciler_;
  }

  ~Term() {
    const std::lock_guard lock(controller_.mutex_);
    controller_.reconciler_ = nullptr;
  }

  void Run() {
    while (!informers_.IsCurrent() && SleepFor(kLull, stop_)) {
    }
    while (SleepFor(kLull, stop_)) {
      // Read first, so that it vouches only for news that has been taken.
      const bool hub_is_current = informers_.IsCurrent();
      const std::vector<Inbox::News> news = inbox_.Take(kTick, stop_);
      const std::lock_guard lock(controller_.mutex_);
      Tell(news);
      for (const Decision& decision : reconciler_.Decide(SteadyNow())) LogDecision(decision);
      Relink();
      Tell(inbox_.Take(absl::ZeroDuration(), stop_));
      if (!stop_.stop_requested()) Issue(reconciler_.Act(SteadyNow(), hub_is_current));
    }
  }

 private:
  // It turns false when a link is replaced, for the news that is still in the inbox.
  using Heeded = std::shared_ptr<bool>;

  struct Tie {
    Access access;
    Heeded heeded;
    std::unique_ptr<Link> link;
    Footing footing = Footing::kInDoubt;
  };

  Feeds::Post Poster(Heeded heeded) {
    return [this, heeded = std::move(heeded)](Inbox::News news) {
      inbox_.Post([heeded, news = std::move(news)](Reconciler& reconciler) {
        if (*heeded) news(reconciler);
      });
    };
  }

  Writers::Done Finisher(Symbol site, Feeds::Post post) {
    return [this, site = std::move(site), post = std::move(post)](const Write& write,
                                                                  Outcome outcome) {
      controller_.meters_.CountWrite(site, outcome.result);
      Log(outcome.failed() ? LogLevel::kWarning : LogLevel::kDebug,
          outcome.failed() ? "write failed" : "wrote",
          {{"cluster", site.view()},
           {"object", write.id.ToString()},
           {"error", outcome.fault.message}});
      post([site, id = write.id, outcome = std::move(outcome)](Reconciler& reconciler) {
        reconciler.Wrote(site, id, outcome, SteadyNow());
      });
    };
  }

  void Tell(std::span<const Inbox::News> news) {
    for (const Inbox::News& item : news) item(reconciler_);
  }

  static void LogDecision(const Decision& decision) {
    Log(LogLevel::kInfo, "decision",
        {{"kind", decision.workload.kind.view()},
         {"workload", decision.workload.key.ToString()},
         {"phase", decision.phase},
         {"matched", decision.matched},
         {"refused", decision.refused}});
  }

  // Before it goes out, so that a crash cannot leave a deletion without its line.
  static void LogRemoval(const Symbol& member, const Write& write) {
    if (!write.removal) return;
    Log(LogLevel::kInfo, write.verb == Write::Verb::kDelete ? "deleting" : "scaling down",
        {{"cluster", member.view()},
         {"object", write.id.ToString()},
         {"reason", write.removal->reason},
         {"why", write.removal->message}});
  }

  void Connect(const Symbol& name, Tie& tie) {
    if (tie.heeded) *tie.heeded = false;
    tie.link.reset();
    tie.heeded = std::make_shared<bool>(true);
    reconciler_.Reconnected(name);
    absl::StatusOr<std::unique_ptr<Transport>> transport = tie.access.Open();
    if (!transport.ok()) {
      reconciler_.Probed(name, {Probe::Sight::kNone, Message(transport.status())});
      return;
    }
    const Feeds::Post post = Poster(tie.heeded);
    tie.link = std::make_unique<Link>(
        *std::move(transport),
        Link::Options{name, hub_id_, controller_.settings_.timing.probe_interval, post,
                      Finisher(name, post)});
    tie.link->writers().StopWith(stop_);
  }

  void Relink() {
    std::erase_if(ties_, [&](const auto& entry) {
      return !(*entry.second.heeded = reconciler_.members().contains(entry.first));
    });
    for (const auto& [name, view] : reconciler_.members()) {
      Tie& tie = ties_[name];
      if (std::exchange(tie.footing, view.footing) != view.footing) {
        Log(LogLevel::kInfo, "member",
            {{"cluster", name.view()},
             {"state", FootingName(view.footing)},
             {"error", view.probe.error}});
      }
      if (tie.heeded && linked_at_ == reconciler_.access_changes()) continue;
      Access access = Access::To(*reconciler_.hub().Find(MemberId(name)), reconciler_.hub());
      if (tie.heeded && access == tie.access) continue;
      tie.access = std::move(access);
      Connect(name, tie);
    }
    linked_at_ = reconciler_.access_changes();
  }

  void Issue(std::map<Symbol, std::vector<Write>> writes) {
    writers_.Add(std::move(writes[{}]));
    for (auto& [name, tie] : ties_) {
      if (!tie.link) continue;
      for (const Write& write : writes[name]) LogRemoval(name, write);
      tie.link->writers().Add(std::move(writes[name]));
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
  Inbox inbox_;
  const Heeded hub_heeded_ = std::make_shared<bool>(true);
  const std::unique_ptr<Feeds> feeds_;
  const Informers informers_;
  Writers writers_;
  std::map<Symbol, Tie> ties_;
  uint64_t linked_at_ = 0;
};

void Controller::Lead(const std::stop_token& stop) {
  const Symbol hub_id = AwaitHubId(hub_, stop);
  if (hub_id.empty()) return;
  WarnOfOldCrds(hub_, stop);
  Term(*this, hub_id, stop).Run();
}

std::string Controller::RenderMetrics() {
  const std::lock_guard lock(mutex_);
  return meters_.Render(reconciler_, SteadyNow());
}

}  // namespace berth::federation
