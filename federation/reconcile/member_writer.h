#pragma once

#include "federation/reconcile/copy_writer.h"
#include "federation/reconcile/removal.h"

namespace berth::federation {

// Queues the writes for one workload in one writable member, within what the removal rule allows.
class MemberWriter {
 public:
  MemberWriter(const WorkloadState& workload, const MemberWorkload& member_copy,
               const ReconcileContext& context);

  // For a member that has manifests. `zones` is the value of berth.dev/other-replicas.
  void Propagate(const RemovalVerdict& verdict, const std::string& zones);
  // For a copy that gets no new template: it has no share, or is a Job that has ended.
  void UpdateExisting(const RemovalVerdict& verdict);

  bool in_sync() const { return writer_.in_sync() && good_ == nullptr; }
  const std::optional<Notice>& fault() const { return writer_.fault(); }
  std::vector<Orphan> TakeOrphans() { return std::move(orphans_); }

 private:
  bool IsUnreadable();
  bool ScaleDown(const RemovalVerdict& verdict);
  bool SendDependencies(const MemberManifests& manifests);
  // These two make `change`, a merge patch, in the same write. They return whether it was queued.
  bool SendCount(const RemovalVerdict& verdict, Json change = Json::object());
  bool SendWhole(const DesiredObject& desired, const RemovalVerdict& verdict,
                 const std::set<ObjectId>& needs, const Json& change);
  void SendWorkload(const MemberManifests& manifests, const RemovalVerdict& verdict,
                    const std::string& zones);
  Json OriginPatch(const RemovalVerdict& verdict) const;

  const WorkloadState& workload_;
  const MemberWorkload& member_copy_;
  MemberView& view_;
  const ReconcileContext& context_;
  const MemberManifests* const good_;  // If the member is to be sent those.
  CopyWriter writer_;
  std::vector<Orphan> orphans_;
};

}  // namespace berth::federation
