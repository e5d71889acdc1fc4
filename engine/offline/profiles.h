#pragma once

#include <vector>

#include "engine/scheduler_config.h"

namespace berth {

struct ConfiguredInputs;

// Every scheduler that an offline command knows: Berth's profiles, those of a kube-scheduler's
// configuration, and default-scheduler.
class Profiles {
 public:
  // With `only`, that profile serves every pod, whatever its schedulerName.
  static absl::StatusOr<Profiles> Make(Config berth, const SchedulerConfig& scheduler = {},
                                       std::string_view only = "");

  // For a name that is not known, a profile that refuses every node and says so.
  const Profile& For(const Pod& pod) const;
  bool Knows(const Symbol& scheduler_name) const;
  // Whether `berth serve` would answer for it.
  bool IsBerths(const Symbol& scheduler_name) const;
  // Has default-scheduler's filters judge such a pod instead, for an estimate of room.
  void TakeUnknownAsStock();
  const PodKinds& pod_kinds() const { return pod_kinds_; }
  const ConfiguredInputs& inputs() const { return *inputs_; }

 private:
  std::vector<Profile> known_;
  std::vector<Symbol> berths_;
  Profile unknown_;
  Symbol only_;
  PodKinds pod_kinds_;
  std::shared_ptr<const ConfiguredInputs> inputs_;
};

// The name under which a bound pod is refused whose volume is attached to another node.
inline constexpr std::string_view kAttachPlugin = "VolumeAttachment";

// Why the pod, which is bound, cannot start there. Empty if its volumes can be attached.
Findings MultiAttachErrors(const Pod& pod, const ClusterView& cluster);

// What the pod uses of which Berth cannot say whether it would run, such as a PodGroup.
// Empty if there is nothing.
std::string_view UnmodelledFeatureOf(const Pod& pod, bool places_groups,
                                     const ClusterView& cluster);

// The same, for what Berth cannot read or evaluate, as a sentence.
std::optional<std::string> WhyNotJudgedOffline(const Pod& pod, const ClusterView& cluster);
// The name under which a pod with such a feature is refused.
inline constexpr std::string_view kUnmodelledPlugin = "DynamicResources";
// And one whose schedulerName no profile has.
inline constexpr std::string_view kUnknownSchedulerPlugin = "SchedulerName";

}  // namespace berth
