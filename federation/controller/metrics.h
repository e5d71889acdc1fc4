#pragma once

#include <prometheus/metric_family.h>

#include <condition_variable>
#include <map>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "federation/reconcile/reconciler.h"

namespace berth::federation {

// What /metrics shows. The reconciler's thread hands it copies, so a scrape shares no lock with a
// plan. Thread-safe.
class ControllerMetrics {
 public:
  void CountWrite(const Symbol& server_name, WriteOutcome::Result result);
  void SetLeading(bool leading);
  // Copies the reconciler's figures, if a scrape has asked for them.
  void Publish(const Reconciler& reconciler, absl::Time now);
  // In Prometheus's text format. During a long plan, the figures are those of the last scrape.
  std::string Render();

 private:
  using Families = std::vector<prometheus::MetricFamily>;

  Mutex mutex_;
  std::condition_variable_any published_;
  bool leading_ ABSL_GUARDED_BY(mutex_) = false;
  uint64_t scrapes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t published_for_ ABSL_GUARDED_BY(mutex_) = 0;  // The last scrape that `figures_` follow.
  Families figures_ ABSL_GUARDED_BY(mutex_);
  std::map<std::pair<Symbol, std::string>, int64_t> writes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth::federation
