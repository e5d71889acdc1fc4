#pragma once

#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "federation/controller/watch_set.h"

namespace berth::federation {

// `name` is a QualifiedKind. `api_version` may be empty.
absl::StatusOr<ServedKindPtr> DiscoverInHub(const Client& hub, const Symbol& name,
                                            std::string_view api_version);
// For a policy that selects the kind.
Notice FaultOfKind(const Symbol& name, const absl::Status& failure);

// Finds and watches, in the hub, the kinds that policies select beyond those that are always
// watched. One that is missing or forbidden delays no other, and is tried again. Thread-safe.
class FurtherKindWatches {
 public:
  FurtherKindWatches(Client hub, WatchSet::Post post);

  void Want(std::map<Symbol, std::string> kinds);
  // In the order of finding. The reconciler has been posted each.
  std::vector<ServedKindPtr> Found();

 private:
  struct Watch {
    std::string api_version;
    ServedKindPtr kind;
    std::unique_ptr<WatchSet> feeds;
    std::unique_ptr<Informers> informers;
    absl::Time next_try = absl::InfinitePast();
    absl::Time current_at;
  };

  void Run(const std::stop_token& stop);
  void Check(const Symbol& name, Watch& watch, const std::stop_token& stop);
  void Report(const Symbol& name, const Watch& watch, const absl::Status& state) const;

  const Client hub_;
  const WatchSet::Post post_;
  Mutex mutex_;
  std::map<Symbol, std::string> wanted_ ABSL_GUARDED_BY(mutex_);
  std::vector<ServedKindPtr> found_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace berth::federation
