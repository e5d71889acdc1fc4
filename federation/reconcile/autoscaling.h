#pragma once

#include <deque>
#include <map>
#include <span>

#include "federation/policy/autoscaler.h"
#include "federation/reconcile/unstructured.h"

namespace berth::federation {

// Sets a workload's total from the metrics that the members' copies of its autoscaler report, by
// the rules of Kubernetes' HorizontalPodAutoscaler.
class TotalAutoscaler {
 public:
  // Of a member that has a share.
  struct Reading {
    Symbol member;
    int64_t share = 0;
    int64_t ready = 0;
    UnstructuredPtr autoscaler;  // Null if it cannot be seen.
  };

  // It is not lowered until a whole window has passed.
  TotalAutoscaler(int64_t total, absl::Time now) : total_(total), recommended_{{now, total}} {}

  int64_t total() const { return total_; }
  // Whether time alone may change the total.
  bool is_waiting() const { return is_waiting_; }
  // The members that reported no metric at the last update.
  const std::vector<Symbol>& silent() const { return silent_; }

  // `delay` is how long metrics take to show a change in the ready pods.
  void Update(const AutoscalerSpec& spec, std::span<const Reading> readings, absl::Duration delay,
              absl::Time now);

 private:
  struct ReadyPods {
    int64_t measured = 0;  // The fewest that the metrics may be of.
    int64_t last = 0;
    absl::Time changed_at;
  };
  using History = std::deque<std::pair<absl::Time, int64_t>>;

  int64_t Recommend(std::span<const Reading> readings, absl::Duration delay, absl::Time now);
  int64_t Stabilize(const AutoscalerSpec& spec, int64_t recommended, absl::Time now);
  int64_t LimitOf(const AutoscalerSpec::Rules& rules, int direction, absl::Time now) const;

  int64_t total_;
  bool is_waiting_ = false;
  std::vector<Symbol> silent_;
  std::map<Symbol, ReadyPods> ready_;
  // Each value with the last time at which it held.
  History recommended_;
  History totals_;
};

}  // namespace berth::federation
