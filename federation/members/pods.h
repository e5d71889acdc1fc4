#pragma once

#include <string>
#include <vector>

#include "federation/members/member_query.h"

namespace berth::federation {

struct MemberPod {
  Symbol cluster;
  ObjectKey key;
  Symbol node;
  std::string status;  // As kubectl words it: Running, Terminating, CrashLoopBackOff.
  bool ready = false;
  int64_t restarts = 0;
  absl::Time created;
};

using MemberPods = FromMembers<MemberPod>;

absl::StatusOr<MemberPods> ListMemberPods(const Client& hub, const MemberQuery& query);

struct LogOptions {
  std::string container;  // Default: as kubectl chooses.
  int64_t tail = -1;
  bool previous = false;
};

struct PodLog {
  Symbol cluster;
  Symbol pod;
  absl::StatusOr<std::string> text;
};

// Of the pods that the query matches. With `workload`, a kind as kubectl spells it, the query's
// name is a workload's, and its selector is used.
absl::StatusOr<FromMembers<PodLog>> ReadMemberLogs(const Client& hub, const MemberQuery& query,
                                                   std::string_view workload,
                                                   const LogOptions& options);

}  // namespace berth::federation
