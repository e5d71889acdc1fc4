#include "kube/model/device_allocator.h"

#include <algorithm>
#include <numeric>

#include "kube/model/version.h"

namespace berth::dra {
namespace {

constexpr int64_t kMaxStepsOfOneSearch = 500'000;
constexpr int64_t kMaxCopies = 1024;  // More than the pods that a node runs.

bool IsFreeToChoose(const Request& request) { return !request.all && !request.admin_access; }

// Narrows an allocation's nodes to those that can use the device too.
void Narrow(std::optional<NodeSelector>& nodes, const Device& device, const Symbol& node) {
  if (nodes && !nodes->terms[0].names.empty() && nodes->terms[0].labels.requirements.empty() &&
      nodes->terms[0].names[0].values == std::vector{node})
    return;
  if (!device.reach.node.empty() || device.binds_to_node) {
    nodes = NodeSelector{{{.names = {{.key = Symbol("metadata.name"), .values = {node}}}}}};
    return;
  }
  if (!device.reach.selector || device.reach.selector->terms.empty()) return;
  if (!nodes) nodes = NodeSelector{{{}}};
  const auto add = [](const std::vector<Requirement>& from, std::vector<Requirement>& to) {
    for (const Requirement& each : from) {
      if (std::ranges::count(to, each) == 0) to.push_back(each);
    }
  };
  const NodeSelectorTerm& term = device.reach.selector->terms[0];
  add(term.labels.requirements, nodes->terms[0].labels.requirements);
  add(term.names, nodes->terms[0].names);
}

}  // namespace

Allocator::Allocator(const PodClaims& claims, const NodeInfo& node, const ClusterView& cluster,
                     int64_t& budget)
    : claims_(claims),
      node_(node.node()),
      extended_(claims.ExtendedOn(node, cluster)),
      leaks_counters_(!claims.by_berth && KubernetesMinor(cluster) > 0 &&
                      KubernetesMinor(cluster) <= 36),
      budget_(budget),
      devices_(cluster.Track<DeviceState>().On(node_, claims.up_to_134 && !claims.by_berth)),
      every_device_(devices_.entries.size()) {
  std::iota(every_device_.begin(), every_device_.end(), 0);
  for (const PodClaims::Use& use : claims.uses) {
    if (!use.allocation) AddRequests(use, cluster);
  }
  if (extended_) AddRequests(*extended_, cluster);
}

void Allocator::AddRequests(const PodClaims::Use& use, const ClusterView& cluster) {
  for (const std::vector<Request>& alternatives : use.spec->requests) {
    std::vector<Slot>& slots = requests_.emplace_back();
    for (const Request& request : alternatives) {
      slots.push_back({&use, &request, cluster.Find<DeviceClass>({.name = request.device_class}),
                       slots.size(), std::vector<std::optional<Obstacle>>(every_device_.size())});
    }
  }
}

bool Allocator::Spend(int64_t steps) {
  budget_ -= steps;
  steps_ += steps;
  if (budget_ < 0 || steps_ > kMaxStepsOfOneSearch) stopped_ = Outcome::kTooCostly;
  return !stopped_;
}

// Berth goes on to the next device or alternative.
void Allocator::Fail(std::string error) {
  if (stopped_ || hopeless_ == true) return;
  if (error_.empty()) error_ = std::move(error);
  if (!claims_.by_berth) stopped_ = Outcome::kError;
}

Allocator::Obstacle Allocator::Select(Slot& slot, size_t device) {
  if (slot.selection[device]) return *slot.selection[device];
  const Device& candidate = *devices_.entries[device].device;
  Obstacle obstacle = Obstacle::kClass;
  Selector::Result result = slot.device_class->selectors.Evaluate(candidate);
  Spend(result.cost);
  if (result.outcome == Selector::Outcome::kTrue) {
    obstacle = Obstacle::kSelector;
    result = slot.request->selectors.Evaluate(candidate);
    Spend(result.cost);
  }
  if (result.outcome == Selector::Outcome::kUnknown) stopped_ = Outcome::kTooCostly;
  if (result.outcome == Selector::Outcome::kError) {
    // It is not remembered, so that it stops the search that does reach the device.
    Fail(fmt::format("a selector of {} fails on device {}: {}",
                     obstacle == Obstacle::kClass ? "class " + slot.request->device_class.str()
                                                  : "request " + slot.request->name.str(),
                     candidate.id.ToString(), result.error));
    return obstacle;
  }
  slot.selection[device] = result.outcome == Selector::Outcome::kTrue ? Obstacle::kNone : obstacle;
  return *slot.selection[device];
}

bool Allocator::HasCapacity(const Slot& slot, size_t device) const {
  const NodeDevices::Entry& entry = devices_.entries[device];
  const std::vector<Capacity>& capacities = entry.device->capacities;
  for (const auto& [name, amount] : slot.request->capacity) {
    if (std::ranges::count(capacities, name, &Capacity::spelling) == 0) return false;
  }
  for (size_t i = 0; i < capacities.size(); ++i) {
    const std::optional<int64_t> amount = capacities[i].ConsumedBy(slot.request->capacity);
    if (!amount || *amount > (entry.left.empty() ? capacities[i].value : entry.left[i]))
      return false;
  }
  return true;
}

Allocator::Obstacle Allocator::ObstacleTo(Slot& slot, size_t device) {
  if (const Obstacle obstacle = Select(slot, device); obstacle != Obstacle::kNone) return obstacle;
  const NodeDevices::Entry& entry = devices_.entries[device];
  const Request& request = *slot.request;
  if (!HasCapacity(slot, device)) return entry.sharers > 0 ? Obstacle::kInUse : Obstacle::kCapacity;
  if (!std::ranges::all_of(entry.taints, [&](const Taint& t) { return request.Tolerates(t); }))
    return Obstacle::kTaint;
  if (claims_.by_berth && entry.device->has_binding_conditions) return Obstacle::kConditions;
  const auto is_in_claim = [&](const Pick& pick) {
    return pick.device == device && pick.slot->use == slot.use && !entry.device->shareable;
  };
  const bool taken =
      request.admin_access ? std::ranges::any_of(path_, is_in_claim) : entry.takers > 0;
  return taken || !devices_.HasCountersFor(entry) ? Obstacle::kInUse : Obstacle::kNone;
}

bool Allocator::MeetsConstraints(const Slot& slot, size_t device) const {
  for (const Constraint& constraint : slot.use->spec->constraints) {
    if (&constraint == ignored_ || !constraint.Covers(*slot.request)) continue;
    const Attribute* own = devices_.entries[device].device->Find(constraint.attribute);
    const auto breaks = [&](const Pick& pick) {
      return pick.slot->use == slot.use && constraint.Covers(*pick.slot->request) &&
             own->HasValueOf(*devices_.entries[pick.device].device->Find(constraint.attribute)) ==
                 constraint.distinct;
    };
    if (own == nullptr || std::ranges::any_of(path_, breaks)) return false;
  }
  return true;
}

void Allocator::Count(const Pick& pick, int32_t sign) {
  NodeDevices::Entry& entry = devices_.entries[pick.device];
  const Device& device = *entry.device;
  const bool other_sharers = entry.sharers > (sign > 0 ? 0 : 1);
  for (size_t i = 0; i < entry.counters.size() && !other_sharers; ++i)
    devices_.counters_left[entry.first_counter + entry.counters[i]] -=
        sign * device.consumes[i].value;
  (device.shareable ? entry.sharers : entry.takers) += sign;
  for (size_t i = 0; i < entry.left.size(); ++i)
    entry.left[i] -= sign * *device.capacities[i].ConsumedBy(pick.slot->request->capacity);
}

void Allocator::Push(const Pick& pick) { Count(path_.emplace_back(pick), 1); }

void Allocator::Pop() {
  Count(path_.back(), -1);
  path_.pop_back();
}

// Whether some requests with no alternative need more whole devices than they can choose from.
// Without this, n requests for n - 1 devices would be tried in every order.
bool Allocator::IsHopeless() {
  if (hopeless_) return *hopeless_;
  hopeless_ = true;  // Also tells Fail that the search has not reached these devices.
  const std::vector<Pick> path = path_;
  while (!path_.empty()) Pop();
  std::vector<std::pair<int64_t, std::vector<size_t>>> needs;
  for (std::vector<Slot>& slots : requests_) {
    if (slots.size() != 1 || !IsFreeToChoose(*slots[0].request)) continue;
    std::vector<size_t> candidates;
    std::ranges::copy_if(every_device_, std::back_inserter(candidates),
                         [&](size_t d) { return ObstacleTo(slots[0], d) == Obstacle::kNone; });
    if (std::ranges::none_of(candidates,
                             [&](size_t d) { return devices_.entries[d].device->shareable; }))
      needs.emplace_back(slots[0].request->count, std::move(candidates));
  }
  for (const Pick& pick : path) Push(pick);
  hopeless_ = std::ranges::any_of(needs, [&](const auto& need) {
    int64_t sum = 0;
    for (const auto& [count, candidates] : needs)
      sum += std::ranges::includes(need.second, candidates) ? count : 0;
    return sum > std::ssize(need.second);
  });
  return *hopeless_;
}

// Up to 1.36, kube-scheduler does not give back the counters of a partition that a taint or a
// constraint refuses (kubernetes/kubernetes#140436), and so may refuse a node that has room.
void Allocator::LeakCounters(Slot& slot, size_t device) {
  const NodeDevices::Entry& entry = devices_.entries[device];
  if (!leaks_counters_ || entry.counters.empty() || entry.sharers > 0 ||
      !devices_.IsAvailable(entry) || ObstacleTo(slot, device) < Obstacle::kTaint)
    return;
  for (size_t i = 0; i < entry.counters.size(); ++i) {
    devices_.counters_left[entry.first_counter + entry.counters[i]] -=
        entry.device->consumes[i].value;
  }
}

bool Allocator::Fill(size_t request, Slot& slot, int64_t needed, std::span<const size_t> order) {
  if (needed == 0) return Serve(request + 1);
  // As in kube-scheduler, no selector runs on a device that is in use.
  const auto will_do = [&](size_t device) {
    return Spend(4) && (slot.request->admin_access || devices_.entries[device].takers == 0) &&
           ObstacleTo(slot, device) == Obstacle::kNone && MeetsConstraints(slot, device);
  };
  for (size_t i = 0; i < order.size() && !stopped_; ++i) {
    if (!will_do(order[i])) {
      LeakCounters(slot, order[i]);
      continue;
    }
    const std::span<const size_t> rest = order.subspan(i + 1);
    Push({&slot, order[i]});
    const bool served = Fill(request, slot, needed - 1, rest);
    Pop();
    if (served) return true;
    if (std::ranges::count_if(rest, will_do) < needed || IsHopeless()) break;
  }
  return false;
}

bool Allocator::ServeAll(size_t request, Slot& slot) {
  const size_t first = path_.size();
  bool served = devices_.pool_faults.empty();
  for (size_t device = 0; served && device < every_device_.size(); ++device) {
    if (Select(slot, device) != Obstacle::kNone || !HasCapacity(slot, device)) continue;
    served = ObstacleTo(slot, device) == Obstacle::kNone;
    if (served && !MeetsConstraints(slot, device)) {
      Fail(fmt::format("request {} asks for all devices, which break a constraint",
                       slot.request->name));
      served = false;
    }
    if (served) Push({&slot, device});
  }
  served = served && path_.size() > first && Serve(request + 1);
  while (path_.size() > first) Pop();
  return served;
}

bool Allocator::Serve(size_t request) {
  const auto in_last_claim = [&](const Pick& p) { return p.slot->use == path_.back().slot->use; };
  if (!Spend(1) || std::ranges::count_if(path_, in_last_claim) > int{ResourceClaim::kMaxDevices})
    return false;
  if (request == requests_.size()) {
    found_ = path_;
    return true;
  }
  return std::ranges::any_of(requests_[request], [&](Slot& slot) {
    if (within_ && std::ranges::count(found_, &slot, &Pick::slot) == 0) return false;
    if (slot.request->all) return ServeAll(request, slot);
    const bool confined = within_ && IsFreeToChoose(*slot.request);
    return slot.request->count <= int{ResourceClaim::kMaxDevices} &&
           Fill(request, slot, slot.request->count, confined ? *within_ : every_device_);
  });
}

bool Allocator::Search() {
  steps_ = 0;
  stopped_.reset();
  if (!leaks_counters_) return Serve(0);
  std::vector<int64_t> counters = devices_.counters_left;
  const bool served = Serve(0);
  devices_.counters_left = std::move(counters);
  return served;
}

// The checks that kube-scheduler makes before it searches.
bool Allocator::IsWithinLimits() {
  absl::flat_hash_map<const PodClaims::Use*, int64_t> totals;
  for (std::vector<Slot>& slots : requests_) {
    int64_t least = kMaxAmount;
    for (Slot& slot : slots) {
      const Request& request = *slot.request;
      if (request.all && !devices_.pool_faults.empty())
        Fail(fmt::format("request {} asks for all devices, and {}", request.name,
                         devices_.pool_faults[0]));
      const auto is_selected = [&](size_t d) { return Select(slot, d) == Obstacle::kNone; };
      least = std::min(
          least, request.all ? std::ranges::count_if(every_device_, is_selected) : request.count);
    }
    if (least > 1 || requests_.size() > 1) totals[slots[0].use] += least;
  }
  for (const auto& [use, total] : totals) {
    if (total > int{ResourceClaim::kMaxDevices})
      Fail(fmt::format("a claim may have at most {} devices", ResourceClaim::kMaxDevices));
  }
  return !stopped_;
}

Allocator::Outcome Allocator::FirstFit() {
  if (IsWithinLimits() && Search()) return Outcome::kAllocated;
  return stopped_.value_or(Outcome::kUnavailable);
}

bool Allocator::FitWithin(std::span<const size_t> order) {
  within_ = order;
  const bool found = Search();
  within_.reset();
  return found;
}

bool Allocator::FitsWithout(const Constraint& constraint) {
  ignored_ = &constraint;
  const bool found = Search();
  ignored_ = nullptr;
  return found;
}

int64_t Allocator::CountCopies() {
  // Later copies use a shared claim's devices as they are.
  for (const Pick& pick : found_) {
    if (!pick.slot->request->admin_access) Count(pick, 1);
  }
  std::erase_if(requests_, [](const std::vector<Slot>& slots) { return slots[0].use->is_shared; });
  int64_t copies = 1;
  for (hopeless_.reset(); copies < kMaxCopies && Search(); ++copies, hopeless_.reset()) {
    if (std::erase_if(found_, [](auto& pick) { return pick.slot->request->admin_access; });
        found_.empty())
      return kMaxAmount;
    for (const Pick& pick : found_) Count(pick, 1);
  }
  return copies;
}

Allocation Allocator::AllocationFor(const PodClaims::Use& use) const {
  Allocation allocation;
  for (const auto& [slot, position] : found_) {
    if (slot->use != &use) continue;
    const Device& device = *devices_.entries[position].device;
    const Request& request = *slot->request;
    AllocatedDevice& taken = allocation.devices.emplace_back(
        AllocatedDevice{request.name, device.id, request.admin_access, device.shareable});
    for (const Capacity& capacity : device.capacities) {
      if (device.shareable)
        taken.consumed.emplace_back(capacity.spelling, *capacity.ConsumedBy(request.capacity));
    }
    Narrow(allocation.nodes, device, node_.name());
  }
  return allocation;
}

PodDevicesPtr Allocator::Result() const {
  auto result = std::make_shared<PodDevices>(PodDevices{claims_.pod});
  const auto add = [&](const PodClaims::Use& use) {
    result->claims.push_back(
        {use.key, use.spec,
         use.allocation ? use.allocation : std::make_shared<Allocation>(AllocationFor(use)),
         use.mappings});
  };
  for (const PodClaims::Use& use : claims_.uses) add(use);
  if (extended_) add(*extended_);
  return result->claims.empty() ? nullptr : result;
}

}  // namespace berth::dra
