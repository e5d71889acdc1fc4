#include "kube/model/free_volumes.h"

#include <algorithm>

namespace berth {
namespace {

// The one that the fewest nodes are likely to meet. Null if the term demands no value of a label.
const Requirement* NarrowestOf(const NodeSelectorTerm& term) {
  const Requirement* narrowest = nullptr;
  const auto width = [](const Requirement& each) {
    const std::string_view key = each.key.view();
    return std::pair(!key.ends_with("hostname") && !key.ends_with("node"), !key.ends_with("zone"));
  };
  for (const Requirement& each : term.labels.requirements) {
    if (each.op == Operator::kIn && (narrowest == nullptr || width(each) < width(*narrowest)))
      narrowest = &each;
  }
  return narrowest;
}

}  // namespace

std::vector<FreeVolumes::BucketKey> FreeVolumes::KeysOf(const Volume& volume) {
  const Symbol& of_class = volume.storage_class;
  if (!volume.claim.name.empty())
    return {{Scope::kClaim, of_class, volume.claim.ns, volume.claim.name}};
  std::vector<BucketKey> keys = {{Scope::kAll, of_class, {}, {}}};
  const auto add = [&](Scope scope, const Symbol& key, const Symbol& value) {
    keys.emplace_back(scope, of_class, key, value);
  };
  if (!volume.node_affinity) {
    add(Scope::kNoLabel, {}, {});
    return keys;
  }
  for (const NodeSelectorTerm& term : volume.node_affinity->terms) {
    const Requirement* narrowest = NarrowestOf(term);
    if (narrowest == nullptr) {
      add(Scope::kNoLabel, {}, {});
      continue;
    }
    for (const Symbol& value : narrowest->values) add(Scope::kLabel, narrowest->key, value);
  }
  return keys;
}

void FreeVolumes::Add(const Volume& volume) {
  for (const BucketKey& key : KeysOf(volume)) {
    const auto [bucket, added] = buckets_.try_emplace(key);
    if (added && std::get<Scope>(key) == Scope::kLabel) ++label_keys_[std::get<2>(key)];
    bucket->second[{volume.bytes, volume.key.name}] = &volume;
  }
}

void FreeVolumes::Remove(const Volume& volume) {
  for (const BucketKey& key : KeysOf(volume)) {
    const auto bucket = buckets_.find(key);
    if (bucket == buckets_.end()) continue;
    bucket->second.erase({volume.bytes, volume.key.name});
    if (!bucket->second.empty()) continue;
    buckets_.erase(bucket);
    if (std::get<Scope>(key) == Scope::kLabel && --label_keys_[std::get<2>(key)] == 0)
      label_keys_.erase(std::get<2>(key));
  }
}

const Volume* FreeVolumes::Smallest(const BucketKey& key, const Claim& claim, Accept accept) const {
  const auto bucket = buckets_.find(key);
  if (bucket == buckets_.end()) return nullptr;
  const auto found =
      std::find_if(bucket->second.lower_bound({claim.bytes, {}}), bucket->second.end(),
                   [&](const auto& entry) { return accept(*entry.second); });
  return found != bucket->second.end() ? found->second : nullptr;
}

const Volume* FreeVolumes::ReservedFor(const Claim& claim, const Symbol& storage_class,
                                       Accept accept) const {
  return Smallest({Scope::kClaim, storage_class, claim.key.ns, claim.key.name}, claim, accept);
}

const Volume* FreeVolumes::Anywhere(const Claim& claim, const Symbol& storage_class,
                                    Accept accept) const {
  return Smallest({Scope::kAll, storage_class, {}, {}}, claim, accept);
}

const Volume* FreeVolumes::On(const Node& node, const Claim& claim, const Symbol& storage_class,
                              Accept accept) const {
  const auto will_do = [&](const Volume& volume) {
    return accept(volume) && volume.AffinityAllows(node);
  };
  const Volume* best = Smallest({Scope::kNoLabel, storage_class, {}, {}}, claim, will_do);
  for (const auto& [key, buckets] : label_keys_) {
    const Symbol* value = node.labels.Find(key);
    const Volume* near = value != nullptr
                             ? Smallest({Scope::kLabel, storage_class, key, *value}, claim, will_do)
                             : nullptr;
    if (near != nullptr &&
        (best == nullptr || std::tie(near->bytes, near->key) < std::tie(best->bytes, best->key)))
      best = near;
  }
  return best;
}

}  // namespace berth
