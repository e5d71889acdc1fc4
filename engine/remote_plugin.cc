#include "engine/remote_plugin.h"

#include <optional>

namespace berth {
namespace {

// `get` returns the results for those nodes.
Stages StagesReading(const std::function<const NodeResults&(NodeSpan)>& get) {
  const auto each = [get](NodeSpan nodes, auto take) {
    const NodeResults& results = get(nodes);
    for (size_t i = 0; results.ok() && i < nodes.size(); ++i) {
      const auto found = results->find(nodes[i]->name());
      take(i, found != results->end() ? &found->second : nullptr);
    }
    return results.status();
  };
  return {.filter =
              [each](NodeSpan nodes, std::span<Verdict> verdicts) {
                return each(nodes, [&](size_t i, const NodeResult* result) {
                  verdicts[i] =
                      result != nullptr
                          ? Verdict{result->refusal, result->resolvable}
                          : Verdict::Unresolvable("the node came after the service was asked");
                });
              },
          .score =
              [each](NodeSpan nodes, std::span<int64_t> scores) {
                return each(nodes, [&](size_t i, const NodeResult* result) {
                  scores[i] = result != nullptr ? result->score : 0;
                });
              }};
}

}  // namespace

absl::StatusOr<Stages> RemotePlugin::Prepare(const CycleInput& input) const {
  // A later stage sees no node that the first did not.
  const auto answer = std::make_shared<std::optional<NodeResults>>();
  return StagesReading([this, &pod = input.pod, answer](NodeSpan nodes) -> const NodeResults& {
    if (!*answer) *answer = PrepareCall(pod, nodes)();
    return **answer;
  });
}

Stages RemotePlugin::StagesFrom(const NodeResults& results) {
  return StagesReading([given = &results](NodeSpan) -> const NodeResults& { return *given; });
}

RemoteResults RemoteResults::WithoutResolvable() const {
  RemoteResults copy = *this;
  for (auto& [plugin, answer] : copy.by_plugin) {
    if (!answer.results.ok()) continue;
    for (auto& [node, result] : *answer.results) {
      if (result.resolvable) result.refusal.clear();
    }
  }
  return copy;
}

}  // namespace berth
