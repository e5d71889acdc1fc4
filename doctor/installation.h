#pragma once

#include <map>
#include <set>

#include "doctor/deployed.h"
#include "doctor/setup_checks.h"

// Which workloads and configurations make up Berth, and which belong together.
namespace berth::doctor {

struct Observations {
  std::vector<Deployed> workloads;
  // Scheduler configurations, and what the workloads mount. Empty if they could not be listed.
  std::optional<std::map<ConfigKey, std::string>> config_maps;
  // From the user's files, which stand in for the cluster's.
  std::optional<SchedulerSetup> given_setup;
  std::optional<BerthSide> given_berth;
};

struct Installation {
  struct Scheduler {
    SchedulerSetup setup;
    BerthSide berth;
    std::string workload;  // The subject of the one that runs it, if that is known.
  };

  std::vector<Deployed> workloads;    // Those that run Berth, or a kube-scheduler meant to call it.
  std::vector<Scheduler> schedulers;  // Only those meant to call Berth.
  std::set<std::string> berth_names;  // The schedulerNames whose pods depend on Berth.
  std::set<std::string> known_names;  // Those of any kube-scheduler configuration.
  Findings findings;                  // Of what could not be read.

  bool Runs(Program program) const;
};

Installation Assemble(const Observations& observations, const BerthSide& by_default);

}  // namespace berth::doctor
