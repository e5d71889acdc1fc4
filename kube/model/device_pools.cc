// The part of DeviceState that follows ResourceSlices.
#include <algorithm>

#include "kube/model/device_state.h"

namespace berth::dra {
namespace {

// The position of a counter among those of the slices. One in the device's own slice comes first,
// since up to 1.34 two slices may use one name.
std::optional<size_t> FindCounter(const Counter& wanted, const ResourceSlice& own,
                                  std::span<const ResourceSlice* const> slices) {
  std::optional<size_t> found;
  size_t position = 0;
  for (const ResourceSlice* slice : slices) {
    for (const Counter& counter : slice->counters) {
      if (counter.set == wanted.set && counter.name == wanted.name && (!found || slice == &own))
        found = position;
      ++position;
    }
  }
  return found;
}

void CountHolders(NodeDevices::Entry& entry) {
  const Device& device = *entry.device;
  if (device.shareable) {
    for (const Capacity& capacity : device.capacities) entry.left.push_back(capacity.value);
  }
  for (const Holder& holder : entry.holders) {
    ++(holder.use->shared && device.shareable ? entry.sharers : entry.takers);
    for (const auto& [name, amount] : holder.use->consumed) {
      for (size_t i = 0; i < entry.left.size(); ++i) {
        if (device.capacities[i].spelling == name) entry.left[i] -= std::min(amount, entry.left[i]);
      }
    }
  }
}

}  // namespace

bool NodeDevices::HasCountersFor(const Entry& entry) const {
  if (entry.sharers > 0) return true;  // The first share has consumed them.
  for (size_t i = 0; i < entry.counters.size(); ++i) {
    if (entry.device->consumes[i].value > counters_left[entry.first_counter + entry.counters[i]])
      return false;
  }
  return true;
}

void DeviceState::Pool::Rebuild() {
  *this = {.key = key, .slices = std::move(slices), .holders = std::move(holders)};
  std::vector<const ResourceSlice*> newest;
  for (const auto& [name, slice] : slices) {
    if (!newest.empty() && slice->generation > newest[0]->generation) newest.clear();
    if (newest.empty() || slice->generation == newest[0]->generation) newest.push_back(slice);
  }
  incomplete = !newest.empty() && std::ssize(newest) != newest[0]->slice_count;
  absl::flat_hash_set<Symbol> seen;
  for (const ResourceSlice* slice : newest) {
    if (!slice->unreadable.empty()) invalid = "Berth cannot read " + slice->key.name.str();
    for (const Counter& counter : slice->counters) counter_limits.push_back(counter.value);
    nodes.push_back(slice->node);
    for (const Device& device : slice->devices) {
      Member& member = members.emplace_back(Member{&device});
      if (!seen.insert(device.id.name).second) invalid = "it has two of " + device.id.name.str();
      for (const Counter& counter : device.consumes) {
        const std::optional<size_t> position = FindCounter(counter, *slice, newest);
        if (!position) invalid = fmt::format("it lacks counter {}/{}", counter.set, counter.name);
        member.counters.push_back(position.value_or(0));
      }
      nodes.push_back(device.reach.node);
      spans_nodes |= device.reach.node.empty();
      has_binding_conditions |= device.has_binding_conditions;
    }
  }
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  std::erase(nodes, Symbol());
}

const DeviceState::Pool::Member* DeviceState::Pool::Find(const Symbol& device) const {
  const auto found = std::ranges::find(members, device,
                                       [](auto& m) -> const Symbol& { return m.device->id.name; });
  return found != members.end() ? &*found : nullptr;
}

void DeviceState::SliceChanged(const ResourceSlice& slice, bool added) {
  Pool& pool = pools_[{slice.driver, slice.pool}];
  pool.key = {slice.driver, slice.pool};
  Touch(pool);
  std::erase(spanning_pools_, &pool);
  for (const Symbol& node : pool.nodes) {
    std::erase(pools_by_node_[node], &pool);
    if (pools_by_node_[node].empty()) pools_by_node_.erase(node);
  }
  if (added) {
    pool.slices[slice.key.name] = &slice;
  } else {
    pool.slices.erase(slice.key.name);
  }
  pool.Rebuild();
  if (pool.spans_nodes) {
    spanning_pools_.push_back(&pool);
  } else {
    for (const Symbol& node : pool.nodes) pools_by_node_[node].push_back(&pool);
  }
  Touch(pool);
  EraseIfUnused(pool);
}

void DeviceState::EraseIfUnused(const Pool& pool) {
  if (pool.slices.empty() && pool.holders.empty()) pools_.erase(PoolKey(pool.key));
}

void DeviceState::Touch(const Pool& pool) {
  if (pool.spans_nodes) shared_version_ = ++last_version_;
  for (const Symbol& node : pool.nodes) Touch(node);
}

void DeviceState::Touch(const Symbol& node) {
  const NodeInfo* info = cluster_.FindNode(node.view());
  if (info == nullptr) return;
  versions_.resize(cluster_.node_slots());
  versions_[info->index()] = ++last_version_;
}

void DeviceState::AddTo(NodeDevices& devices, const Pool& pool, const Node& node) const {
  const size_t first_counter = devices.counters_left.size();
  std::ranges::copy(pool.counter_limits, std::back_inserter(devices.counters_left));
  devices.entries.reserve(devices.entries.size() + pool.members.size());
  for (const auto& [device, counters] : pool.members) {
    const auto held = pool.holders.find(device->id.name);
    for (size_t i = 0; held != pool.holders.end() && i < counters.size(); ++i) {
      int64_t& left = devices.counters_left[first_counter + counters[i]];
      left -= std::min(left, device->consumes[i].value);
    }
    if (!device->reach.Includes(node)) continue;
    NodeDevices::Entry& entry =
        devices.entries.emplace_back(NodeDevices::Entry{.device = device,
                                                        .taints = device->taints,
                                                        .counters = counters,
                                                        .first_counter = first_counter});
    if (held != pool.holders.end()) entry.holders = held->second;
    CountHolders(entry);
    cluster_.ForEach<DeviceTaintRule>([&](const DeviceTaintRule& rule) {
      if (rule.taint && rule.Covers(entry.device->id)) entry.taints.push_back(*rule.taint);
    });
  }
}

NodeDevices DeviceState::On(const Node& node, bool with_incomplete_pools) const {
  absl::InlinedVector<const Pool*, 4> pools;
  if (const auto own = pools_by_node_.find(node.name()); own != pools_by_node_.end())
    pools.assign(own->second.begin(), own->second.end());
  std::ranges::copy_if(spanning_pools_, std::back_inserter(pools), [&](const Pool* pool) {
    return std::ranges::any_of(pool->members,
                               [&](auto& member) { return member.device->reach.Includes(node); });
  });
  std::ranges::sort(pools, {}, [](auto* p) { return std::tie(p->has_binding_conditions, p->key); });

  NodeDevices devices;
  for (const Pool* pool : pools) {
    if (pool->incomplete || !pool->invalid.empty()) {
      devices.pool_faults.push_back(fmt::format(
          "pool {}/{} {}", pool->key.first, pool->key.second,
          pool->incomplete ? "lacks some of its ResourceSlices" : "is invalid: " + pool->invalid));
    }
    if (pool->invalid.empty() && (!pool->incomplete || with_incomplete_pools))
      AddTo(devices, *pool, node);
  }
  return devices;
}

}  // namespace berth::dra
