#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <memory_resource>
#include <string_view>
#include <typeindex>
#include <vector>

#include "kube/model/cluster_view.h"
#include "kube/model/cluster_writer.h"

namespace berth {

// The objects of one cluster, the pods on each node, and the trackers: kube-scheduler's cache. The
// engine owns one, and a plugin's test makes its own. Not thread-safe.
class ClusterState final : public ClusterView, public ClusterWriter {
 public:
  void Apply(ObjectPtr object) override;
  void Remove(Kind kind, const ObjectKey& key) override;
  // Called directly, and not through a WhatIf, these make and end a booking: trackers also get
  // Reserve and Unreserve.
  void AddPod(PodPtr pod, const Symbol& node) override;
  void RemovePod(const Symbol& uid) override;

  void SetTime(absl::Time now) { now_ = now; }
  absl::Time now() const override { return now_; }

  // Whether its API server is taken to have that admission plugin. Only simulations set it.
  void SetExtendedResourceToleration(bool enabled) { extended_resource_toleration_ = enabled; }
  bool extended_resource_toleration() const { return extended_resource_toleration_; }

  const Table& objects(Kind kind) const override { return tables_[static_cast<size_t>(kind)]; }
  NodeSpan nodes() const override;
  const NodeInfo* FindNode(std::string_view name) const override;
  size_t node_slots() const override { return slots_.size(); }
  bool Offers(const Symbol& resource) const override;
  const PlacedPod* FindPlacement(const Symbol& uid) const override;

#ifndef BERTH_NO_LEGACY_NAMES
  BERTH_LEGACY_STATE_MEMBERS
#endif

 private:
  friend class WhatIf;

  struct TrackerEntry {
    std::type_index type;
    int64_t argument;
    TrackerFactory factory;
    std::unique_ptr<Tracker> tracker;  // Null from DropHistoryTrackers until it is rebuilt.
  };

  const Tracker& FindOrAddTracker(std::type_index type, int64_t argument,
                                  TrackerFactory factory) const override;
  std::unique_ptr<Tracker> BuildTracker(TrackerFactory factory, int64_t argument) const;
  void DropHistoryTrackers(size_t first);
  void RebuildDroppedTrackers();
  template <typename Call>
  void Notify(Call call);

  // A null `object` removes it.
  void SetObject(Kind kind, const ObjectKey& key, const ObjectPtr& object);
  void UpdatePlacement(const Pod* before, const PodPtr& after);
  // `position` is among the node's pods.
  const NodeInfo& InsertPod(PodPtr pod, Symbol node, size_t position = SIZE_MAX);
  // Returns the pod, or null if it was on no node.
  PodPtr ErasePod(const Symbol& uid);
  NodeInfo& SlotFor(Symbol name);
  void ReleaseIfUnused(NodeInfo& slot);

  absl::Time now_ = absl::UnixEpoch();
  bool extended_resource_toleration_ = false;
  ChangeContext change_;
  uint64_t reservations_ = 0;  // How many bookings have ever been made.
  std::array<Table, static_cast<size_t>(Kind::kCount)> tables_;
  // Side by side in memory, so that a loop over the nodes does not wait for each.
  std::pmr::monotonic_buffer_resource slot_memory_;
  std::pmr::deque<NodeInfo> slots_{&slot_memory_};
  std::vector<NodeIndex> free_slots_;
  absl::flat_hash_map<std::string_view, NodeIndex> slot_by_name_;  // Views of the slots' names.
  absl::flat_hash_map<Symbol, PlacedPod> placements_;              // By pod UID.
  // Both are built on first use, which no reader can observe.
  mutable std::vector<const NodeInfo*> nodes_;
  mutable std::vector<TrackerEntry> trackers_;
  bool has_dropped_trackers_ = false;
};

}  // namespace berth
