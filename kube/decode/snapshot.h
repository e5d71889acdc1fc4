#pragma once

#include <span>
#include <string>
#include <vector>

#include "kube/decode/kinds.h"

namespace berth {

// What plugins read beyond Berth's own. A path has dots between its steps.
struct SnapshotExtras {
  std::vector<std::string> annotations;  // A key may end in "*".
  std::vector<std::string> pod_fields;   // Paths in a pod, and in a workload's template.
  std::vector<std::string> fields;       // Paths in the object itself.
};

// The object as JSON, cut to the fields that Berth reads. Fields are let in by name, so that no new
// API field, environment value, command or other annotation is leaked. Of a
// Kind::kPluginInput it keeps the metadata and the extras.
std::string SnapshotOf(const ApiKind& kind, const Field& object, const SnapshotExtras& extras = {});

// The object as JSON, with nothing but what is at these paths.
std::string OnlyFields(const Field& object, std::span<const std::string> paths);

}  // namespace berth
