#include "host/offline_inputs.h"

#include <absl/strings/numbers.h>

#include "base/clock.h"
#include "base/text.h"
#include "host/kind_watch.h"
#include "host/prometheus.h"
#include "host/watched_objects.h"
#include "kube/decode/common.h"

namespace berth {
namespace {

constexpr std::string_view kSavedVersion = "berth.dev/v1";
constexpr std::string_view kQueryResult = "QueryResult";
constexpr std::string_view kWatchFailure = "WatchFailure";

// Without its closing brace. The name is only there because Kubernetes' tools expect one.
std::string HeadOfSaved(std::string_view kind, const ObjectKey& key) {
  return fmt::format(
      R"({{"apiVersion":"{}","kind":"{}","metadata":{{"name":"{}-{:016x}"}},"{}":{})",
      kSavedVersion, kind, key.ns, StableHash(key.name.view()), key.ns,
      JsonString(key.name.view()));
}

std::string JsonOfSamples(const Samples& samples) {
  std::vector<std::string> series;
  series.reserve(samples.series().size());
  for (const auto& [labels, value] : samples.series()) {
    std::vector<std::string> members;
    for (const auto& [name, text] : labels)
      members.push_back(JsonString(name.view()) + ':' + JsonString(text.view()));
    series.push_back(fmt::format(R"({{"labels":{{{}}},"value":{}}})", Join(members, ","), value));
  }
  return fmt::format(R"({},"time":"{}","series":[{}]}})", HeadOfSaved(kQueryResult, samples.key),
                     TimeStamp(samples.time()), Join(series, ","));
}

}  // namespace

OfflineInputs::OfflineInputs(ConfiguredInputs inputs) : inputs_(std::move(inputs)) {
  for (const auto& [key, watch] : inputs_.watches) watched_[key].key = key;
}

void OfflineInputs::Read(std::string_view api_version, std::string_view kind, const Field& object,
                         std::string_view default_namespace) {
  if (api_version == kSavedVersion && kind == kQueryResult) ReadSamples(object);
  for (const auto& [key, watch] : inputs_.watches) {
    if (api_version == kSavedVersion && kind == kWatchFailure &&
        object.Require("watch").Name() == key.name)
      watched_[key].status = absl::UnavailableError(Printable(object.Require("error").String()));
    if (!WatchesKind(watch, api_version, kind)) continue;
    if (const auto watched = DecodeWatched(watch, object, default_namespace))
      watched_[key].by_key[watched->key] = watched;
  }
}

void OfflineInputs::ReadSamples(const Field& object) {
  const ObjectKey key = Query{std::string(object.Require("query").String())}.key();
  if (!inputs_.queries.contains(key)) return;
  std::vector<Samples::Series> series;
  object["series"].ForEach([&](Field each) {
    series.push_back({DecodeLabels(each["labels"])});
    const Field value = each.Require("value");
    if (value.present() && !absl::SimpleAtod(value.CanonicalText(), &series.back().value))
      value.Fail(fmt::format("must be a number, not {}", Quoted(value.Text())));
  });
  auto samples = std::make_shared<Samples>(object.Require("time").Time(), std::move(series));
  samples->key = key;
  samples_[key] = std::move(samples);
}

void OfflineInputs::Fetch(const Client& client, const Listed& listed) {
  for (const auto& entry : inputs_.watches) {
    const Watch& watch = entry.second;
    WatchedObjects& objects = watched_[entry.first];
    const bool in_files = !objects.by_key.empty();
    objects.status = ListWatched(client, watch, [&](const Field& object) {
      const auto watched = DecodeWatched(watch, object);
      if (watched) objects.by_key.try_emplace(watched->key, watched);
      if (watched && listed) listed(watch, object);
    });
    // The files may hold the kind's definition too.
    if (in_files && absl::IsNotFound(objects.status)) objects.status = absl::OkStatus();
  }
  PrometheusClient prometheus(inputs_.prometheus);
  for (const auto& [key, query] : inputs_.queries) {
    if (!samples_.contains(key))
      samples_[key] = Within("the query " + Quoted(key.name.view()), prometheus.Ask(query));
  }
}

std::vector<ObjectPtr> OfflineInputs::Results() const {
  std::vector<ObjectPtr> results;
  results.reserve(watched_.size() + samples_.size());
  for (const auto& [key, objects] : watched_)
    results.push_back(std::make_shared<WatchedObjects>(objects));
  for (const auto& [key, samples] : samples_)
    results.push_back(samples.ok() ? *samples : FailedInput(key, samples.status()));
  return results;
}

std::vector<std::string> OfflineInputs::Save() const {
  std::vector<std::string> saved;
  // Or a kind that could not be listed would look like one without objects.
  for (const auto& [key, objects] : watched_) {
    if (objects.status.ok()) continue;
    saved.push_back(fmt::format(R"({},"error":{}}})", HeadOfSaved(kWatchFailure, key),
                                JsonString(Message(objects.status))));
  }
  for (const auto& [key, samples] : samples_) {
    if (samples.ok()) saved.push_back(JsonOfSamples(**samples));
  }
  return saved;
}

std::vector<std::string> OfflineInputs::Failures() const {
  std::vector<std::string> failures;
  for (const auto& [key, objects] : watched_) {
    if (!objects.status.ok()) failures.push_back(Message(objects.status));
  }
  for (const auto& [key, query] : inputs_.queries) {
    const auto samples = samples_.find(key);
    if (samples == samples_.end()) {
      failures.push_back("the input has no samples for the query " + Quoted(key.name.view()));
    } else if (!samples->second.ok()) {
      failures.push_back(Message(samples->second.status()));
    }
  }
  return failures;
}

}  // namespace berth
