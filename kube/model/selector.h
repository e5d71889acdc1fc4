#pragma once

#include <cstdint>
#include <vector>

#include "base/status.h"
#include "kube/model/labels.h"

namespace berth {

enum class Operator : uint8_t { kIn, kNotIn, kExists, kDoesNotExist, kGt, kLt };

struct Requirement {
  Symbol key;
  Operator op = Operator::kIn;
  std::vector<Symbol> values;

  // `value` is null when the label is absent.
  bool Accepts(const Symbol* value) const;
  bool Matches(const Labels& labels) const { return Accepts(labels.Find(key)); }
  bool operator==(const Requirement&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Requirement& r) {
    return H::combine(std::move(state), r.key, r.op, r.values);
  }
};

// All requirements must hold, so an empty selector matches everything.
struct LabelSelector {
  std::vector<Requirement> requirements;

  static LabelSelector Exactly(const Labels& labels);
  // As kubectl's --selector: "zone=a,tier!=db,rack in (1,2),gpu,!spot".
  static absl::StatusOr<LabelSelector> Parse(std::string_view text);

  bool Matches(const Labels& labels) const;
  bool operator==(const LabelSelector&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const LabelSelector& selector) {
    return H::combine(std::move(state), selector.requirements);
  }
};

// An empty term matches no node.
struct NodeSelectorTerm {
  LabelSelector labels;
  std::vector<Requirement> names;  // matchFields, which can only be about metadata.name.

  bool Matches(const Symbol& node_name, const Labels& node_labels) const;
  bool operator==(const NodeSelectorTerm&) const = default;
};

// One term must hold.
struct NodeSelector {
  std::vector<NodeSelectorTerm> terms;

  bool Matches(const Symbol& node_name, const Labels& node_labels) const;
  bool operator==(const NodeSelector&) const = default;
};

}  // namespace berth
