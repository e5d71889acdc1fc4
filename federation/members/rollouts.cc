#include "federation/members/rollouts.h"

#include "base/text.h"
#include "federation/policy/hub_kinds.h"
#include "federation/policy/json.h"
#include "kube/client/discovery.h"

namespace berth::federation {
namespace {

bool HasFailed(const Field& rollout) {
  return rollout["phase"].String() == "Failed" || rollout["phase"].String() == "RolledBack";
}

// Of a policy that has no rollout, or whose rollout has nothing more to say.
PolicyRollout::Progress ProgressOfCopies(const Field& status) {
  using State = PolicyRollout::Progress::State;
  PolicyRollout::Progress progress;
  for (const Field& condition : status["conditions"].Items()) {
    if (condition["type"].String() != "Ready") continue;
    if (condition["status"].String() == "True") return {State::kDone};
    progress.message = condition["message"].Text();
  }
  for (const Field& problem : status["problems"].Items()) {
    const std::string_view reason = problem["reason"].String();
    progress.message = fmt::format("{}: {}", reason, problem["message"].String());
    if (reason == "ProgressDeadlineExceeded" || reason == "JobFailed" || reason == "Invalid")
      return {State::kFailed, progress.message};
  }
  return progress;
}

}  // namespace

absl::StatusOr<PolicyRollout> PolicyRollout::Find(Client hub, const Symbol& ns,
                                                  std::string_view target) {
  const size_t slash = target.find('/');
  const ObjectKey key{ns, Symbol(target.substr(slash + 1))};
  std::vector<std::string> kinds = {"PropagationPolicy", "ReplicaSchedulingPreference"};
  if (slash != std::string_view::npos) {
    BERTH_ASSIGN_OR_RETURN(const ServedKindPtr kind,
                           DiscoverSpelling(hub, target.substr(0, slash)));
    if (const ApiKind* record = FindHubKind(fmt::format("{}{}", kFederatedPrefix, kind->name))) {
      const absl::StatusOr<Document> found = hub.Get(*record, key);
      if (!absl::IsNotFound(found.status())) BERTH_RETURN_IF_ERROR(found.status());
      const std::string policy =
          found.ok() ? (*found)["metadata"]["annotations"]["berth.dev/policy"].Text() : "";
      if (policy.empty()) return Invalid("no policy places {} {}", kind->name, key.ToString());
      return Find(std::move(hub), ns, policy);
    }
    std::erase_if(kinds, [&](const std::string& name) { return name != kind->name; });
    if (kinds.empty())
      return Invalid(
          "name a PropagationPolicy, a ReplicaSchedulingPreference or a workload that one places, "
          "and not a {}",
          kind->name);
  }
  for (const std::string& name : kinds) {
    absl::Status found = hub.Get(*FindHubKind(name), key).status();
    if (found.ok()) return PolicyRollout(std::move(hub), *FindHubKind(name), key);
    if (!absl::IsNotFound(found)) return found;
  }
  return Invalid("there is no {} {}", Join(kinds, " or "), Quoted(key.ToString()));
}

absl::StatusOr<bool> PolicyRollout::IsCurrent(const Field& policy) const {
  const Field status = policy["status"];
  const Field request = policy["metadata"]["annotations"][kRolloutRequestKey];
  if (status["observedGeneration"].Text() != policy["metadata"]["generation"].Text() ||
      (status["rollout"].present() && request.Text() != status["rollout"]["request"].Text()))
    return false;
  for (const auto& [workload, generation] : status["observedGenerations"].Members()) {
    const std::vector<std::string_view> parts = Split(workload, "/");
    const ApiKind* kind = FindHubKind(parts[0]);
    if (kind == nullptr) continue;
    const absl::StatusOr<Document> now = hub_.Get(*kind, {key_.ns, Symbol(parts.back())});
    if (absl::IsNotFound(now.status())) return false;
    BERTH_RETURN_IF_ERROR(now.status());
    if ((*now)["metadata"]["generation"].Text() != generation.Text()) return false;
  }
  return true;
}

absl::StatusOr<PolicyRollout::Progress> PolicyRollout::Read() const {
  BERTH_ASSIGN_OR_RETURN(const Document policy, hub_.Get(*kind_, key_));
  BERTH_ASSIGN_OR_RETURN(const bool current, IsCurrent(policy.root()));
  if (!current) return Progress{.message = "the controller has yet to see the latest change"};
  const Field status = policy["status"];
  const Field rollout = status["rollout"];
  const std::string_view phase = rollout["phase"].String();
  if (phase.empty() || phase == "Complete" || status["phase"].String() == "Invalid")
    return ProgressOfCopies(status);
  const std::string message = rollout["message"].Text();
  return Progress{HasFailed(rollout) ? Progress::State::kFailed : Progress::State::kUnderWay,
                  phase == "Progressing" ? message : fmt::format("{}: {}", phase, message)};
}

absl::Status PolicyRollout::Request(std::string_view verb, const Field& policy) const {
  const std::string version = policy["metadata"]["resourceVersion"].Text();
  Json change;
  change["metadata"]["annotations"][std::string(kRolloutRequestKey)] =
      fmt::format("{}:{}:{}", verb, policy["status"]["rollout"]["revision"].String(), version);
  return hub_.Patch(*kind_, key_, PatchType::kMerge, Dump(change)).status();
}

absl::StatusOr<std::string> PolicyRollout::Pause() const {
  BERTH_ASSIGN_OR_RETURN(const Document policy, hub_.Get(*kind_, key_));
  if (policy["spec"]["rollout"]["paused"].Bool()) return "already paused";
  BERTH_ASSIGN_OR_RETURN(
      const Document paused,
      hub_.Patch(*kind_, key_, PatchType::kMerge, R"({"spec":{"rollout":{"paused":true}}})"));
  if (!paused["spec"]["rollout"].present())
    return Invalid("the hub's CRDs have no rollout; run `kubectl apply -f manifests/crds/` on it");
  return "paused";
}

absl::StatusOr<std::string> PolicyRollout::Resume() const {
  BERTH_ASSIGN_OR_RETURN(const Document policy, hub_.Get(*kind_, key_));
  const Field spec = policy["spec"]["rollout"];
  const bool failed = HasFailed(policy["status"]["rollout"]);
  if (!failed && !spec["paused"].Bool()) return "is neither paused nor failed";
  if (failed) BERTH_RETURN_IF_ERROR(Request("retry", policy.root()));
  if (spec["paused"].Bool()) {
    const char* change = spec.Members().size() == 1 ? R"({"spec":{"rollout":null}})"
                                                    : R"({"spec":{"rollout":{"paused":null}}})";
    BERTH_RETURN_IF_ERROR(hub_.Patch(*kind_, key_, PatchType::kMerge, change).status());
  }
  return "resumed";
}

absl::StatusOr<std::string> PolicyRollout::Undo() const {
  BERTH_ASSIGN_OR_RETURN(const Document policy, hub_.Get(*kind_, key_));
  const Field rollout = policy["status"]["rollout"];
  if (!rollout.present())
    return Invalid("{} has no spec.rollout, so the hub keeps no revision of it", Name());
  BERTH_ASSIGN_OR_RETURN(const bool current, IsCurrent(policy.root()));
  if (!current) return Invalid("the controller has yet to see the latest change; run this again");
  if (rollout["phase"].String() == "RolledBack") return "already rolled back";
  const bool is_good = rollout["revision"].String() == rollout["goodRevision"].String();
  const std::string_view target = rollout[is_good ? "previousRevision" : "goodRevision"].String();
  if (target.empty()) return Invalid("{} has no earlier revision to go back to", Name());
  BERTH_RETURN_IF_ERROR(Request("undo", policy.root()));
  return fmt::format("rolled back to revision {}, until one of its objects is next edited", target);
}

}  // namespace berth::federation
