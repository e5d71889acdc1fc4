#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "kube/model/cluster_state.h"

namespace berth {

// How a write of a Binding ended.
enum class BindOutcome : uint8_t { kBound, kRefused, kUnknown };

struct Booking {
  PodPtr pod;
  Symbol node;
  Labels annotations;  // For its Binding.
  absl::Time made;
  absl::Time expires;
  int binds_in_flight = 0;
  bool bound = false;  // The API server said so; the watch has yet to.

  // Whether the pod may still go elsewhere.
  bool open() const { return binds_in_flight == 0 && !bound; }
};

// Pods that count on a node although the watch does not show them there yet, by UID.
class Bookings {
 public:
  using Map = absl::flat_hash_map<Symbol, Booking>;

  Bookings(ClusterState& cluster, absl::Duration ttl) : cluster_(cluster), ttl_(ttl) {}

  void set_ttl(absl::Duration ttl) { ttl_ = ttl; }
  const Map& all() const { return by_uid_; }
  const Booking* Find(const Symbol& uid) const;

  // In place of the pod's earlier booking.
  void Book(PodPtr pod, const Symbol& node, Labels annotations);
  // Gives the room back. Safe to call for any pod.
  void Release(const Symbol& uid);
  // The cluster now holds the pod itself.
  void Confirm(const Symbol& uid) { by_uid_.erase(uid); }

  void BindStarted(const Symbol& uid);
  void BindEnded(const Symbol& uid, BindOutcome outcome);

  // Whether kube-scheduler is waiting for a volume to be made on the booked node.
  bool IsProvisioning(const Booking& booking) const;
  // Releases what has run out, and returns those pods.
  std::vector<PodPtr> Expire();

 private:
  ClusterState& cluster_;
  absl::Duration ttl_;
  Map by_uid_;
};

}  // namespace berth
