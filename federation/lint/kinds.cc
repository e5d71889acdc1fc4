#include "federation/lint/kinds.h"

#include <algorithm>

#include "base/text.h"
#include "federation/policy/hub_kinds.h"

namespace berth::federation {
namespace {

std::string WhyUnsent(const ResourceSelector& selector, const Policy& policy, const Hub& hub) {
  const std::string_view name = selector.kind.view();
  const ApiKind* known = FindHubKind(name);
  if (known == nullptr && selector.api_version.empty())
    return fmt::format("{} is not a kind that Berth knows; give its apiVersion", Quoted(name));
  if (std::ranges::count(OwnKinds(), name, &ApiKind::name) > 0 ||
      std::ranges::count(ClusterPolicyKinds(), name, &ApiKind::name) > 0)
    return fmt::format("a {} is for the hub alone; remove this selector", name);
  const bool cluster_scoped = (known != nullptr && !known->namespaced) ||
                              std::ranges::any_of(hub.resources, [&](const Resource& resource) {
                                return resource.kind == selector.kind && resource.key.ns.empty();
                              });
  return cluster_scoped && !policy.key.ns.empty() ? OnlyByClusterPolicy(selector.kind) : "";
}

bool IsSent(const Symbol& kind, const ObjectKey& key, const ObjectBinding& beside, const Hub& hub) {
  if (kind == "Role") {
    const Resource* role = hub.FindResource(kind, key);
    return role != nullptr && std::ranges::any_of(hub.policies, [&](const Policy& policy) {
             return policy.Strength(*role) > 0;
           });
  }
  const auto may_select = [&](const ResourceSelector& selector) {
    return selector.kind == kind && (selector.name.empty() || selector.name == key.name);
  };
  return beside.policy->dialect != Dialect::kBerth ||
         std::ranges::any_of(hub.policies, [&](const Policy& policy) {
           return policy.key.ns.empty() && std::ranges::any_of(policy.selectors, may_select);
         });
}

}  // namespace

std::string OnlyByClusterPolicy(const Symbol& kind) {
  return fmt::format(
      "a {} has no namespace; have an administrator select it in a "
      "ClusterPropagationPolicy",
      kind);
}

std::optional<std::pair<Symbol, ObjectKey>> RoleToPrecede(const Resource& resource) {
  if (resource.kind != "RoleBinding") return std::nullopt;
  Document document;
  const Field role = (*document.Parse(resource.json))["roleRef"];
  const Symbol name = role["name"].Name();
  if (role["kind"].String() != "ClusterRole") return {{Symbol("Role"), {resource.key.ns, name}}};
  constexpr std::array<std::string_view, 4> kUserFacing = {"view", "edit", "admin",
                                                           "cluster-admin"};
  if (std::ranges::count(kUserFacing, name.view()) > 0 || name.view().starts_with("system:"))
    return std::nullopt;
  return {{Symbol("ClusterRole"), {.name = name}}};
}

void LintKinds(const Hub& hub, std::span<const ObjectBinding> bindings, Problems& problems) {
  for (const Policy& policy : hub.policies) {
    for (const ResourceSelector& selector : policy.selectors) {
      if (std::string why = WhyUnsent(selector, policy, hub); !why.empty())
        problems.push_back({selector.location, "unsent-kind", Severity::kError, std::move(why)});
    }
  }
  for (const ObjectBinding& binding : bindings) {
    for (const Resource* object : binding.objects) {
      const auto role = RoleToPrecede(*object);
      if (!role || IsSent(role->first, role->second, binding, hub)) continue;
      // An administrator's policy is likely in another file.
      problems.push_back(
          {binding.policy->location, "escalation",
           role->first == "Role" ? Severity::kError : Severity::kWarning,
           fmt::format("{} is sent only with the {} {}, as a member's own may allow more; select "
                       "that too",
                       object->Describe(), role->first, role->second.name)});
    }
  }
}

}  // namespace berth::federation
