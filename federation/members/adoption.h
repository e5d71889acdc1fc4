#pragma once

#include <map>
#include <string>

#include "kube/client/client.h"
#include "kube/decode/served_kind.h"

// The copies that hubs have made in a member, each labelled with its hub's identity.
namespace berth::federation {

// How many each hub has there. A kind that cannot be listed is not counted.
std::map<std::string, int64_t> CountCopiesByHub(const Client& member);

// Gives the copies of the hub `from` to the hub `to`, and returns how many there were. Only their
// own metadata changes, so no pod restarts. Each Job then counts as a run of the Job that `to` has.
absl::StatusOr<int64_t> AdoptCopies(const Client& member, const std::string& from,
                                    const std::string& to,
                                    std::span<const ServedKindPtr> further_kinds);

}  // namespace berth::federation
