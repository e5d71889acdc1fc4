#include "engine/rebalance/spread_rules.h"

#include <algorithm>

#include "engine/replacement.h"
#include "plugins/cluster_spread/spread_spec.h"

namespace berth::rebalance {
namespace {

spread::Levels DefaultLevelsOf(const Pod& pod, const Profile* profile) {
  const auto keeps_near = [](const PodAffinityTerm& term) { return !term.anti; };
  if (!ReplicatingKindOf(pod) || std::ranges::any_of(pod.pod_affinity, keeps_near)) return {};
  for (const ProfilePlugin& plugin :
       profile != nullptr ? profile->plugins : std::span<const ProfilePlugin>()) {
    if (const auto* source = dynamic_cast<const spread::LevelSource*>(plugin.plugin.get()))
      return source->LevelsOf(pod).value_or(spread::Levels());
  }
  if (!pod.spread.empty() || group::HasPodGroupSpec(pod)) return {};
  return {{names::kZone}, {names::kHostname}};
}

}  // namespace

std::vector<SpreadRule> SpreadRulesOf(const Pod& pod, const Profile* profile) {
  std::vector<SpreadRule> rules;
  // Of two for one label, the first stands.
  const auto add = [&](SpreadRule rule) {
    if (std::ranges::count(rules, rule.key, &SpreadRule::key) == 0)
      rules.push_back(std::move(rule));
  };
  const auto selects_it = [&](const std::optional<LabelSelector>& selector) {
    return selector && selector->Matches(pod.labels);
  };
  for (const SpreadConstraint& constraint : pod.spread) {
    if (selects_it(constraint.selector)) add({constraint.topology_key, constraint.max_skew});
  }
  for (const PodAffinityTerm& term : pod.pod_affinity) {
    if (term.anti && selects_it(term.selector)) add({term.topology_key});
  }
  const Symbol* annotation = pod.annotations.Find(names::kSpread);
  const spread::Levels levels =
      annotation != nullptr ? spread::ParseLevels(annotation->view()).value_or(spread::Levels())
                            : DefaultLevelsOf(pod, profile);
  for (const spread::Level& level : levels) {
    const bool at_most_half = annotation == nullptr && level.key == names::kHostname;
    add({level.key, level.max_skew.value_or(1), at_most_half,
         /*nested=*/!at_most_half && &level != levels.data()});
  }
  return rules;
}

}  // namespace berth::rebalance
