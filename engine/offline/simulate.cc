#include "engine/offline/simulate.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "engine/offline/new_node.h"
#include "engine/offline/rollout.h"
#include "engine/offline/spreads.h"
#include "kube/model/describe.h"

namespace berth {
namespace {

using Pending = SimulationReport::Pending;

constexpr size_t kMostGroupsWithFixes = 10;

absl::StatusOr<Symbol> RequireNode(std::string_view name, const ClusterState& cluster) {
  if (cluster.FindNode(name) != nullptr) return Symbol(name);
  std::vector<std::string> valid;
  for (const NodeInfo* node : cluster.nodes()) valid.push_back(node->name().str());
  return Invalid("{}", UnknownName("node", name, valid));
}

absl::StatusOr<std::vector<Diagnosis::Cause>> CausesOf(const Simulation::Stuck& stuck,
                                                       World& world) {
  if (stuck.reason) return std::vector<Diagnosis::Cause>{{*stuck.reason}};
  ASSIGN_OR_RETURN(const Diagnosis diagnosis,
                   Diagnose(*stuck.pod, world.profiles().For(*stuck.pod), world.cluster()));
  if (!diagnosis.groups.empty()) return diagnosis.Causes();
  return std::vector<Diagnosis::Cause>{
      {{Symbol("Cluster"), "there are no nodes", "there are no nodes"}}};
}

// A run of one workload's pods with the same causes is one group.
absl::StatusOr<std::vector<Pending>> ExplainStuck(World& world, const Simulation& simulation,
                                                  size_t most_with_fixes) {
  const auto message_of = [](const Diagnosis::Cause& cause) -> const std::string& {
    return cause.reason.message;
  };
  std::vector<Pending> groups;
  std::optional<Explainer> explainer;
  const Simulation::Stuck* last = nullptr;
  for (const Simulation::Stuck& stuck : simulation.stuck()) {
    const Simulation::Stuck* before = std::exchange(last, &stuck);
    if (before != nullptr && !stuck.reason && !before->reason &&
        stuck.pod->IsScheduledLike(*before->pod)) {
      groups.back().pods.push_back(stuck.pod->key);
      continue;
    }
    ASSIGN_OR_RETURN(std::vector<Diagnosis::Cause> causes, CausesOf(stuck, world));
    if (before != nullptr && stuck.pod->IsFellowOf(*before->pod) &&
        std::ranges::equal(causes, groups.back().causes, {}, message_of, message_of)) {
      groups.back().pods.push_back(stuck.pod->key);
      continue;
    }
    Pending& group = groups.emplace_back(Pending{{stuck.pod->key}, std::move(causes)});
    if (stuck.reason || groups.size() > most_with_fixes) continue;
    if (!explainer) explainer.emplace(world.profiles(), world.cluster());
    ASSIGN_OR_RETURN(Explanation explanation, explainer->Explain(stuck.pod));
    group.fixes = std::move(explanation.fixes);
    group.notes = std::move(explanation.notes);
  }
  return groups;
}

void NoteBarePods(std::span<const ObjectKey> bare, SimulationReport& report) {
  if (bare.empty()) return;
  report.notes.push_back(
      fmt::format("{} on the lost nodes, such as {}, would have to be made again by hand: there is "
                  "no controller.",
                  Count(std::ssize(bare), "pod"), bare.front().ToString()));
}

absl::Status TryEachLoss(World& world, std::string_view label, const Quotas& quotas,
                         const Progress& progress, SimulationReport& report) {
  std::map<Symbol, std::vector<Symbol>> domains;
  std::set<std::string> labels;
  for (const NodeInfo* node : world.cluster().nodes()) {
    if (const Symbol* value = node->labels().Find(Symbol(label)))
      domains[*value].push_back(node->name());
    for (const auto& [key, value] : node->labels()) labels.insert(key.str());
  }
  if (domains.empty())
    return Invalid("{}",
                   UnknownName("node label", label, std::vector(labels.begin(), labels.end())));
  std::vector<SimulationReport::Survival>& survivals = report.survivals;
  std::vector<ObjectKey> bare;
  for (const auto& [domain, nodes] : domains) {
    if (progress) progress(survivals.size(), domains.size());
    Simulation trial(world.profiles(), world.cluster(), quotas);
    std::ranges::move(LoseNodes(nodes, trial), std::back_inserter(bare));
    RETURN_IF_ERROR(trial.Run());
    ASSIGN_OR_RETURN(std::vector<Pending> pending, ExplainStuck(world, trial, 0));
    survivals.push_back({domain, std::ssize(nodes), std::ssize(trial.Placed()), std::move(pending),
                         std::ssize(trial.evictions())});
  }
  NoteBarePods(bare, report);
  return absl::OkStatus();
}

SimulationReport::Fill FillOf(const NodeInfo& node) {
  return {node.name(), node.labels()[names::kZone], node.allocatable(), node.requested()};
}

// Returns the new nodes. Lists the lost ones in the report.
absl::StatusOr<std::set<Symbol>> ChangeNodes(const Scenario& scenario, Simulation& simulation,
                                             SimulationReport& report) {
  const ClusterState& cluster = simulation.rehearsal().cluster();
  std::set<Symbol> added;
  for (int number = 1; std::ssize(added) < scenario.add_nodes;) {
    ASSIGN_OR_RETURN(const Symbol like, Within("--like", RequireNode(scenario.like, cluster)));
    AddNodeLike(like, *added.insert(NewNodeName(like, cluster, number)).first,
                simulation.rehearsal());
  }
  std::vector<Symbol> lost;
  if (!scenario.lose_nodes.empty()) {
    ASSIGN_OR_RETURN(lost, Within("--lose-nodes", SelectNodes(scenario.lose_nodes, cluster)));
  }
  for (const Symbol& name : lost) {
    report.nodes.push_back(FillOf(*cluster.FindNode(name.view())));
    report.nodes.back().lost = true;
  }
  NoteBarePods(LoseNodes(lost, simulation), report);
  return added;
}

void AddFills(const ClusterState& cluster, const std::set<Symbol>& added,
              SimulationReport& report) {
  absl::flat_hash_map<Symbol, int64_t> placed;
  for (const PodPtr& pod : report.placed) ++placed[pod->node_name];
  for (const NodeInfo* node : cluster.nodes()) {
    SimulationReport::Fill& fill = report.nodes.emplace_back(FillOf(*node));
    fill.placed = placed[node->name()];
    fill.added = added.contains(node->name());
  }
  std::ranges::sort(report.nodes, {}, &SimulationReport::Fill::name);
}

void NoteRuntimeClasses(SimulationReport& report) {
  std::set<Symbol> classes;
  for (const PodPtr& pod : report.placed) {
    if (pod->unadmitted && !pod->unadmitted->runtime_class.empty())
      classes.insert(pod->unadmitted->runtime_class);
  }
  for (const Symbol& name : classes)
    report.notes.push_back(
        fmt::format("Not modelled: what the RuntimeClass {} adds to its pods.", name));
}

}  // namespace

size_t CountPods(std::span<const Pending> pending) {
  size_t count = 0;
  for (const Pending& group : pending) count += group.pods.size();
  return count;
}

bool SimulationReport::passes() const {
  return pending.empty() && (!drain || drain->finishes()) &&
         std::ranges::all_of(survivals,
                             [](const Survival& survival) { return survival.pending.empty(); });
}

absl::StatusOr<SimulationReport> Simulate(World& world, const Scenario& scenario,
                                          const Progress& progress) {
  ClusterState& cluster = world.cluster();
  Simulation simulation(world.profiles(), cluster, Quotas(cluster), progress);
  SimulationReport report{.survive_label = scenario.survive};
  ASSIGN_OR_RETURN(const std::set<Symbol> added, ChangeNodes(scenario, simulation, report));
  RETURN_IF_ERROR(SubmitArrivals(world, simulation));
  RETURN_IF_ERROR(simulation.Run());
  if (!scenario.drain.empty()) {
    ASSIGN_OR_RETURN(const Symbol node, Within("--drain", RequireNode(scenario.drain, cluster)));
    ASSIGN_OR_RETURN(report.drain, Drain(node, simulation));
  }
  report.placed = simulation.Placed();
  report.evictions = simulation.evictions();
  ASSIGN_OR_RETURN(report.pending, ExplainStuck(world, simulation, kMostGroupsWithFixes));
  for (Pending& group : report.pending) {
    // Not draining is no way to get a drain through.
    const std::string uncordon = "uncordon node " + scenario.drain;
    std::erase_if(group.fixes,
                  [&](const Fix& fix) { return std::ranges::count(fix.steps, uncordon) > 0; });
  }
  report.spreads = SpreadsOf(report.placed, simulation.stuck(), cluster);
  AddFills(cluster, added, report);
  NoteRuntimeClasses(report);
  if (!scenario.survive.empty()) {
    RETURN_IF_ERROR(Within(
        "--survive", TryEachLoss(world, scenario.survive, simulation.quotas(), progress, report)));
  }
  return report;
}

}  // namespace berth
