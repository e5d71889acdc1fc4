#include "kube/model/capacity_ledger.h"

#include <algorithm>
#include <tuple>

#include "kube/model/pod_volumes.h"

namespace berth {
namespace {

// Thin provisioning may never lower the capacity.
constexpr absl::Duration kMaxLag = absl::Minutes(5);
// A figure written this long after a volume was made was measured after it too.
constexpr absl::Duration kMaxMeasurement = absl::Seconds(10);

}  // namespace

CapacityBounds CapacityBounds::Of(const StorageCapacity& capacity,
                                  const StorageClass& storage_class) {
  // Before 1.11.2, Longhorn publishes the room on a node's roomiest disk as the capacity. Later
  // versions publish that as maximumVolumeSize, and the sum of the disks as the capacity.
  if (!capacity.largest_volume && storage_class.provisioner == "driver.longhorn.io")
    return {.largest_volume = capacity.free_bytes};
  return {.total = capacity.free_bytes, .largest_volume = capacity.largest_volume};
}

CapacityLedger::Segments& CapacityLedger::ClassIndex::BucketFor(const StorageCapacity& capacity) {
  if (!capacity.topology) return others;
  for (const Requirement& requirement : capacity.topology->requirements) {
    if (requirement.op == Operator::kIn && requirement.values.size() == 1) {
      return by_label[requirement.key][requirement.values[0]];
    }
  }
  return others;
}

void CapacityLedger::ClassIndex::Prune() {
  for (auto& [key, buckets] : by_label) {
    absl::erase_if(buckets, [](const auto& bucket) { return bucket.second.empty(); });
  }
}

CapacityLedger::CapacityLedger(const ClusterView& cluster) : cluster_(cluster) {
  cluster.ForEach<StorageCapacity>(
      [this](const auto& capacity) { CapacityChanged(nullptr, &capacity); });
  cluster.ForEach<Claim>([this](const Claim& claim) { ClaimChanged(nullptr, claim); });
}

bool CapacityLedger::Limits(const StorageClass& storage_class) const {
  const auto* driver = cluster_.Find<CsiDriver>({.name = storage_class.provisioner});
  return driver != nullptr && driver->publishes_capacity;
}

CapacityLedger::Segments CapacityLedger::SegmentsOf(const Symbol& storage_class,
                                                    const Node& node) const {
  Segments segments;
  const auto index = by_class_.find(storage_class);
  if (index == by_class_.end()) return segments;
  const auto take = [&](const Segments& bucket) {
    for (const StorageCapacity* capacity : bucket) {
      if (capacity->Reaches(node)) segments.push_back(capacity);
    }
  };
  take(index->second.others);
  for (const auto& [key, buckets] : index->second.by_label) {
    if (const auto bucket = buckets.find(node.labels[key]); bucket != buckets.end())
      take(bucket->second);
  }
  return segments;
}

CapacityLedger::Segments CapacityLedger::SegmentsOf(const Symbol& storage_class,
                                                    const Symbol& node) const {
  const NodeInfo* info = cluster_.FindNode(node.view());
  return info != nullptr ? SegmentsOf(storage_class, info->node()) : Segments();
}

CapacityLedger::Consumed CapacityLedger::Unreflected() const {
  Consumed consumed;
  const auto consume = [&](const Symbol& storage_class, const Symbol& node, int64_t bytes) {
    for (const StorageCapacity* capacity : SegmentsOf(storage_class, node)) {
      consumed[capacity] = SaturatingAdd(consumed[capacity], bytes);
    }
  };
  for (const auto& [claim, demand] : demands_) {
    if (demand.forget_at <= cluster_.now()) continue;
    const bool exists = demand.provisioned != absl::InfiniteFuture();
    consume(demand.storage_class, demand.node, demand.bytes - (exists ? demand.reflected : 0));
  }
  for (const auto& [claim, booked] : cluster_.Track<VolumeAssumptions>().by_claim()) {
    const auto demand = demands_.find(claim);
    const bool counted = demand != demands_.end() && demand->second.forget_at > cluster_.now();
    if (booked.volume.empty() && !counted) {
      consume(booked.storage_class, booked.node, booked.bytes);
    }
  }
  return consumed;
}

void CapacityLedger::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  if (kind == Kind::kStorageCapacity) {
    CapacityChanged(static_cast<const StorageCapacity*>(before),
                    static_cast<const StorageCapacity*>(after));
  } else if (kind == Kind::kClaim && !undoing()) {
    PruneExpired();
    SaveForUndo(demands_, (after != nullptr ? after : before)->key);
    const bool replaced = before != nullptr && (after == nullptr || after->uid != before->uid);
    if (replaced) demands_.erase(before->key);
    if (after == nullptr) return;
    ClaimChanged(replaced ? nullptr : static_cast<const Claim*>(before),
                 static_cast<const Claim&>(*after));
  }
}

void CapacityLedger::PruneExpired() {
  const absl::Time now = cluster_.now();
  if (in_what_if() || now < next_prune_) return;
  next_prune_ = now + absl::Seconds(1);
  absl::erase_if(demands_, [&](const auto& entry) { return entry.second.forget_at <= now; });
}

void CapacityLedger::ClaimChanged(const Claim* before, const Claim& claim) {
  if (before != nullptr && !before->volume.empty()) return;
  // A provisioner that gives up takes the annotation away.
  if (claim.selected_node.empty() || !claim.storage_class) {
    demands_.erase(claim.key);
    return;
  }
  const Demand demand{*claim.storage_class, claim.selected_node, claim.bytes};
  const auto known = demands_.find(claim.key);
  if (claim.volume.empty()) {
    if (known == demands_.end() || known->second.node != demand.node) demands_[claim.key] = demand;
  } else if (known != demands_.end()) {
    known->second.provisioned = cluster_.now();
    known->second.forget_at = cluster_.now() + kMaxLag;
  } else {
    FoundProvisioned(claim, demand);
  }
}

// After a restart or a relist, only timestamps of one second's precision tell what came first.
void CapacityLedger::FoundProvisioned(const Claim& claim, Demand demand) {
  const auto* volume = cluster_.Find<Volume>({.name = claim.volume});
  demand.provisioned =
      volume != nullptr ? std::min(volume->created, cluster_.now()) : cluster_.now();
  demand.forget_at = demand.provisioned + kMaxLag;
  for (const StorageCapacity* capacity : SegmentsOf(demand.storage_class, demand.node)) {
    if (capacity->written > demand.provisioned) return;
    // A driver that wrote in the same second reports quickly, so a short wait is enough.
    if (capacity->written == demand.provisioned)
      demand.forget_at = demand.provisioned + kMaxMeasurement;
  }
  if (demand.forget_at > cluster_.now()) demands_[claim.key] = std::move(demand);
}

void CapacityLedger::CapacityChanged(const StorageCapacity* before, const StorageCapacity* after) {
  if (before != nullptr) {
    ClassIndex& index = by_class_[before->storage_class];
    Segments& bucket = index.BucketFor(*before);
    bucket.erase(std::ranges::find(bucket, before));
    if (after == nullptr) index.Prune();
  }
  if (after == nullptr) return;
  by_class_[after->storage_class].BucketFor(*after).push_back(after);
  if (undoing()) return;
  if (before == nullptr) {
    ApplyDrop(*after, 0);  // A driver that restarts may publish anew, with a fresh figure.
  } else if (before->free_bytes != after->free_bytes) {
    ApplyDrop(*after, before->free_bytes.value_or(0) - after->free_bytes.value_or(0));
  }
}

void CapacityLedger::ApplyDrop(const StorageCapacity& capacity, int64_t drop) {
  std::vector<std::pair<const ObjectKey, Demand>*> consumed;
  for (auto& entry : demands_) {
    const NodeInfo* node = cluster_.FindNode(entry.second.node.view());
    if (entry.second.forget_at > cluster_.now() &&
        entry.second.storage_class == capacity.storage_class && node != nullptr &&
        capacity.Reaches(node->node())) {
      consumed.push_back(&entry);
    }
  }
  std::ranges::sort(consumed, {},
                    [](const auto* e) { return std::tie(e->second.provisioned, e->first); });
  for (auto* entry : consumed) {
    SaveForUndo(demands_, entry->first);
    Demand& demand = entry->second;
    const int64_t share = std::clamp<int64_t>(drop, 0, demand.bytes - demand.reflected);
    demand.reflected += share;
    drop -= share;
    if (demand.provisioned + kMaxMeasurement <= cluster_.now()) demand.forget_at = cluster_.now();
  }
}

}  // namespace berth
