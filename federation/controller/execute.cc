#include "federation/controller/execute.h"

#include "base/log.h"
#include "federation/reconcile/desired_object.h"

namespace berth::federation {
namespace {

constexpr absl::Duration kWriteTimeout = absl::Seconds(15);

class WriteExecutor {
 public:
  WriteExecutor(const Write& write, const Symbol& hub_id, const Client& client)
      : write_(write),
        hub_id_(hub_id),
        client_(client.WithTimeout(kWriteTimeout)),
        kind_(write.kind ? write.kind->api() : *FindHubKind(write.id.kind.view())) {}

  WriteOutcome Run() const {
    const absl::StatusOr<Document> reply = Request();
    if (absl::IsAborted(reply.status()) && write_.verb == Write::Verb::kCreate)
      return OnNameTaken();
    if (!reply.ok()) return Failure(reply.status());
    if (write_.dry_run) return {.object = reply->root().ToJson()};
    for (const std::string& event : write_.events) PostEvent(event);
    const bool same = write_.verb != Write::Verb::kDelete &&
                      (*reply)["metadata"]["resourceVersion"].String() == write_.base_version;
    return {same ? WriteOutcome::Result::kUnchanged : WriteOutcome::Result::kChanged};
  }

 private:
  absl::StatusOr<Document> Request() const {
    const ObjectKey& key = write_.id.key;
    WriteOptions options{.field_manager = kFieldManager, .dry_run = write_.dry_run};
    switch (write_.verb) {
      case Write::Verb::kCreate:
      case Write::Verb::kMakeNamespace:
      case Write::Verb::kApply:
        return client_.Patch(kind_, key, PatchType::kApply, write_.body, options);
      case Write::Verb::kPatch:
        return client_.Patch(kind_, key, PatchType::kMerge, write_.body, options);
      case Write::Verb::kStatus:
        options.subresource = "status";
        return client_.Patch(kind_, key, PatchType::kJson, write_.body, options);
      case Write::Verb::kDelete:
        break;
    }
    return client_.Delete(kind_, key, write_.body, options);
  }

  // Adopting only labels it. Its count then comes down as any other does, by safe steps.
  WriteOutcome OnNameTaken() const {
    const absl::StatusOr<Document> object = client_.Get(kind_, write_.id.key);
    if (absl::IsNotFound(object.status())) return {WriteOutcome::Result::kStale};
    if (!object.ok()) return Failure(object.status());
    const std::shared_ptr<Object> existing =
        DecodeFromServer(AsUnstructured(kind_), object->root());
    const Symbol& hub = existing->labels[Symbol(kHubLabel)];
    if (hub == hub_id_) return {WriteOutcome::Result::kStale};
    std::string advice = "rename one, or set conflictResolution: Overwrite to adopt it";
    if (!hub.empty()) {
      advice = fmt::format(
          "another hub made it; if that hub is gone, run `berth join` again with --adopt-from {}",
          hub);
    } else if (!existing->owner.empty()) {
      advice =
          fmt::format("{} {} controls it; rename one", existing->owner.kind, existing->owner.name);
    } else if (write_.adopt) {
      Json change;
      change["metadata"]["labels"][std::string(kHubLabel)] = hub_id_.view();
      Write label =
          PatchWrite(write_.id, static_cast<const Unstructured&>(*existing), std::move(change));
      label.kind = write_.kind;
      label.dry_run = write_.dry_run;
      WriteOutcome outcome = WriteExecutor(label, hub_id_, client_).Run();
      outcome.adopted = true;
      return outcome;
    }
    return Refused("Conflict", "it exists, and is not Berth's: " + advice);
  }

  WriteOutcome Refused(std::string reason, std::string_view why) const {
    return {WriteOutcome::Result::kRefused,
            {std::move(reason), fmt::format("{}: {}", write_.id.ToString(), why)}};
  }

  WriteOutcome Failure(const absl::Status& status) const {
    const std::string message = Message(status);
    const std::optional<ApiError> error = ApiError::Of(status);
    if (!error)
      return {WriteOutcome::Result::kUnknown, Refused("MemberUnreachable", message).fault};
    const bool creates = write_.verb == Write::Verb::kCreate;
    if (error->code == 409 || (error->code == 404 && (!creates || error->resource == "namespaces")))
      return {WriteOutcome::Result::kStale};
    if (error->code == 404)
      return Refused("MissingAPI", fmt::format("the cluster does not serve {} in {}",
                                               kind_.resource, kind_.ApiVersion()));
    if (absl::IsPermissionDenied(status) && !error->exceeds_quota && write_.kind)
      return Refused(
          "Forbidden",
          fmt::format(
              "{}; if the member is to have this kind, run `berth join` again with --allow-kind {}",
              message, kind_.FullResource()));
    if (absl::IsPermissionDenied(status))
      return Refused(error->exceeds_quota ? "QuotaExceeded" : "Forbidden", message);
    // The server may quote what it refuses.
    const std::string why = write_.id.kind == "Secret" ? "the API server refuses it" : message;
    if (absl::IsFailedPrecondition(status)) return Refused("Rejected", why);
    return {WriteOutcome::Result::kUnknown,
            Refused(error->code == 500 ? "Rejected" : "MemberUnreachable", why).fault};
  }

  void PostEvent(const std::string& event) const {
    const Symbol ns = write_.id.key.ns.empty() ? Symbol("default") : write_.id.key.ns;
    const absl::Status posted = client_.Create(kEventKind, {ns}, event).status();
    if (!posted.ok() && !absl::IsCancelled(posted))
      Log(LogLevel::kWarning, "could not post an event",
          {{"about", write_.id.ToString()}, {"error", Message(posted)}});
  }

  const Write& write_;
  const Symbol& hub_id_;
  const Client client_;
  const ApiKind kind_;
};

}  // namespace

WriteOutcome Execute(const Write& write, const Symbol& hub_id, const Client& client) {
  return WriteExecutor(write, hub_id, client).Run();
}

}  // namespace berth::federation
