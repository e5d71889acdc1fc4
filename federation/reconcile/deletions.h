#pragma once

#include <map>

#include "federation/reconcile/stored.h"

namespace berth::federation {

// The hub's objects that a watch reported as deleted. One that a new list merely lacks is not
// among them. They cover what has no finalizer, for as long as this process leads.
class Deletions {
 public:
  void Add(const ObjectId& id, const Symbol& uid) { seen_[id] = {uid}; }

  // An empty `uid` stands for any.
  bool Has(const ObjectId& id, const Symbol& uid) const {
    const auto found = seen_.find(id);
    return found != seen_.end() && (uid.empty() || found->second.uid == uid);
  }

  // Drops those that were already there at the last call.
  void Expire() {
    std::erase_if(seen_, [](const auto& entry) { return entry.second.old; });
    for (auto& [id, entry] : seen_) entry.old = true;
  }

 private:
  struct Entry {
    Symbol uid;
    bool old = false;
  };

  std::map<ObjectId, Entry> seen_;
};

}  // namespace berth::federation
