#include "federation/reconcile/replanning.h"

#include <algorithm>

#include "base/text.h"
#include "federation/reconcile/division.h"
#include "federation/reconcile/packing.h"
#include "kube/decode/common.h"

namespace berth::federation {
namespace {

std::vector<Tracked*> DueIn(Scope& scope, const std::set<ObjectId>& workloads) {
  std::vector<Tracked*> due;
  for (auto& [id, workload] : scope.workloads) {
    if ((scope.has_neighbours || workloads.contains(id)) && workload.objections.empty())
      due.push_back(&workload);
  }
  return due;
}

// A Job is divided once.
bool IsDividedJob(const Tracked& workload) {
  return workload.IsJob() && workload.report.Sum(&Report::Part::share) > 0;
}

Plan PlanOnRecord(const Report& report) {
  Plan plan{.unplaced = std::max<int64_t>(report.desired - report.Sum(&Report::Part::share), 0)};
  if (plan.unplaced > 0) plan.phase = Phase::kPartialSchedule;
  for (const Report::Part& part : report.clusters)
    plan.clusters.push_back({part.name, part.share, part.share, part.reason});
  return plan;
}

std::vector<Notice> EditsTooLate(const Tracked& job) {
  const Placement& placement = job.binding->policy().placement;
  const Resource& source = job.binding->workload;
  const int64_t total = std::min(placement.total.value_or(source.replicas), source.MostReplicas());
  if (placement.duplicated || total == job.report.desired) return {};
  return {
      {"NotHonoured", fmt::format("the Job was divided for a total of {}, and is not divided again",
                                  job.report.desired)}};
}

// As an autoscaler takes it.
std::string PodSelectorOf(const Resource& workload) {
  Document document;
  std::vector<std::string> terms;
  const Field spec = (*document.Parse(workload.json))["spec"];
  const Field labels = spec["selector"]["matchLabels"];
  for (const auto& [key, value] :
       DecodeLabels(labels.present() ? labels : spec["template"]["metadata"]["labels"]))
    terms.push_back(fmt::format("{}={}", key, value));
  return Join(terms, ",");
}

Decision DecisionOn(const Tracked& workload) {
  std::vector<std::string> refused;
  for (const Report::Part& part : workload.report.clusters) {
    if (part.share == 0) refused.push_back(fmt::format("{}: {}", part.name, part.reason));
  }
  return {workload.id, workload.report.phase, workload.report.DescribeShares(),
          Join(refused, "; ")};
}

}  // namespace

void Replanning::OpenModels() {
  if (std::exchange(has_models_, true)) return;
  for (auto& [name, view] : scene_.members) {
    if (!view.IsWritable()) continue;
    // Without a model its room has no limit, until replicas stay Pending.
    if (auto model = view.OpenModel(scene_.now); model.ok())
      observations_.models[name] = *std::move(model);
  }
}

void Replanning::Prepare(Tracked& workload) const {
  Report& report = workload.report;
  if (report.clusters.empty()) {
    // With no record, what runs is all that is known of the last plan.
    for (const auto& [name, view] : scene_.members) {
      const StoredPtr copy = view.store.Find(workload.id);
      const WorkloadPtr theirs = workload.Adopts() ? view.FindAdoptable(workload.id) : nullptr;
      if (copy && workload.IsRunBy(*copy)) {
        report.clusters.push_back({name, copy->replicas});
      } else if (theirs) {
        report.clusters.push_back({name, theirs->replicas});
      } else if (!view.census) {
        report.clusters.push_back({.name = name, .reason = std::string(kNotYetSeen)});
      }
    }
    report.desired = report.Sum(&Report::Part::share);
  }
  const bool edited = std::exchange(report.revision, workload.revision) != workload.revision;
  if (edited) workload.waits.clear();
  for (Report::Part& part : report.clusters) {
    if (part.limit && (edited || part.limit->until <= scene_.now)) part.limit.reset();
  }
}

void Replanning::Resume(Scope& scope, const std::set<ObjectId>& workloads) {
  scope.hub.members.clear();
  for (const auto& [name, view] : scene_.members) scope.hub.members.push_back(view.member);
  for (Tracked* workload : DueIn(scope, workloads)) {
    Prepare(*workload);
    if (!IsDividedJob(*workload)) continue;
    workload->tight = false;
    std::erase_if(workload->shortfalls, [](const Notice& n) { return n.reason == "NotHonoured"; });
    std::ranges::move(EditsTooLate(*workload), std::back_inserter(workload->shortfalls));
    Adopt(*workload, PlanOnRecord(workload->report), scope.hub);
    for (const auto& [name, shipment] : workload->shipments) {
      const Report::Part& part = *workload->report.Find(name);
      const auto view = scene_.members.find(name);
      if (part.job.empty() && view != scene_.members.end())
        view->second.Promise(shipment.workload, part.share, scene_.now);
    }
  }
}

void Replanning::Run(Scope& scope, const std::set<ObjectId>& workloads) {
  std::vector<Binding> bindings;
  for (const Tracked* workload : DueIn(scope, workloads)) {
    if (!IsDividedJob(*workload)) bindings.push_back(*workload->binding);
  }
  if (bindings.empty()) return;
  OpenModels();
  observations_.divide = [&](const Binding& binding, const Subject& subject, int64_t total,
                             std::vector<ClusterFacts> clusters) {
    return DivideLive(scope.workloads.at(ObjectId::Of(binding.workload)), scope.hub, scene_.members,
                      subject, total, std::move(clusters));
  };
  Problems for_lint;
  for (WorkloadPlan& each : PlanEach(scope.hub, bindings, observations_, for_lint)) {
    Adopt(scope.workloads.at(ObjectId::Of(each.binding->workload)),
          each.status.ok() ? absl::StatusOr<Plan>(std::move(each.plan)) : each.status, scope.hub);
  }
}

void Replanning::Adopt(Tracked& workload, const absl::StatusOr<Plan>& plan, const Hub& hub) {
  auto shipments = plan.ok() ? PackShipments(workload, *plan, hub, scene_) : plan.status();
  if (!shipments.ok()) {
    // An object of the hub has one line, which its errors need not name.
    std::string message = Message(shipments.status());
    if (const size_t line = message.find(":1: "); line != std::string::npos) message.erase(line, 2);
    workload.failure = {"Invalid", std::move(message)};
    return;
  }
  workload.failure.reset();
  workload.shipments = *std::move(shipments);
  workload.record = PackRecord(workload, *plan, scene_.hub_id);

  Report& report = workload.report;
  const std::string before = report.phase + report.DescribeShares();
  std::vector<Report::Part> parts;
  for (const Plan::Cluster& cluster : plan->clusters) {
    const Report::Part* last = report.Find(cluster.name);
    Report::Part& part = parts.emplace_back(last != nullptr ? *last : Report::Part{cluster.name});
    if (cluster.replicas > part.share) workload.waits.erase(cluster.name);
    part.share = cluster.replicas;
    part.reason = cluster.reason;
  }
  report.clusters = std::move(parts);
  report.phase = PhaseName(plan->phase);
  report.desired = report.Sum(&Report::Part::share) + plan->unplaced;
  report.selector = PodSelectorOf(workload.binding->workload);
  if (report.phase + report.DescribeShares() != before) decisions_.push_back(DecisionOn(workload));
}

}  // namespace berth::federation
