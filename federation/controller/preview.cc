#include "federation/controller/preview.h"

#include <future>

#include "base/clock.h"
#include "base/text.h"
#include "federation/controller/execute.h"
#include "federation/controller/further_kinds.h"
#include "federation/controller/member_access.h"
#include "federation/controller/watch_set.h"

namespace berth::federation {
namespace {

constexpr absl::Duration kFirstAnswerWait = absl::Seconds(5);

// Returns the optional kinds that could not be listed.
absl::StatusOr<std::vector<const ApiKind*>> ListOnce(const Client& client,
                                                     const WatchSet& watches) {
  std::vector<const ApiKind*> unlisted;
  for (const auto& [kind, sink, only] : watches.all()) {
    std::vector<ObjectPtr> objects;
    const ApiKind& listing = *kind;
    const absl::Status listed =
        client.List(listing, ListOptions::Watched(listing), [&](const Field& item) {
          if (ObjectPtr object = DecodeAndLog(listing, item)) objects.push_back(std::move(object));
        });
    if (listed.ok()) {
      sink->Replace(kind->kind, std::move(objects), SteadyNow());
    } else if (!kind->optional) {
      return Within(fmt::format("listing {}", kind->FullResource()), listed);
    } else {
      sink->Replace(kind->kind, {}, SteadyNow());
      if (!absl::IsNotFound(listed)) unlisted.push_back(kind);
    }
  }
  return unlisted;
}

absl::StatusOr<Probe> ListMember(const Client& member, const WatchSet& watches) {
  BERTH_ASSIGN_OR_RETURN(std::string version, member.WithTimeout(kFirstAnswerWait).ServerVersion());
  BERTH_ASSIGN_OR_RETURN(const auto unlisted, ListOnce(member, watches));
  return Probe{Probe::SyncState::kSynced, "", std::move(version), SteadyNow(),
               UnlistedResources(unlisted)};
}

absl::Status ListHub(const Client& hub, const WatchSet& watches) {
  const absl::Status listed = ListOnce(hub, watches).status();
  if (absl::IsNotFound(listed))
    return Invalid("the hub lacks Berth's CRDs; run `kubectl apply -f manifests/crds/` on it");
  return Within("the hub", listed);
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

absl::StatusOr<std::unique_ptr<Preview>> Preview::Load(const Client& hub, Settings settings,
                                                       const InputObjects& manifests,
                                                       const Symbol& default_namespace) {
  BERTH_ASSIGN_OR_RETURN(const std::string hub_id, Within("the hub", hub.ClusterId()));
  std::unique_ptr<Preview> preview(new Preview(std::move(settings), Symbol(hub_id)));
  const auto deliver = [&](const EventQueue::Event& event) { event(preview->reconciler_); };
  BERTH_RETURN_IF_ERROR(ListHub(hub, *WatchSet::OfRegistrations(deliver)));
  preview->ListMembers();
  // After the members, or a copy that was made meanwhile would look orphaned.
  BERTH_ASSIGN_OR_RETURN(const auto absent, Within("the hub", FindAbsentKinds(hub)));
  BERTH_RETURN_IF_ERROR(ListHub(hub, *WatchSet::OfHub(absent, deliver)));
  // The first time for the policies, which say what further kinds to list.
  preview->Apply(manifests, default_namespace);
  preview->ListFurtherKinds(hub);
  preview->Apply(manifests, default_namespace);
  return preview;
}

void Preview::Apply(const InputObjects& manifests, const Symbol& default_namespace) {
  const Store& hub = reconciler_.hub();
  for (const auto& manifest : manifests) {
    const Field root = manifest->document.root();
    const Symbol name = QualifiedKind(root["apiVersion"].String(), root["kind"].String());
    if (!hub.HasListed(name) || name == "KubeFedCluster") continue;
    const ApiKind kind = AsUnstructured(hub.KindNamed(name));
    auto object =
        std::static_pointer_cast<Unstructured>(DecodeObject(kind, root, default_namespace.view()));
    Json content = Json::parse(object->content);
    if (kind.namespaced) content["metadata"]["namespace"] = object->key.ns.view();
    object->content = Dump(content);
    if (const UnstructuredPtr stored = hub.Find({object->key, name})) {
      object->uid = stored->uid;
      object->generation = stored->generation + 1;
      object->status = stored->status;
    }
    reconciler_.OnObject({}, {object->key, name}, object);
  }
}

void Preview::ListFurtherKinds(const Client& hub) {
  const auto deliver = [&](const EventQueue::Event& event) { event(reconciler_); };
  for (const auto& [name, api_version] : reconciler_.TakeWantedKinds()) {
    const absl::StatusOr<ServedKindPtr> kind = DiscoverInHub(hub, name, api_version);
    absl::Status listed = kind.status();
    if (kind.ok()) {
      reconciler_.OnKind(name, *kind, std::nullopt);
      for (const auto& [member, client] : members_) {
        if (reconciler_.members().at(member).IsSynced())
          ListOnce(*client, *WatchSet::OfKinds(member, hub_id_, {&*kind, 1}, deliver))
              .IgnoreError();
      }
      listed = ListOnce(hub, *WatchSet::OfKinds({}, {}, {&*kind, 1}, deliver)).status();
    }
    if (!listed.ok()) reconciler_.OnKind(name, nullptr, FaultOfKind(name, listed));
  }
}

absl::Status Preview::FailOver(const Symbol& member) {
  std::vector<std::string> valid;
  valid.reserve(members_.size());
  for (const auto& [name, client] : members_) valid.push_back(name.str());
  if (!members_.contains(member))
    return Invalid("{}", UnknownName("cluster", member.view(), valid));
  reconciler_.FailOver(member);
  return absl::OkStatus();
}

const Reconciler& Preview::Plan() {
  // A namespace is cleaned up only once no plan of it is due, and a first step may ask for another.
  for (int round = 0; round < 2; ++round) {
    reconciler_.Decide(now_);
    reconciler_.Act(now_, /*hub_is_current=*/true);
  }
  return reconciler_;
}

void Preview::ListMembers() {
  // This reads the KubeFedClusters. Nothing is planned until the members have been probed.
  reconciler_.Decide(now_);
  EventQueue events;
  std::map<Symbol, std::future<absl::StatusOr<Probe>>> probes;
  for (const auto& entry : reconciler_.members()) {
    const Symbol& name = entry.first;
    const MemberAccess access =
        MemberAccess::To(*reconciler_.hub().Find(MemberId(name)), reconciler_.hub());
    std::optional<Client>& client = members_[name];
    probes[name] = std::async(std::launch::async, [&, access]() -> absl::StatusOr<Probe> {
      BERTH_ASSIGN_OR_RETURN(client, access.Open());
      return ListMember(*client, *WatchSet::OfMember(name, hub_id_, [&](EventQueue::Event event) {
        events.Post(std::move(event));
      }));
    });
  }
  for (const auto& [name, probe] : probes) probe.wait();
  for (const EventQueue::Event& event : events.Take(absl::ZeroDuration(), {})) event(reconciler_);
  for (auto& [name, answer] : probes) {
    const absl::StatusOr<Probe> probe = answer.get();
    reconciler_.OnProbe(
        name, probe.ok() ? *probe : Probe{Probe::SyncState::kUnreachable, Message(probe.status())});
  }
}

std::vector<std::pair<Symbol, std::string>> Preview::Missing() const {
  std::vector<std::pair<Symbol, std::string>> missing;
  for (const auto& [name, view] : reconciler_.members()) {
    if (!view.IsSynced()) missing.emplace_back(name, view.probe.error);
  }
  return missing;
}

std::vector<PlannedWrite> Preview::DryRun() {
  return federation::DryRun(reconciler_, now_, [&](const Symbol& member, Write write) {
    write.dry_run = true;
    return Execute(write, hub_id_, *members_.at(member));
  });
}

std::vector<Orphan> Preview::FindOrphans() { return Plan().Orphans(); }

absl::Status Preview::Prune(const Orphan& orphan) {
  const std::optional<Write> write = reconciler_.Prune(orphan, now_);
  if (!write) return absl::OkStatus();  // It is being deleted already.
  const WriteOutcome outcome = Execute(*write, hub_id_, *members_.at(orphan.cluster));
  if (outcome.result == WriteOutcome::Result::kStale)
    return absl::AbortedError("it has changed meanwhile; run this again");
  return outcome.failed() ? absl::UnavailableError(outcome.fault.message) : absl::OkStatus();
}

}  // namespace berth::federation
