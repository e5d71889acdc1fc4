#include "engine/rebalance/movable.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "engine/namespace_label.h"
#include "engine/offline/admission.h"
#include "engine/offline/replicas.h"
#include "engine/replacement.h"

namespace berth::rebalance {
namespace {

constexpr int32_t kSystemCriticalPriority = 2'000'000'000;
constexpr std::string_view kNoController = "no controller is known to replace it";

std::string_view WhyDataStays(const Pod& pod, const MoveRules& rules) {
  if (std::ranges::any_of(pod.claims, [](const PodClaim& use) { return !!use.ephemeral; }) ||
      pod.writes_inline_csi)
    return "its ephemeral volume would be lost";
  if (pod.annotations[names::kSafeToEvict] == "true") return {};
  if (pod.has_host_path) return "it mounts a hostPath";
  if (pod.has_empty_dir && !rules.delete_emptydir_data)
    return "its emptyDir would be lost; --delete-emptydir-data allows that";
  return {};
}

}  // namespace

std::string_view WhyPodStays(const Pod& pod, const MoveRules& rules) {
  static const Symbol kPrefersNoEviction("descheduler.alpha.kubernetes.io/prefer-no-eviction");
  if (!rules.ns.empty() && pod.key.ns != rules.ns) return "it is in another namespace";
  if (!pod.unreadable.empty()) return "Berth cannot read it";
  if (pod.owner.kind == "Job") return "its Job would start it again from the beginning";
  if (group::HasPodGroupSpec(pod)) return "it is one of a group";
  if (!ReplicatingKindOf(pod) || pod.BelongsToNode()) return kNoController;
  if (!pod.AsksNotToBeDisrupted().empty() || pod.annotations.Has(kPrefersNoEviction))
    return "it asks not to be disrupted";
  if (pod.priority >= kSystemCriticalPriority) return "its priority is system-critical";
  if (pod.unready || pod.deleting) return "it is not ready";
  if (std::ranges::any_of(pod.resource_claims, [](auto& ref) { return !ref.claim.empty(); }))
    return "it names a ResourceClaim, which keeps its devices";
  return WhyDataStays(pod, rules);
}

std::string_view WhyNodeKeepsItsPods(const Node& node) {
  if (node.not_ready) return "its node is not ready";
  return node.annotations[names::kDoNotDisrupt] == "true" ? "its node asks not to be disrupted"
                                                          : "";
}

bool MayBeFreed(const Node& node) {
  static const Symbol kScaleDownDisabled("cluster-autoscaler.kubernetes.io/scale-down-disabled");
  return node.annotations[kScaleDownDisabled] != "true" && !node.labels.Has(names::kControlPlane) &&
         std::ranges::count(node.taints, names::kControlPlane, &Taint::key) == 0;
}

Movable::Movable(const OfflineCluster& offline, MoveRules rules)
    : offline_(offline),
      cluster_(offline.cluster()),
      rules_(std::move(rules)),
      budgets_(cluster_),
      quotas_(cluster_) {
  cluster_.ForEach<ReplicaSet>([&](const ReplicaSet& set) {
    if (!set.owner.uid.empty() && set.replicas > 0) ++active_sets_[set.owner.uid];
  });
  absl::flat_hash_set<ObjectKey> owners;
  for (const NodeInfo* node : cluster_.nodes()) {
    for (const PodPtr& pod : node->pods()) {
      if (pod->pod_affinity.empty() ||
          (!pod->owner.empty() && !owners.insert({pod->key.ns, pod->owner.name}).second))
        continue;
      for (const PodAffinityTerm& term : pod->pod_affinity) {
        if (term.required() && !term.anti && term.selector)
          required_affinity_.emplace_back(term, pod);
      }
    }
  }
}

std::string_view Movable::WhyStays(const Pod& pod) {
  if (const auto known = by_uid_.find(pod.uid); known != by_uid_.end()) return known->second;
  const std::string_view why = by_uid_[pod.uid] = Decide(pod);
  if (why.empty() || !OccupiesNode(pod)) return why;
  Staying& staying = staying_.try_emplace(why, Staying{why, 0, pod.key}).first->second;
  ++staying.pods;
  staying.example = std::min(staying.example, pod.key);
  return why;
}

std::vector<Movable::Staying> Movable::Summary() const {
  std::vector<Staying> all;
  all.reserve(staying_.size());
  for (const auto& [reason, staying] : staying_) all.push_back(staying);
  std::ranges::sort(all, {},
                    [](const Staying& each) { return std::pair(-each.pods, each.reason); });
  return all;
}

std::string_view Movable::Decide(const Pod& pod) {
  if (const std::string_view why = WhyPodStays(pod, rules_); !why.empty()) return why;
  if (const std::string_view why = WhyTiedToNode(pod); !why.empty()) return why;
  const auto [entry, added] = by_controller_.try_emplace({pod.key.ns, pod.owner.name});
  Siblings& siblings = entry->second;
  if (added) siblings.why_stay = WhyNotSteered(pod);
  if (added && siblings.why_stay.empty()) siblings.why_stay = WhyNoReplacement(pod, siblings.made);
  if (added && siblings.why_stay.empty()) siblings.why_stay = WhyUnsteady(pod);
  if (!siblings.why_stay.empty()) return siblings.why_stay;
  if (siblings.made && !AsksNoMoreThan(*siblings.made, pod)) return kAsksForMore;
  if (siblings.labels != pod.labels) {
    siblings.labels = pod.labels;
    siblings.why_selected_stay = WhySelectedStay(pod);
  }
  return siblings.why_selected_stay;
}

std::string_view Movable::WhyNotSteered(const Pod& pod) const {
  const Workload* controller = ControllerOf(pod, cluster_);
  const PodPtr made = controller != nullptr && controller->pod_template ? controller->pod_template
                                                                        : UnboundCopyOf(pod);
  if (!made->node_name.empty()) return "its template names its node";
  const Profiles& profiles = offline_.profiles();
  if (profiles.IsBerths(made->scheduler_name) ||
      (rules_.as_if_switched && FollowsNamespaceLabel(*made)))
    return {};
  if (!profiles.IsBerths(ProfileByNamespaceLabel(*made, cluster_)))
    return "Berth would not schedule its replacement";
  return rules_.label_works ? "" : "the webhook for its namespace's label is not installed";
}

std::string_view Movable::WhyNoReplacement(const Pod& pod, std::optional<Pod>& made) const {
  const Workload* controller = ControllerOf(pod, cluster_);
  // A dump of nodes and pods has only the ownerReferences to go by.
  if (controller == nullptr)
    return offline_.is_live() || !cluster_.objects(*ReplicatingKindOf(pod)).empty() ? kNoController
                                                                                    : "";
  if (controller->deleting || !controller->pod_template || !controller->unreadable.empty())
    return kNoController;

  const bool admitted = !Admit(made.emplace(*controller->pod_template), cluster_);
  return admitted && quotas_.WouldReplace(pod) ? ""
                                               : "the API server would not admit its replacement";
}

std::string_view Movable::WhyUnsteady(const Pod& pod) const {
  const Workload* controller = ControllerOf(pod, cluster_);
  const auto sets =
      controller != nullptr ? active_sets_.find(controller->owner.uid) : active_sets_.end();
  if (sets != active_sets_.end() && sets->second > 1) return "its workload is in a rollout";
  const std::vector<PodPtr> all = PodsOf(WorkloadId::Of(pod), cluster_);
  for (const PodPtr& each : all) {
    const bool is_outdated =
        controller != nullptr && !controller->update_revision.empty() &&
        each->labels[names::kControllerRevisionHash] != controller->update_revision;
    if (is_outdated || each->owner.name != pod.owner.name) return "its workload is in a rollout";
    if (each->unready || each->node_name.empty()) return "a pod of its workload is not ready";
  }
  const bool is_scaling = controller != nullptr && controller->stored && controller->has_count &&
                          controller->replicas != std::ssize(all);
  return is_scaling ? "its workload has more or fewer pods than it asks for" : "";
}

std::string_view Movable::WhyTiedToNode(const Pod& pod) const {
  const NodeInfo* node = cluster_.FindNode(pod.node_name.view());
  if (node == nullptr) return "its node is not ready";
  if (const std::string_view why = WhyNodeKeepsItsPods(node->node()); !why.empty()) return why;
  for (const PodClaim& use : pod.claims) {
    const auto* claim = cluster_.Find<Claim>({pod.key.ns, use.name});
    const Volume* volume =
        claim != nullptr ? cluster_.Find<Volume>({.name = claim->volume}) : nullptr;
    if (volume == nullptr) return "the volume of its claim is not known";
    // Its node affinity may be missing, and the replacement would then start without the data.
    if (volume->host_path) return "its volume is a hostPath";
  }
  return {};
}

std::string_view Movable::WhySelectedStay(const Pod& pod) const {
  // Each replacement is ready before the next eviction, so one allowed disruption is enough.
  const std::vector<const DisruptionBudget*> covering = budgets_.Covering(pod);
  if (covering.size() > 1) return "two PodDisruptionBudgets cover it";
  for (const DisruptionBudget* budget : covering) {
    if (!budget->unreadable.empty() || budgets_.Allowed(*budget) <= 0)
      return "its PodDisruptionBudget allows no disruption";
  }
  const auto needs_it = [&](const auto& entry) {
    const auto& [term, holder] = entry;
    return (term.namespace_selector || std::ranges::count(term.namespaces, pod.key.ns) > 0) &&
           term.selector->Matches(pod.labels) && !holder->IsSiblingOf(pod);
  };
  return std::ranges::any_of(required_affinity_, needs_it) ? "another pod requires affinity to it"
                                                           : "";
}

}  // namespace berth::rebalance
