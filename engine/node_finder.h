#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kube/model/cluster_state.h"

namespace berth {

// Finds the thousands of nodes that a call names. kube-scheduler names them in the same order each
// time, so the one that came next before is tried first, which reads memory in order and no hash.
class NodeFinder final : public Tracker {
 public:
  explicit NodeFinder(const ClusterState& cluster) : cluster_(cluster) {}

  // Null unless the node exists.
  const NodeInfo* Find(std::string_view name) const {
    if (entries_.empty()) Index();
    Entry& last = entries_[last_];
    if (entries_[last.next].name != name) last.next = Look(name);
    return entries_[last_ = last.next].node;
  }

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override {
    if (kind == Kind::kNode && (before == nullptr || after == nullptr)) entries_.clear();
  }

 private:
  // The first stands for no node.
  struct Entry {
    std::string_view name;
    const NodeInfo* node = nullptr;
    size_t next = 0;
  };

  void Index() const;
  size_t Look(std::string_view name) const;

  const ClusterState& cluster_;
  mutable std::string names_;           // One after another.
  mutable std::vector<Entry> entries_;  // By node index, plus one.
  mutable size_t last_ = 0;
};

}  // namespace berth
