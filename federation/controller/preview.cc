#include "federation/controller/preview.h"

#include <future>

#include "base/clock.h"
#include "federation/controller/access.h"
#include "federation/controller/feeds.h"
#include "federation/controller/perform.h"
#include "kube/client/client.h"
#include "kube/client/list.h"

namespace berth::federation {
namespace {

constexpr absl::Duration kFirstAnswerWait = absl::Seconds(5);

// Returns the optional kinds that could not be listed.
absl::StatusOr<std::vector<const ApiKind*>> ListOnce(Transport& transport, const Feeds& feeds) {
  std::vector<const ApiKind*> unlisted;
  for (const auto& [kind, sink] : feeds.all()) {
    std::vector<ObjectPtr> objects;
    const absl::Status listed = ListAll(transport, *kind, {}, [&](ObjectPtr object) {
                                  objects.push_back(std::move(object));
                                }).status();
    if (listed.ok()) {
      sink->Replace(kind->kind, std::move(objects), SteadyNow());
    } else if (!kind->optional) {
      return Within(fmt::format("listing {}", kind->FullResource()), listed);
    } else if (!absl::IsNotFound(listed)) {
      unlisted.push_back(kind);
    }
  }
  return unlisted;
}

absl::StatusOr<Probe> ListMember(Transport& member, const Feeds& feeds) {
  ASSIGN_OR_RETURN(const std::string reply,
                   Call(member, {.path = "/version", .timeout = kFirstAnswerWait}));
  Document document;
  ASSIGN_OR_RETURN(const Field version, document.Parse(reply));
  ASSIGN_OR_RETURN(const auto unlisted, ListOnce(member, feeds));
  return Probe{Probe::Sight::kCurrent, "", version["gitVersion"].Text(), SteadyNow(),
               UnlistedResources(unlisted)};
}

Settings WithoutWaiting(Settings settings) {
  settings.timing.deletion_grace = absl::ZeroDuration();
  return settings;
}

}  // namespace

Preview::Preview(Settings settings, const Symbol& hub_id)
    : settings_(WithoutWaiting(std::move(settings))),
      hub_id_(hub_id),
      now_(SteadyNow()),
      reconciler_(settings_, hub_id) {}

absl::StatusOr<std::unique_ptr<Preview>> Preview::Load(Transport& hub, Settings settings) {
  ASSIGN_OR_RETURN(const Symbol hub_id, Within("the hub", ReadHubId(hub, {})));
  std::unique_ptr<Preview> preview(new Preview(std::move(settings), hub_id));
  RETURN_IF_ERROR(preview->ListHub(hub));
  preview->ListMembers();
  // Or a copy that was made meanwhile would look orphaned.
  RETURN_IF_ERROR(preview->ListHub(hub));
  return preview;
}

absl::Status Preview::ListHub(Transport& hub) {
  const auto feeds = Feeds::OfHub([&](const Inbox::News& news) { news(reconciler_); });
  const absl::Status listed = ListOnce(hub, *feeds).status();
  if (absl::IsNotFound(listed))
    return Invalid("the hub lacks Berth's CRDs; run `kubectl apply -f manifests/crds/` on it");
  return Within("the hub", listed);
}

void Preview::ListMembers() {
  // It meets the members, and plans nothing until they have been probed.
  reconciler_.Decide(now_);
  Inbox inbox;
  std::map<Symbol, std::future<absl::StatusOr<Probe>>> probes;
  for (const auto& entry : reconciler_.members()) {
    const Symbol& name = entry.first;
    const Access access = Access::To(*reconciler_.hub().Find(MemberId(name)), reconciler_.hub());
    std::unique_ptr<Transport>& transport = members_[name];
    probes[name] = std::async(std::launch::async, [&, access]() -> absl::StatusOr<Probe> {
      ASSIGN_OR_RETURN(transport, access.Open());
      return ListMember(*transport, *Feeds::OfMember(name, hub_id_, [&](Inbox::News news) {
        inbox.Post(std::move(news));
      }));
    });
  }
  for (const auto& [name, probe] : probes) probe.wait();
  for (const Inbox::News& news : inbox.Take(absl::ZeroDuration(), {})) news(reconciler_);
  for (auto& [name, answer] : probes) {
    const absl::StatusOr<Probe> probe = answer.get();
    reconciler_.Probed(name,
                       probe.ok() ? *probe : Probe{Probe::Sight::kNone, Message(probe.status())});
  }
}

std::vector<std::pair<Symbol, std::string>> Preview::Missing() const {
  std::vector<std::pair<Symbol, std::string>> missing;
  for (const auto& [name, view] : reconciler_.members()) {
    if (!view.InSight()) missing.emplace_back(name, view.probe.error);
  }
  return missing;
}

std::vector<PlannedWrite> Preview::DryRun() {
  return federation::DryRun(reconciler_, now_, [&](const Symbol& member, Write write) {
    write.dry_run = true;
    return Perform(write, hub_id_, *members_.at(member), {});
  });
}

std::vector<Orphan> Preview::FindOrphans() {
  // A namespace is swept only once no plan of it is due, and a first step may ask for another.
  for (int round = 0; round < 2; ++round) {
    reconciler_.Decide(now_);
    reconciler_.Act(now_, /*hub_is_current=*/true);
  }
  return reconciler_.Orphans();
}

absl::Status Preview::Prune(const Orphan& orphan) {
  const std::optional<Write> write = reconciler_.Prune(orphan, now_);
  if (!write) return absl::OkStatus();  // It is being deleted already.
  const Outcome outcome = Perform(*write, hub_id_, *members_.at(orphan.cluster), {});
  if (outcome.result == Outcome::Result::kStale)
    return absl::AbortedError("it has changed meanwhile; run this again");
  return outcome.failed() ? absl::UnavailableError(outcome.fault.message) : absl::OkStatus();
}

}  // namespace berth::federation
