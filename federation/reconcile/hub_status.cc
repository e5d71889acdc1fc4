#include "federation/reconcile/hub_status.h"

#include <algorithm>

#include "federation/reconcile/conditions.h"

namespace berth::federation {
namespace {

void WriteIfChanged(const ObjectId& id, const Unstructured& live, const Json& status,
                    ReconcileContext& context) {
  if (!IsSemanticallyEqual(status, Json::parse(live.status)))
    context.hub.Send(StatusWrite(id, live, status), context.now);
}

// Kubernetes' own kinds have no observedGeneration in a condition.
Json WithoutGeneration(const Condition& condition, const Json& before, absl::Time now) {
  Json json = condition.ToJson(before, 0, now);
  json.erase("observedGeneration");
  return json;
}

// Null if its status is not ours to write.
UnstructuredPtr FindWithoutController(const ObjectId& id, const ReconcileContext& context) {
  UnstructuredPtr live = context.hub.Find(id);
  const bool ours = live && !live->has_controller && !live->deleting && !live->IsManagedByBerth() &&
                    live->unreadable.empty();
  return ours ? live : nullptr;
}

class WorkloadStatusWriter {
 public:
  WorkloadStatusWriter(const WorkloadState& workload, const Unstructured& live,
                       ReconcileContext& context)
      : workload_(workload), live_(live), context_(context), before_(Json::parse(live.status)) {
    if (!before_.is_object()) before_ = Json::object();
  }

  void Run() && {
    if (workload_.IsJob()) {
      if (live_.job_result.empty()) SetJob();
    } else {
      SetReplicas();
    }
    if (!status_.is_null()) WriteIfChanged(workload_.id, live_, status_, context_);
  }

 private:
  struct Counts {
    int64_t pods = 0;
    int64_t updated = 0;
    int64_t ready = 0;
    int64_t available = 0;
  };

  void AddCondition(const Condition& condition) {
    status_["conditions"].push_back(WithoutGeneration(condition, before_, context_.now));
  }

  Counts SumOfCopies() const {
    Counts sum;
    for (const auto& [name, view] : context_.members) {
      const UnstructuredPtr copy = view.IsWritable() ? view.store.Find(workload_.id) : nullptr;
      if (!copy) continue;
      const auto progress = workload_.progress.find(name);
      const bool current = progress != workload_.progress.end() && progress->second.current;
      sum.pods += copy->pods;
      sum.updated += current && copy->observed ? copy->updated : 0;
      sum.ready += copy->ready;
      sum.available += copy->available;
    }
    return sum;
  }

  std::optional<std::string> WhyFailed() const {
    const PolicyState& policy = *workload_.policy_state;
    if (policy.IsRollingOut() && policy.stored.revision == policy.revision.hash &&
        policy.stored.has_failed())
      return fmt::format("the rollout is {}: {}", policy.stored.PhaseName(), policy.stored.message);
    for (const auto& [name, progress] : workload_.progress) {
      if (progress.failed_at) return fmt::format("{}: {}", name, progress.why_not);
    }
    return std::nullopt;
  }

  // Health rules compare the counts with the object's own, and know no other sign of progress.
  Counts InTermsOfSpec(Counts sum, bool complete) const {
    const int64_t spec = live_.replicas;
    if (complete) return {spec, spec, spec, spec};
    const int64_t total = std::max<int64_t>(workload_.status.desired, 1);
    for (int64_t* count : {&sum.pods, &sum.updated, &sum.ready, &sum.available})
      *count = *count * spec / total;
    sum.updated = std::min({sum.updated, sum.pods, std::max<int64_t>(spec - 1, 0)});
    sum.pods = std::max({sum.pods, sum.ready, int64_t{spec == 0 ? 1 : 0}});
    sum.available = std::min(sum.available, sum.ready);
    return sum;
  }

  void SetReplicas() {
    const WorkloadStatus& status = workload_.status;
    const PolicyState& policy = *workload_.policy_state;
    const bool complete = status.ready && !policy.IsRollingOut();
    const Counts sum = SumOfCopies();
    const Counts shown = InTermsOfSpec(sum, complete);
    status_ = {{"observedGeneration", workload_.source->generation},
               {"replicas", shown.pods},
               {"updatedReplicas", shown.updated},
               {"readyReplicas", shown.ready},
               {"availableReplicas", shown.available}};
    const std::string counts = fmt::format("{} of {} are available, in {}", sum.available,
                                           status.desired, status.DescribeShares());
    std::string why = counts;
    if (policy.IsRollingOut() && !policy.stored.message.empty()) why = policy.stored.message;
    if (!complete && !status.problems.empty()) why = status.problems.back().message;
    const std::optional<std::string> failure = complete ? std::nullopt : WhyFailed();
    const bool available =
        complete || (sum.available > 0 && 4 * sum.available >= 3 * status.desired);
    AddCondition({"Available", available,
                  available ? "MinimumReplicasAvailable" : "MinimumReplicasUnavailable", counts});
    const char* reason = complete ? "NewReplicaSetAvailable" : "ReplicaSetUpdated";
    AddCondition({"Progressing", !failure, failure ? "ProgressDeadlineExceeded" : reason,
                  failure.value_or(why)});
    if (workload_.id.kind == "StatefulSet") SetRevisions(shown, complete);
  }

  void SetRevisions(const Counts& shown, bool complete) {
    status_["currentReplicas"] = complete ? shown.pods : shown.pods - shown.updated;
    status_["updateRevision"] = "current";
    status_["currentRevision"] = complete ? "current" : "previous";
    // With a partition, or with no replicas, no count could say that it is unfinished.
    const Json::json_pointer partition("/spec/updateStrategy/rollingUpdate/partition");
    if (!complete && (live_.replicas == 0 || Json::parse(live_.content).value(partition, 0) > 0))
      status_["observedGeneration"] = workload_.source->generation - 1;
  }

  void SetJob() {
    std::map<std::string, int64_t> sums;
    std::vector<std::string> states;
    for (const WorkloadStatus::ClusterStatus& part : workload_.status.clusters) {
      if (workload_.manifests_by_member.contains(part.name)) states.push_back(part.job);
      const auto view = context_.members.find(part.name);
      const UnstructuredPtr copy =
          view != context_.members.end() ? view->second.store.Find(workload_.id) : nullptr;
      if (!copy || !workload_.IsSourceOf(*copy)) continue;
      const Json its = Json::parse(copy->status);
      for (const char* key : {"active", "ready", "succeeded", "failed"})
        sums[key] += its.is_object() ? its.value(key, 0) : 0;
    }
    if (std::ranges::count(states, "") == std::ssize(states)) return;
    const auto failed = std::ranges::count(states, "Failed");
    const bool ended = failed + std::ranges::count(states, "Complete") == std::ssize(states);
    const std::string now = Timestamp(context_.now);
    // The API server lets neither count fall.
    status_ = {{"startTime", before_.value("startTime", now)},
               {"active", ended ? 0 : sums["active"]},
               {"ready", ended ? 0 : std::min(sums["ready"], sums["active"])},
               {"succeeded", std::max(sums["succeeded"], before_.value("succeeded", int64_t{0}))},
               {"failed", std::max(sums["failed"], before_.value("failed", int64_t{0}))}};
    if (!ended) return;
    const char* reason = failed > 0 ? "MemberFailed" : "CompletionsReached";
    const std::string message = fmt::format("{} of its {} parts failed", failed, states.size());
    AddCondition({failed > 0 ? "FailureTarget" : "SuccessCriteriaMet", true, reason, message});
    AddCondition({failed > 0 ? "Failed" : "Complete", true, reason, message});
    if (failed == 0) status_["completionTime"] = now;
  }

  const WorkloadState& workload_;
  const Unstructured& live_;
  ReconcileContext& context_;
  Json before_;
  Json status_;
};

void PublishAutoscaler(const WorkloadState& workload, ReconcileContext& context) {
  const ObjectId id = ObjectId::Of(*workload.binding->autoscaler);
  const UnstructuredPtr live = FindWithoutController(id, context);
  if (!live) return;
  const Condition able{"AbleToScale", true, "SucceededGetScale", "Berth sets the total"};
  const Json condition = WithoutGeneration(able, Json::parse(live->status), context.now);
  WriteIfChanged(
      id, *live,
      {{"currentReplicas", workload.status.Sum(&WorkloadStatus::ClusterStatus::replicas)},
       {"desiredReplicas", workload.status.desired},
       {"conditions", Json::array({condition})}},
      context);
}

}  // namespace

void PublishWorkloadStatus(const WorkloadState& workload, ReconcileContext& context) {
  if (workload.binding->autoscaler != nullptr) PublishAutoscaler(workload, context);
  const UnstructuredPtr live = FindWithoutController(workload.id, context);
  if (live && live->uid == workload.source->uid && workload.id.IsWorkload() &&
      workload.id.kind != "ReplicaSet")
    WorkloadStatusWriter(workload, *live, context).Run();
}

void WithdrawWorkloadStatus(const ObjectId& id, ReconcileContext& context) {
  const UnstructuredPtr live = FindWithoutController(id, context);
  if (!live || id.kind == "Job" || !Json::parse(live->status).contains("conditions")) return;
  const Condition unplaced{"Available", false, "NoPolicy", "no policy places it"};
  const Json condition = WithoutGeneration(unplaced, Json::parse(live->status), context.now);
  WriteIfChanged(id, *live, {{"replicas", 0}, {"conditions", Json::array({condition})}}, context);
}

void PublishAddresses(const ObjectId& id, ReconcileContext& context) {
  const UnstructuredPtr live = FindWithoutController(id, context);
  if (!live || (id.kind == "Service" &&
                !Contains(Json::parse(live->content), {{"spec", {{"type", "LoadBalancer"}}}})))
    return;
  Json addresses = Json::array();
  for (const auto& [name, view] : context.members) {
    const UnstructuredPtr copy = view.store.Find(id);
    if (!copy || view.health == ClusterHealth::kFailedOver || copy->status == "null") continue;
    for (const Json& address :
         Json::parse(copy->status)
             .value(Json::json_pointer("/loadBalancer/ingress"), Json::array())) {
      if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
    }
  }
  WriteIfChanged(id, *live, {{"loadBalancer", {{"ingress", addresses}}}}, context);
}

}  // namespace berth::federation
