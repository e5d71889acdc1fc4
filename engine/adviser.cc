#include "engine/adviser.h"

#include <optional>

namespace berth {
namespace {

// `get` gives the opinions on those nodes.
Stages StagesAsking(const std::function<const Opinions&(NodeSpan)>& get) {
  const auto each = [get](NodeSpan nodes, auto take) {
    const Opinions& opinions = get(nodes);
    for (size_t i = 0; opinions.ok() && i < nodes.size(); ++i) {
      const auto found = opinions->find(nodes[i]->name());
      take(i, found != opinions->end() ? &found->second : nullptr);
    }
    return opinions.status();
  };
  return {.filter =
              [each](NodeSpan nodes, std::span<Verdict> verdicts) {
                return each(nodes, [&](size_t i, const Opinion* opinion) {
                  verdicts[i] =
                      opinion != nullptr
                          ? Verdict{opinion->refusal, opinion->resolvable}
                          : Verdict::Unresolvable("the node came after the service was asked");
                });
              },
          .score =
              [each](NodeSpan nodes, std::span<int64_t> scores) {
                return each(nodes, [&](size_t i, const Opinion* opinion) {
                  scores[i] = opinion != nullptr ? opinion->score : 0;
                });
              }};
}

}  // namespace

absl::StatusOr<Stages> Adviser::Prepare(const CycleInput& input) const {
  // A later stage sees no node that the first did not.
  const auto answer = std::make_shared<std::optional<Opinions>>();
  return StagesAsking([this, &pod = input.pod, answer](NodeSpan nodes) -> const Opinions& {
    if (!*answer) *answer = Draft(pod, nodes)();
    return **answer;
  });
}

Stages Adviser::StagesFrom(const Opinions& opinions) {
  return StagesAsking([given = &opinions](NodeSpan) -> const Opinions& { return *given; });
}

Advice Advice::WithoutResolvable() const {
  Advice hopeful = *this;
  for (auto& [plugin, answer] : hopeful.by_plugin) {
    if (!answer.opinions.ok()) continue;
    for (auto& [node, opinion] : *answer.opinions) {
      if (opinion.resolvable) opinion.refusal.clear();
    }
  }
  return hopeful;
}

}  // namespace berth
