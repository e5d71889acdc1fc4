#include "federation/policy/policy.h"

#include <algorithm>

namespace berth::federation {

int ResourceSelector::Strength(const Resource& resource) const {
  const auto group = [](std::string_view version) {
    return version.substr(0, version.find('/') + 1);
  };
  if (kind != resource.kind || (!ns.empty() && ns != resource.key.ns)) return 0;
  if (!api_version.empty() && !resource.api_version.empty() &&
      group(api_version) != group(resource.api_version))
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

}  // namespace berth::federation
