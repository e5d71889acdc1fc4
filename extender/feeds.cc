#include "extender/feeds.h"

#include "kube/decode/group_kinds.h"
#include "kube/model/group_object.h"

namespace berth {

Feeds::Feeds(ObjectSink& sink) {
  for (const ApiKind& kind : ApiKinds()) {
    if (kind.scheduling) feeds_.push_back({&kind, &sink});
  }
  for (const Kind kind : {Kind::kJob, Kind::kDisruptionBudget}) {
    optional_kinds_.push_back(ApiKindOf(kind));
    optional_kinds_.back().optional = true;
    feeds_.push_back({&optional_kinds_.back(), &sink});
  }
  for (const ApiKind& kind : GroupKinds()) {
    if (kind.scheduling) feeds_.push_back({&kind, &group_sinks_.emplace_back(kind, sink)});
  }
}

void Feeds::GroupSink::Apply(ObjectPtr object) {
  keys_.insert(object->key);
  sink_.Apply(std::move(object));
}

void Feeds::GroupSink::Remove(const Object& object) {
  keys_.erase(object.key);
  sink_.Remove(object);
}

void Feeds::GroupSink::Replace(Kind /*kind*/, std::vector<ObjectPtr> objects,
                               absl::Time /*as_of*/) {
  auto watched = std::make_shared<GroupObject>();
  watched->key = GroupObject::WatchedKey(GroupSourceOf(kind_));
  objects.push_back(std::move(watched));
  KeepOnly(std::move(objects));
}

void Feeds::GroupSink::Clear(Kind /*kind*/, absl::Time /*as_of*/) { KeepOnly({}); }

void Feeds::GroupSink::KeepOnly(std::vector<ObjectPtr> objects) {
  std::set<ObjectKey> gone = std::exchange(keys_, {});
  for (ObjectPtr& object : objects) {
    gone.erase(object->key);
    Apply(std::move(object));
  }
  for (const ObjectKey& key : gone) {
    GroupObject removed;
    removed.key = key;
    sink_.Remove(removed);
  }
}

}  // namespace berth
