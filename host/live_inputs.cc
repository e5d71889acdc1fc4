#include "host/live_inputs.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/clock.h"
#include "base/log.h"
#include "host/kind_watch.h"
#include "host/prometheus.h"
#include "host/watched_objects.h"

namespace berth {
namespace {

constexpr absl::Duration kFirstResultsWait = absl::Seconds(5);
constexpr absl::Duration kFirstWatchRetry = absl::Milliseconds(500);
constexpr absl::Duration kMaxWatchRetry = absl::Seconds(10);
constexpr absl::Duration kInputReminder = absl::Minutes(5);

}  // namespace

// One watch or query.
class LiveInputs::Source {
 public:
  Source(const LiveInputs& owner, const Watch& watch)
      : owner_(owner), key_(watch.key()), source_(NameOfKind(watch)) {
    Publish(absl::UnavailableError(source_ + " has not been listed yet"));
    thread_ = std::jthread([this, watch](const std::stop_token& stop) { Follow(watch, stop); });
  }
  Source(const LiveInputs& owner, const Query& query, bool is_new)
      : owner_(owner), key_(query.key()), source_("prometheus"), query_(key_.name.str()) {
    if (is_new) Publish(absl::UnavailableError("Prometheus has not answered yet"));
    thread_ = std::jthread([this, query, settings = owner.prometheus_](
                               const std::stop_token& stop) { Poll(query, settings, stop); });
  }

  bool tried() const { return tried_; }

 private:
  void Follow(const Watch& watch, const std::stop_token& stop) {
    absl::Duration pause = kFirstWatchRetry;
    do {
      const absl::Time start = SteadyNow();
      const absl::Status failure = FollowWatched(
          owner_.client_, watch, stop, [this](ObjectPtr objects) { Succeed(std::move(objects)); });
      if (stop.stop_requested()) return;
      Publish(failure);
      Fail(failure);
      pause = SteadyNow() - start > kMaxWatchRetry ? kFirstWatchRetry
                                                   : std::min(2 * pause, kMaxWatchRetry);
    } while (SleepFor(pause, stop));
  }

  void Poll(const Query& query, const PrometheusSettings& settings, const std::stop_token& stop) {
    PrometheusClient prometheus(settings);
    absl::Time answered_at = absl::InfinitePast();
    absl::Time asked_at;
    do {
      asked_at = SteadyNow();
      auto samples = prometheus.Ask(query, stop);
      if (stop.stop_requested()) return;
      if (samples.ok()) {
        answered_at = asked_at;
        Succeed(*std::move(samples));
        continue;
      }
      if (SteadyNow() - answered_at > settings.max_age)
        Publish(Within("no recent samples", samples.status()));
      Fail(samples.status());
    } while (SleepFor(asked_at + settings.interval - SteadyNow(), stop));
  }

  void Publish(const absl::Status& failure) { owner_.sink_.Apply(FailedInput(key_, failure)); }

  void Succeed(ObjectPtr result) {
    owner_.sink_.Apply(std::move(result));
    if (std::exchange(logged_at_, absl::InfinitePast()) != absl::InfinitePast())
      Log(LogLevel::kInfo, "a plugin's input works again",
          {{"source", source_}, {"query", query_}});
    tried_ = true;
  }

  void Fail(const absl::Status& failure) {
    owner_.count_failure_(source_);
    const bool changed = std::exchange(last_failure_, failure.code()) != failure.code();
    if (changed || SteadyNow() - logged_at_ > kInputReminder) {
      logged_at_ = SteadyNow();
      Log(LogLevel::kWarning, "a plugin's input failed",
          {{"source", source_}, {"query", query_}, {"error", Message(failure)}});
    }
    tried_ = true;
  }

  const LiveInputs& owner_;
  const ObjectKey key_;
  const std::string source_;
  const std::string query_;
  absl::Time logged_at_ = absl::InfinitePast();  // Of the failure that still lasts.
  absl::StatusCode last_failure_ = absl::StatusCode::kOk;
  std::atomic<bool> tried_ = false;
  std::jthread thread_;
};

LiveInputs::LiveInputs(Client client, ObjectSink& sink, FailureCounter count_failure)
    : client_(std::move(client)), sink_(sink), count_failure_(std::move(count_failure)) {}

LiveInputs::~LiveInputs() = default;

void LiveInputs::Start(const ConfiguredInputs& inputs) {
  for (const auto& [key, watch] : inputs.watches) {
    if (!sources_.contains(key)) sources_[key] = std::make_unique<Source>(*this, watch);
  }
  const bool moved = std::exchange(prometheus_, inputs.prometheus) != inputs.prometheus;
  for (const auto& [key, query] : inputs.queries) {
    const bool is_new = !sources_.contains(key);
    if (!is_new && !moved) continue;
    sources_.erase(key);
    sources_[key] = std::make_unique<Source>(*this, query, is_new);
  }
  const absl::Time deadline = SteadyNow() + kFirstResultsWait;
  const auto tried = [](const auto& source) { return source.second->tried(); };
  while (!std::ranges::all_of(sources_, tried) && SteadyNow() < deadline)
    SleepFor(absl::Milliseconds(10), {});
}

void LiveInputs::KeepOnly(const ConfiguredInputs& inputs) {
  for (auto source = sources_.begin(); source != sources_.end();) {
    PluginInput unused;
    unused.key = source->first;
    if (inputs.watches.contains(unused.key) || inputs.queries.contains(unused.key)) {
      ++source;
      continue;
    }
    source = sources_.erase(source);
    sink_.Remove(unused);
  }
}

}  // namespace berth
