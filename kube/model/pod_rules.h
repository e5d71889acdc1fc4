#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kube/model/node.h"
#include "kube/model/selector.h"

// The parts of a pod's spec that say where it may go.
namespace berth {

struct Toleration {
  Symbol key;  // Empty matches every key.
  Symbol value;
  bool any_value = false;
  TaintEffect effect = TaintEffect::kAny;

  bool Tolerates(const Taint& taint) const {
    return (effect == TaintEffect::kAny || effect == taint.effect) &&
           (key.empty() || key == taint.key) && (any_value || value == taint.value);
  }
  bool operator==(const Toleration&) const = default;
};

struct NodePreference {
  int32_t weight = 0;
  NodeSelectorTerm term;

  bool operator==(const NodePreference&) const = default;
};

struct PodAffinityTerm {
  bool anti = false;
  int32_t weight = 0;  // 0 for a required term.
  Symbol topology_key;
  std::optional<LabelSelector> selector;  // Unset matches no pod.
  std::vector<Symbol> namespaces;         // The pod's own, if the term gives none in either way.
  std::optional<LabelSelector> namespace_selector;
  std::vector<Symbol> match_label_keys;
  std::vector<Symbol> mismatch_label_keys;

  bool required() const { return weight == 0; }
  bool operator==(const PodAffinityTerm&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const PodAffinityTerm& t) {
    if (t.selector) state = H::combine(std::move(state), *t.selector);
    return H::combine(std::move(state), t.anti, t.weight, t.topology_key, t.namespaces);
  }
};

struct SpreadConstraint {
  Symbol topology_key;
  int32_t max_skew = 1;
  int32_t min_domains = 1;
  bool hard = true;
  bool honours_affinity = true;
  bool honours_taints = false;
  std::optional<LabelSelector> selector;  // Unset matches no pod.
  std::vector<Symbol> match_label_keys;

  bool operator==(const SpreadConstraint&) const = default;
};

struct HostPort {
  int32_t port = 0;
  Symbol protocol;
  Symbol address;  // Empty for every address.

  bool ConflictsWith(const HostPort& other) const {
    return port == other.port && protocol == other.protocol &&
           (address.empty() || other.address.empty() || address == other.address);
  }
  bool operator==(const HostPort&) const = default;
};

// A network disk that the pod names itself, with no claim.
struct InlineDisk {
  enum class Sharing : uint8_t { kUnchecked, kWithReaders, kNever };

  Symbol type;  // The field of the volume, such as iscsi.
  Symbol id;
  Symbol csi_driver;  // That serves it now, if one does.
  Sharing sharing = Sharing::kUnchecked;

  bool ConflictsWith(const InlineDisk& other) const {
    return type == other.type && id == other.id &&
           (sharing == Sharing::kNever || other.sharing == Sharing::kNever);
  }
  bool operator==(const InlineDisk&) const = default;
};

}  // namespace berth
