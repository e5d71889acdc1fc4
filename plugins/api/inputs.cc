#include "plugins/api/inputs.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace berth {
namespace {

// Without the port of "10.0.0.1:9100" or "[fd00::1]:9100". A bare IPv6 address has none.
std::string_view HostOfInstance(std::string_view instance) {
  if (instance.starts_with('[')) return instance.substr(1, instance.find(']') - 1);
  return std::ranges::count(instance, ':') == 1 ? instance.substr(0, instance.find(':')) : instance;
}

}  // namespace

const google::protobuf::Value& WatchedObject::At(
    std::initializer_list<std::string_view> path) const {
  const google::protobuf::Value& absent = google::protobuf::Value::default_instance();
  const google::protobuf::Value* value = &absent;
  const google::protobuf::Struct* parent = &content;
  for (const std::string_view step : path) {
    const auto found = parent->fields().find(std::string(step));
    if (found == parent->fields().end()) return absent;
    value = &found->second;
    parent = &value->struct_value();
  }
  return *value;
}

ObjectKey Watch::key() const {
  return {Symbol("watch"), Symbol(fmt::format("{};{};{};{};{};{}", api_version, kind, ns, name,
                                              label_selector, Join(fields, ",")))};
}

absl::StatusOr<const WatchedObjects*> Watch::Read(const ClusterView& cluster) const {
  const auto* input = cluster.Find<PluginInput>(key());
  if (input == nullptr)
    return absl::UnavailableError(fmt::format("{} is not watched in this cluster", kind));
  BERTH_RETURN_IF_ERROR(input->status);
  return static_cast<const WatchedObjects*>(input);
}

Samples::Samples(absl::Time time, std::vector<Series> series)
    : time_(time), series_(std::move(series)) {
  std::erase_if(series_, [](const Series& each) { return !std::isfinite(each.value); });
  const Symbol node("node");
  const Symbol instance("instance");
  for (const auto& [of, value] : series_) {
    const Symbol host = of[node].empty() ? Symbol(HostOfInstance(of[instance].view())) : of[node];
    double& highest = by_host_.try_emplace(host, value).first->second;
    highest = std::max(highest, value);
  }
}

std::optional<double> Samples::Of(const Node& node) const {
  auto found = by_host_.find(node.name());
  for (size_t i = 0; found == by_host_.end() && i < node.addresses.size(); ++i)
    found = by_host_.find(node.addresses[i]);
  return found != by_host_.end() ? std::optional(found->second) : std::nullopt;
}

// A block scalar of YAML ends in a line break.
ObjectKey Query::key() const { return {Symbol("query"), Symbol(Trim(promql))}; }

absl::StatusOr<const Samples*> Query::Read(const ClusterView& cluster) const {
  const auto* input = cluster.Find<PluginInput>(key());
  if (input == nullptr) {
    return absl::UnavailableError(fmt::format(
        "the input has no samples for the query {}; `berth snapshot --config` saves them",
        Quoted(Trim(promql))));
  }
  BERTH_RETURN_IF_ERROR(input->status);
  return static_cast<const Samples*>(input);
}

}  // namespace berth
