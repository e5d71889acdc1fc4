#pragma once

#include <vector>

#include "engine/profile.h"

namespace berth::rebalance {

// How evenly a workload's pods should lie over the values of one node label.
struct SpreadRule {
  Symbol key;
  int64_t max_skew = 1;
  // In place of `max_skew`: no domain has more than half of the pods, rounded up.
  bool at_most_half = false;
  bool nested = false;  // The scheduler compares only the domains that share a parent.
};

// What the pod asks for, hard or soft: by its topology spread constraints, anti-affinity to its
// own kind, and berth.dev/spread. Failing that, the profile's default. A profile without
// ClusterSpread, or none, stands for kube-scheduler, which spreads over zones and nodes.
//
// A default over nodes is `at_most_half`, or no node could be freed while replicas outnumber nodes.
std::vector<SpreadRule> SpreadRulesOf(const Pod& pod, const Profile* profile);

}  // namespace berth::rebalance
