#pragma once

#include <absl/time/time.h>

#include <map>

#include "doctor/installation.h"

// What unbound pods show of the schedulers that they name.
namespace berth::doctor {

// The unbound pods of one schedulerName.
struct Queue {
  bool was_ever_served = false;  // Some pod of that name has been tried or bound.
  int64_t untried = 0;
  std::string oldest_untried;
  absl::Time untried_since = absl::InfiniteFuture();
  int64_t failed_calls = 0;  // Those whose last attempt ended with no answer from an extender.
  std::string last_failure;
};

using Queues = std::map<std::string, Queue>;

void Enqueue(const Field& unbound_pod, Queues& queues);

Findings CheckQueues(const Queues& queues, const Installation& installation, absl::Time now);

}  // namespace berth::doctor
