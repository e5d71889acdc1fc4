#pragma once

#include <memory>

#include "engine/config_file.h"
#include "engine/offline/offline_cluster.h"
#include "plugins/testing/builders.h"

namespace berth::rebalance {

inline std::unique_ptr<OfflineCluster> NewCluster(std::string_view only = "") {
  return std::make_unique<OfflineCluster>(Profiles::Make(DefaultConfig().value(), {}, only).value(),
                                          absl::UnixEpoch());
}

inline PodBuilder Replica(std::string_view workload, int number, std::string_view cpu = "1") {
  return PodBuilder(fmt::format("{}-{}", workload, number))
      .OfDeployment(workload)
      .Label("app", workload)
      .Scheduler("berth")
      .Request("cpu", cpu);
}

}  // namespace berth::rebalance
