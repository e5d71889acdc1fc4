#pragma once

#include <span>
#include <string>

#include "federation/planner/rendering.h"

namespace berth::cli {

// Writes FOLDER/CLUSTER/NAMESPACE.KIND.NAME.yaml for each object, each file whole or not at all,
// and removes the file of a workload that a cluster is no longer to run.
absl::Status WriteRendered(const std::string& folder,
                           std::vector<federation::RenderedObject> rendered_objects,
                           const federation::Hub& hub);

}  // namespace berth::cli
