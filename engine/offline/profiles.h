#pragma once

#include <vector>

#include "engine/scheduler_config.h"

namespace berth {

// Every scheduler that an offline command knows: Berth's profiles, those of a kube-scheduler's
// configuration, and default-scheduler.
class Profiles {
 public:
  // With `only`, that profile serves every pod, whatever its schedulerName.
  static absl::StatusOr<Profiles> Make(Config berth, const SchedulerConfig& scheduler = {},
                                       std::string_view only = "");

  // For a name that is not known, a profile that refuses every node and says so.
  const Profile& For(const Pod& pod) const;

 private:
  std::vector<Profile> known_;
  Profile unknown_;
  Symbol only_;
};

// The name under which a pod with DRA claims is refused, since Berth cannot say that it would run.
inline constexpr std::string_view kUnmodelledPlugin = "DynamicResources";

}  // namespace berth
