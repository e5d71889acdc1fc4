#pragma once

#include <string>
#include <vector>

#include "plugins/api/plugin.h"
#include "plugins/stock/resource_reader.h"

namespace berth {

// What a pod needs free on a node: the filter half of NodeResourcesFit.
class ResourceNeeds {
 public:
  ResourceNeeds(const CycleInput& input, absl::FunctionRef<bool(const Symbol&)> ignored);

  Verdict Check(const NodeInfo& node) const {
    for (const Need& need : needs_) {
      if (need.amount > need.of(node.allocatable()) - need.of(node.requested()) &&
          !need.IsLeftToDra(node))
        return Refuse(node);
    }
    return Verdict::Fits();
  }
  Findings Explain(const NodeInfo& node) const;
  std::vector<std::string> Notes() const;
  int64_t Room(const NodeInfo& node) const;

 private:
  struct Need {
    Symbol resource;
    int64_t amount = 0;
    std::string reason;
    bool has_class = false;
    ResourceReader of{resource};

    bool IsLeftToDra(const NodeInfo& node) const {
      return has_class && of(node.allocatable()) == 0;
    }
  };
  // Over the nodes that the pod's selectors and tolerations allow.
  struct Supply {
    int64_t nodes = 0;
    int64_t free = 0;
    int64_t most_free = 0;
    int64_t most_allocatable = 0;

    bool IsFragmentedFor(const Need& need) const {
      return free >= need.amount && most_free < need.amount;
    }
  };

  Verdict Refuse(const NodeInfo& node) const;
  Supply SupplyOf(const Need& need) const;
  Remedies Propose(const Need& need, const NodeInfo& node) const;

  const CycleInput input_;
  std::vector<Need> needs_;
};

}  // namespace berth
