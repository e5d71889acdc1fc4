#include "federation/reconcile/publish.h"

#include <algorithm>

#include "federation/reconcile/conditions.h"

namespace berth::federation {
namespace {

// An object holds about a megabyte.
constexpr size_t kMostListed = 100;
constexpr size_t kLongestProblem = 2000;

Json PartJson(const WorkloadStatus::Part& part) {
  Json json = {{"name", part.name.view()},
               {"share", part.share},
               {"replicas", part.replicas},
               {"ready", part.ready}};
  if (!part.reason.empty()) json["reason"] = part.reason;
  if (!part.job.empty()) json["job"] = part.job;
  if (part.limit) {
    json["limit"] = {{"replicas", part.limit->replicas},
                     {"reason", part.limit->why.reason},
                     {"message", part.limit->why.message},
                     {"until", Timestamp(part.limit->until)}};
  }
  return json;
}

std::vector<Condition> ConditionsOf(const WorkloadStatus& report) {
  const std::string first_problem =
      report.problems.empty() ? "" : report.problems[0].message.substr(0, kLongestProblem);
  const bool scheduled = report.phase == "Scheduled";
  const std::string ready = fmt::format("replicas ready: {}; the total is {}",
                                        report.Sum(&WorkloadStatus::Part::ready), report.desired);
  const std::string delay = report.problems.empty() ? "Progressing" : report.problems.back().reason;
  return {
      {"Scheduled", scheduled, report.phase, scheduled ? report.DescribeShares() : first_problem},
      {"Applied", report.applied, report.applied ? "Applied" : delay,
       report.applied ? "each member has its share" : "not every member has its share"},
      {"Ready", report.ready, report.ready ? "Ready" : delay, ready}};
}

// A status that is being made.
class Draft {
 public:
  Draft(const ObjectId& id, const Stored& live)
      : id_(id), live_(live), before_(Json::parse(live.status)) {}

  Json& status() { return status_; }

  void Set(const WorkloadStatus& report, int64_t generation, absl::Time now) {
    status_["observedGeneration"] = generation;
    status_["phase"] = report.phase;
    status_["desired"] = report.desired;
    status_["placed"] = report.Sum(&WorkloadStatus::Part::share);
    status_["replicas"] = report.Sum(&WorkloadStatus::Part::replicas);
    status_["ready"] = report.Sum(&WorkloadStatus::Part::ready);
    if (!report.selector.empty()) status_["selector"] = report.selector;
    for (const Condition& condition : ConditionsOf(report))
      status_["conditions"].push_back(condition.ToJson(before_, generation, now));
    for (const WorkloadStatus::Part& part : report.clusters)
      status_["clusters"].push_back(PartJson(part));
    const std::string shares = report.DescribeShares();
    if (shares != WorkloadStatus::FromStatus(live_.status).DescribeShares())
      events_.emplace_back(EventType::kNormal,
                           Notice{"Planned", shares.empty() ? "no replicas" : shares});
  }

  void SetSource(const WorkloadStatus& report) {
    status_["revision"] = report.revision;
    status_["sourceUID"] = report.source_uid.view();
    if (report.lowered_from > 0) status_["loweredFrom"] = report.lowered_from;
  }

  void AddProblem(const Notice& notice, const std::string& workload) {
    Json& problems = status_["problems"];
    if (problems.size() == kMostListed) return;
    Json problem = {{"reason", notice.reason}};
    if (!workload.empty()) problem["workload"] = workload;
    if (!notice.cluster.empty()) problem["cluster"] = notice.cluster.view();
    // The figures in a message move while the problem stays.
    if (!Contains(before_, {{"problems", Json::array({problem})}}))
      events_.emplace_back(
          EventType::kWarning,
          Notice{notice.reason,
                 workload.empty() ? notice.message : workload + ": " + notice.message});
    problem["message"] = notice.message.substr(0, kLongestProblem);
    problems.push_back(std::move(problem));
  }

  void Send(bool with_events, ReconcileContext& context) const {
    if (SaySame(status_, before_)) return;
    Write write = SettingStatus(id_, live_, status_);
    for (const auto& [type, notice] : with_events ? events_ : decltype(events_)())
      write.events.push_back(EventAbout(id_, live_, type, notice, context.now));
    context.hub.Send(std::move(write), context.now);
  }

 private:
  const ObjectId& id_;
  const Stored& live_;
  const Json before_;
  Json status_ = Json::object();
  std::vector<std::pair<EventType, Notice>> events_;
};

int Gravity(std::string_view phase) {
  constexpr std::array<std::string_view, 4> kOrder = {"Scheduled", "PartialSchedule", "NoSchedule",
                                                      "Invalid"};
  return static_cast<int>(std::ranges::find(kOrder, phase) - kOrder.begin());
}

WorkloadStatus SumOf(std::span<const WorkloadState* const> workloads) {
  const WorkloadStatus& first = workloads[0]->report;
  WorkloadStatus sum{.phase = first.phase, .applied = true, .ready = true};
  if (workloads.size() == 1) sum.selector = first.selector;
  std::map<Symbol, WorkloadStatus::Part> parts;
  for (const WorkloadState* workload : workloads) {
    const WorkloadStatus& report = workload->report;
    if (Gravity(report.phase) > Gravity(sum.phase)) sum.phase = report.phase;
    sum.desired += report.desired;
    sum.applied &= report.applied;
    sum.ready &= report.ready;
    if (sum.problems.empty()) sum.problems = report.problems;
    for (const WorkloadStatus::Part& part : report.clusters) {
      WorkloadStatus::Part& total =
          parts
              .try_emplace(part.name,
                           WorkloadStatus::Part{.name = part.name, .reason = part.reason})
              .first->second;
      total.share += part.share;
      total.replicas += part.replicas;
      total.ready += part.ready;
      if (total.reason != part.reason) total.reason = "differs by workload";
    }
  }
  for (auto& [name, part] : parts) sum.clusters.push_back(std::move(part));
  return sum;
}

WorkloadStatus WithoutWorkloads(const NamespaceState::PolicyState& policy) {
  if (!policy.objections.empty()) return {.phase = "Invalid", .problems = policy.objections};
  return {
      .phase = "NoTarget",
      .problems = {
          {"NoTarget", "it selects no workload of this namespace, or another policy outranks it"}}};
}

void ListWorkloads(std::span<const WorkloadState* const> workloads, Draft& draft) {
  const bool several = workloads.size() > 1;
  for (const WorkloadState* workload : workloads) {
    const WorkloadStatus& report = workload->report;
    for (const Notice& problem : report.problems)
      draft.AddProblem(problem, several ? workload->id.InNamespace() : "");
    if (!several || draft.status()["workloads"].size() == kMostListed) continue;
    draft.status()["workloads"].push_back({{"kind", workload->id.kind.view()},
                                           {"name", workload->id.key.name.view()},
                                           {"phase", report.phase},
                                           {"desired", report.desired},
                                           {"placed", report.Sum(&WorkloadStatus::Part::share)},
                                           {"ready", report.Sum(&WorkloadStatus::Part::ready)}});
  }
}

}  // namespace

void PublishRecord(WorkloadState& workload, std::span<const Orphan> orphans,
                   ReconcileContext& context) {
  const ObjectId id = workload.RecordId();
  const StoredPtr live = context.hub.Find(id);
  if (live && live->deleting) return;
  const bool is_ours = !live || live->IsBerths();
  const bool outdated = is_ours && !workload.IsHeld() && !IsInPlace(workload.record, context.hub);
  if (outdated && (!live || !live->spec_has_other_author)) {
    context.hub.Send(Applying(id, Json::parse(workload.record.json), live.get(), false),
                     context.now);
    return;
  }
  if (outdated) {
    workload.report.problems.push_back(
        {"NotHonoured", fmt::format("the spec of {} has been edited, which has no effect, and it "
                                    "no longer shows the plan; delete it to have it made anew",
                                    id.ToString())});
  }
  if (!live) return;
  const WorkloadStatus& report = workload.report;
  Draft draft(id, *live);
  draft.Set(report, (live->uid == workload.source->uid ? workload.source : live)->generation,
            context.now);
  for (const Notice& problem : report.problems) draft.AddProblem(problem, "");
  for (const Orphan& orphan : orphans) {
    if (orphan.workload == workload.id) draft.AddProblem(orphan.AsProblem(), "");
  }
  draft.SetSource(report);
  draft.Send(/*with_events=*/ObjectId::Of(workload.binding->policy()) == id, context);
}

void PublishUnplaced(const ObjectId& id, const Stored& record, std::span<const Orphan> orphans,
                     ReconcileContext& context) {
  WorkloadStatus report = WorkloadStatus::FromStatus(record.status);
  report.phase = "NoTarget";
  report.problems = {{"NoTarget", "no policy places this workload"}};
  for (const Orphan& orphan : orphans) report.problems.push_back(orphan.AsProblem());
  Draft draft(id, record);
  draft.Set(report, record.generation, context.now);
  for (const Notice& problem : report.problems) draft.AddProblem(problem, "");
  draft.SetSource(report);
  draft.Send(/*with_events=*/false, context);
}

void PublishPolicy(const ObjectId& id, const NamespaceState& state, std::span<const Orphan> orphans,
                   ReconcileContext& context) {
  const NamespaceState::PolicyState& policy = state.policies.at(id);
  const StoredPtr live = context.hub.Find(id);
  if (!live || live->deleting || live->uid != policy.object->uid) return;
  if (!live->HasOurFinalizer()) {
    context.hub.Send(SettingFinalizer(id, *live, true), context.now);
    return;
  }
  std::vector<const WorkloadState*> workloads;
  workloads.reserve(policy.workloads.size());
  for (const ObjectId& workload : policy.workloads)
    workloads.push_back(&state.workloads.at(workload));
  // A Federated object is its own workload's record.
  if ((id.IsFederated() && !workloads.empty()) ||
      !std::ranges::all_of(workloads, &WorkloadState::reported))
    return;

  const WorkloadStatus report = workloads.empty() ? WithoutWorkloads(policy) : SumOf(workloads);
  Draft draft(id, *live);
  draft.Set(report, policy.object->generation, context.now);
  for (const Notice& problem : workloads.empty() ? report.problems : std::vector<Notice>())
    draft.AddProblem(problem, "");
  for (const Notice& remark : policy.remarks) draft.AddProblem(remark, "");
  for (const Orphan& orphan : orphans) {
    if (orphan.policy == id) draft.AddProblem(orphan.AsProblem(), orphan.workload.InNamespace());
  }
  ListWorkloads(workloads, draft);
  draft.Send(/*with_events=*/true, context);
}

}  // namespace berth::federation
