#include "kube/model/resources.h"

namespace berth {

Resources Resources::From(const Quantities& quantities) {
  Resources resources;
  for (const auto& [name, quantity] : quantities) {
    resources.Slot(name) = name == names::kCpu ? quantity.Milli() : quantity.Units();
  }
  return resources;
}

int64_t& Resources::Slot(const Symbol& name) {
  if (name == names::kCpu) return cpu;
  if (name == names::kMemory) return memory;
  if (name == names::kEphemeralStorage) return ephemeral_storage;
  if (name == names::kPods) return pods;
  for (auto& [other, amount] : others) {
    if (other == name) return amount;
  }
  return others.emplace_back(name, 0).second;
}

void Resources::Add(const Resources& other) {
  other.ForEach([this](const Symbol& name, int64_t amount) {
    int64_t& slot = Slot(name);
    slot = SaturatingAdd(slot, amount);
  });
}

void Resources::Subtract(const Resources& other) {
  other.ForEach([this](const Symbol& name, int64_t amount) { Slot(name) -= amount; });
  std::erase_if(others, [](const auto& entry) { return entry.second == 0; });
}

bool Resources::Saturated() const {
  bool saturated = false;
  ForEach([&](const Symbol&, int64_t amount) { saturated |= amount == kMaxAmount; });
  return saturated;
}

}  // namespace berth
