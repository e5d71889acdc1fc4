#include "federation/reconcile/publish.h"

#include <algorithm>

#include "federation/reconcile/conditions.h"
#include "federation/reconcile/staging.h"

namespace berth::federation {
namespace {

// These keep the status under etcd's limit on an object's size.
constexpr size_t kMaxListed = 100;
constexpr size_t kMaxProblem = 2000;

Json ClusterJson(const WorkloadStatus::ClusterStatus& cluster_status) {
  Json json = {{"name", cluster_status.name.view()},
               {"share", cluster_status.share},
               {"replicas", cluster_status.replicas},
               {"ready", cluster_status.ready}};
  if (!cluster_status.reason.empty()) json["reason"] = cluster_status.reason;
  if (!cluster_status.job.empty()) json["job"] = cluster_status.job;
  if (cluster_status.limit) {
    json["limit"] = {{"replicas", cluster_status.limit->replicas},
                     {"reason", cluster_status.limit->why.reason},
                     {"message", cluster_status.limit->why.message},
                     {"until", Timestamp(cluster_status.limit->until)}};
  }
  return json;
}

std::vector<Condition> ConditionsOf(const WorkloadStatus& status) {
  const std::string first_problem =
      status.problems.empty() ? "" : status.problems[0].message.substr(0, kMaxProblem);
  const bool scheduled = status.phase == "Scheduled";
  const std::string ready =
      fmt::format("replicas ready: {}; the total is {}",
                  status.Sum(&WorkloadStatus::ClusterStatus::ready), status.desired);
  const std::string delay = status.problems.empty() ? "Progressing" : status.problems.back().reason;
  return {
      {"Scheduled", scheduled, status.phase, scheduled ? status.DescribeShares() : first_problem},
      {"Applied", status.applied, status.applied ? "Applied" : delay,
       status.applied ? "each member has its share" : "not every member has its share"},
      {"Ready", status.ready, status.ready ? "Ready" : delay, ready}};
}

class StatusBuilder {
 public:
  StatusBuilder(const ObjectId& id, const Unstructured& live)
      : id_(id), live_(live), before_(Json::parse(live.status)) {}

  Json& json() { return json_; }

  void Set(const WorkloadStatus& status, int64_t generation, absl::Time now) {
    json_["observedGeneration"] = generation;
    json_["phase"] = status.phase;
    json_["desired"] = status.desired;
    json_["placed"] = status.Sum(&WorkloadStatus::ClusterStatus::share);
    json_["replicas"] = status.Sum(&WorkloadStatus::ClusterStatus::replicas);
    json_["ready"] = status.Sum(&WorkloadStatus::ClusterStatus::ready);
    if (!status.selector.empty()) json_["selector"] = status.selector;
    for (const Condition& condition : ConditionsOf(status))
      json_["conditions"].push_back(condition.ToJson(before_, generation, now));
    for (const WorkloadStatus::ClusterStatus& cluster_status : status.clusters)
      json_["clusters"].push_back(ClusterJson(cluster_status));
    const std::string shares = status.DescribeShares();
    if (shares != WorkloadStatus::Parse(live_.status).DescribeShares())
      events_.emplace_back(EventType::kNormal,
                           Notice{"Planned", shares.empty() ? "no replicas" : shares});
  }

  void SetSource(const WorkloadStatus& status) {
    json_["revision"] = status.revision;
    json_["sourceUID"] = status.source_uid.view();
    if (status.lowered_from > 0) json_["loweredFrom"] = status.lowered_from;
  }

  void SetRollout(const RolloutStatus& rollout) {
    json_["rollout"] = rollout.ToJson();
    if (rollout.Position() != RolloutStatus::Parse(live_.status).Position() &&
        !rollout.has_failed())
      events_.emplace_back(EventType::kNormal,
                           Notice{fmt::format("Rollout{}", rollout.PhaseName()), rollout.message});
  }

  void AddProblem(const Notice& notice, const std::string& workload) {
    Json& problems = json_["problems"];
    if (problems.size() == kMaxListed) return;
    Json problem = {{"reason", notice.reason}};
    if (!workload.empty()) problem["workload"] = workload;
    if (!notice.cluster.empty()) problem["cluster"] = notice.cluster.view();
    // Compare without the message, whose figures change while the problem lasts.
    if (!Contains(before_, {{"problems", Json::array({problem})}}))
      events_.emplace_back(
          EventType::kWarning,
          Notice{notice.reason,
                 workload.empty() ? notice.message : workload + ": " + notice.message});
    problem["message"] = notice.message.substr(0, kMaxProblem);
    problems.push_back(std::move(problem));
  }

  void Send(bool with_events, ReconcileContext& context) const {
    if (IsSemanticallyEqual(json_, before_)) return;
    Write write = StatusWrite(id_, live_, json_);
    for (const auto& [type, notice] : with_events ? events_ : decltype(events_)())
      write.events.push_back(EventAbout(id_, live_, type, notice, context.now));
    context.hub.Send(std::move(write), context.now);
  }

 private:
  const ObjectId& id_;
  const Unstructured& live_;
  const Json before_;
  Json json_ = Json::object();
  std::vector<std::pair<EventType, Notice>> events_;
};

int PhaseSeverity(std::string_view phase) {
  constexpr std::array<std::string_view, 4> kOrder = {"Scheduled", "PartialSchedule", "NoSchedule",
                                                      "Invalid"};
  return static_cast<int>(std::ranges::find(kOrder, phase) - kOrder.begin());
}

WorkloadStatus SumOf(std::span<const WorkloadState* const> workloads) {
  const WorkloadStatus& first = workloads[0]->status;
  WorkloadStatus sum{.phase = first.phase, .applied = true, .ready = true};
  if (workloads.size() == 1) sum.selector = first.selector;
  std::map<Symbol, WorkloadStatus::ClusterStatus> parts;
  for (const WorkloadState* workload : workloads) {
    const WorkloadStatus& status = workload->status;
    if (PhaseSeverity(status.phase) > PhaseSeverity(sum.phase)) sum.phase = status.phase;
    sum.desired += status.desired;
    sum.applied &= status.applied;
    sum.ready &= status.ready;
    if (sum.problems.empty()) sum.problems = status.problems;
    for (const WorkloadStatus::ClusterStatus& cluster_status : status.clusters) {
      WorkloadStatus::ClusterStatus& total =
          parts
              .try_emplace(cluster_status.name,
                           WorkloadStatus::ClusterStatus{.name = cluster_status.name,
                                                         .reason = cluster_status.reason})
              .first->second;
      total.share += cluster_status.share;
      total.replicas += cluster_status.replicas;
      total.ready += cluster_status.ready;
      if (total.reason != cluster_status.reason) total.reason = "differs by workload";
    }
  }
  for (auto& [name, cluster_status] : parts) sum.clusters.push_back(std::move(cluster_status));
  return sum;
}

WorkloadStatus WithoutWorkloads(std::span<const PolicyPart> parts) {
  for (const auto& [policy, state] : parts) {
    if (!policy->errors.empty()) return {.phase = "Invalid", .problems = policy->errors};
  }
  if (std::ranges::any_of(parts, [](auto& part) { return !part.policy->objects.objects.empty(); }))
    return {.phase = "Scheduled", .applied = true, .ready = true};
  return {
      .phase = "NoTarget",
      .problems = {{"NoTarget", "it selects nothing that exists, or another policy outranks it"}}};
}

// Returns the problems that are not a workload's.
std::vector<Notice> AddObjects(const PolicyState& policy, WorkloadStatus& status) {
  std::vector<Notice> problems = policy.unsent;
  problems.insert(problems.end(), policy.object_problems.begin(), policy.object_problems.end());
  const bool has_objects = !policy.objects.objects.empty();
  if (policy.objects_invalid) {
    status.phase = "Invalid";
  } else if (has_objects && policy.objects_by_member.empty()) {
    status.phase = "NoSchedule";
  }
  bool sent = policy.unsent.empty() && !policy.objects_invalid &&
              (!has_objects || !policy.objects_by_member.empty());
  for (const auto& [name, objects] : policy.objects_by_member) {
    sent &= objects.progress.current;
    status.ready &= objects.progress.ready;
    const auto at =
        std::ranges::lower_bound(status.clusters, name, {}, &WorkloadStatus::ClusterStatus::name);
    if (at == status.clusters.end() || at->name != name)
      status.clusters.insert(at, {.name = name, .reason = std::string(kHasObjects)});
  }
  status.applied &= sent;
  status.ready &= sent;
  return problems;
}

std::vector<Notice> ProblemsOf(const RolloutStatus& rollout) {
  if (rollout.has_failed())
    return {{rollout.phase == RolloutStatus::Phase::kFailed ? "RolloutFailed" : "RolledBack",
             rollout.message}};
  if (rollout.phase == RolloutStatus::Phase::kComplete && rollout.good.empty())
    return {{"RevisionNotKept",
             "the hub refused to store the revision, so the next rollout cannot be rolled back; "
             "the controller's log says why"}};
  return {};
}

// A rollback changes objects, and neither makes nor deletes one.
void AddNotRolledBack(const PolicyState& policy, std::vector<Notice>& problems) {
  if (!policy.good || policy.stored.phase != RolloutStatus::Phase::kRolledBack) return;
  const auto add = [&](const Resource& resource, std::string_view why) {
    if (!IsCompanionKind(resource.kind))
      problems.push_back({"NotRolledBack", fmt::format("{} {}", resource.Describe(), why)});
  };
  std::set<ObjectId> now;
  for (const Resource* resource : policy.revision.resources) {
    now.insert(ObjectId::Of(*resource));
    if (policy.good->FindResource(resource->kind, resource->key) == nullptr)
      add(*resource, "is new, and stays wherever it was sent until you delete it");
  }
  for (const Resource& resource : policy.good->resources) {
    if (!now.contains(ObjectId::Of(resource))) add(resource, "is gone, and is not made again");
  }
}

bool IsDispatched(const PolicyPart& part) {
  return (part.policy->objects.objects.empty() || part.policy->objects_dispatched) &&
         std::ranges::all_of(part.policy->workloads, [&](const ObjectId& id) {
           return part.state->workloads.at(id).dispatched;
         });
}

// So that a client can tell whether the status is of the workloads as they are now.
void ListGenerations(std::span<const WorkloadState* const> workloads, StatusBuilder& builder) {
  for (const WorkloadState* workload : workloads.first(std::min(workloads.size(), kMaxListed))) {
    if (workload->binding->workload.path.empty())
      builder.json()["observedGenerations"][workload->id.InNamespace()] =
          workload->source->generation;
  }
}

void ListWorkloads(std::span<const WorkloadState* const> workloads, StatusBuilder& builder) {
  const bool several = workloads.size() > 1;
  for (const WorkloadState* workload : workloads) {
    const WorkloadStatus& status = workload->status;
    for (const Notice& problem : status.problems)
      builder.AddProblem(problem, several ? workload->id.InNamespace() : "");
    if (!several || builder.json()["workloads"].size() == kMaxListed) continue;
    builder.json()["workloads"].push_back(
        {{"kind", workload->id.kind.view()},
         {"name", workload->id.key.name.view()},
         {"phase", status.phase},
         {"desired", status.desired},
         {"placed", status.Sum(&WorkloadStatus::ClusterStatus::share)},
         {"ready", status.Sum(&WorkloadStatus::ClusterStatus::ready)}});
  }
}

}  // namespace

void PublishRecord(WorkloadState& workload, std::span<const Orphan> orphans,
                   ReconcileContext& context) {
  if (!workload.HasRecord()) return;
  const ObjectId id = workload.RecordId();
  const UnstructuredPtr live = context.hub.Find(id);
  if (live && live->deleting) return;
  const bool is_ours = !live || live->IsManagedByBerth();
  const bool outdated =
      is_ours && !workload.IsInvalid() && !IsUpToDate(workload.record, context.hub);
  if (outdated && (!live || !live->spec_has_other_author)) {
    context.hub.Send(ApplyWrite(id, Json::parse(workload.record.json), live.get(), false),
                     context.now);
    return;
  }
  if (outdated) {
    workload.status.problems.push_back(
        {"NotHonoured", fmt::format("the spec of {} has been edited, which has no effect, and it "
                                    "no longer shows the plan; delete it to have it made anew",
                                    id.ToString())});
  }
  if (!live) return;
  const WorkloadStatus& status = workload.status;
  StatusBuilder builder(id, *live);
  builder.Set(status, (live->uid == workload.source->uid ? workload.source : live)->generation,
              context.now);
  for (const Notice& problem : status.problems) builder.AddProblem(problem, "");
  for (const Orphan& orphan : orphans) {
    if (orphan.workload == workload.id) builder.AddProblem(orphan.AsProblem(), "");
  }
  builder.SetSource(status);
  builder.Send(/*with_events=*/ObjectId::Of(workload.binding->policy()) == id, context);
}

void PublishUnplaced(const ObjectId& id, const Unstructured& record,
                     std::span<const Orphan> orphans, ReconcileContext& context) {
  WorkloadStatus status = WorkloadStatus::Parse(record.status);
  status.phase = "NoTarget";
  status.problems = {{"NoTarget", "no policy places this workload"}};
  for (const Orphan& orphan : orphans) status.problems.push_back(orphan.AsProblem());
  StatusBuilder builder(id, record);
  builder.Set(status, record.generation, context.now);
  for (const Notice& problem : status.problems) builder.AddProblem(problem, "");
  builder.SetSource(status);
  builder.Send(/*with_events=*/false, context);
}

void PublishPolicy(const ObjectId& id, std::span<const PolicyPart> parts,
                   std::span<const Orphan> orphans, ReconcileContext& context) {
  PolicyState& own = *parts[0].policy;
  const UnstructuredPtr live = context.hub.Find(id);
  if (!live || live->deleting || live->uid != own.object->uid) return;
  if (!live->HasOurFinalizer()) {
    context.hub.Send(FinalizerWrite(id, *live, true), context.now);
    return;
  }
  std::vector<const WorkloadState*> workloads;
  for (const auto& [policy, state] : parts) {
    for (const ObjectId& workload : policy->workloads)
      workloads.push_back(&state->workloads.at(workload));
  }
  // A Federated object is its own workload's record.
  if ((id.IsFederated() && !workloads.empty()) || !std::ranges::all_of(parts, IsDispatched)) return;

  WorkloadStatus status = workloads.empty() ? WithoutWorkloads(parts) : SumOf(workloads);
  std::vector<Notice> problems;  // Those that are no workload's.
  if (workloads.empty()) problems.swap(status.problems);
  for (const PolicyPart& part : parts)
    std::ranges::move(AddObjects(*part.policy, status), std::back_inserter(problems));
  // An invalid policy may not show its rollout, which must not lose its place.
  RolloutStatus rollout = RolloutStatus::Parse(live->status);
  if (status.phase != "Invalid" && status.phase != "NoTarget") {
    const bool is_staged = own.policy->propagation.rollout.has_value();
    rollout = is_staged ? NextRolloutStatus(own, *parts[0].state, context) : RolloutStatus();
  }
  if (!rollout.revision.empty()) {
    status.ready &= rollout.phase == RolloutStatus::Phase::kComplete;
    std::ranges::move(ProblemsOf(rollout), std::back_inserter(problems));
    AddNotRolledBack(own, problems);
  }
  status.problems.insert(status.problems.end(), problems.begin(), problems.end());

  StatusBuilder builder(id, *live);
  builder.Set(status, own.object->generation, context.now);
  if (!rollout.revision.empty()) builder.SetRollout(rollout);
  for (const Notice& problem : problems) builder.AddProblem(problem, "");
  for (const Orphan& orphan : orphans) {
    if (orphan.policy == id) builder.AddProblem(orphan.AsProblem(), orphan.workload.InNamespace());
  }
  ListWorkloads(workloads, builder);
  if (context.has_current_crds && !id.IsClusterPolicy()) ListGenerations(workloads, builder);
  builder.Send(/*with_events=*/true, context);
}

}  // namespace berth::federation
