#include "kube/model/capacity_ledger.h"

#include <algorithm>
#include <tuple>

#include "kube/model/pod_volumes.h"

namespace berth {
namespace {

// Thin provisioning may never lower the capacity.
constexpr absl::Duration kLongestLag = absl::Minutes(5);
// A figure written this long after a volume was made was measured after it too.
constexpr absl::Duration kLongestMeasurement = absl::Seconds(10);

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

CapacityLedger::CapacityLedger(const ClusterState& cluster) : cluster_(cluster) {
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

CapacityLedger::Drawn CapacityLedger::Unreflected() const {
  absl::erase_if(demands_,
                 [&](const auto& entry) { return entry.second.forget_at <= cluster_.now(); });
  Drawn drawn;
  const auto draw = [&](const Symbol& storage_class, const Symbol& node, int64_t bytes) {
    for (const StorageCapacity* capacity : SegmentsOf(storage_class, node)) {
      drawn[capacity] = SaturatingAdd(drawn[capacity], bytes);
    }
  };
  for (const auto& [claim, demand] : demands_) {
    const bool exists = demand.provisioned != absl::InfiniteFuture();
    draw(demand.storage_class, demand.node, demand.bytes - (exists ? demand.reflected : 0));
  }
  for (const auto& [claim, booked] : cluster_.Track<VolumeAssumptions>().by_claim()) {
    if (booked.volume.empty() && !demands_.contains(claim)) {
      draw(booked.storage_class, booked.node, booked.bytes);
    }
  }
  return drawn;
}

void CapacityLedger::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  if (kind == Kind::kStorageCapacity) {
    CapacityChanged(static_cast<const StorageCapacity*>(before),
                    static_cast<const StorageCapacity*>(after));
  } else if (kind == Kind::kClaim) {
    const bool replaced = before != nullptr && (after == nullptr || after->uid != before->uid);
    if (replaced) demands_.erase(before->key);
    if (after == nullptr) return;
    ClaimChanged(replaced ? nullptr : static_cast<const Claim*>(before),
                 static_cast<const Claim&>(*after));
  }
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
    known->second.forget_at = cluster_.now() + kLongestLag;
  } else {
    FoundProvisioned(claim, demand);
  }
}

// After a restart or a relist, only timestamps of one second's precision tell what came first.
void CapacityLedger::FoundProvisioned(const Claim& claim, Demand demand) {
  const auto* volume = cluster_.Find<Volume>({.name = claim.volume});
  demand.provisioned =
      volume != nullptr ? std::min(volume->created, cluster_.now()) : cluster_.now();
  demand.forget_at = demand.provisioned + kLongestLag;
  for (const StorageCapacity* capacity : SegmentsOf(demand.storage_class, demand.node)) {
    if (capacity->written > demand.provisioned) return;
    // A driver that wrote in the same second is a prompt one.
    if (capacity->written == demand.provisioned)
      demand.forget_at = demand.provisioned + kLongestMeasurement;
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
  if (before == nullptr) {
    Settle(*after, 0);  // A driver that restarts may publish anew, with a fresh figure.
  } else if (before->free_bytes != after->free_bytes) {
    Settle(*after, before->free_bytes.value_or(0) - after->free_bytes.value_or(0));
  }
}

void CapacityLedger::Settle(const StorageCapacity& capacity, int64_t fall) {
  std::vector<std::pair<const ObjectKey, Demand>*> drawn;
  for (auto& entry : demands_) {
    const NodeInfo* node = cluster_.FindNode(entry.second.node.view());
    if (entry.second.storage_class == capacity.storage_class && node != nullptr &&
        capacity.Reaches(node->node())) {
      drawn.push_back(&entry);
    }
  }
  std::ranges::sort(drawn, {},
                    [](const auto* e) { return std::tie(e->second.provisioned, e->first); });
  for (auto* entry : drawn) {
    Demand& demand = entry->second;
    const int64_t share = std::clamp<int64_t>(fall, 0, demand.bytes - demand.reflected);
    demand.reflected += share;
    fall -= share;
    if (demand.provisioned + kLongestMeasurement <= cluster_.now())
      demand.forget_at = cluster_.now();
  }
}

}  // namespace berth
