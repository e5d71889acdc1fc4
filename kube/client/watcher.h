#pragma once

#include <atomic>
#include <random>
#include <stop_token>
#include <string>

#include "base/log.h"
#include "kube/client/transport.h"
#include "kube/decode/kinds.h"
#include "kube/model/object_sink.h"

namespace berth {

// Mirrors one kind into a sink: a paged list, then watches from its version.
class Watcher {
 public:
  // Watches are kept shorter than `max_age`, so that even a quiet kind is heard from in that time.
  Watcher(Transport& transport, const ApiKind& kind, ObjectSink& sink, absl::Duration max_age,
          LogLevel outage_level = LogLevel::kWarning)
      : transport_(transport),
        kind_(kind),
        sink_(sink),
        max_age_(max_age),
        outage_level_(outage_level) {}

  // One list or one watch. Returns how long to wait before the next step.
  absl::Duration Step(const std::stop_token& stop);

  // When the sink was last known to be current; never, before the first list. Thread-safe.
  absl::Time current_at() const;
  // The kind of the last step's failure; kOk if it went well. Thread-safe.
  absl::StatusCode last_failure() const { return last_failure_; }
  const ApiKind& kind() const { return kind_; }

 private:
  absl::Status List(const std::stop_token& stop);
  absl::Status Watch(const std::stop_token& stop);
  absl::Status HandleEvent(std::string_view line);
  void ReportOptional(const absl::Status& failure);
  void MarkCurrent();
  absl::Duration Jittered(absl::Duration most);

  Transport& transport_;
  const ApiKind& kind_;
  ObjectSink& sink_;
  const absl::Duration max_age_;
  const LogLevel outage_level_;  // For a server that does not answer.

  Document document_;
  std::minstd_rand jitter_{std::random_device()()};
  std::string version_;  // Empty when a list is due.
  int failures_ = 0;
  bool expired_ = false;                               // Whether one of those failures was a 410.
  absl::StatusCode reported_ = absl::StatusCode::kOk;  // Of an optional kind, until it works again.
  std::atomic<absl::StatusCode> last_failure_{absl::StatusCode::kOk};
  std::atomic<int64_t> current_at_nanos_{0};
};

}  // namespace berth
