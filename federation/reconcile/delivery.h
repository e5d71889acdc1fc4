#pragma once

#include <optional>

#include "federation/reconcile/removal.h"

namespace berth::federation {

// The writes that take one writable member a step towards a ruling on one workload.
class MemberWriter {
 public:
  MemberWriter(const Tracked& workload, const MemberWorkload& here, const Scene& scene)
      : workload_(workload), here_(here), view_(*here.view), scene_(scene) {}

  // `zones` is the value of berth.dev/other-replicas.
  void Deliver(const Shipment& shipment, const Ruling& ruling, const std::string& zones);
  // For a copy that gets no new template: it has no share, or is a Job that has ended.
  void Maintain(const Ruling& ruling);

  // Whether it needed no write.
  bool settled() const { return settled_; }
  const std::optional<Notice>& fault() const { return fault_; }
  std::vector<Orphan> TakeOrphans() { return std::move(orphans_); }

 private:
  void Expect(const ObjectId& id);
  bool Send(Write write);
  bool IsUnreadable();
  bool Shrink(const Ruling& ruling);
  bool SendCompanions(const Shipment& shipment);
  void SendCompanion(const Cargo& cargo);
  void SendWorkload(const Shipment& shipment, const Ruling& ruling, const std::string& zones);
  Json OriginPatch(const Ruling& ruling) const;

  const Tracked& workload_;
  const MemberWorkload& here_;
  MemberView& view_;
  const Scene& scene_;
  bool settled_ = true;
  std::optional<Notice> fault_;
  std::vector<Orphan> orphans_;
};

}  // namespace berth::federation
