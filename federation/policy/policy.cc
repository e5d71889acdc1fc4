#include "federation/policy/policy.h"

#include <algorithm>

#include "federation/policy/hub_kinds.h"

namespace berth::federation {

int ResourceSelector::Strength(const Resource& resource) const {
  if (kind != resource.kind || (!ns.empty() && ns != resource.key.ns)) return 0;
  // They hold the members' tokens, and what makes each cluster itself.
  if ((kind == "Namespace" ? resource.key.name : resource.key.ns).view().starts_with("kube-"))
    return 0;
  if (!name.empty()) return name == resource.key.name ? 3 : 0;
  if (labels) return labels->Matches(resource.labels) ? 2 : 0;
  return 1;
}

int PolicyHead::Strength(const Resource& resource) const {
  int strength = 0;
  for (const ResourceSelector& selector : selectors)
    strength = std::max(strength, selector.Strength(resource));
  return strength;
}

int RolloutSpec::StageOf(const Member& member) const {
  const auto matches = [&](const Stage& stage) { return stage.clusters.Matches(member); };
  return static_cast<int>(std::ranges::find_if(stages, matches) - stages.begin());
}

bool OverridePolicy::AppliesTo(const Resource& resource) const {
  const bool selected = Strength(resource) > 0;
  if (key.ns.empty()) return selected || selectors.empty();
  if (key.ns != resource.key.ns) return false;
  if (dialect == Dialect::kBerth && GovernsAccess(resource.kind)) return false;
  // The webhook checks its author's rights on the kinds that it names.
  return selected ||
         (selectors.empty() &&
          (dialect != Dialect::kBerth || IsOpenKind(resource.kind) || resource.kind == "CronJob"));
}

}  // namespace berth::federation
