#include "federation/policy/bindings.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "federation/policy/autoscaler.h"
#include "federation/policy/hub_kinds.h"

namespace berth::federation {
namespace {

std::vector<const Policy*> PoliciesOf(const Resource& resource, const Hub& hub) {
  std::vector<const Policy*> policies;
  for (const Policy& policy : hub.policies) {
    if (policy.Strength(resource) > 0) policies.push_back(&policy);
  }
  std::ranges::sort(policies, {}, [&](const Policy* p) {
    return std::tuple(-p->priority, p->key.ns.empty(), -p->Strength(resource), p->key.name, p->kind,
                      p->dialect);
  });
  return policies;
}

void BindAutoscalers(const Hub& hub, std::span<PolicyBinding> bindings) {
  for (const Resource& resource : hub.resources) {
    if (resource.kind != "HorizontalPodAutoscaler" || PoliciesOf(resource, hub).empty()) continue;
    const AutoscalerSpec spec = AutoscalerSpec::Parse(resource.json);
    for (PolicyBinding& binding : bindings) {
      if (binding.exists() && binding.workload.kind != "Job" &&
          spec.Scales(binding.workload, resource.key.ns))
        binding.autoscaler = &resource;
    }
  }
}

}  // namespace

std::vector<PolicyBinding> BindPolicies(const Hub& hub) {
  std::map<std::pair<ObjectKey, Symbol>, Resource> workloads;
  for (const Resource& resource : hub.resources) {
    if (resource.IsWorkload()) workloads.try_emplace({resource.key, resource.kind}, resource);
  }
  for (const Policy& policy : hub.policies) {
    for (const ResourceSelector& selector : policy.selectors) {
      if (selector.name.empty() || selector.ns.empty() ||
          !Resource::IsWorkloadKind(selector.kind.view()))
        continue;
      const ObjectKey key{selector.ns, selector.name};
      workloads.try_emplace(
          {key, selector.kind},
          Resource{.kind = selector.kind, .key = key, .location = selector.location});
    }
  }
  std::vector<PolicyBinding> bindings;
  for (auto& [id, workload] : workloads) {
    PolicyBinding binding{std::move(workload)};
    binding.policies = PoliciesOf(binding.workload, hub);
    if (!binding.policies.empty()) bindings.push_back(std::move(binding));
  }
  BindAutoscalers(hub, bindings);
  return bindings;
}

bool IsLocal(const Resource& resource) {
  return (resource.kind == "ServiceAccount" && resource.key.name == "default") ||
         (resource.kind == "ConfigMap" && resource.key.name == "kube-root-ca.crt") ||
         (resource.kind == "Secret" &&
          resource.json.find(R"("type":"kubernetes.io/service-account-token")") !=
              std::string::npos) ||
         (resource.kind == "Service" && resource.key.ToString() == "default/kubernetes") ||
         resource.labels.Has(Symbol("kubernetes.io/bootstrapping")) ||
         (resource.has_controller && !IsCompanionKind(resource.kind));
}

std::vector<ObjectBinding> BindObjects(const Hub& hub, std::span<const PolicyBinding> bindings) {
  std::set<std::pair<const Policy*, Symbol>> with_workloads;
  std::set<const Resource*> autoscalers;
  for (const PolicyBinding& binding : bindings) {
    for (const Policy* policy : binding.policies)
      with_workloads.emplace(policy, binding.workload.key.ns);
    autoscalers.insert(binding.autoscaler);
  }
  std::map<std::pair<const Policy*, Symbol>, std::vector<const Resource*>> selected;
  for (const Resource& resource : hub.resources) {
    if (resource.IsWorkload() || autoscalers.contains(&resource)) continue;
    std::vector<const Policy*> policies = PoliciesOf(resource, hub);
    std::erase_if(policies, [&](const Policy* policy) {
      return IsCompanionKind(resource.kind) && with_workloads.contains({policy, resource.key.ns});
    });
    if (!policies.empty() && !IsLocal(resource))
      selected[{policies.front(), resource.key.ns}].push_back(&resource);
  }
  std::vector<ObjectBinding> all;
  for (auto& [owner, objects] : selected) {
    std::ranges::sort(objects, {}, [](const Resource* r) {
      return std::tuple(SendOrderOf(r->kind), r->kind, r->key);
    });
    all.push_back({owner.first, owner.second, std::move(objects)});
  }
  return all;
}

std::vector<const ClusterMatch*> MatchesIn(const Placement& placement) {
  std::vector<const ClusterMatch*> matches;
  matches.reserve(placement.shares.size() + placement.affinity.size() + placement.tiers.size());
  for (const Share& share : placement.shares) matches.push_back(&share.clusters);
  for (const AffinityTerm& term : placement.affinity) matches.push_back(&term.clusters);
  for (const ClusterMatch& tier : placement.tiers) matches.push_back(&tier);
  return matches;
}

std::vector<Symbol> ClustersNamedIn(const Hub& hub) {
  std::set<Symbol> named;
  for (const Policy& policy : hub.policies) {
    for (const ClusterMatch* match : MatchesIn(policy.placement))
      named.insert(match->names.begin(), match->names.end());
  }
  return {named.begin(), named.end()};
}

}  // namespace berth::federation
