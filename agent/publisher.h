#pragma once

#include <optional>

#include "agent/own_node.h"
#include "agent/standing.h"
#include "agent/surveyor.h"
#include "agent/usage.h"
#include "base/mutex.h"

namespace berth::agent {

// Either may be null if it is not known. A topology is left as it stands, since hardware seldom
// changes. A list of GPUs in use is withdrawn, since the scheduler would believe it.
WantedAnnotations AnnotationsFor(const Inventory* inventory, const Usage* usage);

// Keeps one Node's annotations true. The kubelet offers no watch, so it is polled; the API server
// is called only when an answer changes, or a resync is due.
class Publisher {
 public:
  Publisher(const Client& client, const Settings& settings)
      : settings_(settings), node_(client, settings.node), surveyor_(settings) {}

  // Until `stop`, and then withdraws the GPUs in use.
  void Run(const std::stop_token& stop);

  // Thread-safe.
  Standing standing() const;

 private:
  struct Sight {
    std::shared_ptr<const Inventory> inventory;
    std::optional<Grants> grants;
    bool operator==(const Sight&) const = default;
  };

  void Step(const std::stop_token& stop);
  absl::Status Sync(const std::stop_token& stop);
  void Account(const Node& node, std::optional<Usage> usage);
  absl::Status Withdraw();

  const Settings& settings_;
  const OwnNode node_;
  const Surveyor surveyor_;

  Sight sight_;
  absl::Time sync_at_ = absl::InfinitePast();
  absl::Duration backoff_;
  std::optional<Usage> usage_;      // At the last sync.
  std::vector<std::string> uuids_;  // What its indices stand for.
  Standing standing_;

  mutable Mutex mutex_;
  Standing shown_ ABSL_GUARDED_BY(mutex_);  // A copy for other threads, made after each step.
};

}  // namespace berth::agent
