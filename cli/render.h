#pragma once

#include <span>
#include <string>

#include "federation/planner/shipment.h"

namespace berth::cli {

// Writes FOLDER/CLUSTER/NAMESPACE.KIND.NAME.yaml for each parcel, each file whole or not at all,
// and removes the file of a workload that a cluster is no longer to run.
absl::Status WriteParcels(const std::string& folder, std::span<const federation::Parcel> parcels);

}  // namespace berth::cli
