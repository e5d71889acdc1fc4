#pragma once

#include <map>
#include <vector>

#include "federation/lint/gate.h"
#include "federation/reconcile/workload_state.h"

namespace berth::federation {

// What users wrote in a namespace of the hub, with the cluster-scoped policies, and without what is
// being deleted. Of two workloads with one name, an inline template outranks a plain object, and
// that a Federated one.
std::vector<std::pair<ObjectId, UnstructuredPtr>> SourcesIn(const Store& hub, const Symbol& ns);

// Why the hub's objects of a kind cannot be listed, by QualifiedKind.
using KindFaults = std::map<Symbol, Notice>;

// One namespace of the hub, or its cluster-scoped objects, as last read.
class NamespaceState {
 public:
  struct Input {
    const Store& store;
    const Gate& gate;
    const PodKinds& pod_kinds;
    const KindFaults& kind_faults;
  };

  // Returns the workloads whose plans or manifests may have changed.
  std::vector<ObjectId> Read(const Symbol& ns, const Input& input);

  // Whether a policy other than `beside` keeps the member's copy of the object as it is.
  bool IsHeld(const ObjectId& id, const MemberView& view, const PolicyState& beside) const;

  Hub hub;
  std::map<ObjectId, WorkloadState> workloads;
  std::map<ObjectId, PolicyState> policies;
  bool has_workload_affinity = false;  // Some policy has an affinity to other workloads.
  bool has_objects = false;            // Some policy has an ObjectBinding.

 private:
  using SourceObjects = std::map<std::string, UnstructuredPtr>;

  void ReadPolicies(const SourceObjects& files);
  void ReadObjects(const Symbol& ns, const Input& input);
  // Returns a hash of where they stand.
  uint64_t ReadRollouts(const Input& input);
  // Returns whether it has been edited.
  bool Refresh(WorkloadState& workload, const PolicyBinding& binding, const SourceObjects& files,
               const Store& store);

  std::vector<PolicyBinding> bindings_;
  std::multimap<std::string, Notice> errors_;  // These two by file.
  std::multimap<std::string, Notice> warnings_;
  uint64_t sources_hash_ = 0;  // Of the overrides and the dependencies.
  uint64_t shared_hash_ = 0;   // Of those and the rollouts.
};

}  // namespace berth::federation
