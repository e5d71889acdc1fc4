#include "plugins/testing/inputs.h"

#include <google/protobuf/util/json_util.h>

#include <stdexcept>

namespace berth {

void SetWatched(ClusterState& cluster, const Watch& watch,
                const std::map<std::string, std::string>& objects) {
  auto watched = std::make_shared<WatchedObjects>();
  watched->key = watch.key();
  for (const auto& [name, json] : objects) {
    auto object = std::make_shared<WatchedObject>();
    object->key = {Symbol(watch.ns), Symbol(name)};
    if (!google::protobuf::util::JsonStringToMessage(json, &object->content).ok())
      throw std::invalid_argument("not a JSON object: " + json);
    watched->by_key[object->key] = object;
  }
  cluster.Apply(std::move(watched));
}

void SetSamples(ClusterState& cluster, const Query& query, absl::Time time,
                const std::map<std::string, double>& by_node) {
  std::vector<Samples::Series> series;
  series.reserve(by_node.size());
  for (const auto& [node, value] : by_node) {
    series.push_back({.value = value});
    series.back().labels.Set(Symbol("node"), Symbol(node));
  }
  auto samples = std::make_shared<Samples>(time, std::move(series));
  samples->key = query.key();
  cluster.Apply(std::move(samples));
}

}  // namespace berth
