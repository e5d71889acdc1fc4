#pragma once

#include <string>

#include "federation/members/member_query.h"

// Reading the members' objects of any kind, and their events.
namespace berth::federation {

struct MemberObject {
  Symbol cluster;
  ObjectKey key;
  std::string ready;  // "2/3", or its Ready condition. Empty if its kind has neither.
  absl::Time created;
  std::string json;
};

// `kind` is as kubectl spells it. A member that lacks the kind has none.
absl::StatusOr<FromMembers<MemberObject>> ListMemberObjects(const Client& hub,
                                                            std::string_view kind,
                                                            const MemberQuery& query);

struct MemberEvent {
  Symbol cluster;
  Symbol ns;
  std::string object;  // "KIND/NAME"
  std::string type;
  std::string reason;
  std::string message;
  absl::Time last_seen;
};

// The oldest first. The query's name is that of the object which they are about.
absl::StatusOr<FromMembers<MemberEvent>> ListMemberEvents(const Client& hub,
                                                          const MemberQuery& query);

}  // namespace berth::federation
