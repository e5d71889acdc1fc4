#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plugins/group_locality/holds.h"
#include "plugins/group_locality/network.h"

namespace berth::group {

// Where one member may go, and where it keeps its group closest.
class Prospects {
 public:
  static absl::StatusOr<Prospects> Of(const CycleInput& input, const Wish& wish,
                                      const Terms& terms);

  const Holds& holds() const { return holds_; }

  // These three are for a pod with berth.dev/group-within.
  Verdict Check(const NodeInfo& node) const;
  Findings Explain(const NodeInfo& node) const;
  std::vector<std::string> Notes() const;

  void Score(NodeSpan nodes, std::span<int64_t> scores) const;

 private:
  // A domain, or a node.
  struct Area {
    int64_t room = 0;
    int64_t members = 0;
    int64_t sought = 0;  // The room that other groups, which hold none, are about to take.
  };

  Prospects(const CycleInput& input, const Wish& wish, const Terms& terms, Holds holds);

  absl::Status Survey();
  void CountMembers(const NodeCounts& counts);
  void Plan(const Group* own);
  void CountRival(const Group& rival);
  // The node's domains, widest first, and then the node.
  size_t AreaAt(const NodeInfo& node, size_t level) const;
  void Standing(const NodeInfo& node, std::span<int64_t> key) const;
  void FavourRoomiest(NodeSpan nodes, std::span<int64_t> scores) const;
  Finding ExplainUnlabelled(const NodeInfo& node) const;
  Finding ExplainCramped(const NodeInfo& node, int64_t room) const;

  CycleInput input_;
  Wish wish_;
  const Terms& terms_;
  Holds holds_;
  Network network_;
  std::vector<Area> areas_;  // The tree's domains, and then the nodes.
  std::optional<DomainId> home_;
  const Pod* model_ = &input_.pod;  // Room is counted in copies of it.
  bool starts_ = false;             // The group's room has not been checked for what this pod asks.
  absl::Duration wait_;             // Until the group can have a new hold.
  int64_t members_ = 0;
  int64_t need_ = 1;  // This pod included, if it states a size.
  double share_ = 0;  // Of the cluster, that the group would hold once this pod is placed.
  std::string unlabelled_;
  std::string elsewhere_;
  std::string cramped_;
};

}  // namespace berth::group
