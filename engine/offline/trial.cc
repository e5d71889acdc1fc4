#include "engine/offline/trial.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "engine/alike.h"
#include "engine/offline/dump_gaps.h"
#include "engine/offline/ignored_rules.h"
#include "engine/offline/new_node.h"
#include "engine/offline/spreads.h"
#include "kube/model/describe.h"
#include "kube/model/version.h"

namespace berth {
namespace {

using Pending = SimulationReport::Pending;

constexpr size_t kMaxGroupsWithFixes = 10;
constexpr int32_t kNewestKnownMinor = 37;

absl::StatusOr<Symbol> RequireNode(std::string_view name, const ClusterView& cluster) {
  if (cluster.FindNode(name) != nullptr) return Symbol(name);
  std::vector<std::string> valid;
  for (const NodeInfo* node : cluster.nodes()) valid.push_back(node->name().str());
  return Invalid("{}", UnknownName("node", name, valid));
}

absl::StatusOr<std::vector<Diagnosis::Cause>> CausesOf(const Simulation::Unscheduled& unscheduled,
                                                       OfflineCluster& offline) {
  if (unscheduled.reason) return std::vector<Diagnosis::Cause>{{*unscheduled.reason}};
  BERTH_ASSIGN_OR_RETURN(
      const Diagnosis diagnosis,
      Diagnose(*unscheduled.pod, offline.profiles().For(*unscheduled.pod), offline.cluster()));
  if (!diagnosis.groups.empty()) return diagnosis.Causes();
  return std::vector<Diagnosis::Cause>{
      {{Symbol("Cluster"), "there are no nodes", "there are no nodes"}}};
}

// A run of one workload's pods with the same causes is one group.
absl::StatusOr<std::vector<Pending>> ExplainUnscheduled(
    OfflineCluster& offline, std::span<const Simulation::Unscheduled> pods,
    size_t most_with_fixes) {
  const auto message_of = [](const Diagnosis::Cause& cause) -> const std::string& {
    return cause.reason.message;
  };
  std::vector<Pending> groups;
  std::vector<std::span<const Simulation::Unscheduled>> members;
  for (size_t i = 0; i < pods.size(); ++i) {
    const Simulation::Unscheduled& unscheduled = pods[i];
    const Simulation::Unscheduled* before = i > 0 ? &pods[i - 1] : nullptr;
    if (before == nullptr || unscheduled.reason || before->reason ||
        !AreScheduledAlike(*unscheduled.pod, *before->pod, offline.profiles().For(*before->pod),
                           offline.cluster())) {
      BERTH_ASSIGN_OR_RETURN(std::vector<Diagnosis::Cause> causes, CausesOf(unscheduled, offline));
      if (before == nullptr || !unscheduled.pod->IsSiblingOf(*before->pod) ||
          !std::ranges::equal(causes, groups.back().causes, {}, message_of, message_of)) {
        groups.push_back({WorkloadId::Of(*unscheduled.pod), {}, std::move(causes)});
        if (auto note = NoteOnMissingKinds(*unscheduled.pod, offline))
          groups.back().notes.push_back(*std::move(note));
        members.push_back(pods.subspan(i, 0));
      }
    }
    groups.back().pods.push_back(unscheduled.pod->key);
    members.back() = {members.back().data(), members.back().size() + 1};
  }
  std::optional<Explainer> explainer;
  for (size_t i = 0; i < std::min(groups.size(), most_with_fixes); ++i) {
    if (members[i].front().reason) continue;
    if (!explainer) explainer.emplace(offline);
    std::vector<PodPtr> all(members[i].size());
    std::ranges::transform(members[i], all.begin(), &Simulation::Unscheduled::pod);
    BERTH_ASSIGN_OR_RETURN(Explanation explanation, explainer->Explain(all));
    groups[i].fixes = std::move(explanation.fixes);
    groups[i].notes = std::move(explanation.notes);
  }
  return groups;
}

SimulationReport::Fill FillOf(const NodeInfo& node) {
  return {node.name(), node.labels()[names::kZone], node.allocatable(), node.requested()};
}

class Trial {
 public:
  Trial(OfflineCluster& offline, const Scenario& scenario, bool explain, const Progress& progress)
      : offline_(offline),
        cluster_(offline.cluster()),
        scenario_(scenario),
        explain_(explain),
        progress_(progress),
        simulation_(offline.profiles(), offline.cluster(), Quotas(cluster_), progress),
        report_{.unjudged = offline.unjudged(),
                .unjudged_allowed = scenario.allow_unjudged,
                .survive_label = scenario.survive} {
    for (const ObjectPtr& object : offline.to_schedule()) {
      if (!object->stored && IsWorkload(object->kind))
        manifests_.insert(WorkloadId::Of(static_cast<const Workload&>(*object)));
    }
    for (const WorkloadPtr& custom : offline.custom_workloads())
      manifests_.insert(WorkloadId::Of(*custom));
    cluster_.ForEach<Autoscaler>([&](const Autoscaler& hpa) {
      if (!hpa.stored) manifests_.insert({hpa.target_kind, {hpa.key.ns, hpa.target_name}});
    });
  }

  absl::StatusOr<SimulationReport> Run() && {
    if (explain_) ReportGaps();
    const BudgetBaseline baseline =
        scenario_.drain.empty() ? BudgetBaseline() : BaselineOfBudgets(cluster_);
    // Before any node is added, which might have the same labels.
    BERTH_ASSIGN_OR_RETURN(const auto lost, Select("--lose-nodes", scenario_.lose_nodes));
    BERTH_ASSIGN_OR_RETURN(std::vector<Symbol> drained, Select("--drain", scenario_.drain));
    std::erase_if(drained, [&](const Symbol& node) { return std::ranges::count(lost, node) > 0; });
    BERTH_RETURN_IF_ERROR(AddNodes());
    LoseNodes(lost);
    BERTH_RETURN_IF_ERROR(PlayInput());
    if (!drained.empty()) report_.drains = Drain(drained, baseline, simulation_);
    BERTH_RETURN_IF_ERROR(ReportPods(drained));
    if (!scenario_.survive.empty()) BERTH_RETURN_IF_ERROR(Within("--survive", TryOutages()));
    return std::move(report_);
  }

 private:
  bool IsJudged(const WorkloadId& workload) const {
    return !scenario_.only_manifests || manifests_.contains(workload);
  }
  bool IsJudged(const Pod& pod) const {
    return IsJudged(WorkloadId::Of(pod)) || (pod.owner.empty() && !pod.stored);
  }

  absl::StatusOr<std::vector<Symbol>> Select(std::string_view flag, const std::string& selector) {
    return selector.empty() ? std::vector<Symbol>() : Within(flag, SelectNodes(selector, cluster_));
  }

  absl::Status AddNodes() {
    const NodePtr& model = scenario_.like_node;
    if (scenario_.like.empty()) return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(
        const Symbol like,
        model ? model->name() : Within("--like", RequireNode(scenario_.like, cluster_)));
    for (const ObjectPtr& slice : scenario_.like_slices) simulation_.what_if().Apply(slice);
    for (int number = 1; std::ssize(added_) < scenario_.add_nodes;) {
      const Symbol& name = *added_.insert(NewNodeName(like, cluster_, number)).first;
      model ? AddNodeLike(*model, name, simulation_.what_if())
            : AddNodeLike(like, name, simulation_.what_if());
    }
    return absl::OkStatus();
  }

  void LoseNodes(std::span<const Symbol> nodes) {
    for (const Symbol& name : nodes)
      report_.nodes.emplace_back(FillOf(*cluster_.FindNode(name.view()))).lost = true;
    const std::vector<PodMessage> gone = DeleteNodes(nodes, simulation_);
    if (gone.empty()) return;
    report_.notes.push_back(
        fmt::format("{} on the lost nodes would be gone for good, such as {}: {}.",
                    Count(std::ssize(gone), "pod"), gone[0].pod.ToString(), gone[0].message));
  }

  absl::Status PlayInput() {
    BERTH_ASSIGN_OR_RETURN(ReleaseResult release,
                           PlayRelease(offline_, simulation_, scenario_.release));
    report_.has_unverified = release.has_unverified;
    if (release.failed_hook) {
      report_.notes.push_back(
          fmt::format("The release stops at its hook {}. A hook that runs first cannot use the "
                      "release's claims "
                      "or classes, unless those are hooks too.",
                      release.failed_hook->key.ToString()));
    }
    for (RolloutResult& rollout : release.rollouts) {
      if (const WorkloadId id = WorkloadId::Of(*rollout.workload); IsJudged(id))
        report_.rollouts.push_back({.workload = id,
                                    .why_stuck = std::move(rollout.why_stuck),
                                    .unverified = rollout.unverified});
    }
    return absl::OkStatus();
  }

  // Those that are judged, and the victims of those.
  std::vector<Simulation::Unscheduled> JudgedUnscheduled(const Simulation& simulation) const {
    absl::flat_hash_set<ObjectKey> victims;
    for (const Simulation::Eviction& eviction : simulation.evictions()) {
      if (IsJudged(*eviction.by) || victims.contains(eviction.by->key))
        victims.insert(eviction.victim->key);
    }
    std::vector<Simulation::Unscheduled> judged = simulation.unscheduled();
    std::erase_if(judged, [&](const Simulation::Unscheduled& entry) {
      return !IsJudged(*entry.pod) && !victims.contains(entry.pod->key);
    });
    return judged;
  }

  absl::StatusOr<std::vector<Pending>> Group(std::span<const Simulation::Unscheduled> pods,
                                             size_t most_with_fixes) {
    if (explain_) return ExplainUnscheduled(offline_, pods, most_with_fixes);
    std::vector<Pending> one(pods.empty() ? 0 : 1);
    for (const Simulation::Unscheduled& entry : pods) one[0].pods.push_back(entry.pod->key);
    return one;
  }

  // Pods with a selector that Berth cannot evaluate may or may not fit.
  void MoveToUnjudged(std::vector<Simulation::Unscheduled>& unscheduled) {
    std::map<WorkloadId, std::string> reasons;
    std::erase_if(unscheduled, [&](const Simulation::Unscheduled& entry) {
      std::string why =
          dra::PodClaims::Of(*entry.pod, cluster_, dra::AllocatedBy::kSimulation).unjudged;
      if (entry.reason || why.empty()) return false;
      reasons[WorkloadId::Of(*entry.pod)] = std::move(why);
      return true;
    });
    for (auto& [workload, why] : reasons)
      report_.unjudged.push_back({workload.ToString(), std::move(why)});
  }

  absl::Status ReportPods(std::span<const Symbol> drained) {
    report_.attempts = simulation_.attempts();
    report_.placed = simulation_.Placed();
    std::erase_if(report_.placed, [&](const PodPtr& pod) { return !IsJudged(*pod); });
    for (const Simulation::Eviction& eviction : simulation_.evictions()) {
      // One that a rollout had already deleted is no loss.
      if (eviction.victim->deleting && !eviction.victim->stored) continue;
      if (scenario_.only_manifests && !IsJudged(*eviction.by)) continue;
      report_.evictions.push_back(eviction);
      if (scenario_.only_manifests && eviction.not_replaced)
        report_.destroyed.push_back({eviction.victim->key, *eviction.not_replaced});
    }
    std::vector<Simulation::Unscheduled> unscheduled = JudgedUnscheduled(simulation_);
    if (const auto others = std::ssize(simulation_.unscheduled()) - std::ssize(unscheduled)) {
      report_.notes.push_back(
          fmt::format("Outside the manifests, and not judged: {} Pending.", Count(others, "pod")));
    }
    MoveToUnjudged(unscheduled);
    BERTH_ASSIGN_OR_RETURN(report_.pending, Group(unscheduled, kMaxGroupsWithFixes));
    for (const Symbol& node : drained) {
      // Uncordoning it would defeat the drain, so that is no fix.
      const std::string uncordon = "uncordon node " + node.str();
      for (Pending& group : report_.pending) {
        std::erase_if(group.fixes,
                      [&](const Fix& fix) { return std::ranges::count(fix.steps, uncordon) > 0; });
      }
    }
    ReportNodes();
    if (!explain_) return absl::OkStatus();
    report_.spreads = SpreadsOf(report_.placed, unscheduled, cluster_);
    ReportUnknownRuntimeClasses();
    ReportIgnoredRules();
    ReportAssumedChanges();
    return absl::OkStatus();
  }

  void ReportNodes() {
    absl::flat_hash_map<Symbol, int64_t> placed;
    for (const PodPtr& pod : report_.placed) ++placed[pod->node_name];
    for (const NodeInfo* node : cluster_.nodes()) {
      SimulationReport::Fill& fill = report_.nodes.emplace_back(FillOf(*node));
      fill.placed = placed[node->name()];
      fill.added = added_.contains(node->name());
    }
    std::ranges::sort(report_.nodes, {}, &SimulationReport::Fill::name);
  }

  void ReportUnknownRuntimeClasses() {
    std::map<WorkloadId, Symbol> classes;
    for (const PodPtr& pod : report_.placed) {
      if (pod->unadmitted && !pod->unadmitted->runtime_class.empty() &&
          cluster_.objects(Kind::kRuntimeClass).empty())
        classes[WorkloadId::Of(*pod)] = pod->unadmitted->runtime_class;
    }
    for (const auto& [workload, name] : classes) {
      report_.unjudged.push_back(
          {workload.ToString(),
           fmt::format("it needs the RuntimeClass {}, and the input has none; the dump may lack "
                       "that kind, which `berth snapshot` includes",
                       name)});
    }
  }

  void ReportIgnoredRules() {
    std::set<std::pair<WorkloadId, std::string>> ignored;
    const Pod* last = nullptr;
    for (const PodPtr& pod : report_.placed) {
      const Pod* before = std::exchange(last, pod.get());
      if (before != nullptr && pod->IsSiblingOf(*before) && !pod->owner.empty()) continue;
      for (std::string& rule : IgnoredRules(*pod, offline_.profiles().For(*pod)))
        ignored.emplace(WorkloadId::Of(*pod), std::move(rule));
    }
    for (const ObjectPtr& object : offline_.to_schedule()) {
      if (object->stored || !IsWorkload(object->kind)) continue;
      const auto& workload = static_cast<const Workload&>(*object);
      if (!workload.pod_template) continue;
      for (std::string& rule : RulesOutsideTemplate(workload, *workload.pod_template))
        ignored.emplace(WorkloadId::Of(workload), std::move(rule));
    }
    for (const auto& [workload, rule] : ignored)
      report_.notes.push_back(fmt::format("Warning: in {}, {}.", workload.ToString(), rule));
  }

  void ReportAssumedChanges() {
    for (Pending& group : report_.pending) {
      const auto found = std::ranges::find(offline_.custom_workloads(), group.workload,
                                           [](const WorkloadPtr& w) { return WorkloadId::Of(*w); });
      if (found == offline_.custom_workloads().end() || (*found)->runs_alone) continue;
      if (auto note = NoteOnMissingCustomObject(**found, offline_))
        group.notes.push_back(*std::move(note));
    }
  }

  void ReportGaps() {
    if (auto note = NoteOnMissingClaims(offline_)) report_.notes.push_back(*std::move(note));
    if (auto note = NoteOnMissingPods(offline_)) report_.notes.push_back(*std::move(note));
    if (auto note = NoteOnMissingBudgets(offline_);
        note && (!scenario_.drain.empty() || !scenario_.survive.empty()))
      report_.notes.push_back(*std::move(note));
    if (const int32_t minor = KubernetesMinor(cluster_); minor > kNewestKnownMinor) {
      report_.notes.push_back(fmt::format(
          "The cluster runs Kubernetes 1.{}, and Berth knows its scheduler only up to 1.{}.", minor,
          kNewestKnownMinor));
    }
  }

  absl::Status TryOutages() {
    const Symbol label(scenario_.survive);
    std::map<Symbol, std::vector<Symbol>> domains;
    std::set<std::string> labels;
    for (const NodeInfo* node : cluster_.nodes()) {
      if (const Symbol* value = node->labels().Find(label)) domains[*value].push_back(node->name());
      for (const auto& [key, value] : node->labels()) labels.insert(key.str());
    }
    if (domains.empty()) {
      return Invalid(
          "{}", UnknownName("node label", label.view(), std::vector(labels.begin(), labels.end())));
    }
    Outages outages(cluster_);
    for (const auto& [domain, nodes] : domains) {
      if (progress_) progress_(report_.survivals.size(), domains.size());
      Simulation trial(offline_.profiles(), offline_.cluster(), simulation_.quotas());
      std::vector<WorkloadOutage> workloads = outages.Play(nodes, trial);
      std::erase_if(workloads, [&](const auto& outage) { return !IsJudged(outage.workload); });
      absl::flat_hash_set<ObjectKey> down;
      for (const WorkloadOutage& outage : workloads) {
        for (const PodMessage& entry : outage.down) down.insert(entry.pod);
      }
      std::vector<Simulation::Unscheduled> unscheduled = JudgedUnscheduled(trial);
      std::erase_if(unscheduled, [&](const auto& entry) { return down.contains(entry.pod->key); });
      BERTH_ASSIGN_OR_RETURN(std::vector<Pending> pending, Group(unscheduled, 0));
      const int64_t moved =
          std::ranges::count_if(trial.Placed(), [&](const PodPtr& pod) { return IsJudged(*pod); });
      report_.survivals.push_back({domain, std::ssize(nodes), moved, std::move(pending),
                                   std::ssize(trial.evictions()), std::move(workloads)});
      report_.attempts += trial.attempts();
    }
    return absl::OkStatus();
  }

  OfflineCluster& offline_;
  const ClusterState& cluster_;
  const Scenario& scenario_;
  const bool explain_;
  const Progress& progress_;
  Simulation simulation_;
  SimulationReport report_;
  absl::flat_hash_set<WorkloadId> manifests_;
  std::set<Symbol> added_;
};

}  // namespace

size_t CountPods(std::span<const Pending> pending) {
  size_t count = 0;
  for (const Pending& group : pending) count += group.pods.size();
  return count;
}

int64_t SimulationReport::Survival::CountFailures() const {
  return static_cast<int64_t>(CountPods(pending)) +
         std::ranges::count_if(workloads, &WorkloadOutage::fails);
}

DrainReport SimulationReport::WholeDrain() const {
  DrainReport whole;
  std::vector<std::string> names;
  for (const DrainReport& drain : drains) {
    names.push_back(drain.node.str());
    whole.moved += drain.moved;
    std::ranges::copy(drain.blockers, std::back_inserter(whole.blockers));
    std::ranges::copy(drain.warnings, std::back_inserter(whole.warnings));
  }
  whole.node = Symbol(Join(names, ","));
  return whole;
}

int64_t SimulationReport::CountStuckRollouts() const {
  return std::ranges::count_if(rollouts, [](const Rollout& r) { return r.why_stuck.has_value(); });
}

int64_t SimulationReport::CountFailures() const {
  int64_t count =
      static_cast<int64_t>(CountPods(pending)) + CountStuckRollouts() + std::ssize(destroyed);
  for (const DrainReport& drain : drains) count += std::ssize(drain.blockers);
  for (const Survival& survival : survivals) count += survival.CountFailures();
  return count;
}

absl::StatusOr<SimulationReport> RunTrial(OfflineCluster& offline, const Scenario& scenario,
                                          bool explain, const Progress& progress) {
  return Trial(offline, scenario, explain, progress).Run();
}

}  // namespace berth
