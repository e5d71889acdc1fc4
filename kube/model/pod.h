#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "kube/model/node.h"
#include "kube/model/object.h"
#include "kube/model/pod_request.h"
#include "kube/model/selector.h"
#include "kube/model/storage.h"

namespace berth {

struct Toleration {
  Symbol key;  // Empty matches every key.
  Symbol value;
  bool any_value = false;
  TaintEffect effect = TaintEffect::kAny;

  bool Tolerates(const Taint& taint) const;
};

struct PodClaim {
  Symbol name;
  ClaimPtr ephemeral;  // For a generic ephemeral volume, the claim that will be made for it.
};

struct Pod : ObjectOf<Kind::kPod> {
  Symbol scheduler_name;
  Symbol node_name;  // Empty until it is bound.
  int32_t priority = 0;
  PodRequest request;

  LabelSelector node_selector;
  std::optional<NodeSelector> required_node_affinity;
  std::vector<Toleration> tolerations;
  std::vector<PodClaim> claims;

  bool finished = false;  // Succeeded or Failed: it holds nothing.
  Symbol nominated_node;
  Symbol unschedulable_message;  // Why kube-scheduler last found no node for it.
  absl::Time scheduled_at = absl::InfiniteFuture();

  int64_t Request(const Symbol& resource) const { return request.total[resource]; }
  bool Tolerates(const Taint& taint) const;

  // What no change in the other pods can alter.
  bool ToleratesTaintsOf(const Node& node) const;
  bool ToleratesCordonOf(const Node& node) const;
  bool Selects(const Node& node) const;
};

using PodPtr = std::shared_ptr<const Pod>;

}  // namespace berth
