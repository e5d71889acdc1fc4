#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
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

  // A plugin that fails is skipped if the profile says so. Otherwise it refuses every node from
  // then on; if it was scoring, that gives an error, and the caller filters again. With `advice`,
  // which must outlive the cycle, no adviser is asked.
  static Cycle Prepare(const Profile& profile, const CycleInput& input,
                       const Advice* advice = nullptr);

  // Which stages to run, by whether they promise to be local.
  enum class Part : uint8_t { kAll, kLocal, kRest };

  Filtered Filter(NodeSpan nodes);
  // The same without the reasons. It removes the nodes that are refused.
  void Sift(std::vector<const NodeInfo*>& nodes, Part part = Part::kAll);
  // Which stages are local. Cycles of one profile that differ in this cannot share results.
  std::vector<bool> LocalStages() const;

  // Runs every filter on every node, and returns all that each node fails.
  std::vector<std::vector<Objection>> Examine(NodeSpan nodes);
  std::vector<std::string> Notes() const;

  // Whether Room can tell how many copies of the pod fit on each node that passed.
  bool KnowsRoom() const;
  // The filters whose verdict on a node may turn on the copies on other nodes.
  size_t CountTyingFilters() const;
  // Unset if a plugin fails to say.
  std::optional<std::vector<int64_t>> Room(NodeSpan nodes) const;

  // For nodes that passed: each plugin's scores, before its weight.
  absl::Status Score(NodeSpan nodes,
                     absl::FunctionRef<void(const ProfilePlugin&, std::span<const int64_t>)> visit,
                     Part part = Part::kAll);
  // The sum of the weighted scores.
  absl::StatusOr<std::vector<int64_t>> Score(NodeSpan nodes, Part part = Part::kAll);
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
  void Narrow(std::vector<const NodeInfo*>& nodes, Part part, std::vector<Refusal>* refused);
  void RunFilter(Step& step, NodeSpan nodes, std::vector<Verdict>& verdicts) const;

  const Profile* profile_ = nullptr;
  std::vector<Step> steps_;
};

}  // namespace berth
