#include "plugins/stock/term_matches.h"

#include <algorithm>

#include "plugins/stock/affinity_rules.h"

namespace berth {

bool TermMatches::MatchAll(std::span<const PodAffinityTerm> terms, const Symbol& ns,
                           const Labels& labels) const {
  return std::ranges::all_of(terms, [&](const PodAffinityTerm& term) {
    return term.selector && term.selector->Matches(labels) && OwnRuleCovers(term, ns, cluster_);
  });
}

std::shared_ptr<const PodsPerNode> TermMatches::Of(std::vector<PodAffinityTerm> terms) const {
  // Each kept answer costs a match for every pod that comes or goes.
  constexpr size_t kMaxCached = 16;
  constexpr size_t kMinWorkToCache = 1000;
  for (const auto& [known, pods] : cache_) {
    if (known == terms) return pods;
  }
  auto matched = std::make_shared<PodsPerNode>();
  if (!terms.front().selector) return matched;
  size_t work = 0;
  cluster_.Track<PodIndex>().ForEachMatch(*terms.front().selector,
                                          [&](const PodClass& c, const PodsPerNode& pods) {
                                            ++work;
                                            if (!MatchAll(terms, c.ns, c.labels)) return;
                                            work += pods.size();
                                            for (const auto& [node, count] : pods)
                                              (*matched)[node] += count;
                                          });
  if (work < kMinWorkToCache) return matched;
  if (cache_.size() == kMaxCached) cache_.erase(cache_.begin());
  return cache_.emplace_back(std::move(terms), std::move(matched)).second;
}

void TermMatches::Count(const Pod& pod, const NodeInfo& node, int32_t change) {
  for (auto& [terms, pods] : cache_) {
    if (!MatchAll(terms, pod.key.ns, pod.labels)) continue;
    int32_t& count = (*pods)[&node];
    count += change;
    if (count == 0) pods->erase(&node);
  }
}

void TermMatches::ObjectChanged(Kind kind, const Object* /*before*/, const Object* /*after*/) {
  if (kind == Kind::kNamespace) cache_.clear();
}

}  // namespace berth
