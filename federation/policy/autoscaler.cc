#include "federation/policy/autoscaler.h"

#include "federation/policy/hub_kinds.h"

namespace berth::federation {
namespace {

constexpr absl::Duration kDefaultPeriod = absl::Seconds(15);

void ReadRules(const Field& at, AutoscalerSpec::Rules& rules) {
  if (const Field window = at["stabilizationWindowSeconds"]; window.present())
    rules.window = absl::Seconds(window.Int());
  if (at["policies"].ListSize() > 0) rules.rates.clear();
  at["policies"].ForEach([&](Field rate) {
    rules.rates.push_back({rate["type"].String() == "Percent", rate["value"].Int(),
                           absl::Seconds(rate["periodSeconds"].Int())});
  });
  rules.takes_least = at["selectPolicy"].String() == "Min";
  if (at["selectPolicy"].String() == "Disabled") rules.rates.clear();
}

std::string Patched(std::string_view json, const Json& spec) {
  Json autoscaler = Json::parse(json);
  autoscaler.merge_patch({{"spec", spec}});
  return Dump(autoscaler);
}

}  // namespace

AutoscalerSpec AutoscalerSpec::Parse(std::string_view json) {
  Document document;
  const Field at = (*document.Parse(json))["spec"];
  const Field target = at["scaleTargetRef"];
  AutoscalerSpec spec{
      .target_kind = QualifiedKind(target["apiVersion"].String(), target["kind"].String()),
      .target_name = target["name"].Name(),
      .min = std::max(at["minReplicas"].Int(1), 1),
      .up = {.rates = {{true, 100, kDefaultPeriod}, {false, 4, kDefaultPeriod}}},
      .down = {absl::Minutes(5), {{true, 100, kDefaultPeriod}}}};
  spec.max = std::max<int64_t>(at["maxReplicas"].Int(), spec.min);
  ReadRules(at["behavior"]["scaleUp"], spec.up);
  ReadRules(at["behavior"]["scaleDown"], spec.down);
  return spec;
}

std::string AsReportingAutoscaler(std::string_view json) {
  const Json off = {{"selectPolicy", "Disabled"}};
  return Patched(json, {{"minReplicas", 1}, {"behavior", {{"scaleUp", off}, {"scaleDown", off}}}});
}

std::string WithBounds(std::string_view json, int64_t min, int64_t max) {
  return Patched(json, {{"minReplicas", min}, {"maxReplicas", max}});
}

}  // namespace berth::federation
