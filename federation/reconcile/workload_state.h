#pragma once

#include <map>
#include <set>
#include <vector>

#include "federation/policy/bindings.h"
#include "federation/reconcile/autoscaling.h"
#include "federation/reconcile/deletions.h"
#include "federation/reconcile/desired_object.h"
#include "federation/reconcile/member_view.h"
#include "federation/reconcile/orphan.h"
#include "federation/reconcile/policy_state.h"
#include "federation/reconcile/workload_status.h"

namespace berth::federation {

class NamespaceState;

// What one member is to have for one workload.
struct MemberManifests {
  // It lacks its count and the annotations that depend on that. A Job keeps its count.
  DesiredObject workload;
  std::vector<DesiredObject> dependencies;
};

// A workload that a policy places.
struct WorkloadState {
  // Since when a member has been short of its share, with no progress.
  struct Wait {
    absl::Time since;
    int64_t count = 0;
  };

  ObjectId id;
  const PolicyBinding* binding = nullptr;
  std::optional<PolicyBinding> good_binding;  // While a rollout has a good revision of it.
  const PolicyState* policy_state = nullptr;
  const NamespaceState* namespace_state = nullptr;
  std::string revision;
  UnstructuredPtr source;  // The workload, or the object that holds it as a template.
  UnstructuredPtr policy;
  Symbol renamed_from;         // The UID of the policy that held its template before `source` did.
  std::vector<Notice> errors;  // If there are any, its copies are not changed.
  std::vector<Notice> warnings;

  // From its last plan.
  int64_t total = 0;              // As the user wrote it.
  std::set<Symbol> unselected;    // The members that the policy leaves out.
  std::set<Symbol> held_by_data;  // The members that keep replicas only because of their volumes.
  bool limited_by_room = false;   // So it is planned again when room changes.
  std::optional<Notice> failure;  // Of planning. It also leaves the copies unchanged.
  std::vector<Notice> shortfalls;
  std::map<Symbol, MemberManifests> manifests_by_member;
  std::map<Symbol, MemberManifests> good_by_member;
  DesiredObject record;  // Its Federated object in the hub, which stores the plan and the status.

  WorkloadStatus status;
  int64_t highest_total = 0;  // The highest count that the hub has had and a copy may still run.
  bool dispatched = false;    // Dispatch has run since its last edit.
  std::map<Symbol, Wait> waits;
  std::map<Symbol, Wait> unready;             // The same, for replicas that have a node.
  std::map<Symbol, MemberProgress> progress;  // Of the members that have a share.
  std::optional<TotalAutoscaler> autoscaler;
  // Includes dependencies that it dropped, which are no orphans if another workload needs them.
  std::vector<Orphan> orphans;
  absl::Time wake_at = absl::InfiniteFuture();

  const PropagationOptions& propagation() const { return binding->policy().propagation; }
  bool IsInvalid() const { return !errors.empty() || failure; }
  bool IsJob() const { return id.kind == "Job"; }
  bool Adopts() const { return propagation().adopt && !IsJob(); }
  bool IsStateful() const { return id.kind == "StatefulSet" && !propagation().move_without_data; }
  const Placement& placement() const { return binding->policy().placement; }
  // False for a copy of an earlier Job of this name.
  bool IsSourceOf(const Unstructured& copy) const {
    const Symbol& run = copy.Annotation(kSourceKey);
    return run.empty() || run == source->uid || run == renamed_from;
  }
  bool RetainsReplicas() const { return binding->RetainsReplicas(); }
  // A custom workload has none.
  bool HasRecord() const { return id.IsWorkload(); }
  ObjectId RecordId() const { return id.Federated(); }
};

// What each step of the reconciler works with.
struct ReconcileContext {
  Store& hub;
  Deletions& deletions;
  MemberViews& members;
  const Symbol& hub_id;
  const Timing& timing;
  absl::Time now;
  bool hub_is_current = false;   // Otherwise nothing is scaled down or deleted.
  bool has_current_crds = true;  // Those of 0.1.0 would drop some fields of a status.
};

}  // namespace berth::federation
