#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <map>
#include <tuple>
#include <vector>

#include "kube/model/storage.h"

namespace berth {

// The volumes that no claim has bound, indexed by their class and by a label that their node
// affinity demands. So a node is tried only against the volumes near it.
class FreeVolumes {
 public:
  using Accept = absl::FunctionRef<bool(const Volume&)>;

  void Add(const Volume& volume);
  void Remove(const Volume& volume);

  // Each is the smallest of the class that has the claim's size and that `accept` takes. Of equal
  // ones it is the first by name. Null if there is none.
  const Volume* ReservedFor(const Claim& claim, const Symbol& storage_class, Accept accept) const;
  // These two are among the volumes without a claimRef.
  const Volume* Anywhere(const Claim& claim, const Symbol& storage_class, Accept accept) const;
  const Volume* On(const Node& node, const Claim& claim, const Symbol& storage_class,
                   Accept accept) const;

 private:
  using Bucket = std::map<std::pair<int64_t, Symbol>, const Volume*>;  // By size and name.
  enum class Scope : uint8_t { kClaim, kAll, kLabel, kNoLabel };
  // The class, and a claim's key or a label.
  using BucketKey = std::tuple<Scope, Symbol, Symbol, Symbol>;

  static std::vector<BucketKey> KeysOf(const Volume& volume);
  const Volume* Smallest(const BucketKey& key, const Claim& claim, Accept accept) const;

  absl::flat_hash_map<BucketKey, Bucket> buckets_;
  std::map<Symbol, int64_t> label_keys_;  // With how many buckets each has.
};

}  // namespace berth
