#include "engine/offline/dump_gaps.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/decode/kinds.h"

namespace berth {
namespace {

constexpr std::string_view kHowToDump = "`berth snapshot > cluster.json` takes a full one";

bool HasStored(Kind kind, const ClusterView& cluster) {
  return std::ranges::any_of(cluster.objects(kind),
                             [](const auto& entry) { return entry.second->stored; });
}

bool IsDump(const OfflineCluster& offline) {
  return !offline.is_live() && HasStored(Kind::kNode, offline.cluster());
}

// Every cluster has these, and neither `kubectl get all` nor `cluster-info dump` lists them.
bool LooksComplete(const ClusterView& cluster) {
  return HasStored(Kind::kNamespace, cluster) && HasStored(Kind::kPriorityClass, cluster);
}

std::set<Kind> KindsOfMissingObjects(const Pod& pod, const ClusterView& cluster) {
  std::set<Kind> kinds;
  for (const PodClaim& use : pod.claims) {
    const auto* claim = cluster.Find<Claim>({pod.key.ns, use.name});
    if (claim == nullptr) claim = use.ephemeral.get();
    if (claim == nullptr) {
      kinds.insert(Kind::kClaim);
    } else if (!claim->volume.empty()) {
      if (cluster.Find<Volume>({.name = claim->volume}) == nullptr) kinds.insert(Kind::kVolume);
    } else if (claim->storage_class && claim->storage_class->empty()) {
      kinds.insert(Kind::kVolume);
    } else if (cluster.Find<StorageClass>({.name = claim->storage_class.value_or(Symbol())}) ==
               nullptr) {
      kinds.insert(Kind::kStorageClass);
    }
  }
  for (const ResourceClaimRef& ref : pod.resource_claims) {
    kinds.insert({Kind::kDeviceClass, Kind::kResourceSlice});
    const Kind kind = ref.claim.empty() ? Kind::kResourceClaimTemplate : Kind::kResourceClaim;
    if (!cluster.Get(kind, {pod.key.ns, ref.claim.empty() ? ref.claim_template : ref.claim}))
      kinds.insert(kind);
  }
  if (pod.unadmitted && !pod.priority_class.empty() &&
      !pod.priority_class.view().starts_with("system-") &&
      cluster.Find<PriorityClass>({.name = pod.priority_class}) == nullptr)
    kinds.insert(Kind::kPriorityClass);
  return kinds;
}

}  // namespace

std::optional<std::string> NoteOnMissingKinds(const Pod& pod, const OfflineCluster& offline) {
  std::vector<std::string> names;
  for (const Kind kind : KindsOfMissingObjects(pod, offline.cluster())) {
    if (!HasStored(kind, offline.cluster())) names.emplace_back(ApiKindOf(kind).name);
  }
  if (names.empty() || offline.is_live() ||
      (!IsDump(offline) && !HasStored(Kind::kPod, offline.cluster())))
    return std::nullopt;
  return fmt::format("The dump has no {} at all, so it may lack {}; {}.", Join(names, " or "),
                     names.size() == 1 ? "that kind" : "those kinds", kHowToDump);
}

std::optional<std::string> NoteOnMissingCustomObject(const Workload& workload,
                                                     const OfflineCluster& offline) {
  if (!IsDump(offline) || offline.Replaced(workload)) return std::nullopt;
  return fmt::format(
      "The dump lacks this {}, so it counts as new or changed; if it exists, add it to the dump.",
      workload.custom_kind);
}

std::optional<std::string> NoteOnMissingClaims(const OfflineCluster& offline) {
  const std::optional<ObjectKey>& pod = offline.pod_with_unknown_devices();
  if (!pod) return std::nullopt;
  return fmt::format(
      "The input does not show the devices of pod {}, so too many may look free; {}.",
      pod->ToString(), kHowToDump);
}

std::optional<std::string> NoteOnMissingPods(const OfflineCluster& offline) {
  const ClusterView& cluster = offline.cluster();
  if (!IsDump(offline) || LooksComplete(cluster)) return std::nullopt;
  std::set<Symbol> namespaces;
  for (const auto& [key, pod] : cluster.objects(Kind::kPod)) {
    if (pod->stored) namespaces.insert(key.ns);
    // `cluster-info dump` takes two by default.
    if (namespaces.size() > 2) return std::nullopt;
  }
  return fmt::format(
      "The dump has {}, so it may lack pods, and nodes then look emptier than they are; {}.",
      namespaces.empty() ? "no Pod"
                         : fmt::format("pods only in {}", fmt::join(namespaces, " and ")),
      kHowToDump);
}

std::optional<std::string> NoteOnMissingBudgets(const OfflineCluster& offline) {
  const ClusterView& cluster = offline.cluster();
  if (!IsDump(offline) || LooksComplete(cluster) || HasStored(Kind::kDisruptionBudget, cluster))
    return std::nullopt;
  return fmt::format("The dump has no PodDisruptionBudget at all, so it may lack that kind; {}.",
                     kHowToDump);
}

}  // namespace berth
