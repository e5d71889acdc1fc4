#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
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

// Runs a profile's plugins for one pod, as kube-scheduler's framework does. The pod and the cluster
// must not change while it is in use, except through a CycleWhatIf.
class Cycle {
 public:
  struct Refusal {
    const NodeInfo* node = nullptr;
    const ProfilePlugin* by = nullptr;
    Verdict verdict;  // Its text lasts as long as the cycle.
  };
  struct Filtered {
    std::vector<const NodeInfo*> passed;  // In the order given.
    std::vector<Refusal> refused;         // Each by the first plugin that refuses it.
  };

  struct FailedCheck {
    const ProfilePlugin* by = nullptr;
    bool resolvable = false;
    Finding finding;
  };

  // A plugin that fails is skipped if the profile says so. Otherwise it refuses every node from
  // then on; if it was scoring, that gives an error, and the caller filters again. No remote plugin
  // is called if `remote_results` is given, which must outlive the cycle.
  static Cycle Prepare(const Profile& profile, const CycleInput& input,
                       const RemoteResults* remote_results = nullptr);

  // Which stages to run, by whether they promise to be local.
  enum class Part : uint8_t { kAll, kNodeLocal, kCrossNode };

  Filtered Filter(NodeSpan nodes, Part part = Part::kAll);
  // Goes on from what the local filters are known to say.
  Filtered FilterAfter(Filtered local);
  // The same without the reasons. It removes the nodes that are refused.
  void FilterInPlace(std::vector<const NodeInfo*>& nodes, Part part = Part::kAll);
  // Whether each filter that has refused a node is local, so that only a change on a node can make
  // that node pass.
  bool RefusalsAreLocal() const;
  // Which stages are local. Cycles of one profile that differ in this cannot share results.
  std::vector<bool> LocalStages() const;
  // Whether only kube-scheduler's own plugins have local stages, and their filters come first. Then
  // FilterAfter names the plugins that Filter would, and no result depends on a plugin's inputs.
  bool HasOnlyStockLocalStages() const;
  bool HasFailedPlugin() const;

  // Whether each stage that is not local says which nodes it cannot tell apart.
  bool HasClasses() const;
  void Classify(const NodeInfo& node, NodeClass& node_class) const;
  // Stages::depends_on for the whole cycle, which must have been prepared with `wants_hints`.
  std::function<bool(const Pod&)> DependsOn() const;

  // Runs every filter on every node, and returns all that each node fails. A remote plugin gets
  // only the nodes that have failed nothing.
  std::vector<std::vector<FailedCheck>> Explain(NodeSpan nodes);
  std::vector<std::string> Notes() const;

  // Whether Room can tell how many copies of the pod fit on each node that passed.
  bool KnowsRoom() const;
  // The filters whose verdict on a node may depend on the pod's copies on other nodes.
  size_t CountCrossNodeFilters() const;
  // Unset if a plugin fails to say.
  std::optional<std::vector<int64_t>> Room(NodeSpan nodes) const;

  // How many copies of the pod fit on these nodes in all. Unset unless one filter at most depends
  // on the copies on other nodes, and it can say.
  std::optional<int64_t> TotalRoom(NodeSpan nodes);

  // For nodes that passed: each plugin's scores, before its weight. With `sizes`, each node stands
  // for a class of so many.
  absl::Status Score(NodeSpan nodes,
                     absl::FunctionRef<void(const ProfilePlugin&, std::span<const int64_t>)> visit,
                     Part part = Part::kAll, std::span<const int32_t> sizes = {});
  // The sum of the weighted scores.
  absl::StatusOr<std::vector<int64_t>> Score(NodeSpan nodes, Part part = Part::kAll,
                                             std::span<const int32_t> sizes = {});
  // The sum if every plugin gave kMaxScore.
  int64_t max_total_score() const;

  // Tell the cycle that a what-if has put a pod on a node, or taken one off. Afterwards only Filter
  // and FilterInPlace may be called.
  void AddPod(const PlacedPod& placed);
  void RemovePod(const PlacedPod& placed);
  std::span<const PlacedPod> evicted() const { return evicted_; }

  const Profile& profile() const { return *profile_; }
  const Pod& pod() const { return *pod_; }
  const ClusterView& cluster() const { return *cluster_; }
  Labels annotations() const;
  // For a node that passed. Null if the pod gets no devices through DRA there.
  dra::PodDevicesPtr Allocate(const NodeInfo& node) const;
  std::vector<PluginWork> work() const;

 private:
  struct Step {
    const ProfilePlugin* plugin = nullptr;
    Stages stages;
    PluginWork work;
    std::unique_ptr<Stages> failed;  // Kept, since verdicts may point into them.
    bool stale = false;  // The pods have changed, so it must be prepared again before it filters.
  };

  void PrepareAll();
  void PrepareStep(Step& step) const;
  void UpdateSteps(PodUpdate Stages::* hook, const PlacedPod& placed);
  void Fail(Step& step, const absl::Status& fault) const;
  void Narrow(std::vector<const NodeInfo*>& nodes, Part part, std::vector<Refusal>* refused);
  void RunFilter(Step& step, NodeSpan nodes, std::vector<Verdict>& verdicts) const;

  const Profile* profile_ = nullptr;
  const Pod* pod_ = nullptr;
  const ClusterView* cluster_ = nullptr;
  const RemoteResults* remote_results_ = nullptr;
  std::vector<PlacedPod> evicted_;
  std::vector<PlacedPod> added_;  // By AddPod, other than victims that were put back.
  std::vector<Step> steps_;
  bool whole_group_ = false;
  bool wants_hints_ = false;
  bool stale_ = false;  // The list of steps itself may be out of date.
};

}  // namespace berth
