#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "kube/model/cluster_state.h"

namespace berth {

// The objects in YAML or JSON text, read as the file "test.yaml". Other kinds are skipped.
absl::StatusOr<std::vector<ObjectPtr>> ParseObjects(std::string_view text);

// These throw on bad text, which fails the test with the decoder's message.
void ApplyYaml(ClusterState& cluster, std::string_view text);
ObjectPtr ParseObject(Kind kind, std::string_view text);

// The first T in `text`.
template <typename T>
std::shared_ptr<const T> ParseObject(std::string_view text) {
  return std::static_pointer_cast<const T>(ParseObject(T::kKind, text));
}

}  // namespace berth
