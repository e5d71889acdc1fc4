#pragma once

#include <map>
#include <set>
#include <vector>

#include "federation/policy/bindings.h"
#include "federation/reconcile/deletions.h"
#include "federation/reconcile/desired_object.h"
#include "federation/reconcile/member_view.h"
#include "federation/reconcile/orphan.h"
#include "federation/reconcile/workload_status.h"

namespace berth::federation {

// What one member is to have for one workload.
struct MemberManifests {
  DesiredObject
      workload;  // Without its count, unless it is a Job, and the annotations that follow that.
  std::vector<DesiredObject> dependencies;
};

// A workload that a policy places.
struct WorkloadState {
  // Since when a member has been short of its share, with no progress.
  struct Wait {
    absl::Time since;
    int64_t scheduled = 0;
  };

  ObjectId id;
  const PolicyBinding* binding = nullptr;
  std::string revision;
  StoredPtr source;  // The workload, or the object that holds it as a template.
  StoredPtr policy;
  Symbol renamed_from;  // The UID of the policy that held its template before `source` did.
  std::vector<Notice> objections;  // With any, it is left as it is.
  std::vector<Notice> remarks;

  // From its last plan.
  int64_t total = 0;              // As the user wrote it.
  std::set<Symbol> unselected;    // The members that the policy leaves out.
  std::set<Symbol> held_by_data;  // The members that would have fewer but for it.
  bool tight = false;             // More room might change it.
  std::optional<Notice> failure;  // It too leaves the workload as it is.
  std::vector<Notice> shortfalls;
  std::map<Symbol, MemberManifests> manifests_by_member;
  DesiredObject record;  // Its Federated object.

  WorkloadStatus report;
  int64_t highest_total = 0;  // That the hub is known to have had, and some copy may still have.
  bool reported = false;      // Since it was last edited.
  std::map<Symbol, Wait> waits;
  std::vector<Orphan> orphans;  // With the dependencies that only another workload may still want.
  absl::Time wake_at = absl::InfiniteFuture();

  const Handling& handling() const { return binding->policy().handling; }
  bool IsHeld() const { return !objections.empty() || failure; }
  bool IsJob() const { return id.kind == "Job"; }
  bool Adopts() const { return handling().adopt && !IsJob(); }
  bool IsStateful() const { return id.kind == "StatefulSet" && !handling().move_without_data; }
  const Placement& placement() const { return binding->policy().placement; }
  // Otherwise it is another run of a Job.
  bool IsRunBy(const Stored& copy) const {
    const Symbol& run = copy.Annotation(kSourceKey);
    return run.empty() || run == source->uid || run == renamed_from;
  }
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
  bool hub_is_current = false;  // Otherwise nothing is scaled down or deleted.
};

}  // namespace berth::federation
