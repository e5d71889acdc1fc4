#pragma once

#include <map>
#include <set>

#include "doctor/deployed.h"
#include "doctor/traps.h"

// Which workloads and configurations make up Berth, and which belong together.
namespace berth::doctor {

struct Sightings {
  std::vector<Deployed> workloads;
  // Scheduler configurations, and what the workloads mount. Empty if they could not be listed.
  std::optional<std::map<ConfigKey, std::string>> config_maps;
  // From the user's files, which stand in for the cluster's.
  std::optional<Wiring> given_wiring;
  std::optional<BerthSide> given_berth;
};

struct Installation {
  struct Scheduler {
    Wiring wiring;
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

Installation Assemble(const Sightings& sightings, const std::vector<std::string>& default_profiles);

}  // namespace berth::doctor
