#pragma once

#include <vector>

#include "kube/model/object.h"

namespace berth {

// Receives the events of watches. Called from one thread per kind.
class ObjectSink {
 public:
  virtual ~ObjectSink() = default;

  virtual void Apply(ObjectPtr object) = 0;
  virtual void Remove(const Object& object) = 0;
  // These were all the objects of their kind at some moment after `as_of`.
  virtual void Replace(Kind kind, std::vector<ObjectPtr> objects, absl::Time as_of) = 0;
  // The API server lacks that optional kind, or will not show it.
  virtual void Clear(Kind kind, absl::Time as_of) { Replace(kind, {}, as_of); }
  // Whether objects need have no more fields than the model reads. It is asked before each request.
  virtual bool TakesPartialObjects() { return false; }
};

}  // namespace berth
