#include "federation/reconcile/namespace_state.h"

#include <algorithm>

#include "base/text.h"
#include "federation/policy/hub_kinds.h"

namespace berth::federation {
namespace {

bool IsPolicy(const ObjectId& id) {
  return id.IsFederated() || id.kind == "PropagationPolicy" ||
         id.kind == "ReplicaSchedulingPreference";
}

std::vector<Notice> RemarksOn(const Policy& policy) {
  std::vector<Notice> remarks;
  for (const ResourceSelector& selector : policy.selectors) {
    if (std::ranges::count(SentKinds(), selector.kind.view(), &ApiKind::name) > 0) continue;
    remarks.push_back({"UnsupportedKind", fmt::format("Berth does not send a {} to members",
                                                      Quoted(selector.kind.view()))});
  }
  return remarks;
}

std::vector<Notice> RemarksOn(const PolicyBinding& binding, const Stored& source) {
  const Resource& workload = binding.workload;
  if (!workload.path.empty() || !source.run_here || source.replicas == 0) return {};
  return {{"RunsOnHub",
           fmt::format("the hub runs {} {} too; set its {} to 0, and put the count in the policy",
                       workload.kind, workload.key.name,
                       workload.kind == "Job" ? "parallelism" : "replicas")}};
}

// The status of a duplicated workload gives the sum of its copies.
int64_t HighestTotalOf(const WorkloadStatus& report, const Placement& placement) {
  int64_t total = report.desired;
  const int64_t copies = std::ranges::count_if(
      report.clusters, [](const WorkloadStatus::Part& p) { return p.share > 0; });
  if (placement.duplicated && copies > 0) {
    total = std::max(total / copies,
                     std::ranges::max(report.clusters, {}, &WorkloadStatus::Part::share).share);
  }
  return std::max(total, report.lowered_from);
}

std::vector<Notice> NoticesOn(const std::set<std::string>& files,
                              const std::multimap<std::string, Notice>& all) {
  std::vector<Notice> notices;
  for (const std::string& file : files) {
    for (auto [entry, end] = all.equal_range(file); entry != end; ++entry)
      notices.push_back(entry->second);
  }
  return notices;
}

}  // namespace

std::vector<std::pair<ObjectId, StoredPtr>> SourcesIn(const Store& hub, const Symbol& ns) {
  const auto rank = [](const ObjectId& id) {
    return static_cast<int>(!id.IsFederated()) +
           static_cast<int>(!id.IsFederated() && IsPolicy(id));
  };
  std::vector<std::pair<ObjectId, StoredPtr>> sources;
  for (int turn = 0; turn < 3; ++turn) {
    for (const auto& [id, object] : hub.In(ns)) {
      if (rank(id) == turn && !object->deleting && object->owner.kind != "Deployment" &&
          !object->IsBerths())
        sources.emplace_back(id, object);
    }
  }
  return sources;
}

std::vector<ObjectId> NamespaceState::Read(const Symbol& ns, const Store& store, const Gate& gate) {
  auto sources = SourcesIn(store, ns);
  if (std::ranges::none_of(sources, [](const auto& source) { return IsPolicy(source.first); }))
    sources.clear();
  InputObjects documents;
  Files files;
  uint64_t surroundings = 0;
  for (const auto& [id, object] : sources) {
    documents.push_back(object->AsInput(id.kind));
    files[documents.back()->file] = object;
    if (!id.IsWorkload() && !IsPolicy(id)) surroundings += StableHash(object->content);
  }
  hub = Hub::Read(documents, ns);
  bindings_ = BindPolicies(hub);
  ReadPolicies(files);

  const bool all_changed = std::exchange(surroundings_, surroundings) != surroundings;
  std::map<ObjectId, WorkloadState> before = std::exchange(workloads, {});
  std::vector<ObjectId> changed;
  Problems refusals;
  gate.Check(hub, bindings_, refusals);
  for (const Problem& problem : refusals) {
    if (problem.severity == Severity::kWarning) continue;
    objections_.emplace(problem.place.file, Notice{"Invalid", problem.message});
  }
  for (auto& [id, policy] : policies) policy.objections = NoticesOn({id.ToString()}, objections_);
  for (const PolicyBinding& binding : bindings_) {
    if (!binding.exists()) continue;
    const ObjectId id = ObjectId::Of(binding.workload);
    auto known = before.extract(id);
    WorkloadState& workload =
        known ? workloads.insert(std::move(known)).position->second : workloads[id];
    workload.id = id;
    if (Refresh(workload, binding, files, store) || all_changed || has_neighbours)
      changed.push_back(id);
    policies.at(ObjectId::Of(binding.policy())).workloads.push_back(id);
  }
  return changed;
}

void NamespaceState::ReadPolicies(const Files& files) {
  objections_.clear();
  remarks_.clear();
  for (const Problem& problem : hub.problems) {
    if (problem.rule == "not-honoured")
      remarks_.emplace(problem.place.file, Notice{"NotHonoured", problem.message});
    if (problem.severity != Severity::kUnusable) continue;
    objections_.emplace(
        problem.place.file,
        Notice{"Invalid", fmt::format("{}: {}", problem.place.file, problem.message)});
  }
  for (const auto& [file, object] : files) {
    if (object->unreadable.empty() || !objections_.contains(file)) continue;
    // All that reading it found amiss follows from this.
    objections_.erase(file);
    objections_.emplace(
        file, Notice{"Invalid", fmt::format("{} cannot be read: {}", file, object->unreadable)});
  }
  policies.clear();
  has_neighbours = false;
  for (const Policy& policy : hub.policies) {
    policies[ObjectId::Of(policy)] = {.object = files.at(policy.place.file),
                                      .remarks = RemarksOn(policy)};
    has_neighbours |= std::ranges::any_of(policy.placement.affinity, [](const AffinityTerm& term) {
      return term.workloads.has_value();
    });
  }
}

bool NamespaceState::Refresh(WorkloadState& workload, const PolicyBinding& binding,
                             const Files& files, const Store& store) {
  const std::string& policy_file = binding.policy().place.file;
  const std::string& source_file = binding.workload.place.file;
  if (const StoredPtr record = store.Find(workload.RecordId());
      record && workload.binding == nullptr) {
    workload.report = WorkloadStatus::FromStatus(record->status);
    workload.highest_total = HighestTotalOf(workload.report, binding.policy().placement);
  }
  workload.binding = &binding;
  workload.source = files.at(source_file);
  workload.policy = files.at(policy_file);
  const size_t remarks =
      std::exchange(workload.remarks, NoticesOn({policy_file, source_file}, remarks_)).size();
  std::ranges::move(RemarksOn(binding, *workload.source), std::back_inserter(workload.remarks));
  const bool was_held = !workload.objections.empty();
  workload.objections = NoticesOn({policy_file, source_file}, objections_);

  if (!workload.source->unreadable.empty() && workload.objections.empty()) {
    workload.objections.push_back({"Invalid", fmt::format("{} cannot be read: {}", source_file,
                                                          workload.source->unreadable)});
  }
  if (const Symbol& before = workload.report.source_uid;
      workload.IsJob() && before != workload.source->uid) {
    // A Job is the same run if its template only passed from one policy to another.
    const bool renamed =
        !binding.workload.path.empty() && store.FindByUid(workload.id.key.ns, before);
    workload.renamed_from = renamed ? before : Symbol();
    if (!renamed) workload.report = {};
  }
  workload.report.source_uid = workload.source->uid;
  if (!workload.source->ending.empty() && workload.report.Sum(&WorkloadStatus::Part::share) == 0)
    workload.objections.push_back(
        {"RunsOnHub", "the Job has finished on the hub, and is not run again"});

  std::string revision =
      fmt::format("{:016x}", StableHash(workload.policy->content + workload.source->content));
  const bool edited = std::exchange(workload.revision, revision) != revision;
  return edited || remarks != workload.remarks.size() || was_held || !workload.objections.empty();
}

}  // namespace berth::federation
