#include "extender/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <array>

#include "base/clock.h"
#include "base/mutex.h"

namespace berth {
namespace {

prometheus::Histogram::BucketBoundaries LatencyBuckets() {
  return {1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10};
}

std::string ResultLabel(const absl::Status& status) {
  if (status.ok()) return "ok";
  if (absl::IsInvalidArgument(status)) return "bad_request";
  return absl::IsFailedPrecondition(status) ? "refused" : "error";
}

}  // namespace

struct Metrics::Families {
  struct OfPlugin {
    prometheus::Histogram* seconds = nullptr;
    prometheus::Counter* refusals = nullptr;
  };

  struct OfCall {
    prometheus::Histogram* seconds = nullptr;
    prometheus::Counter* calls = nullptr;
  };

  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& calls = prometheus::BuildCounter()
                                                       .Name("berth_calls_total")
                                                       .Help("Calls answered.")
                                                       .Register(registry);
  prometheus::Family<prometheus::Histogram>& call_seconds = prometheus::BuildHistogram()
                                                                .Name("berth_call_seconds")
                                                                .Help("Time to answer a call.")
                                                                .Register(registry);
  prometheus::Family<prometheus::Histogram>& plugin_seconds =
      prometheus::BuildHistogram()
          .Name("berth_plugin_seconds")
          .Help("Time in a plugin, for each Filter or Prioritize.")
          .Register(registry);
  prometheus::Family<prometheus::Counter>& refusals =
      prometheus::BuildCounter()
          .Name("berth_refusals_total")
          .Help("Nodes refused, by the first plugin to object.")
          .Register(registry);
  prometheus::Family<prometheus::Counter>& faults =
      prometheus::BuildCounter()
          .Name("berth_plugin_failures_total")
          .Help("Cycles in which a plugin failed, or its service was out of reach.")
          .Register(registry);
  prometheus::Family<prometheus::Counter>& input_failures =
      prometheus::BuildCounter()
          .Name("berth_plugin_input_failures_total")
          .Help("Polls of Prometheus, and attempts to watch a plugin's kind, that failed.")
          .Register(registry);
  prometheus::Family<prometheus::Counter>& reloads =
      prometheus::BuildCounter()
          .Name("berth_config_reloads_total")
          .Help("Times that the configuration was read again.")
          .Register(registry);
  prometheus::Counter& wakes = prometheus::BuildCounter()
                                   .Name("berth_wakes_total")
                                   .Help("Refused pods sent back to kube-scheduler.")
                                   .Register(registry)
                                   .Add({});
  prometheus::Counter& evictions = prometheus::BuildCounter()
                                       .Name("berth_evictions_total")
                                       .Help("Pods evicted for a pod or group of higher priority.")
                                       .Register(registry)
                                       .Add({});

  // Finding a series by its labels would cost more than most plugins do.
  Mutex mutex;
  absl::flat_hash_map<Symbol, OfPlugin> by_plugin ABSL_GUARDED_BY(mutex);
  absl::flat_hash_map<std::array<std::string, 3>, OfCall> by_call ABSL_GUARDED_BY(mutex);
  absl::flat_hash_map<Symbol, absl::Time> quiet_until ABSL_GUARDED_BY(mutex);
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::CountCall(std::string_view verb, std::string_view transport,
                        const absl::Status& result, absl::Duration time) {
  const std::array labels = {std::string(verb), std::string(transport), ResultLabel(result)};
  const MutexLock lock(families_->mutex);
  Families::OfCall& series = families_->by_call[labels];
  if (series.calls == nullptr) {
    series = {&families_->call_seconds.Add({{"verb", labels[0]}}, LatencyBuckets()),
              &families_->calls.Add(
                  {{"verb", labels[0]}, {"transport", labels[1]}, {"result", labels[2]}})};
  }
  series.calls->Increment();
  series.seconds->Observe(absl::ToDoubleSeconds(time));
}

void Metrics::CountWork(std::span<const PluginWork> work) {
  const MutexLock lock(families_->mutex);
  for (const auto& [plugin, time, refused] : work) {
    Families::OfPlugin& series = families_->by_plugin[plugin];
    if (series.seconds == nullptr) {
      series = {&families_->plugin_seconds.Add({{"plugin", plugin.str()}}, LatencyBuckets()),
                &families_->refusals.Add({{"plugin", plugin.str()}})};
    }
    series.seconds->Observe(absl::ToDoubleSeconds(time));
    series.refusals->Increment(static_cast<double>(refused));
  }
}

void Metrics::CountRequeue() { families_->wakes.Increment(); }

void Metrics::CountEviction() { families_->evictions.Increment(); }

bool Metrics::CountFault(const Symbol& plugin) {
  families_->faults.Add({{"plugin", plugin.str()}}).Increment();
  const MutexLock lock(families_->mutex);
  absl::Time& quiet_until = families_->quiet_until[plugin];
  if (SteadyNow() < quiet_until) return false;
  quiet_until = SteadyNow() + absl::Seconds(10);
  return true;
}

void Metrics::CountInputFailure(std::string_view source) {
  families_->input_failures.Add({{"source", std::string(source)}}).Increment();
}

void Metrics::CountReload(const absl::Status& result) {
  families_->reloads.Add({{"result", result.ok() ? "ok" : "error"}}).Increment();
}

std::string Metrics::Render(const Readings& now) {
  // Rebuilt for each scrape, so that a removed profile's series disappears.
  prometheus::Registry gauges;
  const auto gauge = [&](const char* name, const char* help) -> auto& {
    return prometheus::BuildGauge().Name(name).Help(help).Register(gauges);
  };
  gauge("berth_bookings", "Pods held on a node that the watch does not show there yet.")
      .Add({})
      .Set(static_cast<double>(now.bookings));
  gauge("berth_cache_age_seconds", "Time since the stalest watch was heard from.")
      .Add({})
      .Set(absl::ToDoubleSeconds(now.cache_age));
  gauge("berth_groups_partly_started", "Groups that start together, and run without some members.")
      .Add({})
      .Set(static_cast<double>(now.partly_started));
  gauge("berth_waiting_binds", "Binds that wait for the rest of their group.")
      .Add({})
      .Set(now.waiting_binds);
  gauge("berth_duplicate_devices",
        "DRA devices that are allocated to more claims than they can serve.")
      .Add({})
      .Set(static_cast<double>(now.duplicate_devices));
  auto& pending = gauge("berth_pending_pods", "Pods that name the profile and have no node yet.");
  for (const auto& [profile, count] : now.pending)
    pending.Add({{"profile", profile.str()}}).Set(static_cast<double>(count));

  const prometheus::TextSerializer text;
  return text.Serialize(families_->registry.Collect()) + text.Serialize(gauges.Collect());
}

}  // namespace berth
