#include "plugins/stock/scored_resources.h"

namespace berth {

absl::StatusOr<std::vector<ScoredResource>> ScoredResourcesFrom(
    const google::protobuf::RepeatedPtrField<v1::ResourceWeight>& messages) {
  std::vector<ScoredResource> resources;
  for (const v1::ResourceWeight& message : messages) {
    const std::string place = fmt::format("resources[{}]", resources.size());
    const int64_t weight = message.has_weight() ? message.weight() : 1;
    if (message.name().empty()) return Invalid("{}.name: must be set", place);
    if (weight < 1 || weight > 100) return Invalid("{}.weight: must be from 1 to 100", place);
    resources.push_back({Symbol(message.name()), weight});
  }
  if (resources.empty()) resources = {{names::kCpu}, {names::kMemory}};
  return resources;
}

std::vector<ScoredResource> ScoredFor(const Pod& pod, std::vector<ScoredResource> resources) {
  std::erase_if(resources, [&](const ScoredResource& resource) {
    const Symbol& name = resource.name;
    if (name == names::kCpu || name == names::kMemory || name == names::kEphemeralStorage)
      return false;
    return name == names::kPods || pod.Request(name) == 0;
  });
  return resources;
}

}  // namespace berth
