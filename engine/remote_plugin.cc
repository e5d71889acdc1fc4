#include "engine/remote_plugin.h"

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
                  verdicts[i] = result != nullptr
                                    ? Verdict{result->refusal, result->resolvable}
                                    : Verdict::Unresolvable(
                                          "the node did not fit when the service was asked");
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
  struct Answers {
    NodeResults results{absl::in_place};
    NodeResults failure{absl::in_place};  // Apart, since earlier verdicts point into `results`.
  };
  const auto so_far = std::make_shared<Answers>();
  return StagesReading([this, input, so_far](NodeSpan nodes) -> const NodeResults& {
    std::vector<const NodeInfo*> unasked;
    std::ranges::copy_if(nodes, std::back_inserter(unasked), [&](const NodeInfo* node) {
      return !so_far->results->contains(node->name());
    });
    NodeResults more =
        PrepareCall(input.pod, unasked, input.cluster)([](const Symbol&) { return true; });
    if (!more.ok()) return so_far->failure = std::move(more);
    so_far->results->merge(*more);
    return so_far->results;
  });
}

void AddResults(NodeResults more, NodeResults& results) {
  if (!more.ok()) {
    results = std::move(more);
  } else if (results.ok()) {
    results->merge(*more);
  }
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
