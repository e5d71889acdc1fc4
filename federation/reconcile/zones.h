#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "kube/model/symbol.h"

namespace berth::federation {

// One member's zones, and a workload's pods in them.
struct ZoneUse {
  int64_t share = 0;
  std::span<const Symbol> zones;  // In name order.
  std::map<Symbol, int64_t> pods;
};

// For each member, the value of berth.dev/other-replicas; empty if it shares no zone. Each list
// starts where the earlier members' shares would end, so that members that start together take
// turns.
std::vector<std::string> OtherReplicas(std::span<const ZoneUse> members);

}  // namespace berth::federation
