#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/bookings.h"
#include "kube/model/device_state.h"

namespace berth {

// Looks at each allocated ResourceClaim a while after it has changed, for the two faults that the
// API server allows: a device in two claims, and a reservation whose pod was never bound.
class ClaimMonitor {
 public:
  using ClaimPtr = std::shared_ptr<const dra::ResourceClaim>;

  struct Abandoned {
    ClaimPtr claim;
    PodPtr pod;
  };
  struct Duplicate {
    ClaimPtr claim;
    dra::Conflict conflict;
  };
  struct Batch {
    std::vector<Abandoned> abandoned;   // Again and again, until the claim changes.
    std::vector<Duplicate> duplicates;  // Once.
  };

  ClaimMonitor(const ClusterView& cluster, const Bookings& bookings)
      : cluster_(cluster), bookings_(bookings) {}

  void OnClaim(const dra::ResourceClaim& claim);
  Batch Next();
  size_t CountDuplicateDevices() const;

 private:
  struct Due {
    ObjectKey claim;
    std::string version;
    absl::Time at;
  };

  // Null if the claim has changed since.
  ClaimPtr Pop(std::deque<Due>& queue) const;
  bool IsDue(const std::deque<Due>& queue) const;
  void ReviewLater(const dra::ResourceClaim& claim);
  std::optional<dra::Conflict> ConflictOf(const dra::ResourceClaim* claim) const;
  void Review(const ClaimPtr& claim, Batch& batch);

  const ClusterView& cluster_;
  const Bookings& bookings_;
  std::deque<Due> to_compare_;
  std::deque<Due> to_review_;
  std::map<ObjectKey, dra::DeviceId> duplicates_;  // By claim.
};

}  // namespace berth
