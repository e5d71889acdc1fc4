#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plugins/group_locality/holds.h"
#include "plugins/group_locality/network_topology.h"

namespace berth::group {

// Filters and scores nodes for one member of a group.
class GroupFit {
 public:
  static absl::StatusOr<GroupFit> Of(const CycleInput& input, const PodGroupSpec& spec,
                                     const Settings& settings);

  const Holds& holds() const { return holds_; }

  // These three are for a pod with berth.dev/group-within.
  Verdict Check(const NodeInfo& node) const;
  Findings Explain(const NodeInfo& node) const;
  std::vector<std::string> Notes() const;

  absl::Status Score(NodeSpan nodes, std::span<int64_t> scores) const;

 private:
  // A domain, or a node.
  struct Area {
    int64_t room = 0;
    int64_t members = 0;
    int64_t contended = 0;  // The room that other groups, which hold none, are about to take.
  };

  GroupFit(const CycleInput& input, const PodGroupSpec& spec, const Settings& settings,
           Holds holds);

  absl::Status CountRoom(NodeSpan nodes);
  void CountMembers(const NodeCounts& counts);
  void ComputeNeed();
  void ModelOnLargestMember(int64_t counted);
  void CountCompetitor(const Group& competitor);
  // The node's domains, widest first, and then the node.
  size_t AreaAt(const NodeInfo& node, size_t level) const;
  void SortKey(const NodeInfo& node, std::span<int64_t> key) const;
  void Rank(NodeSpan nodes, std::span<int64_t> scores) const;
  void ScoreByRoom(NodeSpan nodes, std::span<int64_t> scores) const;
  Finding ExplainUnlabelled(const NodeInfo& node) const;
  Finding ExplainNoRoom(const NodeInfo& node, int64_t room) const;

  CycleInput input_;
  PodGroupSpec spec_;
  const Settings& settings_;
  Holds holds_;
  NetworkTopology network_;
  std::vector<Area> areas_;  // The tree's domains, and then the nodes.
  std::optional<DomainId> current_domain_;
  const Pod* template_ = &input_.pod;  // Room is counted in copies of it.
  bool starts_ = false;                // The domain must be checked for room for the whole group.
  absl::Duration wait_;                // Until the group can have a new hold.
  int64_t members_ = 0;
  int64_t need_ = 1;  // This pod included, if it states a size.
  double share_ = 0;  // Of the cluster, that the group would hold once this pod is placed.
  std::string unlabelled_;
  std::string elsewhere_;
  std::string no_room_;
};

}  // namespace berth::group
