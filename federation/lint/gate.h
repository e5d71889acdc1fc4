#pragma once

#include <string>
#include <vector>

#include "federation/policy/bindings.h"

namespace berth::federation {

// An organisation's own rules for placement. manifests/gate has the same in Rego.
struct Gate {
  // Workloads that match must have a required affinity to clusters that match.
  struct Rule {
    std::string name;
    LabelSelector workloads;
    LabelSelector clusters;
  };

  std::vector<Rule> rules;
  // One of these may be a spread key only beside a required affinity on it.
  std::vector<Symbol> protected_labels;

  // Errors are "NAME:LINE: path: cause", a line each.
  static absl::StatusOr<Gate> Parse(const std::string& name, std::string_view text);

  void Check(const Hub& hub, std::span<const PolicyBinding> bindings, Problems& problems) const;
};

}  // namespace berth::federation
