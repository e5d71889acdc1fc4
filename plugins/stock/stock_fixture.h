#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "plugins/testing/matchers.h"
#include "plugins/testing/run.h"
#include "tests/support/objects.h"

// Tables of YAML fragments, for the tests of the stock plugins.
namespace berth {

// One document. `metadata` and `body` are the insides of flow mappings; `metadata` starts with the
// name.
inline std::string Doc(std::string_view kind, std::string_view metadata,
                       std::string_view body = "") {
  std::string_view version = "v1";
  if (kind.starts_with("CSI") || kind == "StorageClass" || kind == "VolumeAttachment")
    version = "storage.k8s.io/v1";
  if (kind.ends_with("Set")) version = "apps/v1";
  return fmt::format("---\n{{apiVersion: {}, kind: {}, metadata: {{name: {}}}, {}}}\n", version,
                     kind, metadata, body);
}

inline std::string NodeDoc(std::string_view name, std::string_view labels = "",
                           std::string_view body = "") {
  return Doc("Node", fmt::format("{0}, labels: {{kubernetes.io/hostname: {0}, {1}}}", name, labels),
             body);
}

inline std::string PodDoc(std::string_view metadata, std::string_view node,
                          std::string_view spec = "") {
  return Doc("Pod", metadata,
             fmt::format("spec: {{nodeName: {}, {}}}, status: {{phase: Running}}", node, spec));
}

// As the offline commands place one.
inline void PlaceNominee(ClusterState& cluster, std::string_view node, std::string_view spec = "") {
  auto pod = std::make_shared<Pod>(
      *ParseObject<Pod>(Doc("Pod", "nominee", fmt::format("spec: {{{}}}", spec))));
  pod->nominated_node = Symbol(node);
  pod->scheduled_at = absl::UnixEpoch();
  cluster.AddPod(pod, pod->nominated_node);
}

struct StockCase {
  std::string spec;     // Of the pod.
  std::string want;     // The nodes that fit, as "a b", or with their scores, as "a=0 b=100".
  std::string finding;  // If set, what is said about the first node that is refused.
  std::string args;
  std::string metadata = "probe, labels: {app: web}";
};

inline std::string FindingsOn(const NodeInfo& node, const Stages& stages) {
  std::vector<std::string> messages;
  for (const Finding& finding : stages.explain(node)) messages.push_back(finding.message);
  return Join(messages, " | ");
}

inline void ExpectCases(std::string_view plugin_name, std::string_view objects,
                        const std::vector<StockCase>& cases) {
  ClusterState cluster;
  ApplyYaml(cluster, objects);
  for (const StockCase& each : cases) {
    SCOPED_TRACE(fmt::format("{} of {}: {} {}", plugin_name, each.metadata, each.spec, each.args));
    const auto plugin = MakePlugin(plugin_name, each.args).value();
    const auto pod =
        ParseObject<Pod>(Doc("Pod", each.metadata, fmt::format("spec: {{{}}}", each.spec)));
    const PluginResult result = RunPlugin(*plugin, *pod, cluster);
    EXPECT_EQ(each.want.find('=') != std::string::npos ? result.Scores() : result.Fitting(),
              each.want);
    if (each.finding.empty() || result.refused.empty()) continue;
    const NodeInfo& first = *cluster.FindNode(result.refused.begin()->first);
    EXPECT_EQ(FindingsOn(first, plugin->Prepare({*pod, cluster}).value()), each.finding);
  }
}

}  // namespace berth
