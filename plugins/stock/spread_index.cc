#include "plugins/stock/spread_index.h"

#include <algorithm>

namespace berth {
namespace {

constexpr size_t kMaxScopes = 64;
// Each kept count costs a match for every pod that comes or goes.
constexpr size_t kMaxTallies = 8;
constexpr size_t kMinNodesToKeep = 100;

}  // namespace

SpreadIndex::ScopePtr SpreadIndex::ScopeOf(const Pod& pod, const SpreadConstraint& constraint,
                                           std::vector<Symbol> required_keys) const {
  ScopeKey key{constraint.topology_key, std::move(required_keys)};
  if (constraint.honours_affinity) {
    key.node_selector = pod.node_selector;
    key.node_affinity = pod.required_node_affinity;
  }
  if (constraint.honours_taints) key.tolerations = pod.tolerations;
  for (const auto& [known, scope] : scopes_) {
    if (known == key) return scope;
  }

  const auto tree = cluster_.Track<DomainTrees>().For({key.topology_key});
  Scope scope{std::vector<uint8_t>(cluster_.node_slots()),
              std::vector<uint8_t>(cluster_.node_slots()), std::vector<uint8_t>(tree->size())};
  for (const NodeInfo* node : cluster_.nodes()) {
    if (!std::ranges::all_of(key.required_keys,
                             [&](auto& each) { return node->labels().Has(each); }))
      continue;
    scope.has_keys[node->index()] = 1;
    if ((constraint.honours_affinity && !pod.Selects(node->node())) ||
        (constraint.honours_taints && !pod.ToleratesTaintsOf(node->node())))
      continue;
    scope.included[node->index()] = 1;
    scope.domains += std::exchange(scope.eligible[tree->TopOf(*node)], 1) == 0 ? 1 : 0;
  }
  if (scopes_.size() == kMaxScopes) scopes_.pop_back();
  return scopes_.emplace_front(std::move(key), std::make_shared<const Scope>(std::move(scope)))
      .second;
}

void SpreadIndex::Tally::Add(const NodeInfo& node, int64_t change) {
  if (!node.exists()) return;
  if (!scope) {
    pods[node.index()] += change;
  } else if (scope->included[node.index()] != 0) {
    pods[tree->TopOf(node)] += change;
  }
}

std::vector<int64_t> SpreadIndex::Count(const Symbol& ns, const SpreadConstraint& constraint,
                                        const ScopePtr& scope) const {
  for (const Tally& tally : tallies_) {
    if (tally.scope == scope && tally.ns == ns && tally.selector == constraint.selector)
      return tally.pods;
  }
  Tally tally{.ns = ns,
              .scope = scope,
              .tree = cluster_.Track<DomainTrees>().For({constraint.topology_key})};
  tally.pods.resize(scope ? tally.tree->size() : cluster_.node_slots());
  if (!constraint.selector) return std::move(tally.pods);
  size_t nodes = 0;
  cluster_.Track<PodIndex>().ForEachMatch(
      *constraint.selector, [&](const PodClass& c, const PodsPerNode& pods) {
        if (c.ns != ns || !(Counts(*constraint.selector, c.deleting) || c.nominee)) return;
        nodes += pods.size();
        for (const auto& [node, count] : pods) tally.Add(*node, count);
      });
  if (nodes < kMinNodesToKeep) return std::move(tally.pods);
  tally.selector = *constraint.selector;
  if (tallies_.size() == kMaxTallies) tallies_.pop_back();
  return tallies_.emplace_front(std::move(tally)).pods;
}

void SpreadIndex::Update(const Pod& pod, const NodeInfo& node, int64_t change) {
  for (Tally& tally : tallies_) {
    if (tally.ns == pod.key.ns && (Counts(tally.selector, pod.deleting) || IsNominee(pod)) &&
        tally.selector.Matches(pod.labels))
      tally.Add(node, change);
  }
}

void SpreadIndex::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  if (kind != Kind::kNode) return;
  if (before == nullptr || after == nullptr || before->labels != after->labels) {
    scopes_.clear();
    tallies_.clear();
  } else if (before->As<Node>()->taints != after->As<Node>()->taints) {
    // Their tallies are no longer found, and make way for others.
    std::erase_if(scopes_, [](const auto& entry) { return entry.first.tolerations.has_value(); });
  }
}

}  // namespace berth
