#include "kube/model/device_state.h"

#include <algorithm>

namespace berth::dra {
namespace {

constexpr std::string_view kImplicitPrefix = "deviceclass.resource.kubernetes.io/";

std::span<const PodDevices::Claim> AssumedBy(const Pod& pod) {
  if (!pod.devices || pod.devices->pod != pod.uid) return {};
  return pod.devices->claims;
}

bool ExceedsCapacity(const Device& device, std::span<const AllocatedDevice* const> uses) {
  return std::ranges::any_of(device.capacities, [&](const Capacity& capacity) {
    int64_t sum = 0;
    for (const AllocatedDevice* use : uses) {
      for (const auto& [name, amount] : use->consumed)
        sum = SaturatingAdd(sum, name == capacity.spelling ? amount : 0);
    }
    return sum > capacity.value;
  });
}

}  // namespace

const DeviceClass* ClassBacking(const Symbol& resource, const ClusterView& cluster) {
  if (cluster.objects(Kind::kDeviceClass).empty()) return nullptr;
  const std::string_view name = resource.view();
  if (name.starts_with(kImplicitPrefix))
    return cluster.Find<DeviceClass>({.name = Symbol(name.substr(kImplicitPrefix.size()))});
  // Of several, the newest and then the first by name.
  const DeviceClass* best = nullptr;
  cluster.ForEach<DeviceClass>([&](const DeviceClass& each) {
    if (each.extended_resource == resource &&
        (best == nullptr || std::tie(each.created, best->key) > std::tie(best->created, each.key)))
      best = &each;
  });
  return best;
}

Symbol ResourceOf(const DeviceClass& device_class) {
  if (!device_class.extended_resource.empty()) return device_class.extended_resource;
  return Symbol(fmt::format("{}{}", kImplicitPrefix, device_class.key.name));
}

ObjectKey ExtendedClaimKey(const Symbol& ns, const Symbol& pod_uid) {
  return {ns, Symbol(fmt::format("{}/<extended-resources>", pod_uid))};
}

DeviceState::DeviceState(const ClusterView& cluster) : cluster_(cluster) {
  cluster.ForEach<ResourceSlice>([this](const ResourceSlice& s) { SliceChanged(s, true); });
  cluster.ForEach<ResourceClaim>([this](const ResourceClaim& c) { ClaimChanged(c, true); });
}

void DeviceState::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  if (kind == Kind::kDeviceClass || kind == Kind::kDeviceTaintRule) {
    shared_version_ = ++last_version_;
  } else if (kind == Kind::kNode && after != nullptr) {
    if (before == nullptr || before->labels != after->labels ||
        before->annotations != after->annotations ||
        before->As<Node>()->allocatable != after->As<Node>()->allocatable)
      Touch(after->key.name);
  } else if (kind == Kind::kResourceSlice) {
    if (before != nullptr) SliceChanged(*before->As<ResourceSlice>(), false);
    if (after != nullptr) SliceChanged(*after->As<ResourceSlice>(), true);
  } else if (kind == Kind::kResourceClaim) {
    if (before != nullptr) ClaimChanged(*before->As<ResourceClaim>(), false);
    if (after != nullptr) ClaimChanged(*after->As<ResourceClaim>(), true);
  }
}

void DeviceState::ClaimChanged(const ResourceClaim& claim, bool added) {
  if (!claim.allocation) return;
  ObjectKey key = claim.key;
  if (claim.IsForExtendedResources()) {
    // A second claim of one pod keeps its own name.
    const ObjectKey alias = ExtendedClaimKey(claim.key.ns, claim.owner.uid);
    const auto found = claims_.find(alias);
    if ((found != claims_.end() ? found->second.stored : nullptr) == (added ? nullptr : &claim))
      key = alias;
  }
  claims_[key].stored = added ? &claim : nullptr;
  for (const Owner& consumer : claim.consumers) {
    std::vector<ObjectKey>& keys = claims_by_consumer_[consumer.uid];
    std::erase(keys, key);
    if (added) keys.push_back(key);
    if (keys.empty()) claims_by_consumer_.erase(consumer.uid);
  }
  Recount(key);
}

void DeviceState::PodPlaced(const Pod& pod, const NodeInfo& /*node*/) {
  for (const PodDevices::Claim& claim : AssumedBy(pod)) {
    claims_[claim.key].assumed.emplace_back(pod.uid, claim.allocation);
    Recount(claim.key);
  }
  // One that has been scheduled again does not get its old devices back.
  if (in_what_if() && AssumedBy(pod).empty() && removed_.contains(pod.uid)) {
    SetRemoved(pod.uid, false);
    OnUndo([this, uid = pod.uid] { SetRemoved(uid, true); });
  }
}

void DeviceState::PodRemoved(const Pod& pod, const NodeInfo& /*node*/) {
  for (const PodDevices::Claim& claim : AssumedBy(pod)) {
    std::erase_if(claims_[claim.key].assumed, [&](auto& entry) { return entry.first == pod.uid; });
    Recount(claim.key);
  }
  if (in_what_if() && !pod.node_name.empty() && claims_by_consumer_.contains(pod.uid) &&
      !removed_.contains(pod.uid)) {
    SetRemoved(pod.uid, true);
    OnUndo([this, uid = pod.uid] { SetRemoved(uid, false); });
  }
}

void DeviceState::SetRemoved(const Symbol& uid, bool removed) {
  removed_.erase(uid);
  if (removed) removed_.insert(uid);
  if (const auto found = claims_by_consumer_.find(uid); found != claims_by_consumer_.end()) {
    for (const ObjectKey& claim : found->second) Recount(claim);
  }
}

void DeviceState::Recount(const ObjectKey& claim) {
  ClaimEntry& entry = claims_[claim];
  for (const AllocatedDevice& use :
       entry.counted ? entry.counted->devices : std::span<const AllocatedDevice>()) {
    const auto pool = pools_.find({use.id.driver, use.id.pool});
    if (use.admin_access || pool == pools_.end()) continue;
    std::vector<Holder>& holders = pool->second.holders[use.id.name];
    std::erase_if(holders, [&](const Holder& holder) { return holder.claim == claim; });
    if (holders.empty()) pool->second.holders.erase(use.id.name);
    Touch(pool->second);
    EraseIfUnused(pool->second);
  }

  const ResourceClaim* stored = entry.stored;
  if (stored != nullptr && !stored->consumers.empty() &&
      std::ranges::all_of(stored->consumers, [&](auto& c) { return removed_.contains(c.uid); }))
    stored = nullptr;
  entry.counted = entry.assumed.empty() ? nullptr : entry.assumed[0].second;
  if (stored != nullptr) entry.counted = stored->allocation;
  if (!entry.counted) {
    if (entry.stored == nullptr) claims_.erase(claim);
    return;
  }
  for (const AllocatedDevice& use : entry.counted->devices) {
    if (use.admin_access) continue;
    Pool& pool = pools_[{use.id.driver, use.id.pool}];
    pool.key = {use.id.driver, use.id.pool};
    pool.holders[use.id.name].push_back({claim, &use, stored});
    Touch(pool);
  }
}

AllocationPtr DeviceState::AllocationOf(const ObjectKey& claim) const {
  const auto found = claims_.find(claim);
  return found != claims_.end() ? found->second.counted : nullptr;
}

size_t DeviceState::CountConsumers(const ObjectKey& claim) const {
  const auto found = claims_.find(claim);
  if (found == claims_.end()) return 0;
  absl::flat_hash_set<Symbol> uids;
  for (const auto& [uid, allocation] : found->second.assumed) uids.insert(uid);
  if (const ResourceClaim* stored = found->second.stored) {
    for (const Owner& consumer : stored->consumers) {
      if (!removed_.contains(consumer.uid)) uids.insert(consumer.uid);
    }
  }
  return uids.size();
}

std::optional<Conflict> DeviceState::ConflictOf(const ResourceClaim& claim) const {
  if (!claim.allocation) return std::nullopt;
  for (const AllocatedDevice& use : claim.allocation->devices) {
    const auto pool = pools_.find({use.id.driver, use.id.pool});
    if (use.admin_access || pool == pools_.end()) continue;
    const auto holders = pool->second.holders.find(use.id.name);
    if (holders == pool->second.holders.end()) continue;
    std::vector<const AllocatedDevice*> uses;
    std::optional<ObjectKey> other;
    for (const Holder& holder : holders->second) {
      if (holder.stored == nullptr) continue;
      uses.push_back(holder.use);
      if (holder.stored != &claim) other = holder.stored->key;
    }
    const Pool::Member* member = pool->second.Find(use.id.name);
    if (other && (!std::ranges::all_of(uses, &AllocatedDevice::shared) ||
                  (member != nullptr && ExceedsCapacity(*member->device, uses))))
      return Conflict{use.id, *other};
  }
  return std::nullopt;
}

}  // namespace berth::dra
