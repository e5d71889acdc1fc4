#pragma once

#include <map>
#include <vector>

#include "federation/lint/gate.h"
#include "federation/reconcile/workload_state.h"

namespace berth::federation {

// What users wrote in a namespace of the hub, without what is being deleted. Of two workloads with
// one name, an inline template outranks a plain object, and that a Federated one.
std::vector<std::pair<ObjectId, StoredPtr>> SourcesIn(const Store& hub, const Symbol& ns);

// One namespace of the hub, as last read. No policy reaches beyond it.
class NamespaceState {
 public:
  struct PolicyState {
    StoredPtr object;
    std::vector<ObjectId> workloads;  // Those for which it is in force.
    std::vector<Notice> objections;
    std::vector<Notice> remarks;
  };

  // Returns the workloads whose plans or manifests may have changed.
  std::vector<ObjectId> Read(const Symbol& ns, const Store& store, const Gate& gate);

  Hub hub;
  std::map<ObjectId, WorkloadState> workloads;
  std::map<ObjectId, PolicyState> policies;
  bool has_neighbours = false;  // Some workload's place depends on another's.

 private:
  using Files = std::map<std::string, StoredPtr>;

  void ReadPolicies(const Files& files);
  // Returns whether it has been edited.
  bool Refresh(WorkloadState& workload, const PolicyBinding& binding, const Files& files,
               const Store& store);

  std::vector<PolicyBinding> bindings_;
  std::multimap<std::string, Notice> objections_;  // These two by file.
  std::multimap<std::string, Notice> remarks_;
  uint64_t surroundings_ = 0;  // A hash of the overrides and the dependencies.
};

}  // namespace berth::federation
