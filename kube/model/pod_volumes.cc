#include "kube/model/pod_volumes.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace berth {
namespace {

using Fault = PodVolumes::Fault;

bool IsReservedFor(const Volume& volume, const Claim& claim) {
  return volume.claim == claim.key && (volume.claim_uid.empty() || volume.claim_uid == claim.uid);
}

bool IsOpenTo(const Volume& volume, const Claim& claim) {
  return volume.available && volume.claim.name.empty() &&
         (volume.access_modes & claim.access_modes) == claim.access_modes &&
         (!claim.selector || claim.selector->Matches(volume.labels));
}

}  // namespace

std::string PodVolumes::ClaimError::Describe() const {
  const std::string subject = "claim " + Quoted(claim.view());
  switch (fault) {
    case Fault::kNoClaim:
      return subject + " does not exist";
    case Fault::kDeleting:
      return subject + " is being deleted";
    case Fault::kNoClass:
      return fmt::format("{} names the class {}, which does not exist", subject,
                         Quoted(missing.view()));
    case Fault::kNoVolume:
      return fmt::format("{} names the volume {}, which does not exist", subject,
                         Quoted(missing.view()));
    case Fault::kUnboundImmediate:
      break;
  }
  return subject + " is not bound, and does not wait for a pod";
}

absl::InlinedVector<const Volume*, 4> PodVolumes::MatchOn(const Node& node) const {
  absl::InlinedVector<const Volume*, 4> matches;
  for (const Delayed& claim : delayed) matches.push_back(claim.MatchOn(node, matches));
  return matches;
}

const Volume* PodVolumes::Delayed::MatchOn(const Node& node,
                                           std::span<const Volume* const> except) const {
  const auto is_left = [&](const Volume& volume) {
    return std::ranges::count(except, &volume) == 0;
  };
  if (any_of == nullptr)
    return only != nullptr && only->AffinityAllows(node) && is_left(*only) ? only : nullptr;
  return any_of->free_.On(node, *claim, storage_class->key.name, [&](const Volume& volume) {
    return any_of->IsUsable(volume, *claim) && IsOpenTo(volume, *claim) && is_left(volume);
  });
}

std::string_view PodVolumes::Conflict::Reason() const {
  constexpr std::array<std::string_view, 5> kReasons = {
      "a volume's node affinity excludes the node", "a volume is in another zone",
      "a claim is being provisioned on another node", "no free volume matches a claim",
      "a class's allowedTopologies exclude the node"};
  return kReasons[static_cast<size_t>(why)];
}

PodVolumes::NodeFit PodVolumes::On(const Node& node) const {
  using Why = Conflict::Why;
  NodeFit node_fit;
  for (const Bound& use : bound) {
    if (!use.volume->AffinityAllows(node)) node_fit.conflicts.push_back({Why::kAffinity, &use});
    if (!use.volume->ZoneAllows(node)) node_fit.conflicts.push_back({Why::kZone, &use});
  }
  const auto existing = MatchOn(node);
  for (size_t i = 0; i < existing.size(); ++i) {
    const Delayed& use = delayed[i];
    if (existing[i] != nullptr) continue;
    if (!use.pinned_to.empty() && use.pinned_to != node.name()) {
      node_fit.conflicts.push_back({Why::kPinned, nullptr, &use});
    } else if (!use.storage_class->CanProvision()) {
      node_fit.conflicts.push_back({Why::kNoMatch, nullptr, &use});
    } else if (!use.storage_class->Allows(node)) {
      node_fit.conflicts.push_back({Why::kTopology, nullptr, &use});
    } else {
      node_fit.to_provision.push_back(&use);
    }
  }
  return node_fit;
}

VolumeAssumptions::VolumeAssumptions(const ClusterView& cluster) : cluster_(cluster) {
  cluster.ForEach<Volume>([this](const Volume& v) { ObjectChanged(Kind::kVolume, nullptr, &v); });
}

PodVolumes VolumeAssumptions::Resolve(const Pod& pod) const {
  PodVolumes volumes;
  for (const PodClaim& use : pod.claims) {
    const auto* claim = cluster_.Find<Claim>({pod.key.ns, use.name});
    if (claim == nullptr) claim = use.ephemeral.get();
    if (claim == nullptr) {
      volumes.errors.push_back({Fault::kNoClaim, use.name});
    } else {
      Classify(*claim, volumes);
    }
  }
  std::ranges::sort(volumes.delayed, {},
                    [](const auto& w) { return std::tie(w.claim->bytes, w.claim->key); });
  return volumes;
}

void VolumeAssumptions::Classify(const Claim& claim, PodVolumes& volumes) const {
  const auto fail = [&](Fault fault, const Symbol& missing = {}) {
    volumes.errors.push_back({fault, claim.key.name, missing});
  };
  if (claim.deleting) {
    fail(Fault::kDeleting);
  } else if (!claim.volume.empty()) {
    if (const auto* volume = cluster_.Find<Volume>({.name = claim.volume})) {
      volumes.bound.push_back({&claim, volume});
    } else {
      fail(Fault::kNoVolume, claim.volume);
    }
  } else if (const StorageClass* storage_class = ClassOf(claim);
             storage_class != nullptr && storage_class->waits_for_consumer) {
    volumes.delayed.push_back(Delay(claim, *storage_class));
  } else if (storage_class == nullptr && claim.storage_class && !claim.storage_class->empty()) {
    fail(Fault::kNoClass, *claim.storage_class);
  } else {
    fail(Fault::kUnboundImmediate);
  }
}

PodVolumes::Delayed VolumeAssumptions::Delay(const Claim& claim,
                                             const StorageClass& storage_class) const {
  PodVolumes::Delayed delayed{&claim, &storage_class};
  const auto assumed = by_claim_.find(claim.key);
  if (!claim.selected_node.empty()) {
    delayed.pinned_to = claim.selected_node;
  } else if (assumed == by_claim_.end()) {
    const Volume* best = BestFor(claim, storage_class.key.name);
    if (best != nullptr && IsReservedFor(*best, claim)) {
      delayed.only = best;
    } else if (best != nullptr) {
      delayed.any_of = this;
    }
  } else if (const auto* volume = cluster_.Find<Volume>({.name = assumed->second.volume})) {
    delayed.only = volume;
  } else {
    delayed.pinned_to = assumed->second.node;
  }
  return delayed;
}

const StorageClass* VolumeAssumptions::ClassOf(const Claim& claim) const {
  if (claim.storage_class) return cluster_.Find<StorageClass>({.name = *claim.storage_class});
  const StorageClass* newest = nullptr;
  cluster_.ForEach<StorageClass>([&](const StorageClass& c) {
    if (c.is_default && (newest == nullptr ||
                         std::tie(c.created, newest->key) > std::tie(newest->created, c.key))) {
      newest = &c;
    }
  });
  return newest;
}

bool VolumeAssumptions::IsUsable(const Volume& volume, const Claim& claim) const {
  return !volume.deleting && volume.block == claim.block &&
         !taken_volumes_.contains(volume.key.name);
}

const Volume* VolumeAssumptions::BestFor(const Claim& claim, const Symbol& storage_class) const {
  const Volume* reserved = free_.ReservedFor(claim, storage_class, [&](const Volume& volume) {
    return IsUsable(volume, claim) && IsReservedFor(volume, claim);
  });
  if (reserved != nullptr) return reserved;
  return free_.Anywhere(claim, storage_class, [&](const Volume& volume) {
    return IsUsable(volume, claim) && IsOpenTo(volume, claim);
  });
}

void VolumeAssumptions::PodPlaced(const Pod& pod, const NodeInfo& node) {
  // If the API server shows the pod bound and a claim is not, no scheduler is going to bind it.
  const bool shown_bound = pod.stored && pod.scheduled_at != absl::InfiniteFuture();
  if (pod.claims.empty() || !node.exists() || shown_bound || undoing()) return;
  const PodVolumes volumes = Resolve(pod);
  const auto matches = volumes.MatchOn(node.node());
  for (size_t i = 0; i < matches.size(); ++i) {
    const PodVolumes::Delayed& delayed = volumes.delayed[i];
    SaveForUndo(by_claim_, delayed.claim->key);
    const auto [entry, added] = by_claim_.try_emplace(delayed.claim->key);
    Assumption& assumption = entry->second;
    assumption.pods.insert(pod.uid);
    if (!added) continue;
    assumption.node = node.name();
    assumption.storage_class = delayed.storage_class->key.name;
    assumption.bytes = delayed.claim->bytes;
    if (matches[i] == nullptr) continue;
    assumption.volume = matches[i]->key.name;
    SaveForUndo(taken_volumes_, assumption.volume);
    taken_volumes_.insert(assumption.volume);
  }
}

void VolumeAssumptions::PodRemoved(const Pod& pod, const NodeInfo& /*node*/) {
  if (undoing()) return;
  for (const PodClaim& use : pod.claims) {
    const ObjectKey claim{pod.key.ns, use.name};
    const auto found = by_claim_.find(claim);
    if (found == by_claim_.end()) continue;
    SaveForUndo(by_claim_, claim);
    found->second.pods.erase(pod.uid);
    if (found->second.pods.empty()) Forget(claim);
  }
}

void VolumeAssumptions::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  if (undoing()) return;
  if (kind == Kind::kVolume) {
    SetUnbound(static_cast<const Volume*>(before), false);
    const auto* volume = static_cast<const Volume*>(after);
    if (volume == nullptr) return;
    // A volume is bound a moment before its claim is, and is that claim's candidate meanwhile.
    const auto* claim = cluster_.Find<Claim>(volume->claim);
    if (claim == nullptr || claim->volume.empty()) SetUnbound(volume, true);
  } else if (kind == Kind::kClaim) {
    const auto* claim = static_cast<const Claim*>(after);
    if (claim == nullptr) Forget(before->key);
    if (claim == nullptr || claim->volume.empty()) return;
    Forget(claim->key);
    const auto* volume = cluster_.Find<Volume>({.name = claim->volume});
    if (volume != nullptr && volume->claim == claim->key) SetUnbound(volume, false);
  }
}

void VolumeAssumptions::Forget(const ObjectKey& claim) {
  const auto found = by_claim_.find(claim);
  if (found == by_claim_.end()) return;
  SaveForUndo(by_claim_, claim);
  SaveForUndo(taken_volumes_, found->second.volume);
  taken_volumes_.erase(found->second.volume);
  by_claim_.erase(found);
}

void VolumeAssumptions::SetUnbound(const Volume* volume, bool unbound) {
  if (unbound_volumes_.contains(volume) == unbound) return;
  const auto set = [this, volume](bool to) {
    if (to) {
      unbound_volumes_.insert(volume);
      free_.Add(*volume);
    } else {
      unbound_volumes_.erase(volume);
      free_.Remove(*volume);
    }
  };
  set(unbound);
  OnUndo([set, unbound] { set(!unbound); });
}

}  // namespace berth
