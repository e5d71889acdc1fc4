#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <memory>
#include <string>

#include "kube/model/labels.h"

namespace berth {

enum class Kind : uint8_t {
  kNode,
  kPod,
  kClaim,
  kVolume,
  kStorageClass,
  kCsiDriver,
  kStorageCapacity,
  kVolumeReplica,
  kCsiNode,
  kVolumeAttachment,
  kDeviceClass,
  kResourceSlice,
  kResourceClaim,
  kResourceClaimTemplate,
  kDeviceTaintRule,
  kNamespace,
  kService,
  kReplicaSet,
  kReplicationController,
  kStatefulSet,
  // The rest play no part in scheduling one pod.
  kDeployment,
  kDaemonSet,
  kJob,
  kDisruptionBudget,
  kPriorityClass,
  kLimitRange,
  kQuota,
  kRuntimeClass,
  kAutoscaler,
  kPodGroup,     // Several kinds of the API are read as this one.
  kPluginInput,  // Not of the API: the result of a plugin's watch or query.
  kCount,
};

constexpr bool IsOfDra(Kind kind) {
  return kind >= Kind::kDeviceClass && kind <= Kind::kDeviceTaintRule;
}

struct ObjectKey {
  Symbol ns;  // Empty for kinds that have no namespace.
  Symbol name;

  std::string ToString() const { return ns.empty() ? name.str() : fmt::format("{}/{}", ns, name); }
  auto operator<=>(const ObjectKey&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const ObjectKey& key) {
    return H::combine(std::move(state), key.ns, key.name);
  }
};

// The object's controller.
struct Owner {
  Symbol kind;
  Symbol name;
  Symbol uid;

  bool empty() const { return kind.empty(); }
};

// The part of an API object that scheduling reads. Objects are immutable once shared.
struct Object {
  explicit Object(Kind object_kind) : kind(object_kind) {}

  // Null unless the object is a T.
  template <typename T>
  const T* As() const {
    return kind == T::kKind ? static_cast<const T*>(this) : nullptr;
  }

  Kind kind;
  bool stored = false;  // It came from an API server, and not from a manifest.
  bool deleting = false;
  ObjectKey key;
  Symbol uid;
  std::string version;
  absl::Time created = absl::InfinitePast();
  Labels labels;
  Labels annotations;
  Owner owner;
  // Why Berth could not read all of it; empty if it could. It then holds what could be read.
  Symbol unreadable;
};

template <Kind K>
struct ObjectOf : Object {
  static constexpr Kind kKind = K;
  ObjectOf() : Object(K) {}
};

using ObjectPtr = std::shared_ptr<const Object>;

}  // namespace berth
