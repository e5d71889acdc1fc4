#pragma once

#include <string_view>

#include "kube/model/pod.h"

// The labels and annotations by which other projects mark a group of pods.
namespace berth::group {

// What a pod says about its group by one of those conventions. It points into the pod.
struct Convention {
  static constexpr std::string_view kIndexedJob = "Job";
  static constexpr std::string_view kKueue = "Kueue";

  std::string_view source;   // One of these two, or of GroupObject's. Empty if it follows none.
  std::string_view name;     // Of the object.
  std::string_view replica;  // Set if each replica of the object is a group.
  Symbol set;                // The pod's replicated Job, role or worker group.
  Symbol size;               // As written, if it is.
  Symbol within;
  bool goes_first = false;
  bool is_leader = false;

  bool IsPodGroup() const;
};

Convention ConventionOf(const Pod& pod);
// The topology that the pod requires of Kueue, for all the pods of its template.
const Symbol& KueueTopologyOf(const Pod& pod);
bool IsPlacedByKueue(const Pod& pod);

}  // namespace berth::group
