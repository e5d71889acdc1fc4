#pragma once

#include "kube/model/object.h"
#include "kube/model/pod.h"

namespace berth {

// The changes that can be made to a cluster: for good through ClusterState, or for the length of a
// scope through WhatIf.
class ClusterWriter {
 public:
  virtual ~ClusterWriter() = default;

  // Adds or replaces an object. A bound pod then counts on its node, in place of any booking.
  virtual void Apply(ObjectPtr object) = 0;
  // Does nothing if there is no such object.
  virtual void Remove(Kind kind, const ObjectKey& key) = 0;

  // Counts the pod on `node` and on no other, whatever its node_name says. No object changes.
  virtual void AddPod(PodPtr pod, const Symbol& node) = 0;
  // Stops counting the pod on its node, if it is on one. No object changes.
  virtual void RemovePod(const Symbol& uid) = 0;

#ifndef BERTH_NO_LEGACY_NAMES
  BERTH_LEGACY_WRITER_MEMBERS
#endif
};

}  // namespace berth
