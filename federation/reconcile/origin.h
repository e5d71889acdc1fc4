#pragma once

#include <optional>
#include <string>

#include "federation/reconcile/stored.h"

namespace berth::federation {

// What the hub said when a workload's copy was last written. It is kept on the copy, where a
// restore of the hub cannot roll it back, and tells a count that a user lowered from an old one.
struct Origin {
  struct Version {
    Symbol uid;
    int64_t generation = 0;

    static Version Of(const Stored& object) { return {object.uid, object.generation}; }
    bool IsReachedBy(const Stored& object) const {
      return object.uid == uid && object.generation >= generation;
    }
  };

  Version workload;  // Or the object that holds it as a template.
  Version policy;
  int64_t total = 0;   // The user's count; of a duplicated workload, for this member.
  int64_t copies = 0;  // How many members run a duplicated workload.
  int64_t kept = 0;    // An earlier, higher total that no user is known to have lowered.

  // Nothing for a copy that was adopted, or made by release 0.1.0.
  static std::optional<Origin> Of(const Stored& copy);
  // The value of kOriginKey.
  std::string ToString() const;
  // Whether `copy` need not be told of this one. A mere later generation is not worth a write.
  bool IsOn(const Stored& copy) const;
};

}  // namespace berth::federation
