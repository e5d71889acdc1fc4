#include "plugins/api/finding.h"

#include <algorithm>

#include "base/text.h"

namespace berth {

Remedy SetNodeLabel(const NodeInfo& node, const Symbol& key, const Symbol& value) {
  return EditObject<Node>(fmt::format("label node {} with {}={}", node.name(), key, value),
                          Effort::kChangeCluster, node.node().key,
                          [key, value](Node& edited) { edited.labels.Set(key, value); });
}

Remedy MoveAway(const Pod& obstacle, const NodeInfo& node) {
  return {fmt::format("move pod {} off node {}", obstacle.key.ToString(), node.name()),
          Effort::kChangeCluster,
          [uid = obstacle.uid](Pod&, WhatIf& what_if) { what_if.Evict(uid); }};
}

bool IsNearMiss(std::string_view written, std::string_view meant) {
  if (written == meant || written.empty() || meant.empty()) return false;
  const auto name = [](std::string_view key) { return key.substr(key.rfind('/') + 1); };
  if (EqualsIgnoringCase(name(written), name(meant))) return true;
  const auto [shorter, longer] = std::minmax({written.size(), meant.size()});
  const size_t most = std::min<size_t>(longer / 3, 2);
  return longer - shorter <= most && EditDistance(written, meant) <= most;
}

Symbol NearMissKey(const Symbol& written, const Labels& labels) {
  for (const auto& [key, value] : labels) {
    if (IsNearMiss(written.view(), key.view())) return key;
  }
  return {};
}

}  // namespace berth
