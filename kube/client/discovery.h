#pragma once

#include "kube/client/client.h"
#include "kube/decode/served_kind.h"

// Finding a kind that Berth does not know. Both fail with NotFound if the server has none.
namespace berth {

// In `version` if that has it, and otherwise in the version that the server prefers.
absl::StatusOr<ServedKindPtr> DiscoverKind(const Client& client, std::string_view group,
                                           std::string_view version, std::string_view name);

// In any of kubectl's spellings: CronJob, cronjobs, cj, cronjobs.batch.
absl::StatusOr<ServedKindPtr> DiscoverSpelling(const Client& client, std::string_view written);

}  // namespace berth
