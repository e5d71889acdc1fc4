#include "engine/node_classes.h"

#include <algorithm>

namespace berth {

void NodeClasses::Add(const Cycle& cycle, const NodeInfo& node, int64_t key) {
  chosen_ = nullptr;
  scratch_.clear();
  cycle.Classify(node, scratch_);
  Heap& heap = heaps_[scratch_];
  heap.emplace_back(key, &node);
  std::ranges::push_heap(heap);
}

void NodeClasses::TakeChosen() {
  std::ranges::pop_heap(*chosen_);
  std::exchange(chosen_, nullptr)->pop_back();
}

absl::StatusOr<const NodeInfo*> NodeClasses::Best(Cycle& cycle) {
  chosen_ = nullptr;
  absl::erase_if(heaps_, [](const auto& entry) { return entry.second.empty(); });
  std::vector<Heap*> heaps;
  std::vector<const NodeInfo*> tops;
  for (auto& [node_class, heap] : heaps_) {
    heaps.push_back(&heap);
    tops.push_back(heap.front().second);
  }
  cycle.FilterInPlace(tops, Cycle::Part::kCrossNode);
  // Filtering keeps their order.
  std::vector<int32_t> sizes;
  for (Heap* heap : std::exchange(heaps, {})) {
    if (heaps.size() == tops.size() || heap->front().second != tops[heaps.size()]) continue;
    heaps.push_back(heap);
    sizes.push_back(static_cast<int32_t>(heap->size()));
  }
  BERTH_ASSIGN_OR_RETURN(const std::vector<int64_t> scores,
                         cycle.Score(tops, Cycle::Part::kCrossNode, sizes));
  int64_t highest = -1;
  for (size_t i = 0; i < heaps.size(); ++i) {
    const int64_t key = (scores[i] << 32) + heaps[i]->front().first;
    if (key <= highest) continue;
    highest = key;
    chosen_ = heaps[i];
  }
  return chosen();
}

}  // namespace berth
