#include "federation/policy/placement.h"

#include <algorithm>

#include "base/text.h"
#include "kube/model/describe.h"

namespace berth::federation {

bool ClusterMatch::Matches(const Member& member) const {
  return (names.empty() || std::ranges::find(names, member.name) != names.end()) &&
         std::ranges::find(exclude, member.name) == exclude.end() &&
         std::ranges::all_of(selector.requirements,
                             [&](const Requirement& each) { return Meets(member.labels, each); });
}

std::string ClusterMatch::Describe() const {
  std::vector<std::string> parts;
  if (!names.empty()) parts.push_back(fmt::format("{}", fmt::join(names, ", ")));
  if (!selector.requirements.empty()) parts.push_back(berth::Describe(selector));
  if (!exclude.empty()) parts.push_back(fmt::format("not {}", fmt::join(exclude, ", ")));
  return parts.empty() ? "any cluster" : Join(parts, "; ");
}

bool WorkloadMatch::Matches(const Symbol& name, const Labels& labels, const Labels& own) const {
  return (names.empty() || std::ranges::find(names, name) != names.end()) &&
         selector.Matches(labels) &&
         (same_label.empty() ||
          (!own[same_label].empty() && labels[same_label] == own[same_label]));
}

const Share* Placement::ShareOf(const Member& member) const {
  const auto strength = [](const Share& share) {
    return std::pair(!share.fallback, share.weight.value_or(0));
  };
  const Share* best = nullptr;
  for (const Share& share : shares) {
    if (share.clusters.Matches(member) && (best == nullptr || strength(share) > strength(*best)))
      best = &share;
  }
  return best;
}

}  // namespace berth::federation
