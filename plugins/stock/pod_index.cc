#include "plugins/stock/pod_index.h"

namespace berth {
namespace {

bool DemandsOneLabel(const Requirement& requirement) {
  return requirement.op == Operator::kIn && requirement.values.size() == 1;
}

Labels::Entry AnchorOf(const LabelSelector& selector) {
  for (const Requirement& requirement : selector.requirements) {
    if (DemandsOneLabel(requirement)) return {requirement.key, requirement.values[0]};
  }
  return {};
}

// Returns whether that was the last one anywhere.
bool Uncount(PodsPerNode& counts, const NodeInfo& node) {
  if (--counts[&node] == 0) counts.erase(&node);
  return counts.empty();
}

}  // namespace

void PodIndex::ForEachMatch(
    const LabelSelector& selector,
    absl::FunctionRef<void(const PodClass&, const PodsPerNode&)> visit) const {
  const absl::flat_hash_set<const Entry*>* smallest = nullptr;
  for (const Requirement& requirement : selector.requirements) {
    if (!DemandsOneLabel(requirement)) continue;
    const auto found = by_label_.find({requirement.key, requirement.values[0]});
    if (found == by_label_.end()) return;
    if (smallest == nullptr || found->second.size() < smallest->size()) smallest = &found->second;
  }
  const auto consider = [&](const Entry& entry) {
    if (selector.Matches(entry.first.labels)) visit(entry.first, entry.second);
  };
  if (smallest == nullptr) {
    for (const Entry& entry : classes_) consider(entry);
  } else {
    for (const Entry* entry : *smallest) consider(*entry);
  }
}

void PodIndex::PodPlaced(const Pod& pod, const NodeInfo& node) {
  const auto [entry, added] = classes_.try_emplace(PodClass::Of(pod));
  ++entry->second[&node];
  if (!added) return;
  for (const Labels::Entry& label : pod.labels) by_label_[label].insert(&*entry);
}

void PodIndex::PodRemoved(const Pod& pod, const NodeInfo& node) {
  const auto entry = classes_.find(PodClass::Of(pod));
  if (!Uncount(entry->second, node)) return;
  for (const Labels::Entry& label : pod.labels) {
    auto& holders = by_label_[label];
    holders.erase(&*entry);
    if (holders.empty()) by_label_.erase(label);
  }
  classes_.erase(entry);
}

void TermIndex::ForEachMatch(
    const Labels& labels,
    absl::FunctionRef<void(const PodAffinityTerm&, const PodsPerNode&)> visit) const {
  const auto consider = [&](const Labels::Entry& anchor) {
    const auto found = by_label_.find(anchor);
    if (found == by_label_.end()) return;
    for (const auto& [term, counts] : found->second) {
      if (term.selector->Matches(labels)) visit(term, counts);
    }
  };
  consider({});
  for (const Labels::Entry& label : labels) {
    if (!label.first.empty()) consider(label);
  }
}

void TermIndex::PodPlaced(const Pod& pod, const NodeInfo& node) {
  for (const PodAffinityTerm& term : pod.pod_affinity) {
    if (term.selector) ++by_label_[AnchorOf(*term.selector)][term][&node];
  }
}

void TermIndex::PodRemoved(const Pod& pod, const NodeInfo& node) {
  for (const PodAffinityTerm& term : pod.pod_affinity) {
    if (!term.selector) continue;
    const auto terms = by_label_.find(AnchorOf(*term.selector));
    if (Uncount(terms->second[term], node)) terms->second.erase(term);
    if (terms->second.empty()) by_label_.erase(terms);
  }
}

}  // namespace berth
