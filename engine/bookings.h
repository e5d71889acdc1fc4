#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "engine/freed_nodes.h"
#include "engine/schedule.h"
#include "kube/model/cluster_state.h"

namespace berth {

// How a write of a Binding ended.
enum class BindOutcome : uint8_t { kBound, kRefused, kUnknown };

struct Booking {
  PodPtr pod;  // With its devices.
  Symbol node;
  Labels annotations;  // For its Binding.
  absl::Time made;
  absl::Time expires;
  int binds_in_flight = 0;
  bool bound = false;  // The API server accepted the Binding, and the watch has not shown it yet.
  bool reserved = false;  // A Reservation or a move ends it, and no TTL or failed Bind does.
  DecisionRecordPtr record;

  // Its annotations, and its record as one more.
  Labels BindingAnnotations() const;
  // Whether the pod may still go elsewhere.
  bool can_move() const { return binds_in_flight == 0 && !bound; }
};

// The pods that count on a node although the watch does not show them there yet, by UID:
// kube-scheduler's assumed pods.
class Bookings {
 public:
  using Map = absl::flat_hash_map<Symbol, Booking>;

  Bookings(ClusterState& cluster, FreedNodes& freed, absl::Duration ttl)
      : cluster_(cluster), freed_(freed), ttl_(ttl) {}

  absl::Duration ttl() const { return ttl_; }
  void set_ttl(absl::Duration ttl) { ttl_ = ttl; }
  const Map& all() const { return by_uid_; }
  const Booking* Find(const Symbol& uid) const;

  // Commits the decision, in place of the pod's earlier booking. The booking lasts for the TTL.
  void Book(Decision decision, bool reserved = false);
  // For a pod that is booked.
  void SetDevices(const Symbol& uid, dra::PodDevicesPtr devices);
  // Leaves a reserved booking to its TTL.
  void Unreserve(const Symbol& uid);
  // Ends the pod's booking and takes it off the node. Does nothing if the pod has no booking.
  void Release(const Symbol& uid);
  // Ends the booking and leaves the pod on the node. Call it when the watch shows the pod bound.
  void Confirm(const Symbol& uid) { by_uid_.erase(uid); }

  // Call them in pairs, for a pod that is booked. Its booking does not expire between them.
  void BindStarted(const Symbol& uid);
  void BindEnded(const Symbol& uid, BindOutcome outcome);

  // Whether kube-scheduler is waiting for a volume to be made on the booked node.
  bool IsProvisioning(const Booking& booking) const;
  // Releases the bookings that have expired, and returns their pods.
  std::vector<PodPtr> Expire();

 private:
  ClusterState& cluster_;
  FreedNodes& freed_;
  absl::Duration ttl_;
  Map by_uid_;
};

}  // namespace berth
