#pragma once

#include <atomic>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "base/log.h"
#include "kube/client/list.h"
#include "kube/client/transport.h"
#include "kube/model/object_sink.h"

namespace berth {

// Keeps a sink current with one kind, as client-go's does: a paged list, then watches from its
// version, with back-off. It does no I/O.
class Reflector final : public RequestLoop {
 public:
  // Watches are kept shorter than `max_age`, so that even a kind without events is confirmed within
  // it. `outage_level` is for a server that does not answer.
  Reflector(const ApiKind& kind, ObjectSink& sink, absl::Duration max_age,
            LogLevel outage_level = LogLevel::kWarning, const std::optional<ListOptions>& only = {})
      : kind_(kind),
        options_(only.value_or(ListOptions::Watched(kind))),
        sink_(sink),
        max_age_(max_age),
        outage_level_(outage_level) {}

  ApiRequest NextRequest() override;
  absl::Duration OnReply(absl::StatusOr<ApiReply> reply) override;

  // When the sink was last known to be current; never, before the first list. Thread-safe.
  absl::Time current_at() const;
  // How the last list or watch failed; kOk if it went well. Thread-safe.
  absl::StatusCode last_failure() const { return last_failure_; }
  const ApiKind& kind() const { return kind_; }

 private:
  struct List {
    ListPager pager;
    absl::Time started;
    std::vector<ObjectPtr> objects;
  };
  struct Watch {
    std::string from_version;
    absl::Time started;
    absl::Duration length;
    absl::Status status;
  };

  absl::Status OnPage(std::string_view page);
  absl::Status OnEvent(std::string_view line);
  absl::Status OnWatchEnd();
  absl::Duration OnFailure(const absl::Status& failure);
  void ReportOptional(const absl::Status& failure);
  void MarkCurrent();
  absl::Duration Jittered(absl::Duration most);

  const ApiKind& kind_;
  const ListOptions options_;
  ApiKind served_ = kind_;  // In the version that is being asked for.
  ObjectSink& sink_;
  const absl::Duration max_age_;
  const LogLevel outage_level_;

  Document event_;
  std::minstd_rand jitter_{std::random_device()()};
  std::string version_;       // Empty when a list is due.
  std::optional<List> list_;  // While one is under way.
  Watch watch_;
  int tries_ = 0;  // Of a request that the server is too busy for.
  int failures_ = 0;
  bool expired_ = false;                               // Whether one of those failures was a 410.
  absl::StatusCode reported_ = absl::StatusCode::kOk;  // Of an optional kind, until it works again.
  std::atomic<absl::StatusCode> last_failure_{absl::StatusCode::kOk};
  std::atomic<int64_t> current_at_nanos_{0};
};

}  // namespace berth
