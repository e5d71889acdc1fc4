#include "kube/model/pod_request.h"

#include <algorithm>

namespace berth {
namespace {

Quantity& Slot(Quantities& quantities, const Symbol& name) {
  const auto found = std::ranges::find(quantities, name, &Quantities::value_type::first);
  return found != quantities.end() ? found->second
                                   : quantities.emplace_back(name, Quantity()).second;
}

void AddTo(Quantities& into, const Quantities& other) {
  for (const auto& [name, quantity] : other) {
    Quantity& slot = Slot(into, name);
    slot = slot + quantity;
  }
}

bool CanBeSetForPod(const Symbol& name) {
  return name == names::kCpu || name == names::kMemory || name.view().starts_with("hugepages-");
}

// The peak over the pod's life: each init container beside the sidecars started before it, and
// then all sidecars and app containers together.
Quantities Peak(const RequestSpec& spec, Quantities ContainerRequest::* field,
                const Quantities& pod_level, const Quantities& assumed) {
  Quantities running;
  Quantities peak;
  for (const ContainerRequest& container : spec.containers) {
    Quantities amounts = container.*field;
    FillMissing(amounts, assumed);
    if (container.role == ContainerRole::kInit) {
      AddTo(amounts, running);
      RaiseTo(peak, amounts);
    } else {
      AddTo(running, amounts);
    }
  }
  RaiseTo(peak, running);
  for (const auto& [name, quantity] : pod_level) {
    if (CanBeSetForPod(name)) Slot(peak, name) = quantity;
  }
  return peak;
}

Quantities Requested(const RequestSpec& spec, const Quantities& assumed) {
  Quantities peak = Peak(spec, &ContainerRequest::requests, spec.pod_level, assumed);
  AddTo(peak, spec.overhead);
  return peak;
}

Quantities Limited(const RequestSpec& spec) {
  Quantities peak = Peak(spec, &ContainerRequest::limits, spec.pod_level_limits, {});
  for (auto& [name, quantity] : peak) {
    if (const Quantity* overhead = FindQuantity(spec.overhead, name))
      quantity = quantity + *overhead;
  }
  return peak;
}

CpuAndMemory Scored(const RequestSpec& spec, const Quantities& assumed) {
  const Resources resources = Resources::From(Requested(spec, assumed));
  return {.cpu = resources.cpu, .memory = resources.memory};
}

}  // namespace

const Quantity* FindQuantity(const Quantities& quantities, const Symbol& name) {
  const auto found = std::ranges::find(quantities, name, &Quantities::value_type::first);
  return found != quantities.end() ? &found->second : nullptr;
}

void RaiseTo(Quantities& into, const Quantities& other) {
  for (const auto& [name, quantity] : other) {
    Quantity& slot = Slot(into, name);
    slot = std::max(slot, quantity);
  }
}

void FillMissing(Quantities& into, const Quantities& defaults) {
  for (const auto& entry : defaults) {
    if (FindQuantity(into, entry.first) == nullptr) into.push_back(entry);
  }
}

PodRequest PodRequest::From(const RequestSpec& spec) {
  const Quantities asked = Requested(spec, {});
  PodRequest request{.total = Resources::From(asked), .limits = Resources::From(Limited(spec))};
  request.total.pods = 1;

  Quantities assumed = {{names::kCpu, Quantity::FromMilli(100)},
                        {names::kMemory, Quantity::FromUnits(int64_t{200} << 20)}};
  request.scored_arriving = request.scored_held = Scored(spec, assumed);
  if (!spec.pod_level.empty()) {
    request.scored_arriving =
        Scored({.containers = spec.containers, .overhead = spec.overhead}, assumed);
    std::erase_if(assumed, [&](const auto& e) { return FindQuantity(asked, e.first) != nullptr; });
    request.scored_held = Scored(spec, assumed);
  }

  for (const ContainerRequest& container : spec.containers) {
    const auto position = static_cast<int32_t>(&container - spec.containers.data());
    for (const auto& [name, quantity] : container.requests) {
      if (name.view().find('/') == std::string_view::npos || quantity.Units() == 0) continue;
      request.devices.push_back({name, quantity.Units(), container.role, position});
    }
  }
  return request;
}

}  // namespace berth
