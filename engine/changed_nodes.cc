#include "engine/changed_nodes.h"

namespace berth {

size_t ChangedNodes::Position() const {
  end_is_read_ = true;
  return first_ + log_.size();
}

std::optional<NodeSpan> ChangedNodes::Since(size_t position) const {
  if (position < first_) return std::nullopt;
  return NodeSpan(log_).subspan(position - first_);
}

void ChangedNodes::Add(const NodeInfo& node) {
  if (!node.exists() || (!end_is_read_ && !log_.empty() && log_.back() == &node)) return;
  // A reader that is further behind does less work by looking at every node.
  if (const size_t kept = cluster_.node_slots(); log_.size() >= 2 * kept) {
    first_ += log_.size() - kept;
    log_.erase(log_.begin(), log_.end() - static_cast<ptrdiff_t>(kept));
  }
  log_.push_back(&node);
  end_is_read_ = false;
}

void ChangedNodes::AddAll() {
  first_ += log_.size() + 1;
  log_.clear();
}

void ChangedNodes::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  // Local stages read these too: which resources DRA backs, whether a CSINode could be read, and
  // what was measured.
  if (kind == Kind::kDeviceClass || kind == Kind::kCsiNode || kind == Kind::kPluginInput) AddAll();
  if (kind != Kind::kNode) return;
  ++node_edits_;
  // The newest kubelet decides which version of kube-scheduler's scores applies.
  if (before == nullptr || after == nullptr ||
      before->As<Node>()->kubelet_minor != after->As<Node>()->kubelet_minor) {
    AddAll();
  } else {
    Add(*cluster_.FindNode(after->key.name.view()));
  }
}

}  // namespace berth
