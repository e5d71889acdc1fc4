#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kube/model/device_state.h"

namespace berth::dra {

// Who picks the devices of a pod's claims.
enum class AllocatedBy : uint8_t {
  kSimulation,  // Berth takes the first fit, as kube-scheduler would.
  kScheduler,   // kube-scheduler does, and has filtered already. Berth only predicts its pick.
  kBerth,
};

// Whether the pod has claims, or asks for an extended resource that a class backs.
bool MayUseDevices(const Pod& pod, const ClusterView& cluster);

// A pod's claims, found in the cluster.
struct PodClaims {
  struct Use {
    Symbol name;       // In the pod's resourceClaims. Empty for its extended resources.
    ObjectKey key;     // As in PodDevices.
    ObjectPtr source;  // The claim or the template that `spec` is from.
    ClaimSpecPtr spec;
    AllocationPtr allocation;  // Set if it has one already.
    bool is_shared = false;    // Other pods may name it too.
    std::vector<RequestMapping> mappings;
  };
  // Why the pod can run nowhere.
  struct Error {
    enum class Fault : uint8_t {
      kNoClaim,
      kNoTemplate,
      kNoClass,
      kDeleting,
      kFull,
      kNoAdmin,
      kStale
    };

    Fault fault;
    Symbol name;  // Of the claim, the template or the class.

    std::string Describe() const;
  };

  static PodClaims Of(const Pod& pod, const ClusterView& cluster, AllocatedBy by);

  bool empty() const { return uses.empty() && extended.empty() && errors.empty(); }
  // A claim whose devices are elsewhere, or null.
  const Use* UnavailableOn(const Node& node) const;
  // Unset if the node lists all of `extended`, as a device plugin makes it.
  std::optional<Use> ExtendedOn(const NodeInfo& node, const ClusterView& cluster) const;
  // Whether the two get the same devices on any node.
  bool operator==(const PodClaims& other) const;

  Symbol pod;  // Its UID.
  bool by_berth = false;
  bool up_to_134 = false;  // The cluster's version.
  std::vector<Use> uses;
  std::vector<DeviceRequest> extended;  // Those that a class backs.
  ObjectKey extended_key;
  std::vector<Error> errors;
  std::string unjudged;  // What keeps Berth from saying whether they can be allocated.
};

}  // namespace berth::dra
