#include "engine/local_results.h"

#include <algorithm>

namespace berth {
namespace {

class NameOrder final : public Tracker {
 public:
  explicit NameOrder(const ClusterView& cluster) : cluster_(cluster) {}

  // By node index; highest for the first name.
  std::span<const int32_t> TieBreaks() const {
    if (!tie_breaks_.empty()) return tie_breaks_;
    std::vector<const NodeInfo*> by_name(cluster_.nodes().begin(), cluster_.nodes().end());
    std::ranges::sort(by_name, std::greater(), &NodeInfo::name);
    tie_breaks_.resize(cluster_.node_slots());
    for (size_t i = 0; i < by_name.size(); ++i)
      tie_breaks_[by_name[i]->index()] = static_cast<int32_t>(i);
    return tie_breaks_;
  }

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override {
    if (kind == Kind::kNode && (before == nullptr || after == nullptr)) tie_breaks_.clear();
  }

 private:
  const ClusterView& cluster_;
  mutable std::vector<int32_t> tie_breaks_;
};

}  // namespace

absl::Status LocalResults::Reset(Cycle& cycle) {
  results_.resize(cycle.cluster().node_slots());
  reasons_.clear();
  passing_.reset();
  return Update(cycle, cycle.cluster().nodes());
}

absl::Status LocalResults::Update(Cycle& cycle, NodeSpan nodes) {
  const Cycle::Filtered filtered = cycle.Filter(nodes, Cycle::Part::kNodeLocal);
  for (const Cycle::Refusal& refusal : filtered.refused) Set(*refusal.node, -1 - NumberOf(refusal));
  BERTH_ASSIGN_OR_RETURN(const std::vector<int64_t> scores,
                         cycle.Score(filtered.passed, Cycle::Part::kNodeLocal));
  const std::span<const int32_t> tie_breaks = cycle.cluster().Track<NameOrder>().TieBreaks();
  for (size_t i = 0; i < scores.size(); ++i) {
    const NodeInfo& node = *filtered.passed[i];
    Set(node, scores[i] << kScoreShift | tie_breaks[node.index()]);
  }
  return absl::OkStatus();
}

// They are few, since a reason names no node and holds no changing number.
int64_t LocalResults::NumberOf(const Cycle::Refusal& refusal) {
  const auto known = std::ranges::find_if(reasons_, [&](const Reason& reason) {
    return reason.by == refusal.by && reason.resolvable == refusal.verdict.resolvable &&
           reason.text == refusal.verdict.reason;
  });
  if (known != reasons_.end()) return known - reasons_.begin();
  reasons_.push_back({refusal.by, std::string(refusal.verdict.reason), refusal.verdict.resolvable});
  return std::ssize(reasons_) - 1;
}

void LocalResults::Set(const NodeInfo& node, int64_t result) {
  if (Passes(node) != (result >= 0)) passing_.reset();
  results_[node.index()] = result;
}

NodeSpan LocalResults::Passing(const ClusterView& cluster) {
  if (!passing_) {
    std::ranges::copy_if(cluster.nodes(), std::back_inserter(passing_.emplace()),
                         [&](const NodeInfo* node) { return Passes(*node); });
  }
  return *passing_;
}

Cycle::Filtered LocalResults::Filter(NodeSpan nodes) const {
  Cycle::Filtered filtered;
  filtered.passed.reserve(nodes.size());
  filtered.refused.reserve(nodes.size());
  for (const NodeInfo* node : nodes) {
    if (Passes(*node)) {
      filtered.passed.push_back(node);
    } else {
      const Reason& reason = reasons_[-1 - results_[node->index()]];
      filtered.refused.push_back({node, reason.by, {reason.text, reason.resolvable}});
    }
  }
  return filtered;
}

}  // namespace berth
