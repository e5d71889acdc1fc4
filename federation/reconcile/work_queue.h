#pragma once

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "federation/reconcile/unstructured.h"

namespace berth::federation {

// What is due, in the order in which one pass does it. Each comment says what the task's key
// identifies.
enum class Task : uint8_t {
  kRead,              // A namespace of the hub.
  kPlan,              // A workload.
  kDispatchObjects,   // A namespace.
  kDispatch,          // A workload.
  kCleanUp,           // A namespace.
  kUpdateMember,      // A KubeFedCluster.
  kPublishRecord,     // A workload.
  kPublishAddresses,  // A Service or an Ingress.
  kPublishPolicy,     // A policy.
};

// Keys, and never objects, as in any Kubernetes controller: a task starts from the current state,
// and however often it is added it runs once.
class WorkQueue {
 public:
  void Add(Task task, ObjectId key) { due_.emplace(task, std::move(key)); }
  void AddNamespace(Task task, const Symbol& ns) { Add(task, {{ns}}); }

  bool Has(Task task, const ObjectId& key) const { return due_.contains({task, key}); }
  bool HasAny(Task task) const {
    const auto first = due_.lower_bound({task, {}});
    return first != due_.end() && first->first == task;
  }
  bool HasAnyIn(Task task, const Symbol& ns) const {
    const auto first = due_.lower_bound({task, {{ns}}});
    return first != due_.end() && first->first == task && first->second.key.ns == ns;
  }

  // In order, and so by namespace.
  std::vector<ObjectId> Take(Task task) {
    std::vector<ObjectId> keys;
    for (auto next = due_.lower_bound({task, {}}); next != due_.end() && next->first == task;)
      keys.push_back(std::move(due_.extract(next++).value().second));
    return keys;
  }

 private:
  std::set<std::pair<Task, ObjectId>> due_;
};

}  // namespace berth::federation
