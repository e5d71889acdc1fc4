#pragma once

#include <absl/functional/function_ref.h>

#include <vector>

#include "engine/profile.h"

namespace berth {

// What one plugin did in one cycle.
struct PluginWork {
  Symbol plugin;
  absl::Duration time;
  size_t refused = 0;
};

// One pod against one state of the cluster. Neither may change while the cycle is in use.
class Cycle {
 public:
  struct Refusal {
    const NodeInfo* node = nullptr;
    const ProfilePlugin* by = nullptr;
    Verdict verdict;  // Its text lasts as long as the cycle.
  };
  struct Filtered {
    std::vector<const NodeInfo*> passed;  // In the order given.
    std::vector<Refusal> refused;         // By the first plugin that objects.
  };

  struct Objection {
    const ProfilePlugin* by = nullptr;
    bool resolvable = false;
    Finding finding;
  };

  // A plugin that fails is skipped if the profile says so. Otherwise it refuses every node, or once
  // the nodes have passed, ends the cycle with an Internal error that names it. With `advice`,
  // which must outlive the cycle, no adviser is asked.
  static Cycle Prepare(const Profile& profile, const CycleInput& input,
                       const Advice* advice = nullptr);

  Filtered Filter(NodeSpan nodes);

  // Runs every filter on every node, and returns all that each node fails.
  std::vector<std::vector<Objection>> Examine(NodeSpan nodes);
  std::vector<std::string> Notes() const;

  // Whether Room can tell how many copies of the pod fit on a node that passed.
  bool KnowsRoom() const;
  int64_t Room(const NodeInfo& node) const;

  // For nodes that passed: each plugin's scores, before its weight.
  absl::Status Score(NodeSpan nodes,
                     absl::FunctionRef<void(const ProfilePlugin&, std::span<const int64_t>)> visit);
  // The sum of the weighted scores.
  absl::StatusOr<std::vector<int64_t>> Score(NodeSpan nodes);
  // The sum that a node with full marks would get.
  int64_t top_score() const;
  // Of nodes that passed, at least one. Ties go to the lowest name, so that runs repeat.
  absl::StatusOr<const NodeInfo*> Best(NodeSpan nodes);

  Labels annotations() const;
  std::vector<PluginWork> work() const;

 private:
  struct Step {
    const ProfilePlugin* plugin = nullptr;
    Stages stages;
    PluginWork work;
    Stages failed;  // Kept, since verdicts may point into them.
  };

  void Fail(Step& step, const absl::Status& fault) const;
  void RunFilter(Step& step, NodeSpan nodes, std::vector<Verdict>& verdicts) const;

  const Profile* profile_ = nullptr;
  std::vector<Step> steps_;
};

}  // namespace berth
