#include "federation/lint/annotations.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "engine/config_file.h"
#include "engine/cycle.h"
#include "federation/policy/hub_kinds.h"
#include "kube/model/cluster_state.h"

namespace berth::federation {
namespace {

enum class Holder : uint8_t { kPod, kWorkload };

// Asks the plugins, so that lint and the scheduler cannot disagree on what is malformed.
std::string PluginObjection(const std::string& key, const std::string& value) {
  static const absl::StatusOr<Config> kConfig = DefaultConfig();
  ClusterState cluster;
  auto node = std::make_shared<Node>();
  node->key.name = Symbol("any");
  cluster.Apply(std::move(node));
  Pod pod;
  pod.annotations.Set(Symbol(key), Symbol(value));
  Cycle cycle = Cycle::Prepare(kConfig->profiles.front(), {pod, cluster});
  const auto objections = cycle.Explain(cluster.nodes());
  for (const Cycle::FailedCheck& objection : objections.front()) {
    if (objection.finding.cause.starts_with(key + ": "))
      return objection.finding.cause.substr(key.size() + 2);
  }
  return "";
}

std::string WhyMalformed(const std::string& key, const std::string& value) {
  if (key == "berth.dev/group-size")
    return ParseInt(value).value_or(0) > 0 ? "" : Quoted(value) + " is not a number of pods";
  if (key == "berth.dev/group-within")
    return IsLabelKey(value) ? "" : Quoted(value) + " is not a label key";
  if (key == "berth.dev/group-start")
    return value == "together" ? "" : "must be together, not " + Quoted(value);
  return PluginObjection(key, value);
}

bool LooksLikeOurs(std::string_view key) {
  const size_t slash = key.find('/');
  return slash < 16 && EditDistance(key.substr(0, slash), "berth.dev") <= 2;
}

// Whether the key is one that Berth itself writes there.
bool IsBookkeeping(std::string_view key, std::string_view field, Holder holder) {
  if (names::kOwnDeletionCost == key || names::kWokenAt == key || names::kPreemptedAt == key)
    return true;
  if (holder != Holder::kWorkload) return false;
  if (field == "labels") return key == kHubLabel;
  constexpr std::array<std::string_view, 6> kOnCopies = {
      "berth.dev/applied", "berth.dev/keep",   "berth.dev/needs",
      "berth.dev/origin",  "berth.dev/policy", "berth.dev/source-uid"};
  return names::kOtherReplicas == key || std::ranges::count(kOnCopies, key) > 0;
}

void LintKeys(const LintField& metadata, std::string_view field, Holder holder) {
  const std::vector<std::string> annotations = {"berth.dev/spread", "berth.dev/gpu-link",
                                                "berth.dev/group-size", "berth.dev/group-within",
                                                "berth.dev/group-start"};
  std::vector<std::string> all = annotations;
  all.push_back(names::kGroup.str());
  for (const auto& [key, value] : metadata[field].Members()) {
    if (!LooksLikeOurs(key) || IsBookkeeping(key, field, holder)) continue;
    const std::string_view home = names::kGroup == key ? "labels" : "annotations";
    std::string message;
    if (std::ranges::count(all, key) == 0) {
      message = UnknownName("key", key, all);
    } else if (holder == Holder::kWorkload && (home != "labels" || field != home)) {
      message = fmt::format(
          "has no effect on the workload itself; move it to its pod template, "
          "spec.template.metadata.{}",
          home);
    } else if (field != home) {
      message = fmt::format("has no effect among the {}; move it to the {}", field, home);
    } else if (const std::string why = home == "labels" ? "" : WhyMalformed(key, value.Text());
               !why.empty()) {
      message = why + "; no pod is scheduled until it is corrected";
    }
    if (!message.empty()) value.Report("annotation", Severity::kError, message);
  }
}

}  // namespace

void LintAnnotations(const Hub& hub, Problems& problems) {
  for (const Resource& resource : hub.resources) {
    LintField object(*resource.document, problems);
    for (const std::string& key : resource.path) object = object[key];
    const bool has_template = resource.IsWorkload() || resource.kind == "DaemonSet";
    for (const std::string_view field : {"annotations", "labels"}) {
      if (resource.kind == "Pod") LintKeys(object["metadata"], field, Holder::kPod);
      if (!has_template) continue;
      LintKeys(object["metadata"], field, Holder::kWorkload);
      LintKeys(object["spec"]["template"]["metadata"], field, Holder::kPod);
    }
  }
}

}  // namespace berth::federation
