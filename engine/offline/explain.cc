#include "engine/offline/explain.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "engine/alike.h"
#include "engine/offline/admission.h"
#include "engine/offline/dump_gaps.h"
#include "engine/offline/ignored_rules.h"
#include "engine/offline/uncreated_pods.h"
#include "engine/unreadable.h"
#include "kube/model/describe.h"
#include "kube/model/pod_volumes.h"

namespace berth {
namespace {

constexpr size_t kMaxGroupsInFull = 10;
constexpr int32_t kHighestUserPriority = 1'000'000'000;

std::string Evictions(const Preemption& preemption) {
  constexpr size_t kMaxNamed = 3;
  std::vector<std::string> victims;
  for (const PodPtr& victim : preemption.victims) {
    if (victims.size() < kMaxNamed) victims.push_back(victim->key.ToString());
  }
  const size_t others = preemption.victims.size() - victims.size();
  std::set<Symbol> nodes;
  for (const PodPtr& victim : preemption.victims) nodes.insert(victim->node_name);
  return fmt::format(
      "preemption would evict {}{} from {}{}", Join(victims, ", "),
      others > 0 ? fmt::format(" and {} more", others) : "",
      nodes.size() == 1 ? "node " + nodes.begin()->str() : Count(std::ssize(nodes), "node"),
      preemption.budget_violations > 0 ? ", against a PodDisruptionBudget" : "");
}

std::optional<std::string> NoteOnBerthOnly(const Diagnosis& diagnosis, const Profile& profile) {
  std::set<Symbol> plugins;
  size_t nodes = 0;
  for (const Diagnosis::Group& group : diagnosis.groups) {
    const std::vector<Reason>& reasons = diagnosis.nodes[group.first].reasons;
    if (std::ranges::count(reasons, Origin::kStock, &Reason::origin) > 0) continue;
    nodes += group.size;
    for (const Reason& reason : reasons) plugins.insert(reason.plugin);
  }
  // An autoscaler adds nodes for the members that are left over.
  if (nodes == 0 || diagnosis.group_lacks_nodes) return std::nullopt;
  return fmt::format(
      "On {}, only the extender refuses ({}). kube-scheduler's own filters pass there, so "
      "{}a node autoscaler will add no node.",
      Count(static_cast<int64_t>(nodes), "node"), fmt::join(plugins, ", "),
      profile.evicts ? "" : "preemption will evict nothing for it, and ");
}

std::optional<std::string> NoteOnState(const Pod& pod, bool schedulable,
                                       const ClusterView& cluster) {
  if (pod.finished) return "The pod has finished. This is how a copy of it would fare.";
  if (pod.started)
    return fmt::format(
        "The pod is not Pending: it runs on {}. This is how it would fare if it were made again.",
        pod.node_name);
  if (!pod.start_error.empty()) {
    return fmt::format(
        "Scheduling is not the cause: the pod is bound to {}, where a container is "
        "waiting with {}. See the pod's events.",
        pod.node_name, pod.start_error);
  }
  if (!pod.node_name.empty() && pod.stored && pod.scheduled_at != pod.created &&
      cluster.FindNode(pod.node_name.view()) != nullptr)
    return fmt::format("The pod is bound to {}, and has not started there.", pod.node_name);
  if (!pod.node_name.empty()) {
    const bool exists = cluster.FindNode(pod.node_name.view()) != nullptr;
    return fmt::format(
        "spec.nodeName is set, which bypasses the scheduler: {}.",
        exists ? fmt::format("it is for the kubelet of {} to start the pod or reject it, so see "
                             "the pod's events",
                             pod.node_name)
               : fmt::format("there is no node {}, so no kubelet will ever start the pod",
                             pod.node_name));
  }
  if (pod.gated_by_berth)
    return fmt::format("Berth keeps the scheduling gate {} on the pod until it fits.",
                       names::kWaitingGate);
  if (!pod.nominated_node.empty())
    return fmt::format("The pod is nominated for node {}.", pod.nominated_node);
  if (schedulable &&
      pod.unschedulable_message.view().find("Berth reservation: ") != std::string_view::npos) {
    return fmt::format("Only berth serve knows its reservations, and kube-scheduler said: {}",
                       pod.unschedulable_message);
  }
  if (schedulable && !pod.unschedulable_message.empty()) {
    return fmt::format(
        "The cluster may have changed, or the input may lack something, since kube-scheduler said: "
        "{}",
        pod.unschedulable_message);
  }
  return std::nullopt;
}

std::optional<PastDecision> PastDecisionOf(const Pod& pod, const Profiles& profiles) {
  if (pod.node_name.empty() || !pod.stored) return std::nullopt;
  PastDecision past{pod.node_name, pod.scheduled_at};
  const Symbol* text = pod.annotations.Find(names::kDecision);
  if (text == nullptr) {
    past.why_gone =
        profiles.IsBerths(pod.scheduler_name)
            ? fmt::format("its annotation {} is gone, or was never written", names::kDecision)
            : fmt::format("its scheduler is {}, and not Berth", pod.scheduler_name);
    return past;
  }
  absl::StatusOr<DecisionRecord> record = DecisionRecord::Parse(text->view());
  if (!record.ok()) {
    past.why_gone = fmt::format("its annotation {} cannot be read: {}", names::kDecision,
                                Message(record.status()));
  } else if (record->nodes[0] != pod.node_name || record->profile != pod.scheduler_name) {
    past.why_gone = fmt::format("its annotation {} was copied from another pod", names::kDecision);
  } else {
    past.record = *std::move(record);
  }
  return past;
}

std::optional<std::string> HolderOf(const Explanation& explanation, const ClusterView& cluster) {
  const Pod& pod = *explanation.pod;
  if (pod.started || pod.finished) return std::nullopt;
  if (explanation.rejected && !pod.owner.empty() && cluster.Find<Pod>(pod.key) == nullptr)
    return fmt::format("admission, which keeps {} from creating it",
                       WorkloadId::Of(pod).ToString());
  if (!pod.start_error.empty()) {
    const bool pull = pod.start_error.view().find("Image") != std::string_view::npos;
    return fmt::format("{} on {}: {}", pull ? "an image pull" : "the kubelet", pod.node_name,
                       pod.start_error);
  }
  if (std::ranges::any_of(pod.gates,
                          [](auto& g) { return g.view().starts_with("kueue.x-k8s.io/"); })) {
    const Symbol queue = pod.labels[Symbol("kueue.x-k8s.io/queue-name")];
    return fmt::format("Kueue, which has not admitted it{}{}",
                       queue.empty() ? "" : " from the queue ", queue);
  }
  if (!pod.gates.empty()) return fmt::format("the scheduling gate {}", pod.gates.front());
  const std::vector<NodeReport>& nodes = explanation.diagnosis.nodes;
  if (!nodes.empty() && !nodes[0].feasible() &&
      nodes[0].reasons[0].plugin == kUnknownSchedulerPlugin) {
    return fmt::format("the scheduler {}, which Berth does not know",
                       Quoted(pod.scheduler_name.view()));
  }
  if (std::ranges::any_of(pod.request.devices, IsAccountedByHami, &DeviceRequest::resource) &&
      !explanation.schedulable())
    return "a resource of another scheduler, HAMi's";
  const PodVolumes volumes = cluster.Track<VolumeAssumptions>().Resolve(pod);
  if (volumes.errors.empty() || explanation.rejected) return std::nullopt;
  return "its claim " + Quoted(volumes.errors.front().claim.view());
}

bool IsExplainedLike(const Pod& pod, const Pod& other, const OfflineCluster& offline) {
  // A nominated pod's room counts against every pod but itself.
  return AreScheduledAlike(pod, other, offline.profiles().For(pod), offline.cluster()) &&
         pod.nominated_node.empty() && !pod.unadmitted == !other.unadmitted &&
         pod.start_error == other.start_error &&
         pod.unschedulable_message == other.unschedulable_message;
}

// The causes on the node that comes nearest to passing.
std::string SummaryOf(const Explanation& explanation) {
  const Diagnosis& diagnosis = explanation.diagnosis;
  if (explanation.schedulable())
    return explanation.held_by ? "held by " + *explanation.held_by : "nothing is in the way now";
  std::vector<std::string> causes;
  for (const NodeReport& node : std::span(diagnosis.nodes).first(diagnosis.nodes.empty() ? 0 : 1)) {
    for (const Reason& reason : node.reasons) {
      if (std::ranges::count(causes, reason.cause) == 0) causes.push_back(reason.cause);
    }
  }
  return Join(causes, "; ");
}

PodPtr Admitted(const PodPtr& pod, const ClusterState& cluster) {
  if (!pod->unadmitted) return pod;
  auto admitted = std::make_shared<Pod>(*pod);
  Admit(*admitted, cluster);
  return admitted;
}

void RejectEverywhere(const Reason& rejection, Diagnosis& diagnosis) {
  for (NodeReport& node : diagnosis.nodes) {
    node.reasons.insert(node.reasons.begin(), rejection);
    node.scores.clear();
    node.total = 0;
  }
  if (diagnosis.feasible > 0)
    diagnosis.groups.insert(diagnosis.groups.begin(), {0, diagnosis.feasible});
  diagnosis.feasible = 0;
}

}  // namespace

std::optional<Preemption> Explainer::PreemptionFor(const SchedulingUnit& unit) {
  const Profile& profile = profiles_.For(*unit.pod);
  return unit.is_group() && (unit.together || profile.evicts)
             ? FindOwnPreemption(unit, profile, budgets_, cluster_)
             : FindPreemption(unit.pod, profile, budgets_, cluster_);
}

std::optional<Fix> Explainer::RaisePriority(const SchedulingUnit& unit) {
  const Pod& pod = *unit.pod;
  const auto with_priority = [&](int32_t priority) {
    SchedulingUnit urgent = unit;
    for (SchedulingUnit::Member& member : urgent.members) {
      auto raised = std::make_shared<Pod>(*member.pod);
      raised->priority = std::max(raised->priority, priority);
      raised->preempts = true;
      member.pod = raised;
      if (raised->uid == pod.uid) urgent.pod = raised;
    }
    return PreemptionFor(urgent);
  };
  const std::optional<Preemption> at_most = with_priority(kHighestUserPriority);
  if (!at_most) return std::nullopt;
  // With only the priority that those victims call for, the choice may be another.
  const int32_t priority = std::max(pod.priority, at_most->victims.front()->priority + 1);
  const std::optional<Preemption> at_least = with_priority(priority);
  const auto would_wait_instead = [&](const PodPtr& victim) {
    return AreOfOneWorkload(*victim, pod) || victim->BelongsToNode();
  };
  if (!at_least || std::ranges::any_of(at_least->victims, would_wait_instead)) return std::nullopt;
  return Fix{.steps = {fmt::format("give it a PriorityClass of {} or more that may preempt: {}",
                                   priority, Evictions(*at_least))},
             .nodes = 1,
             .gives_up = true};
}

void Explainer::AddFixes(Explanation& explanation, std::span<const PodPtr> others) {
  if (explanation.rejected || explanation.schedulable()) return;
  const Pod& pod = *explanation.pod;
  WhatIf what_if(cluster_);
  what_if.RemovePod(pod.uid);
  std::vector<PodPtr> pods = {explanation.pod};
  pods.insert(pods.end(), others.begin(), others.end());
  const SchedulingUnit unit = UnitToExplain(explanation.pod, profiles_.For(pod), cluster_);
  const bool all_or_none = unit.is_group() && unit.together;
  for (const SchedulingUnit::Member& member :
       all_or_none ? unit.members : std::vector<SchedulingUnit::Member>()) {
    if (std::ranges::count(pods, member.pod->uid, &Pod::uid) == 0) pods.push_back(member.pod);
  }
  std::vector<Fix>& fixes = explanation.fixes;
  fixes = FindFixes(pods, explanation.diagnosis, {profiles_, budgets_, cluster_});
  if (all_or_none)
    std::erase_if(
        fixes, [&](const Fix& fix) { return unit.absent > 0 || fix.pods < unit.members.size(); });
  explanation.preemption = PreemptionFor(unit);
  if (explanation.preemption) {
    fixes.insert(fixes.begin(), {.steps = {"wait: " + Evictions(*explanation.preemption)},
                                 .nodes = 1,
                                 .of_pods = pods.size()});
    fixes.resize(std::min(fixes.size(), kMaxFixes));
  } else if (fixes.size() < kMaxFixes && others.empty()) {
    if (std::optional<Fix> fix = RaisePriority(unit)) fixes.push_back(*std::move(fix));
  }
}

absl::StatusOr<Explanation> Explainer::FindCauses(PodPtr pod,
                                                  const std::optional<Reason>& rejection) {
  WhatIf what_if(cluster_);
  what_if.RemovePod(pod->uid);
  const std::optional<std::string> bound_note = NoteOnState(*pod, false, cluster_);
  std::optional<PastDecision> past_decision = PastDecisionOf(*pod, profiles_);
  if (pod->started && !pod->BelongsToNode()) {
    auto again = std::make_shared<Pod>(*pod);
    again->node_name = {};
    pod = std::move(again);
  }
  const Profile& profile = profiles_.For(*pod);
  Explanation explanation{.pod = pod,
                          .profile = profile.scheduler_name,
                          .past_decision = std::move(past_decision),
                          .rejected = rejection.has_value(),
                          .not_judged = WhyNotJudgedOffline(*pod, cluster_)};
  explanation.unmodelled_feature =
      UnmodelledFeatureOf(*pod, profile.group_plugin != nullptr, cluster_);
  explanation.unmodelled =
      !explanation.unmodelled_feature.empty() || explanation.not_judged.has_value();
  BERTH_ASSIGN_OR_RETURN(explanation.diagnosis, Diagnose(*pod, profile, cluster_));
  std::vector<std::string>& notes = explanation.notes;
  if (auto note = bound_note ? bound_note : NoteOnState(*pod, explanation.schedulable(), cluster_))
    notes.push_back(*std::move(note));
  if (pod->unadmitted && !pod->unadmitted->runtime_class.empty() &&
      cluster_.objects(Kind::kRuntimeClass).empty()) {
    notes.push_back(fmt::format("The input has no RuntimeClass, so what {} adds is not counted.",
                                pod->unadmitted->runtime_class));
  }
  for (const std::string& rule : IgnoredRules(*pod, profile))
    notes.push_back(fmt::format("Warning: {}.", rule));
  if (auto note = NoteOnMissingKinds(*pod, offline_)) notes.push_back(*std::move(note));
  if (auto note = dra::MayUseDevices(*pod, cluster_) ? NoteOnMissingClaims(offline_) : std::nullopt)
    notes.push_back(*std::move(note));
  if (cluster_.nodes().empty()) notes.emplace_back("The cluster has no nodes.");
  std::ranges::move(std::exchange(explanation.diagnosis.notes, {}), std::back_inserter(notes));
  if (rejection) {
    RejectEverywhere(*rejection, explanation.diagnosis);
    notes.emplace_back(rejection->plugin == kQuotaPlugin
                           ? "No node would help: raise the ResourceQuota, or free some of it."
                           : "No node would help: change the pod, or the object that rejects it.");
  } else if (!explanation.schedulable()) {
    if (auto note = NoteOnBerthOnly(explanation.diagnosis, profile))
      notes.push_back(*std::move(note));
  }
  explanation.held_by = HolderOf(explanation, cluster_);
  return explanation;
}

absl::StatusOr<Explanation> Explainer::AdmitAndFindCauses(const PodPtr& pod) {
  if ((!pod->unadmitted && !dra::MayUseDevices(*pod, cluster_)) || !pod->node_name.empty())
    return FindCauses(pod, std::nullopt);
  if (!quotas_) quotas_.emplace(cluster_);
  if (!pod->unadmitted) return FindCauses(pod, quotas_->RejectionOfClaims(*pod));
  auto admitted = std::make_shared<Pod>(*pod);
  const std::optional<Reason> rejection = DryRunAdmission(*admitted, *quotas_, cluster_);
  return FindCauses(std::move(admitted), rejection);
}

absl::StatusOr<Explanation> Explainer::Explain(std::span<const PodPtr> pods) {
  BERTH_ASSIGN_OR_RETURN(Explanation explanation, FindCauses(pods.front(), std::nullopt));
  AddFixes(explanation, pods.subspan(1));
  return explanation;
}

absl::Status Explainer::ExplainEach(std::span<const PodPtr> pods,
                                    absl::FunctionRef<void(const Pod&, Explanation&)> visit) {
  Explanation explanation;
  for (size_t i = 0; i < pods.size(); ++i) {
    if (i == 0 || !IsExplainedLike(*pods[i], *pods[i - 1], offline_)) {
      BERTH_ASSIGN_OR_RETURN(explanation, AdmitAndFindCauses(pods[i]));
      AddFixes(explanation);
    }
    visit(*pods[i], explanation);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<PodsByCause>> Explainer::GroupByCause(std::span<const PodPtr> pods,
                                                                 const Progress& progress) {
  struct Members {
    PodsByCause group;
    std::vector<PodPtr> pods;
  };
  std::map<std::string, Members> by_causes;
  Members* members = nullptr;
  for (size_t i = 0; i < pods.size(); ++i) {
    if (progress) progress(i, pods.size());
    if (i == 0 || !IsExplainedLike(*pods[i], *pods[i - 1], offline_)) {
      BERTH_ASSIGN_OR_RETURN(const Explanation explanation, AdmitAndFindCauses(pods[i]));
      const std::string summary = SummaryOf(explanation);
      // What helps a pod depends on its profile and on whom it may preempt.
      const Pod& pod = *explanation.pod;
      const std::string key =
          fmt::format("{} {} {} {}", explanation.profile, pod.priority, pod.preempts, summary);
      members = &by_causes.try_emplace(key, Members{{{}, explanation.schedulable(), summary}})
                     .first->second;
    }
    members->group.pods.push_back(pods[i]->key);
    members->pods.push_back(pods[i]);
  }
  std::vector<Members> sorted;
  sorted.reserve(by_causes.size());
  for (auto& [key, each] : by_causes) sorted.push_back(std::move(each));
  std::ranges::sort(sorted, {}, [](const Members& each) {
    return std::tuple(each.group.schedulable, -std::ssize(each.pods), each.group.pods[0]);
  });
  std::vector<PodsByCause> groups;
  for (auto& [group, all] : sorted) {
    if (groups.size() < kMaxGroupsInFull) {
      BERTH_ASSIGN_OR_RETURN(group.explanation, AdmitAndFindCauses(all.front()));
      for (PodPtr& pod : all) pod = Admitted(pod, cluster_);
      AddFixes(*group.explanation, std::span(all).subspan(1));
    }
    groups.push_back(std::move(group));
  }
  return groups;
}

std::vector<PodPtr> PendingPods(OfflineCluster& offline) {
  std::vector<PodPtr> pods;
  for (const ObjectPtr& object : offline.to_schedule()) {
    if (object->kind == Kind::kPod) pods.push_back(std::static_pointer_cast<const Pod>(object));
  }
  const auto unbound = std::ssize(pods);
  const ClusterView& cluster = offline.cluster();
  cluster.ForEach<Pod>([&](const Pod& pod) {
    const PlacedPod* placement =
        pod.started || pod.deleting ? nullptr : cluster.FindPlacement(pod.uid);
    if (placement != nullptr && (!placement->node->exists() || !pod.start_error.empty() ||
                                 (pod.unready && !MultiAttachErrors(pod, cluster).empty())))
      pods.push_back(placement->pod);
  });
  std::ranges::sort(pods.begin() + unbound, pods.end(), {}, &Pod::key);
  std::ranges::move(UncreatedPods(offline), std::back_inserter(pods));
  return pods;
}

}  // namespace berth
