#pragma once

#include "base/status.h"
#include "kube/decode/document.h"

namespace berth {

namespace v1 {
class Configuration;
class ProfileConfig;
}  // namespace v1

// Fills in what `profile` inherits from the one of `shipped` that it extends. Its own plugins keep
// their positions, so that later errors point at them. `written` is its YAML, which alone tells an
// argument that is set to its default from one that is not set. Errors start with the field's path.
absl::Status ExtendProfile(const v1::Configuration& shipped, const Field& written,
                           v1::ProfileConfig& profile);

}  // namespace berth
