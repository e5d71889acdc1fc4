#pragma once

#include <string>
#include <vector>

#include "kube/client/client.h"

namespace berth::federation {

struct PodQuery {
  Symbol ns;  // Empty for all.
  std::string selector;
  std::string cluster;                        // Empty for all.
  absl::Duration timeout = absl::Seconds(5);  // For each of a member's answers.
};

struct MemberPod {
  Symbol cluster;
  ObjectKey key;
  Symbol node;
  std::string status;  // As kubectl words it: Running, Terminating, CrashLoopBackOff.
  bool ready = false;
  int64_t restarts = 0;
  absl::Time created;
};

struct MemberPods {
  std::vector<MemberPod> pods;  // By cluster, then as its API server lists them.
  std::vector<std::pair<Symbol, absl::Status>> missing;
};

// Asks all the members at once.
absl::StatusOr<MemberPods> ListMemberPods(const Client& hub, const PodQuery& query);

}  // namespace berth::federation
