#include "extender/evictor.h"

#include "base/clock.h"
#include "base/log.h"
#include "kube/client/pod_writes.h"

namespace berth {
namespace {

// Shorter than the API server's Retry-After for a budget, so that a refusal is not waited out.
constexpr absl::Duration kEvictionTimeout = absl::Seconds(5);

// It has gone, or its name is another pod's now.
bool IsGone(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsAborted(status);
}

// Stamps the preemptor, which lets one replica at a time evict for it. A plan that was made before
// the last stamp, or so soon after that its victims may not have shown as terminating, is refused.
absl::Status ClaimPreemptor(const Client& client, const Pod& planned) {
  constexpr int kMaxTries = 5;  // kube-scheduler writes its status at the same moment.
  absl::Status status = absl::AbortedError("");
  for (int tries = 0; tries < kMaxTries && absl::IsAborted(status); ++tries) {
    BERTH_ASSIGN_OR_RETURN(const PodPtr live, client.Get<Pod>(planned.key));
    if (live->uid != planned.uid || live->deleting || !live->node_name.empty())
      return absl::FailedPreconditionError("it no longer waits");
    const Symbol& stamp = live->annotations[names::kPreemptedAt];
    absl::Time last = absl::InfinitePast();
    absl::ParseTime(absl::RFC3339_full, stamp.str(), &last, nullptr);
    const absl::Time now = SteadyNow();
    if (stamp != planned.annotations[names::kPreemptedAt] ||
        absl::AbsDuration(now - last) < kEvictionTimeout)
      return absl::FailedPreconditionError("pods have just been evicted for it");
    Labels annotations;
    annotations.Set(names::kPreemptedAt, Symbol(TimeStamp(now)));
    status = PatchAnnotations(client, planned.key, live->version, annotations);
  }
  return status;
}

void ReportRefusal(const EvictionRequest& request, const Pod& victim, const absl::Status& refusal,
                   Engine& engine) {
  // RBAC names the resource, and a webhook that protects one pod does not.
  const bool forbidden = absl::IsPermissionDenied(refusal) &&
                         ApiError::Of(refusal).value_or(ApiError{}).resource == "pods";
  Log(LogLevel::kWarning,
      forbidden ? "preemption is off, as Berth may not evict" : "could not evict a pod",
      {{"pod", victim.key.ToString()}, {"for", request.name}, {"error", Message(refusal)}});
  engine.EvictionsEnded(request.unit,
                        forbidden ? EvictionOutcome::kForbidden : EvictionOutcome::kRefused,
                        victim.uid);
}

}  // namespace

void Evict(const EvictionRequest& request, const Client& client, Engine& engine, Metrics& metrics) {
  const Client brief = client.WithTimeout(kEvictionTimeout);
  std::vector<PodPtr> present;
  for (const PodPtr& victim : request.victims) {
    const absl::Status tried = PostEviction(brief, *victim, /*dry_run=*/true);
    if (tried.ok()) present.push_back(victim);
    if (tried.ok() || IsGone(tried)) continue;
    ReportRefusal(request, *victim, tried, engine);
    return;
  }
  if (!engine.IsEvictingFor(request.unit)) return;
  if (const absl::Status claimed =
          present.empty() ? absl::OkStatus() : ClaimPreemptor(brief, *request.preemptor);
      !claimed.ok()) {
    Log(LogLevel::kInfo, "not evicting", {{"for", request.name}, {"why", Message(claimed)}});
    engine.EvictionsEnded(request.unit, EvictionOutcome::kRefused);
    return;
  }

  std::vector<PodPtr> evicted;
  absl::Status status;
  for (const PodPtr& victim : present) {
    status = PostEviction(brief, *victim, /*dry_run=*/false);
    if (absl::IsNotFound(status)) status = absl::OkStatus();
    if (!status.ok()) {
      ReportRefusal(request, *victim, status, engine);
      break;
    }
    evicted.push_back(victim);
    metrics.CountEviction();
    Log(LogLevel::kInfo, "evicted",
        {{"pod", victim->key.ToString()},
         {"node", victim->node_name.view()},
         {"for", request.name}});
  }
  if (status.ok()) engine.EvictionsEnded(request.unit, EvictionOutcome::kEvicted);
  for (const PodPtr& victim : evicted) {
    const absl::Status told =
        PostEvent(brief, *victim, /*warning=*/false, "Preempted",
                  fmt::format("Evicted from node {} for {}, of priority {}", victim->node_name,
                              request.name, request.priority));
    if (!told.ok())
      Log(LogLevel::kWarning, "could not post an event",
          {{"pod", victim->key.ToString()}, {"error", Message(told)}});
  }
}

}  // namespace berth
