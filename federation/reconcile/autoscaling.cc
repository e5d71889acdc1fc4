#include "federation/reconcile/autoscaling.h"

#include <algorithm>
#include <cmath>

#include "kube/model/quantity.h"

namespace berth::federation {
namespace {

constexpr double kTolerance = 0.1;
constexpr absl::Duration kLongestWindow = absl::Hours(1);

struct MetricUse {
  double ratio = 0;        // Of the value to its target.
  bool external = false;   // Every member sees the same one.
  int64_t divided_by = 0;  // The replicas at the time, unless it is taken of the ready pods.
};

std::optional<MetricUse> UseOf(const Field& metric, const Field& reported, int64_t replicas) {
  for (const char* source : {"resource", "containerResource", "pods", "object", "external"}) {
    for (const char* form : {"averageUtilization", "averageValue", "value"}) {
      const auto target = Quantity::Parse(metric[source]["target"][form].Text());
      const auto current = Quantity::Parse(reported[source]["current"][form].Text());
      if (!target.ok() || !current.ok() || target->Milli() <= 0) continue;
      const bool external = metric.Has("external");
      const bool per_replica =
          (external || metric.Has("object")) && std::string_view(form) != "value";
      return MetricUse{static_cast<double>(current->Milli()) / static_cast<double>(target->Milli()),
                       external, per_replica ? replicas : 0};
    }
  }
  return std::nullopt;
}

// One for each of its metrics, in order.
std::vector<std::optional<MetricUse>> UsesOf(const Unstructured& autoscaler) {
  Document content;
  Document status;
  const std::vector<Field> metrics =
      (*content.Parse(autoscaler.content))["spec"]["metrics"].Items();
  const Field state = *status.Parse(autoscaler.status);
  const std::vector<Field> reported = state["currentMetrics"].Items();
  // It keeps its last metrics when it can get none.
  const bool inactive =
      std::ranges::any_of(state["conditions"].Items(), [](const Field& condition) {
        return condition["type"].String() == "ScalingActive" &&
               condition["status"].String() == "False";
      });
  std::vector<std::optional<MetricUse>> uses(metrics.size());
  for (size_t i = 0; !inactive && i < std::min(metrics.size(), reported.size()); ++i)
    uses[i] = UseOf(metrics[i], reported[i], state["currentReplicas"].Int());
  return uses;
}

// The replicas that each metric calls for, over all members.
class Demand {
 public:
  void Add(size_t metric, const MetricUse& use, int64_t ready) {
    Sum& sum = sums_[metric];
    const double needed =
        use.ratio * static_cast<double>(use.divided_by > 0 ? use.divided_by : ready);
    sum.shared = use.external && use.divided_by > 0;
    sum.needed = sum.shared ? std::max(sum.needed, needed) : sum.needed + needed;
    sum.counted += ready;
  }

  // Ready pods for which a metric is unknown are taken to be needed.
  double Highest(int64_t ready) const {
    double highest = 0;
    for (const auto& [metric, sum] : sums_) {
      const int64_t unknown = sum.shared ? 0 : ready - sum.counted;
      highest = std::max(highest, sum.needed + static_cast<double>(unknown));
    }
    return std::min<double>(highest, kMaxReplicas);
  }
  bool empty() const { return sums_.empty(); }

 private:
  struct Sum {
    double needed = 0;
    int64_t counted = 0;
    bool shared = false;
  };

  std::map<size_t, Sum> sums_;
};

}  // namespace

int64_t TotalAutoscaler::Recommend(std::span<const Reading> readings, absl::Duration delay,
                                   absl::Time now) {
  Demand demand;
  bool certain = true;
  int64_t ready = 0;
  silent_.clear();
  for (const Reading& reading : readings) {
    ReadyPods& pods =
        ready_.try_emplace(reading.member, ReadyPods{0, reading.ready, now}).first->second;
    if (std::exchange(pods.last, reading.ready) != reading.ready) pods.changed_at = now;
    const bool settled = now >= pods.changed_at + delay;
    pods.measured = settled ? reading.ready : std::min(pods.measured, reading.ready);
    is_waiting_ |= !settled;
    ready += pods.measured;
    const auto uses =
        reading.autoscaler ? UsesOf(*reading.autoscaler) : decltype(UsesOf(*reading.autoscaler))();
    for (size_t i = 0; i < uses.size(); ++i) {
      if (uses[i]) demand.Add(i, *uses[i], pods.measured);
    }
    const auto unknown = std::ranges::count(uses, false, &std::optional<MetricUse>::has_value);
    if (settled && reading.autoscaler && reading.ready > 0 && unknown == std::ssize(uses))
      silent_.push_back(reading.member);
    certain &= settled && !uses.empty() && unknown == 0 && reading.ready >= reading.share;
  }
  const double needed = demand.Highest(ready);
  if (demand.empty() || std::abs(needed / static_cast<double>(total_) - 1) <= kTolerance)
    return total_;
  // A sum of ratios such as 3 x 2/3 may come out a little above a whole number.
  const auto rounded = static_cast<int64_t>(std::ceil(needed - 1e-6));
  return certain ? std::max<int64_t>(rounded, 1) : std::max(rounded, total_);
}

int64_t TotalAutoscaler::Stabilize(const AutoscalerSpec& spec, int64_t recommended,
                                   absl::Time now) {
  recommended_.back().first = now;
  if (recommended_.back().second != recommended) recommended_.emplace_back(now, recommended);
  int64_t lowest = recommended;
  int64_t highest = recommended;
  for (const auto& [until, value] : recommended_) {
    if (until > now - spec.up.window) lowest = std::min(lowest, value);
    if (until > now - spec.down.window) highest = std::max(highest, value);
  }
  return std::clamp(total_, lowest, highest);
}

int64_t TotalAutoscaler::LimitOf(const AutoscalerSpec::Rules& rules, int direction,
                                 absl::Time now) const {
  std::optional<int64_t> step;
  for (const AutoscalerSpec::Rate& rate : rules.rates) {
    const auto first = std::ranges::find_if(
        totals_, [&](const auto& entry) { return entry.first > now - rate.period; });
    const int64_t start = first != totals_.end() ? first->second : total_;
    const int64_t allowed = (rate.percent ? (start * rate.value + 99) / 100 : rate.value) -
                            direction * (total_ - start);
    step = rules.takes_least ? std::min(step.value_or(allowed), allowed)
                             : std::max(step.value_or(allowed), allowed);
  }
  return total_ + direction * std::max<int64_t>(step.value_or(0), 0);
}

void TotalAutoscaler::Update(const AutoscalerSpec& spec, std::span<const Reading> readings,
                             absl::Duration delay, absl::Time now) {
  for (History* history : {&recommended_, &totals_}) {
    while (history->size() > 1 && history->front().first < now - kLongestWindow)
      history->pop_front();
  }
  is_waiting_ = false;
  total_ = spec.Bound(total_);
  const int64_t recommended = spec.Bound(Recommend(readings, delay, now));
  const int64_t next = spec.Bound(std::clamp(Stabilize(spec, recommended, now),
                                             std::max<int64_t>(LimitOf(spec.down, -1, now), 1),
                                             LimitOf(spec.up, 1, now)));
  if (next != total_) totals_.emplace_back(now, std::exchange(total_, next));
  is_waiting_ |= recommended != total_;
}

}  // namespace berth::federation
