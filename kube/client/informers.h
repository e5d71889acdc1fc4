#pragma once

#include <deque>
#include <thread>
#include <vector>

#include "kube/client/client.h"
#include "kube/client/reflector.h"

namespace berth {

// Keeps sinks current with their kinds, until it is destroyed. All its lists and watches share one
// thread, on which the sinks are called.
class Informers {
 public:
  struct Feed {
    const ApiKind* kind = nullptr;
    ObjectSink* sink = nullptr;
    std::optional<ListOptions> only;  // In place of ListOptions::Watched.
  };

  Informers(const Client& client, std::span<const Feed> feeds, absl::Duration max_age,
            LogLevel outage_level = LogLevel::kWarning);

  // How long the stalest required kind has gone unconfirmed; infinite until all have been listed.
  absl::Duration Age() const;
  // Unavailable, naming the kind, unless Age() is within the limit.
  absl::Status Check() const;
  // Stricter: no required kind is failing at this moment, and every optional kind has been tried.
  // One whose first list is unanswered for half the limit counts as tried, and is Unavailable().
  bool IsCurrent() const;
  bool HasTriedOptionalKinds() const;
  // The optional kinds that are failing or stale, for any reason but a 404. A sink keeps what was
  // last listed of them, unless the API server now forbids it.
  std::vector<const ApiKind*> Unavailable() const;
  // Whether the last list or watch of the kind failed. A stalled one has not failed yet.
  bool IsFailing(Kind kind) const;
  // A required kind that the API server will not show to these credentials. Null if there is none.
  const ApiKind* Forbidden() const;

 private:
  const Reflector& Stalest() const;
  bool FirstListsAreOverdue() const;

  const absl::Duration max_age_;
  const absl::Time started_;
  std::deque<Reflector> reflectors_;
  std::jthread thread_;
};

}  // namespace berth
