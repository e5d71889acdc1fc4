#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kube/client/client.h"
#include "kube/model/node.h"

// The members that a hub knows.
namespace berth::federation {

// A KubeFedCluster.
struct Registration {
  Symbol name;
  std::string id;  // Empty unless `join` made it.
  std::string endpoint;
  Labels labels;
  std::vector<Taint> taints;
  bool leaving = false;
  bool cordoned = false;
  bool draining = false;

  // What the controller last saw.
  std::optional<bool> ready;
  std::string message;
  bool failed_over = false;
  std::string orphans;       // The first few.
  std::string drain_reason;  // These two of the condition Drained.
  std::string drain_message;
  std::string region;
  int64_t nodes = 0;
  Labels allocatable;
  Labels free;
  absl::Time observed_at = absl::InfinitePast();

  bool IsCluster(std::string_view its_id, std::string_view its_endpoint) const {
    return id == its_id || endpoint == its_endpoint;
  }
};

// By name.
absl::StatusOr<std::vector<Registration>> ListRegistrations(const Client& hub);
// Null if there is none.
const Registration* FindRegistration(std::span<const Registration> registrations,
                                     std::string_view name);
absl::Status NoSuchMember(std::span<const Registration> registrations, std::string_view name);

// Fails as NoSuchMember does.
absl::StatusOr<Registration> ReadRegistration(const Client& hub, std::string_view name);

// With the credentials that the hub holds for it.
absl::StatusOr<Client> OpenMember(const Client& hub, const Symbol& name, absl::Duration timeout);

// Says so if the controller's Lease shows that none runs. Otherwise empty.
std::string MissingController(const Client& hub);

}  // namespace berth::federation
