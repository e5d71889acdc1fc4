#include "engine/offline/ignored_rules.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth {
namespace {

struct Rule {
  std::string_view key;
  std::string_view plugin;
  bool is_label = false;
};

constexpr std::array<Rule, 6> kRules = {{{"berth.dev/gpu-link", "GpuLocality"},
                                         {"berth.dev/spread", "ClusterSpread"},
                                         {"berth.dev/group-size", "GroupLocality"},
                                         {"berth.dev/group-within", "GroupLocality"},
                                         {"berth.dev/group-start", "GroupLocality"},
                                         {"berth.dev/group", "GroupLocality", true}}};

const Labels& PlaceOf(const Rule& rule, const Object& object) {
  return rule.is_label ? object.labels : object.annotations;
}

bool Has(const Labels& labels, const Rule& rule) { return labels.Has(Symbol(rule.key)); }

}  // namespace

std::vector<std::string> IgnoredRules(const Pod& pod, const Profile& profile) {
  std::vector<std::string> ignored;
  for (const Rule& rule : kRules) {
    const bool applied = std::ranges::any_of(profile.plugins, [&](const ProfilePlugin& plugin) {
      return plugin.name == rule.plugin && plugin.filters;
    });
    if (Has(PlaceOf(rule, pod), rule)) {
      if (applied) continue;
      ignored.push_back(fmt::format(
          "{} will be ignored: its scheduler {} lacks {}; set schedulerName to a Berth profile "
          "that has it",
          rule.key, Quoted(profile.scheduler_name.view()), rule.plugin));
    } else if (Has(rule.is_label ? pod.annotations : pod.labels, rule)) {
      ignored.push_back(fmt::format("{} will be ignored: it must be {}", rule.key,
                                    rule.is_label ? "a label" : "an annotation"));
    }
    for (const auto& [key, value] : PlaceOf(rule, pod)) {
      if (key.view().starts_with("berth") && IsNearMiss(key.view(), rule.key))
        ignored.push_back(fmt::format("{} will be ignored: did you mean {}?", key, rule.key));
    }
  }
  return ignored;
}

std::vector<std::string> RulesOutsideTemplate(const Object& workload, const Pod& pod_template) {
  std::vector<std::string> ignored;
  for (const Rule& rule : kRules) {
    if (Has(PlaceOf(rule, workload), rule) && !Has(PlaceOf(rule, pod_template), rule))
      ignored.push_back(
          fmt::format("{} will be ignored: it belongs in the pod template", rule.key));
  }
  return ignored;
}

}  // namespace berth
