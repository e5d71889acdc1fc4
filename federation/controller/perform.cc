#include "federation/controller/perform.h"

#include "base/log.h"
#include "federation/reconcile/cargo.h"
#include "kube/client/client.h"

namespace berth::federation {
namespace {

constexpr absl::Duration kWriteTimeout = absl::Seconds(15);
constexpr std::string_view kMergePatch = "application/merge-patch+json";

class Performance {
 public:
  Performance(const Write& write, const Symbol& hub_id, Transport& transport,
              const std::stop_token& stop)
      : write_(write),
        hub_id_(hub_id),
        transport_(transport),
        stop_(stop),
        kind_(write.verb == Write::Verb::kMakeNamespace ? ApiKindOf(Kind::kNamespace)
                                                        : *FindHubKind(write.id.kind.view())),
        path_(ObjectPath(kind_, write.id.key)) {}

  Outcome Run() const {
    const absl::StatusOr<std::string> reply = Request();
    if (absl::IsAborted(reply.status()) && write_.verb == Write::Verb::kCreate)
      return MeetOccupant();
    if (!reply.ok()) return Failure(reply.status());
    if (write_.dry_run) return {.object = *reply};
    for (const std::string& event : write_.events) PostEvent(event);
    thread_local Document document;
    const absl::StatusOr<Field> object = document.ParseAnyDepth(*reply);
    const bool same = object.ok() && write_.verb != Write::Verb::kDelete &&
                      (*object)["metadata"]["resourceVersion"].String() == write_.base_version;
    return {same ? Outcome::Result::kUnchanged : Outcome::Result::kChanged};
  }

 private:
  absl::StatusOr<std::string> Send(std::string method, std::string path, std::string body,
                                   std::string_view type = "application/json") const {
    return Call(transport_, {std::move(method), std::move(path), std::move(body), std::string(type),
                             kWriteTimeout, stop_});
  }

  absl::StatusOr<std::string> Request() const {
    const std::string as_us =
        fmt::format("?fieldManager={}{}", kFieldManager, write_.dry_run ? "&dryRun=All" : "");
    switch (write_.verb) {
      case Write::Verb::kCreate:
      case Write::Verb::kApply:
        return Send("PATCH", path_ + as_us + "&force=true", write_.body,
                    "application/apply-patch+yaml");
      case Write::Verb::kPatch:
        return Send("PATCH", path_ + as_us, write_.body, kMergePatch);
      case Write::Verb::kStatus:
        return Send("PATCH", path_ + "/status" + as_us, write_.body, "application/json-patch+json");
      case Write::Verb::kDelete:
        return Send("DELETE", path_ + (write_.dry_run ? "?dryRun=All" : ""), write_.body);
      case Write::Verb::kMakeNamespace:
        break;
    }
    return Send("POST", kind_.ListPath() + as_us, write_.body);
  }

  // Adopting only labels it. Its count then comes down as any other does, by safe steps.
  Outcome MeetOccupant() const {
    const absl::StatusOr<std::string> reply = Send("GET", path_, "");
    Document document;
    const absl::StatusOr<Field> object =
        reply.ok() ? document.ParseAnyDepth(*reply) : reply.status();
    if (absl::IsNotFound(object.status())) return {Outcome::Result::kStale};
    if (!object.ok()) return Failure(object.status());
    const std::shared_ptr<Object> occupant = DecodeFromServer(KeptWhole(kind_), *object);
    const Symbol& hub = occupant->labels[Symbol(kHubLabel)];
    if (hub == hub_id_) return {Outcome::Result::kStale};
    std::string advice = "rename one, or set conflictResolution: Overwrite to adopt it";
    if (!hub.empty()) {
      advice = fmt::format(
          "another hub made it; if that hub is gone, run `berth join` again with --adopt-from {}",
          hub);
    } else if (!occupant->owner.empty()) {
      advice =
          fmt::format("{} {} controls it; rename one", occupant->owner.kind, occupant->owner.name);
    } else if (write_.adopt) {
      Json change;
      change["metadata"]["labels"][std::string(kHubLabel)] = hub_id_.view();
      Write label = Patching(write_.id, static_cast<const Stored&>(*occupant), std::move(change));
      label.dry_run = write_.dry_run;
      Outcome outcome = Performance(label, hub_id_, transport_, stop_).Run();
      outcome.adopted = true;
      return outcome;
    }
    return Refused("Conflict", "it exists, and is not Berth's: " + advice);
  }

  Outcome Refused(std::string reason, std::string_view why) const {
    return {Outcome::Result::kRefused,
            {std::move(reason), fmt::format("{}: {}", write_.id.ToString(), why)}};
  }

  Outcome Failure(const absl::Status& status) const {
    const std::string message = Message(status);
    const auto says = [&](std::string_view words) {
      return message.find(words) != std::string::npos;
    };
    const bool creates = write_.verb == Write::Verb::kCreate;
    if (absl::IsAborted(status) ||
        (absl::IsNotFound(status) && (!creates || says("namespaces \""))))
      return {Outcome::Result::kStale};
    if (absl::IsNotFound(status))
      return Refused("MissingAPI", fmt::format("the cluster does not serve {} in {}",
                                               kind_.resource, kind_.ApiVersion()));
    if (absl::IsPermissionDenied(status))
      return Refused(says("quota") ? "QuotaExceeded" : "Forbidden", message);
    // The server may quote what it refuses.
    const std::string why =
        write_.id.kind == "Secret" && says("answered") ? "the API server refuses it" : message;
    if (!absl::IsFailedPrecondition(status)) {
      Outcome lost = Refused(says("answered 500") ? "Rejected" : "MemberUnreachable", why);
      lost.result = Outcome::Result::kUnknown;
      return lost;
    }
    return Refused("Rejected", why);
  }

  void PostEvent(const std::string& event) const {
    const ApiKind events{.version = "v1", .resource = "events"};
    const absl::Status posted =
        Send("POST", ObjectPath(events, {write_.id.key.ns}), event).status();
    if (!posted.ok() && !stop_.stop_requested())
      Log(LogLevel::kWarning, "could not post an event",
          {{"about", write_.id.ToString()}, {"error", Message(posted)}});
  }

  const Write& write_;
  const Symbol& hub_id_;
  Transport& transport_;
  const std::stop_token& stop_;
  const ApiKind& kind_;
  const std::string path_;
};

}  // namespace

Outcome Perform(const Write& write, const Symbol& hub_id, Transport& transport,
                const std::stop_token& stop) {
  return Performance(write, hub_id, transport, stop).Run();
}

}  // namespace berth::federation
