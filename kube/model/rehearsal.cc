#include "kube/model/rehearsal.h"

namespace berth {

Rehearsal::~Rehearsal() {
  for (; !undo_.empty(); undo_.pop_back()) undo_.back()();
}

void Rehearsal::Lift(const Symbol& uid) {
  const Placement* placement = cluster_.FindPlacement(uid);
  if (placement == nullptr) return;
  undo_.emplace_back(
      [this, pod = placement->pod, node = placement->node->name()] { cluster_.Place(pod, node); });
  cluster_.Unplace(uid);
}

void Rehearsal::Evict(const Symbol& uid) {
  if (const Placement* placement = cluster_.FindPlacement(uid)) evicted_.push_back(*placement);
  Lift(uid);
}

void Rehearsal::Place(PodPtr pod, const Symbol& node) {
  Lift(pod->uid);
  undo_.emplace_back([this, uid = pod->uid] { cluster_.Unplace(uid); });
  cluster_.Place(std::move(pod), node);
}

void Rehearsal::Apply(ObjectPtr object) {
  if (ObjectPtr before = cluster_.Get(object->kind, object->key)) {
    undo_.emplace_back([this, before = std::move(before)] { cluster_.Apply(before); });
  } else {
    undo_.emplace_back([this, object] { cluster_.Remove(object->kind, object->key); });
  }
  cluster_.Apply(std::move(object));
}

void Rehearsal::Remove(Kind kind, const ObjectKey& key) {
  const ObjectPtr before = cluster_.Get(kind, key);
  if (!before) return;
  undo_.emplace_back([this, before] { cluster_.Apply(before); });
  cluster_.Remove(kind, before->key);
}

}  // namespace berth
