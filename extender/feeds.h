#pragma once

#include <deque>
#include <set>
#include <vector>

#include "kube/client/informers.h"

namespace berth {

// What `berth serve` watches: the kinds that scheduling reads, and as optional kinds, those that
// tell the size of a group or guard a victim.
class Feeds {
 public:
  explicit Feeds(ObjectSink& sink);

  std::span<const Informers::Feed> all() const { return feeds_; }

 private:
  // Several kinds fill one table of GroupObjects, so each replaces only its own.
  class GroupSink final : public ObjectSink {
   public:
    GroupSink(const ApiKind& kind, ObjectSink& sink) : kind_(kind), sink_(sink) {}

    void Apply(ObjectPtr object) override;
    void Remove(const Object& object) override;
    void Replace(Kind kind, std::vector<ObjectPtr> objects, absl::Time as_of) override;
    void Clear(Kind kind, absl::Time as_of) override;

   private:
    void KeepOnly(std::vector<ObjectPtr> objects);

    const ApiKind& kind_;
    ObjectSink& sink_;
    std::set<ObjectKey> keys_;
  };

  std::deque<ApiKind> optional_kinds_;
  std::deque<GroupSink> group_sinks_;
  std::vector<Informers::Feed> feeds_;
};

}  // namespace berth
