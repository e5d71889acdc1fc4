#include "federation/members/adoption.h"

#include <nlohmann/json.hpp>

#include "federation/members/join_objects.h"
#include "federation/policy/hub_kinds.h"

namespace berth::federation {
namespace {

// On a hub that is its own member the label is also on the results, which are of other kinds.
absl::Status ListCopies(const Client& member, const ApiKind& kind,
                        absl::FunctionRef<void(ObjectKey, std::string hub)> visit) {
  const absl::Status listed =
      member.List(kind, {.labels = std::string(kHubLabel)}, [&](const Field& copy) {
        const Field metadata = copy["metadata"];
        visit({metadata["namespace"].Name(), metadata["name"].Name()},
              metadata["labels"][kHubLabel].Text());
      });
  return absl::IsNotFound(listed) ? absl::OkStatus() : listed;
}

}  // namespace

std::map<std::string, int64_t> CountCopiesByHub(const Client& member) {
  std::map<std::string, int64_t> counts;
  for (const ApiKind& kind : SentKinds()) {
    ListCopies(member, kind, [&](const ObjectKey&, const std::string& hub) {
      ++counts[hub];
    }).IgnoreError();
  }
  return counts;
}

absl::StatusOr<int64_t> AdoptCopies(const Client& member, const std::string& from,
                                    const std::string& to,
                                    std::span<const ServedKindPtr> further_kinds) {
  nlohmann::json change;
  change["metadata"]["labels"][std::string(kHubLabel)] = to;
  change["metadata"]["annotations"][std::string(kSourceKey)] = nullptr;
  int64_t adopted = 0;
  // The workloads come first, or a running controller would find the rest unneeded.
  std::vector<ApiKind> kinds = FurtherKindsOfEveryMember();
  for (const ServedKindPtr& kind : further_kinds) kinds.push_back(kind->api());
  kinds.insert(kinds.end(), SentKinds().begin(), SentKinds().end());
  for (const ApiKind& kind : kinds) {
    std::vector<ObjectKey> keys;
    BERTH_RETURN_IF_ERROR(ListCopies(member, kind, [&](ObjectKey key, const std::string& hub) {
      if (hub == from) keys.push_back(std::move(key));
    }));
    for (const ObjectKey& key : keys) {
      const absl::Status patched =
          member.Patch(kind, key, PatchType::kMerge, change.dump()).status();
      if (!absl::IsNotFound(patched)) BERTH_RETURN_IF_ERROR(patched);
      adopted += patched.ok() ? 1 : 0;
    }
  }
  return adopted;
}

}  // namespace berth::federation
