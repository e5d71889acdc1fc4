#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "kube/decode/kinds.h"
#include "plugins/api/inputs.h"

// From an object of the API or of a file to what a plugin's watch holds. It does no I/O.
namespace berth {

// "NodeClaim.karpenter.sh", for messages and metrics.
std::string NameOfKind(const Watch& watch);

// Whether the watch is of this kind, in any version.
bool WatchesKind(const Watch& watch, std::string_view api_version, std::string_view kind);

// Cut to the watch's fields. Null if its namespace, name or labels are not those of the watch. An
// object without a namespace is in `default_namespace` if the watch names one.
std::shared_ptr<const WatchedObject> DecodeWatched(const Watch& watch, const Field& object,
                                                   std::string_view default_namespace = "");

// In the place of a watch's objects or a query's samples.
ObjectPtr FailedInput(ObjectKey key, const absl::Status& why);

}  // namespace berth
