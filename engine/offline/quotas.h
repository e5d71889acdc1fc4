#pragma once

#include <optional>
#include <vector>

#include "engine/offline/diagnosis.h"
#include "kube/model/policies.h"

namespace berth {

inline constexpr std::string_view kQuotaPlugin = "ResourceQuota";

// What is left of each ResourceQuota, as pods and claims come and go.
class Quotas {
 public:
  // Usage is what a quota's status says, or where it says nothing, that of the objects that exist.
  explicit Quotas(const ClusterView& cluster);

  // Takes an admitted pod, a claim or a workload. Charges nothing if it returns a rejection.
  std::optional<Reason> Charge(const Object& object, int64_t copies = 1);
  void Refund(const Object& object);
  // For a pod that exists, and some of whose ResourceClaims have yet to be made.
  std::optional<Reason> RejectionOfClaims(const Pod& pod) const;
  // How many more such pods would be let in.
  int64_t Room(const Pod& pod) const;
  // Whether one like this pod, which exists, would be let in once it has gone.
  bool WouldReplace(const Pod& pod) const;

 private:
  struct Entry {
    const Quota* quota = nullptr;
    Symbol name;  // As the quota spells it.
    int64_t hard = 0;
    int64_t used = 0;
  };

  int64_t UsageOf(const Entry& entry, const Object& object) const;

  const ClusterView* cluster_;
  absl::flat_hash_map<Symbol, std::vector<Entry>> by_namespace_;
};

// Admits the pod and the claims that would be made for it, and charges nothing. Returns the
// rejection, if there is one.
std::optional<Reason> DryRunAdmission(Pod& pod, Quotas& quotas, const ClusterState& cluster);

}  // namespace berth
