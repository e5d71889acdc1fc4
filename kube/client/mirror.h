#pragma once

#include <deque>
#include <thread>
#include <vector>

#include "kube/client/watcher.h"

namespace berth {

// Keeps a sink current with every kind that scheduling reads, until it is destroyed.
class Mirror {
 public:
  Mirror(Transport& transport, ObjectSink& sink, absl::Duration max_age);
  ~Mirror();

  // How long the stalest required kind has gone unconfirmed; infinite until all have been listed.
  absl::Duration Age() const;
  // Unavailable, naming the kind, unless Age() is within the limit.
  absl::Status Check() const;

 private:
  const Watcher& Stalest() const;

  const absl::Duration max_age_;
  std::deque<Watcher> watchers_;
  std::stop_source stop_;
  std::vector<std::jthread> threads_;
};

}  // namespace berth
