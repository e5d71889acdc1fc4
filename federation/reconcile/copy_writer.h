#pragma once

#include <optional>

#include "federation/reconcile/workload_state.h"

namespace berth::federation {

// Queues one policy's writes to one writable member, as far as its Delivery allows.
class CopyWriter {
 public:
  enum class Result : uint8_t {
    kInSync,
    kUnderWay,
    kRefused,
    kWithheld,  // By a rollout or a suspension.
  };

  // `from_good` says that what it will be given is of the good revision.
  CopyWriter(const PolicyState& policy, const NamespaceState& state, MemberView& view,
             bool from_good, const ReconcileContext& context);

  // Makes it if the member lacks it, and keeps the labels of one that Berth made. Returns whether
  // it exists.
  bool SendNamespace(const Symbol& ns);
  // `annotations` are beside those of the manifest, which other policies may send too.
  Result SendObject(const DesiredObject& desired, const Json& annotations = Json::object());
  bool Send(Write write);
  void MarkOutOfSync(const ObjectId& id);
  void Fail(Notice fault);

  bool is_suspended() const { return delivery_ == Delivery::kSuspended; }
  bool may_create() const { return may_create_; }
  bool may_update() const { return may_update_; }
  // Whether it needed no write.
  bool in_sync() const { return in_sync_; }
  const std::optional<Notice>& fault() const { return fault_; }

 private:
  void KeepClass(const ObjectId& id, const Unstructured& live, Json& manifest) const;

  const PolicyState& policy_;
  const NamespaceState& state_;
  MemberView& view_;
  const ReconcileContext& context_;
  const Delivery delivery_;
  const bool may_update_;
  const bool may_create_;
  bool in_sync_ = true;
  std::optional<Notice> fault_;
};

}  // namespace berth::federation
