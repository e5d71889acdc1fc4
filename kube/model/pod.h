#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kube/model/node.h"
#include "kube/model/object.h"
#include "kube/model/pod_request.h"
#include "kube/model/pod_rules.h"
#include "kube/model/storage.h"

namespace berth {

namespace dra {
struct PodDevices;
}

struct PodClaim {
  Symbol name;
  ClaimPtr ephemeral;  // For a generic ephemeral volume, the claim that will be made for it.

  bool operator==(const PodClaim&) const = default;
};

// An entry of resourceClaims. One of the last two is set.
struct ResourceClaimRef {
  Symbol name;
  Symbol claim;
  Symbol claim_template;

  bool operator==(const ResourceClaimRef&) const = default;
};

// All that a pod asks of a node. Two pods with equal specs, namespaces, labels, annotations and
// owners are scheduled alike.
struct PodSpec {
  Symbol scheduler_name;
  Symbol priority_class;
  int32_t priority = 0;
  bool preempts = true;
  bool has_deadline = false;
  bool has_empty_dir = false;
  bool has_host_path = false;
  bool writes_inline_csi = false;  // It has a CSI ephemeral volume that is not read-only.
  bool has_resource_claims = false;
  bool stays_when_unreachable = false;  // It tolerates that taint with no time limit.
  PodRequest request;

  LabelSelector node_selector;
  std::optional<NodeSelector> required_node_affinity;
  std::vector<NodePreference> node_preferences;
  std::vector<Toleration> tolerations;
  std::vector<PodAffinityTerm> pod_affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<HostPort> host_ports;
  std::vector<Symbol> images;  // One for each container, with its tag.
  std::vector<PodClaim> claims;
  std::vector<InlineDisk> disks;
  std::vector<ResourceClaimRef> resource_claims;
  std::vector<Symbol> gates;          // Other than Berth's.
  std::vector<Symbol> node_features;  // That a node must declare.
  Symbol pod_group;                   // Kubernetes' own PodGroup, from 1.36 on.
  bool has_workload_ref = false;      // Its forerunner, of 1.35.

  bool operator==(const PodSpec&) const = default;
};

// What admission reads of a pod that no API server has seen.
struct Unadmitted {
  RequestSpec resources;
  bool has_priority = false;
  Symbol runtime_class;
};

// The reason of the pod condition by which `berth rebalance` asks `berth serve` to hold a node for
// the pod's replacement.
enum class MoveState : uint8_t { kNone, kRequested, kHeld, kRefused };

struct Pod : ObjectOf<Kind::kPod>, PodSpec {
  Symbol node_name;                              // Empty until it is bound.
  std::shared_ptr<const Unadmitted> unadmitted;  // Set for a manifest or a template.
  // The object or template that it was read from, for plugin services. Null for most bound pods.
  std::shared_ptr<const std::string> json;

  bool finished = false;             // Succeeded or Failed: it holds nothing.
  bool started = false;              // Its phase is past Pending.
  bool unready = false;              // Its status says so.
  bool gated_by_berth = false;       // Berth lifts that gate once the pod fits.
  bool requests_unreadable = false;  // It may hold more than `request` says.
  MoveState move_state = MoveState::kNone;
  Symbol move_message;  // The node, or why it was refused.
  // How many of a stored pod's tolerations follow the two that the API server adds by default, and
  // so came from admission. Unset if an edit or a RuntimeClass may have added some.
  std::optional<uint16_t> appended_tolerations;
  Symbol start_error;  // Why a container is waiting, such as ImagePullBackOff, if that is a fault.
  Symbol nominated_node;
  Labels generated_claims;  // By the name of a ResourceClaimRef, the claim made from its template.
  // Set on the copy that a scheduling cycle places. Its claims hold these until they are stored.
  std::shared_ptr<const dra::PodDevices> devices;
  Symbol unschedulable_message;  // Why kube-scheduler last found no node for it.
  absl::Time scheduled_at = absl::InfiniteFuture();
  absl::Time started_at = absl::InfiniteFuture();

  const PodSpec& spec() const { return *this; }
  bool IsScheduledLike(const Pod& other) const;
  // Whether they are replicas of one workload, or have no controller and look alike.
  bool IsSiblingOf(const Pod& other) const;
#ifndef BERTH_NO_LEGACY_NAMES
  BERTH_LEGACY_POD_MEMBERS
#endif
  // A DaemonSet's pod or a static one: it goes when its node goes.
  bool BelongsToNode() const;

  // By an annotation of Karpenter's or the Cluster Autoscaler's, which it returns. Else empty.
  std::string_view AsksNotToBeDisrupted() const;

  // The one node that it is bound to, or names as a DaemonSet's pod does. Empty if there is none.
  Symbol TargetNode() const;
  void PinTo(const Symbol& node);

  int64_t Request(const Symbol& resource) const { return request.total[resource]; }
  bool Tolerates(const Taint& taint) const;

  // The checks that do not depend on other pods.
  bool ToleratesTaintsOf(const Node& node) const;
  bool ToleratesCordonOf(const Node& node) const;
  bool Selects(const Node& node) const;
  bool MayUse(const Node& node) const {
    return ToleratesCordonOf(node) && ToleratesTaintsOf(node) && Selects(node);
  }

  // Folds matchLabelKeys into the selectors, as the API server does. Safe to call twice.
  void MergeLabelKeys();
};

using PodPtr = std::shared_ptr<const Pod>;

}  // namespace berth
