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

absl::StatusOr<std::vector<Pending>> ExplainStuck(World& world, const Simulation& simulation,
                                                  size_t most_with_fixes) {
  std::vector<Pending> groups;
  std::optional<Explainer> explainer;
  const Simulation::Stuck* last = nullptr;
  for (const Simulation::Stuck& stuck : simulation.stuck()) {
    const auto& [pod, reason] = stuck;
    const bool same =
        last != nullptr && pod->IsScheduledLike(*last->pod) &&
        (reason ? last->reason && last->reason->cause == reason->cause : !last->reason);
    last = &stuck;
    Pending& group = same ? groups.back() : groups.emplace_back();
    group.pods.push_back(pod->key);
    if (same) continue;
    if (reason) {
      group.causes = {{*reason}};
    } else if (groups.size() <= most_with_fixes) {
      if (!explainer) explainer.emplace(world.profiles(), world.cluster());
      ASSIGN_OR_RETURN(Explanation explanation, explainer->Explain(pod));
      group = {group.pods, explanation.diagnosis.Causes(), std::move(explanation.fixes),
               std::move(explanation.notes)};
    } else {
      ASSIGN_OR_RETURN(const Diagnosis diagnosis,
                       Diagnose(*pod, world.profiles().For(*pod), world.cluster()));
      group.causes = diagnosis.Causes();
    }
    if (group.causes.empty())
      group.causes = {{{Symbol("Cluster"), "there are no nodes", "there are no nodes"}}};
  }
  return groups;
}

absl::StatusOr<std::vector<SimulationReport::Survival>> TryEachLoss(World& world,
                                                                    std::string_view label,
                                                                    const Quotas& quotas,
                                                                    const Progress& progress) {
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
  std::vector<SimulationReport::Survival> survivals;
  for (const auto& [domain, nodes] : domains) {
    if (progress) progress(survivals.size(), domains.size());
    Simulation trial(world.profiles(), world.cluster(), quotas);
    LoseNodes(nodes, trial);
    RETURN_IF_ERROR(trial.Run());
    ASSIGN_OR_RETURN(std::vector<Pending> pending, ExplainStuck(world, trial, 0));
    survivals.push_back({domain, std::ssize(nodes), std::ssize(trial.Placed()), std::move(pending),
                         std::ssize(trial.evictions())});
  }
  return survivals;
}

SimulationReport::Fill FillOf(const NodeInfo& node) {
  return {node.name(), node.labels()[names::kZone], node.allocatable(), node.requested()};
}

// Returns the new nodes. Lists the lost ones in the report.
absl::StatusOr<std::set<Symbol>> ChangeNodes(const Scenario& scenario, Simulation& simulation,
                                             SimulationReport& report) {
  const ClusterState& cluster = simulation.rehearsal().cluster();
  std::vector<Symbol> lost;
  if (!scenario.lose_nodes.empty()) {
    ASSIGN_OR_RETURN(lost, Within("--lose-nodes", SelectNodes(scenario.lose_nodes, cluster)));
  }
  std::set<Symbol> added;
  for (int number = 1; std::ssize(added) < scenario.add_nodes;) {
    ASSIGN_OR_RETURN(const Symbol like, Within("--like", RequireNode(scenario.like, cluster)));
    AddNodeLike(like, *added.insert(NewNodeName(like, cluster, number)).first,
                simulation.rehearsal());
  }
  for (const Symbol& name : lost) {
    report.nodes.push_back(FillOf(*cluster.FindNode(name.view())));
    report.nodes.back().lost = true;
  }
  if (const std::vector<ObjectKey> bare = LoseNodes(lost, simulation); !bare.empty()) {
    report.notes.push_back(
        fmt::format("{} on the lost nodes, such as {}, would have to be made again by hand: there "
                    "is no controller.",
                    Count(std::ssize(bare), "pod"), bare.front().ToString()));
  }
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
  report.spreads = SpreadsOf(report.placed, simulation.stuck(), cluster);
  AddFills(cluster, added, report);
  NoteRuntimeClasses(report);
  if (!scenario.survive.empty()) {
    ASSIGN_OR_RETURN(
        report.survivals,
        Within("--survive", TryEachLoss(world, scenario.survive, simulation.quotas(), progress)));
  }
  return report;
}

}  // namespace berth
