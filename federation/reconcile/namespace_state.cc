#include "federation/reconcile/namespace_state.h"

#include <algorithm>

#include "base/text.h"
#include "federation/lint/kinds.h"
#include "federation/policy/hub_kinds.h"
#include "federation/reconcile/needs.h"
#include "federation/reconcile/progress.h"

namespace berth::federation {
namespace {

bool IsPolicy(const ObjectId& id) {
  return id.IsFederated() || id.kind == "PropagationPolicy" ||
         id.kind == "ClusterPropagationPolicy" || id.kind == "ReplicaSchedulingPreference";
}

// A workload or a companion may come and go while its selector stays.
bool IsMissing(const ObjectId& named, const Store& hub) {
  return !named.key.name.empty() && !named.IsWorkload() && !IsCompanionKind(named.kind) &&
         hub.HasListed(named.kind) &&
         hub.KindNamed(named.kind).namespaced == !named.key.ns.empty() && !hub.Find(named);
}

// What only the hub's API server can tell.
std::vector<Notice> UnlistedKindsOf(const Policy& policy, const Symbol& ns,
                                    const NamespaceState::Input& input) {
  std::vector<Notice> notices;
  for (const ResourceSelector& selector : policy.selectors) {
    if (const auto fault = input.kind_faults.find(selector.kind);
        fault != input.kind_faults.end()) {
      notices.push_back(fault->second);
    } else if (FindHubKind(selector.kind.view()) == nullptr && !policy.key.ns.empty() &&
               input.store.HasListed(selector.kind) &&
               !input.store.KindNamed(selector.kind).namespaced) {
      notices.push_back({"UnsupportedKind", OnlyByClusterPolicy(selector.kind)});
    } else if (const ObjectId named{{selector.ns, selector.name}, selector.kind};
               selector.ns == ns && IsMissing(named, input.store)) {
      notices.push_back({"NoTarget", fmt::format("the hub has no {}", named.ToString())});
    }
  }
  return notices;
}

// An override or a ConfigMap may have been mended.
void RetryUnready(WorkloadState& workload) {
  for (WorkloadStatus::ClusterStatus& cluster_status : workload.status.clusters) {
    if (cluster_status.limit && cluster_status.limit->why.reason == kUnreadyReason)
      cluster_status.limit.reset();
  }
}

std::optional<PolicyBinding> GoodBindingOf(const PolicyBinding& binding,
                                           const PolicyState& policy) {
  const Resource& now = binding.workload;
  const Resource* then = policy.good ? policy.good->FindResource(now.kind, now.key) : nullptr;
  if (then == nullptr || now.kind == "Job") return std::nullopt;
  PolicyBinding good = binding;
  good.workload = *then;
  good.workload.replicas = now.replicas;
  good.revision = policy.good.get();
  if (binding.autoscaler != nullptr) {
    const Resource* autoscaler =
        policy.good->FindResource(binding.autoscaler->kind, binding.autoscaler->key);
    if (autoscaler != nullptr) good.autoscaler = autoscaler;
  }
  return good;
}

std::vector<Notice> WarningsFor(const PolicyBinding& binding, const Unstructured& source) {
  const Resource& workload = binding.workload;
  if (!workload.path.empty() || !source.has_controller || source.replicas == 0) return {};
  return {{"RunsOnHub",
           fmt::format("the hub runs {} {} too; set its {} to 0, and put the count in the policy",
                       workload.kind, workload.key.name,
                       workload.kind == "Job" ? "parallelism" : "replicas")}};
}

// The status of a duplicated workload gives the sum of its copies.
int64_t HighestTotalOf(const WorkloadStatus& status, const Placement& placement) {
  int64_t total = status.desired;
  const int64_t copies = std::ranges::count_if(
      status.clusters, [](const WorkloadStatus::ClusterStatus& p) { return p.share > 0; });
  if (placement.duplicated && copies > 0) {
    total = std::max(
        total / copies,
        std::ranges::max(status.clusters, {}, &WorkloadStatus::ClusterStatus::share).share);
  }
  return std::max(total, status.lowered_from);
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

std::vector<std::pair<ObjectId, UnstructuredPtr>> SourcesIn(const Store& hub, const Symbol& ns) {
  const auto rank = [](const ObjectId& id) {
    return static_cast<int>(!id.IsFederated()) +
           static_cast<int>(!id.IsFederated() && IsPolicy(id));
  };
  std::vector<std::pair<ObjectId, UnstructuredPtr>> sources;
  if (!ns.empty() && !ns.view().starts_with("kube-")) {
    std::ranges::copy_if(hub.In({}), std::back_inserter(sources), [](const auto& entry) {
      return entry.first.IsClusterPolicy() && !entry.second->deleting;
    });
  }
  for (int turn = 0; turn < 3; ++turn) {
    for (const auto& [id, object] : hub.In(ns)) {
      if (rank(id) == turn && !object->deleting &&
          !(id.kind == "ReplicaSet" && object->owner.kind == "Deployment") &&
          !object->IsManagedByBerth())
        sources.emplace_back(id, object);
    }
  }
  return sources;
}

std::vector<ObjectId> NamespaceState::Read(const Symbol& ns, const Input& input) {
  const Store& store = input.store;
  auto sources = SourcesIn(store, ns);
  if (std::ranges::none_of(sources, [](const auto& source) { return IsPolicy(source.first); }))
    sources.clear();
  InputObjects documents;
  SourceObjects files;
  uint64_t shared_hash = 0;
  for (const auto& [id, object] : sources) {
    documents.push_back(object->AsInput(store.KindNamed(id.kind)));
    files[documents.back()->file] = object;
    if (!id.IsWorkload() && object->custom_count_path.empty() && !IsPolicy(id))
      shared_hash += StableHash(object->content);
  }
  hub = Hub::Read(documents, ns, input.pod_kinds);
  bindings_ = BindPolicies(hub);
  ReadPolicies(files);
  ReadObjects(ns, input);
  const bool sources_changed = std::exchange(sources_hash_, shared_hash) != shared_hash;
  shared_hash += ReadRollouts(input);

  const bool all_changed = std::exchange(shared_hash_, shared_hash) != shared_hash;
  std::map<ObjectId, WorkloadState> before = std::exchange(workloads, {});
  std::vector<ObjectId> changed;
  Problems refusals;
  input.gate.Check(hub, bindings_, refusals);
  for (const Problem& problem : refusals) {
    if (problem.severity == Severity::kWarning) continue;
    errors_.emplace(problem.location.file, Notice{"Invalid", problem.message});
  }
  for (auto& [id, policy] : policies) policy.errors = NoticesOn({id.ToString()}, errors_);
  for (const PolicyBinding& binding : bindings_) {
    if (!binding.exists()) continue;
    const ObjectId id = ObjectId::Of(binding.workload);
    auto known = before.extract(id);
    WorkloadState& workload =
        known ? workloads.insert(std::move(known)).position->second : workloads[id];
    workload.id = id;
    PolicyState& policy = policies.at(ObjectId::Of(binding.policy()));
    policy.workloads.push_back(id);
    workload.policy_state = &policy;
    workload.namespace_state = this;
    workload.good_binding = GoodBindingOf(binding, policy);
    if (sources_changed) RetryUnready(workload);
    if (Refresh(workload, binding, files, store) || all_changed || has_workload_affinity)
      changed.push_back(id);
  }
  // A cluster-scoped policy is not this namespace's concern, unless it may select something here.
  std::erase_if(policies, [&](const auto& entry) {
    const PolicyState& policy = entry.second;
    return entry.first.key.ns != ns && policy.workloads.empty() && policy.objects.objects.empty() &&
           policy.errors.empty() && policy.unsent.empty();
  });
  return changed;
}

void NamespaceState::ReadObjects(const Symbol& ns, const Input& input) {
  const std::vector<ObjectBinding> objects = BindObjects(hub, bindings_);
  has_objects = !objects.empty();
  Problems problems;
  LintKinds(hub, objects, problems);
  for (auto& [id, policy] : policies) {
    policy.objects = {policy.policy, ns};
    policy.unsent = UnlistedKindsOf(*policy.policy, ns, input);
    for (const Problem& problem : problems) {
      if (problem.rule == "unsent-kind" && problem.location.file == id.ToString())
        policy.unsent.push_back({"UnsupportedKind", problem.message});
    }
  }
  for (const ObjectBinding& binding : objects)
    policies.at(ObjectId::Of(*binding.policy)).objects = binding;
}

uint64_t NamespaceState::ReadRollouts(const Input& input) {
  uint64_t hash = 0;
  for (auto& [id, policy] : policies) {
    // A change of either ends a hold on objects that other policies send too.
    if (policy.policy->propagation.suspended) hash += StableHash(policy.object->content);
    if (!policy.policy->propagation.rollout) continue;
    policy.revision = Revision::Of(*policy.policy, bindings_, policy.objects, hub);
    policy.stored = RolloutStatus::Parse(input.store.Find(id)->status);
    if (policy.stored.good != policy.revision.hash)
      policy.good =
          Revision::Load(*policy.object, policy.stored.good, input.store, input.pod_kinds);
    hash += StableHash(fmt::format("{} {} {} {}", id.ToString(), policy.revision.hash,
                                   policy.stored.Position(), policy.good != nullptr));
  }
  return hash;
}

bool NamespaceState::IsHeld(const ObjectId& id, const MemberView& view,
                            const PolicyState& beside) const {
  return std::ranges::any_of(policies, [&](const auto& entry) {
    const PolicyState& policy = entry.second;
    if (&policy == &beside || policy.DeliveryTo(view.member) == Delivery::kCurrent) return false;
    const auto objects = policy.objects_by_member.find(view.member.name);
    const auto is_it = [&](const WholeObject& object) { return object.desired.id == id; };
    const auto needs_it = [&](const ObjectId& workload) {
      const UnstructuredPtr copy = view.store.Find(workload);
      return copy && ListedDependencies(*copy).contains(id);
    };
    return std::ranges::any_of(policy.workloads, needs_it) ||
           (objects != policy.objects_by_member.end() &&
            std::ranges::any_of(objects->second.current, is_it));
  });
}

void NamespaceState::ReadPolicies(const SourceObjects& files) {
  errors_.clear();
  warnings_.clear();
  for (const Problem& problem : hub.problems) {
    if (problem.rule == "not-honoured")
      warnings_.emplace(problem.location.file, Notice{"NotHonoured", problem.message});
    if (problem.severity != Severity::kUnusable) continue;
    errors_.emplace(
        problem.location.file,
        Notice{"Invalid", fmt::format("{}: {}", problem.location.file, problem.message)});
  }
  for (const auto& [file, object] : files) {
    if (object->unreadable.empty() || !errors_.contains(file)) continue;
    // Its other errors only follow from this one.
    errors_.erase(file);
    errors_.emplace(
        file, Notice{"Invalid", fmt::format("{} cannot be read: {}", file, object->unreadable)});
  }
  policies.clear();
  has_workload_affinity = false;
  for (const Policy& policy : hub.policies) {
    policies[ObjectId::Of(policy)] = {&policy, files.at(policy.location.file)};
    has_workload_affinity |=
        std::ranges::any_of(policy.placement.affinity,
                            [](const AffinityTerm& term) { return term.workloads.has_value(); });
  }
}

bool NamespaceState::Refresh(WorkloadState& workload, const PolicyBinding& binding,
                             const SourceObjects& files, const Store& store) {
  const std::string& policy_file = binding.policy().location.file;
  const std::string& source_file = binding.workload.location.file;
  if (const UnstructuredPtr record = store.Find(workload.RecordId());
      record && workload.binding == nullptr) {
    workload.status = WorkloadStatus::Parse(record->status);
    workload.highest_total = HighestTotalOf(workload.status, binding.policy().placement);
  }
  workload.binding = &binding;
  workload.source = store.Find(workload.id);
  if (!binding.workload.IsCustomWorkload()) workload.source = files.at(source_file);
  workload.policy = files.at(policy_file);
  const size_t warnings =
      std::exchange(workload.warnings, NoticesOn({policy_file, source_file}, warnings_)).size();
  std::ranges::move(WarningsFor(binding, *workload.source), std::back_inserter(workload.warnings));
  const bool was_invalid = !workload.errors.empty();
  workload.errors = NoticesOn({policy_file, source_file}, errors_);

  if (!workload.source->unreadable.empty() && workload.errors.empty()) {
    workload.errors.push_back({"Invalid", fmt::format("{} cannot be read: {}", source_file,
                                                      workload.source->unreadable)});
  }
  if (const Symbol& before = workload.status.source_uid;
      workload.IsJob() && before != workload.source->uid) {
    // A Job is the same run if its template only passed from one policy to another.
    const bool renamed =
        !binding.workload.path.empty() && store.FindByUid(workload.id.key.ns, before);
    workload.renamed_from = renamed ? before : Symbol();
    if (!renamed) workload.status = {};
  }
  workload.status.source_uid = workload.source->uid;
  if (!workload.source->job_result.empty() &&
      workload.status.Sum(&WorkloadStatus::ClusterStatus::share) == 0)
    workload.errors.push_back(
        {"RunsOnHub", "the Job has finished on the hub, and is not run again"});

  std::string revision =
      fmt::format("{:016x}", StableHash(workload.policy->content + workload.source->content));
  const bool edited = std::exchange(workload.revision, revision) != revision;
  return edited || warnings != workload.warnings.size() || was_invalid || !workload.errors.empty();
}

}  // namespace berth::federation
