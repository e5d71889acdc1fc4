#include "federation/lint/lint.h"

#include <algorithm>

#include "base/text.h"
#include "federation/lint/annotations.h"
#include "federation/lint/kinds.h"
#include "federation/lint/placement_rules.h"
#include "federation/policy/hub_kinds.h"
#include "federation/policy/overrides.h"

namespace berth::federation {
namespace {

// If the input has no object of the kind, it is assumed to be in another file.
void LintNamedObject(const ResourceSelector& selector, const Hub& hub, Problems& problems) {
  std::vector<std::string> valid;
  for (const Resource& resource : hub.resources) {
    if (selector.Strength(resource) > 0) return;
    if (resource.kind == selector.kind) valid.push_back(resource.key.name.str());
  }
  if (valid.empty() || selector.name.empty() || IsCompanionKind(selector.kind)) return;
  problems.push_back({selector.location, "unknown-target", Severity::kError,
                      UnknownName(selector.kind.view(), selector.name.view(), valid)});
}

// If the input has no workloads, a policy's target is assumed to be in another file.
void LintTargets(const PolicyHead& policy, const Hub& hub, Problems& problems) {
  std::vector<std::string> workloads;
  for (const Resource& resource : hub.resources) {
    if (resource.IsWorkload())
      workloads.push_back(fmt::format("{} {}", resource.kind, resource.key.ToString()));
  }
  for (const ResourceSelector& selector : policy.selectors) {
    const std::string_view kind = selector.kind.view();
    const auto selects = [&](const Resource& resource) { return selector.Strength(resource) > 0; };
    for (const std::string_view meant : {"Deployment", "StatefulSet", "ReplicaSet", "Job"}) {
      const std::string_view name = NameOfKind(selector.kind);
      if (name == meant || GroupOfKind(selector.kind).find('.') != std::string_view::npos ||
          EditDistance(name, meant) > meant.size() / 4)
        continue;
      problems.push_back({selector.location, "unknown-target", Severity::kError,
                          fmt::format("{} is not a kind; did you mean {}?", Quoted(name), meant),
                          /*misspelt=*/true});
    }
    if (!Resource::IsWorkloadKind(kind)) LintNamedObject(selector, hub, problems);
    if (workloads.empty() || !Resource::IsWorkloadKind(kind) ||
        std::ranges::any_of(hub.resources, selects))
      continue;
    problems.push_back(
        {selector.location, "unknown-target", Severity::kError,
         selector.name.empty()
             ? fmt::format("no {} matches this selector; correct its labels or namespace", kind)
             : UnknownName(
                   "target",
                   fmt::format("{} {}", kind, ObjectKey{selector.ns, selector.name}.ToString()),
                   workloads)});
  }
}

void LintNeighbours(const Policy& policy, const Hub& hub, std::span<const PolicyBinding> bindings,
                    Problems& problems) {
  std::vector<std::string> valid;
  for (const Resource& resource : hub.resources) {
    if (resource.IsWorkload() && resource.key.ns == policy.key.ns)
      valid.push_back(resource.key.name.str());
  }
  if (valid.empty()) return;
  for (const PolicyBinding& binding : bindings) {
    if (!binding.exists() && binding.workload.key.ns == policy.key.ns)
      valid.push_back(binding.workload.key.name.str());
  }
  for (const AffinityTerm& term : policy.placement.affinity) {
    for (const Symbol& name : term.workloads ? term.workloads->names : std::span<const Symbol>()) {
      if (std::ranges::count(valid, name.view()) > 0) continue;
      problems.push_back({term.clusters.location, "unknown-target", Severity::kError,
                          UnknownName("workload", name.view(), valid)});
    }
  }
}

void LintBinding(const PolicyBinding& binding, Problems& problems) {
  const Resource& workload = binding.workload;
  const Policy& first = binding.policy();
  for (const Policy* other : std::span(binding.policies).subspan(1)) {
    const bool by_design = other->priority < first.priority || other->key.ns != first.key.ns;
    problems.push_back(
        {other->location, "two-policies", by_design ? Severity::kWarning : Severity::kError,
         fmt::format("{} {} is selected by both {} and {}, and only the first is used; narrow or "
                     "remove one",
                     workload.kind, workload.key.ToString(), first.Describe(), other->Describe())});
  }
}

bool MayRunIn(const Member& member, Placement placement) {
  std::erase_if(placement.affinity,
                [](const AffinityTerm& term) { return term.workloads.has_value(); });
  const bool listed = placement.shares.empty() || placement.ShareOf(member) != nullptr;
  return listed && WhyIneligible(placement, {}, member).empty();
}

void LintOverrides(const Hub& hub, std::span<const PolicyBinding> bindings, Problems& problems) {
  for (const PolicyBinding& binding : bindings) {
    for (const Member& member :
         binding.exists() && !hub.overrides.empty() ? hub.members : std::span<const Member>()) {
      if (!MayRunIn(member, binding.policy().placement)) continue;
      // Rendering adds its errors to `problems`.
      RenderObjects(binding, {.clusters = {{member.name, 0, 1}}}, hub, problems).IgnoreError();
    }
  }
}

void LintObjectOverrides(const Hub& hub, const ObjectBinding& binding, Problems& problems) {
  for (const Member& member : hub.overrides.empty() ? std::span<const Member>() : hub.members) {
    if (!ClustersOfObjects(binding, {{.member = &member}}, {}).empty())
      RenderObjects(binding, member, hub, problems).IgnoreError();
  }
}

void LintRollout(const Policy& policy, std::span<const Member> members, Problems& problems) {
  const PropagationOptions& options = policy.propagation;
  if (options.suspended) LintClusterMatch(*options.suspended, members, problems);
  if (!options.rollout) return;
  for (const RolloutSpec::Stage& stage : options.rollout->stages)
    LintClusterMatch(stage.clusters, members, problems);
  const auto is_first = [&](const Member& member) { return options.rollout->StageOf(member) == 0; };
  const auto tries_it = [&](const Member& m) {
    return is_first(m) && MayRunIn(m, policy.placement);
  };
  if (std::ranges::any_of(members, is_first) && std::ranges::none_of(members, tries_it)) {
    problems.push_back({policy.location, "empty-stage", Severity::kWarning,
                        "the placement allows no cluster of the first stage, so a change is not "
                        "tried there; mend one or the other"});
  }
}

void LintDrift(const Hub& hub, std::span<const PolicyBinding> bindings, Observations& observations,
               Problems& problems) {
  if (observations.current.empty() && observations.models.empty()) return;
  std::vector<PolicyBinding> usable;
  std::ranges::copy_if(bindings, std::back_inserter(usable), [](const PolicyBinding& binding) {
    return binding.policy().usable && (binding.exists() || binding.policy().placement.total);
  });
  observations.divide = [&](const PolicyBinding& binding, const WorkloadInfo& workload_info,
                            int64_t total, const std::vector<ClusterInfo>& clusters) {
    Placement placement = binding.policy().placement;
    absl::StatusOr<Plan> plan = Allocate(placement, workload_info, total, clusters);
    if (!plan.ok() || std::exchange(placement.rebalance, true) ||
        std::ranges::none_of(clusters, &ClusterInfo::current))
      return plan;
    const absl::StatusOr<Plan> rebalanced = Allocate(placement, workload_info, total, clusters);
    if (rebalanced.ok() &&
        !std::ranges::equal(rebalanced->clusters, plan->clusters, {}, &Plan::Cluster::replicas,
                            &Plan::Cluster::replicas)) {
      problems.push_back({binding.policy().location, "drift", Severity::kWarning,
                          fmt::format("the split of {} has drifted from the policy, and stays so "
                                      "while rebalance is off; set rebalance: true to move it back",
                                      workload_info.key.ToString())});
    }
    return plan;
  };
  for (const WorkloadPlan& each : PlanWorkloads(hub, usable, observations, problems)) {
    if (each.status.ok()) continue;
    problems.push_back({each.binding->policy().location, "drift", Severity::kWarning,
                        "drift cannot be checked: " + Message(each.status)});
  }
  observations.divide = AllocateFromPolicy;
}

}  // namespace

Problems Lint(const Hub& hub, const Gate& gate, Observations& observations) {
  Problems problems = hub.problems;
  const bool described = std::ranges::any_of(
      hub.members, [](const Member& member) { return member.location.line > 0; });
  const std::span<const Member> members = described ? hub.members : std::span<const Member>();
  const std::vector<PolicyBinding> bindings = BindPolicies(hub);
  for (const Policy& policy : hub.policies) {
    LintNumbers(policy, policy.placement.total, members, problems);
    LintClusters(policy, members, problems);
    LintNeighbours(policy, hub, bindings, problems);
    LintTargets(policy, hub, problems);
    LintRollout(policy, members, problems);
    for (const Symbol& name : hub.MissingOverrides(policy)) {
      problems.push_back({policy.location, "unknown-target", Severity::kError,
                          fmt::format("dependentOverrides: there is no OverridePolicy {}; nothing "
                                      "is sent until there is",
                                      Quoted(name.view()))});
    }
  }
  for (const OverridePolicy& policy : hub.overrides) {
    LintTargets(policy, hub, problems);
    for (const OverrideRule& rule : policy.rules)
      LintClusterMatch(rule.clusters, members, problems);
  }
  for (const PolicyBinding& binding : bindings) {
    LintBinding(binding, problems);
    if (binding.exists() && binding.policy().usable && !binding.policy().placement.total)
      LintNumbers(binding.policy(), binding.workload.replicas, members, problems);
  }
  for (const Resource& resource : hub.resources) {
    const auto selects = [&](const Policy& policy) { return policy.Strength(resource) > 0; };
    if (!resource.IsWorkload() || std::ranges::any_of(hub.policies, selects)) continue;
    problems.push_back({resource.location, "no-policy", Severity::kWarning,
                        fmt::format("no policy selects {} {}, so it goes to no cluster; add one",
                                    resource.kind, resource.key.ToString())});
  }
  LintAnnotations(hub, problems);
  LintOverrides(hub, bindings, problems);
  const std::vector<ObjectBinding> objects = BindObjects(hub, bindings);
  LintKinds(hub, objects, problems);
  for (const ObjectBinding& binding : objects) LintObjectOverrides(hub, binding, problems);
  LintDrift(hub, bindings, observations, problems);
  gate.Check(hub, bindings, problems);
  SortAndDeduplicate(problems);
  return problems;
}

}  // namespace berth::federation
