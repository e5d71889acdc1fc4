#pragma once

#include <map>
#include <vector>

#include "federation/policy/bindings.h"
#include "federation/reconcile/cargo.h"
#include "federation/reconcile/member_view.h"
#include "federation/reconcile/report.h"

namespace berth::federation {

// What one member is to have for one workload.
struct Shipment {
  Cargo workload;  // Without its count, unless it is a Job.
  std::vector<Cargo> companions;
};

// A workload that a policy places.
struct Tracked {
  // Since when a member has been short of its share, with no progress.
  struct Wait {
    absl::Time since;
    int64_t scheduled = 0;
  };

  ObjectId id;
  const Binding* binding = nullptr;
  std::string revision;
  StoredPtr source;                // The workload, or the object that holds it as a template.
  std::vector<Notice> objections;  // With any, it is left as it is.
  std::vector<Notice> remarks;

  // From its last plan.
  bool tight = false;             // More room might change it.
  std::optional<Notice> failure;  // It too leaves the workload as it is.
  std::vector<Notice> shortfalls;
  std::map<Symbol, Shipment> shipments;
  Cargo record;  // Its Federated object.

  Report report;
  bool reported = false;  // Since it was last edited.
  std::map<Symbol, Wait> waits;
  absl::Time wake_at = absl::InfiniteFuture();

  const Handling& handling() const { return binding->policy().handling; }
  bool IsHeld() const { return !objections.empty() || failure; }
  bool IsJob() const { return id.kind == "Job"; }
  bool IsStateful() const { return id.kind == "StatefulSet"; }
  // Otherwise it is a Job's earlier run.
  bool IsRunBy(const Stored& copy) const {
    const Symbol& run = copy.Annotation(kSourceKey);
    return run.empty() || run == source->uid;
  }
  ObjectId RecordId() const { return id.Federated(); }
};

// What each step of the reconciler works with.
struct Scene {
  Store& hub;
  MemberViews& members;
  const Symbol& hub_id;
  const Timing& timing;
  absl::Time now;
  bool hub_is_current = false;  // Otherwise nothing is scaled down or deleted.
};

}  // namespace berth::federation
