#pragma once

#include <atomic>
#include <string_view>

#include "extender/backend.h"
#include "extender/metrics.h"

namespace berth {

// The four calls as HTTP and gRPC both serve them. Thread-safe.
//
// InvalidArgument is a bad request, FailedPrecondition a refusal, and Unavailable a cache that
// cannot be trusted or an API server that cannot be reached.
class ExtenderService {
 public:
  ExtenderService(Engine& engine, Backend& backend, Metrics& metrics)
      : engine_(engine), backend_(backend), metrics_(metrics) {}

  absl::StatusOr<FilterResult> Filter(const ExtenderArgs& args, const FilterOptions& options);
  absl::StatusOr<PrioritizeResult> Prioritize(const ExtenderArgs& args);
  // A Bind waits for the rest of its group only while fewer than `max_waiting` do.
  absl::Status Bind(const BindingArgs& call, int max_waiting);
  absl::StatusOr<std::vector<PreemptionCandidate>> Preempt(const PreemptionArgs& call);

  int waiting_binds() const { return waiting_; }

  // Runs a whole call, from decoding to encoding, and counts and logs how it went.
  absl::Status Measure(std::string_view verb, std::string_view transport,
                       absl::FunctionRef<absl::Status()> call);

 private:
  // Other schedulers' pods need no cache.
  absl::Status CheckReadyFor(const Pod& pod) const;
  absl::Status DoBind(const BindingArgs& call, int max_waiting);
  absl::Status AwaitGroup(const PodPtr& pod, const Symbol& node, int max_waiting);

  Engine& engine_;
  Backend& backend_;
  Metrics& metrics_;
  std::atomic<int> waiting_ = 0;
};

}  // namespace berth
