#include "engine/node_finder.h"

namespace berth {

void NodeFinder::Index() const {
  names_.clear();
  for (const NodeInfo* node : cluster_.nodes()) names_ += node->name().view();
  entries_.assign(cluster_.node_slots() + 1, {});
  last_ = 0;
  std::string_view left = names_;
  for (const NodeInfo* node : cluster_.nodes()) {
    const size_t length = node->name().view().size();
    entries_[node->index() + 1] = {left.substr(0, length), node};
    left.remove_prefix(length);
  }
}

size_t NodeFinder::Lookup(std::string_view name) const {
  const NodeInfo* node = cluster_.FindNode(name);
  return node != nullptr ? node->index() + 1 : 0;
}

}  // namespace berth
