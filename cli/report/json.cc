#include "cli/report/json.h"

#include "cli/report/phrases.h"
#include "cli/report/value.h"

namespace berth::report {
namespace {

Value ReasonValue(const Reason& reason) {
  return {{"plugin", reason.plugin.view()}, {"message", reason.message}};
}

Value CauseValue(const Diagnosis::Cause& cause) {
  Value value = ReasonValue(cause.reason);
  value["nodes"] = cause.nodes;
  return value;
}

Value FixValue(const Fix& fix) {
  return {{"message", fix.Message()},
          {"steps", fix.steps},
          {"nodes", fix.nodes},
          {"pods", fix.pods},
          {"givesUp", fix.gives_up}};
}

Value NodeValue(const NodeReport& node) {
  Value scores = Value::object();
  for (const auto& [plugin, score] : node.scores) scores[plugin.str()] = score;
  return {{"name", node.name.view()},
          {"feasible", node.feasible()},
          {"reasons", ListOf(node.reasons, ReasonValue)},
          {"scores", std::move(scores)},
          {"total", node.total}};
}

Value DecisionValue(const PastDecision& past) {
  Value value = {{"node", past.node.view()}, {"recorded", past.record.has_value()}};
  if (!past.record) {
    value["reason"] = past.why_gone;
    return value;
  }
  value["profile"] = past.record->profile.view();
  value["basis"] = past.record->BasisName();
  value["candidates"] = past.record->candidates;
  value["feasible"] = past.record->feasible;
  value["nodes"] = ListOf(BestNodesOf(past), NodeValue);
  return value;
}

Value PendingValue(std::span<const SimulationReport::Pending> groups) {
  Value list = Value::array();
  for (const SimulationReport::Pending& group : groups) {
    const Value reasons = ListOf(group.causes, CauseValue);
    const Value fixes = ListOf(group.fixes, FixValue);
    for (const ObjectKey& pod : group.pods)
      list.push_back({{"pod", pod.ToString()},
                      {"reasons", reasons},
                      {"fixes", fixes},
                      {"notes", group.notes}});
  }
  return list;
}

Value SpreadValue(const SimulationReport::Spread& spread) {
  Value domains = Value::object();
  for (const auto& [label, counts] : spread.domains) {
    for (const auto& [domain, count] : counts) domains[label.str()][domain.str()] = count;
  }
  return {{"kind", spread.workload.kind.view()},
          {"workload", spread.workload.key.ToString()},
          {"running", spread.running},
          {"pending", spread.pending},
          {"nodes", spread.nodes},
          {"mostOnANode", spread.most_on_a_node},
          {"domains", std::move(domains)}};
}

Value MessageValue(const PodMessage& entry) {
  return {{"pod", entry.pod.ToString()}, {"message", entry.message}};
}

Value DrainValue(const DrainReport& drain) {
  return {{"node", drain.node.view()},
          {"finishes", drain.finishes()},
          {"moved", drain.moved},
          {"blockers", ListOf(drain.blockers, MessageValue)},
          {"warnings", ListOf(drain.warnings, MessageValue)}};
}

Value OutageValue(const WorkloadOutage& outage) {
  return {{"kind", outage.workload.kind.view()},
          {"workload", outage.workload.key.ToString()},
          {"replicas", outage.replicas},
          {"left", outage.left},
          {"recovered", outage.recovered},
          {"breaksBudget", !outage.broken_budget.empty()},
          {"down", ListOf(outage.down, MessageValue)}};
}

Value SurvivalValue(const SimulationReport::Survival& survival) {
  return {{"domain", survival.domain.view()},
          {"survives", survival.survives()},
          {"nodes", survival.nodes},
          {"moved", survival.moved},
          {"preempted", survival.evicted},
          {"pending", PendingValue(survival.pending)},
          {"workloads", ListOf(survival.workloads, OutageValue)}};
}

Value RolloutValue(const SimulationReport::Rollout& rollout) {
  Value value = {{"kind", rollout.workload.kind.view()},
                 {"workload", rollout.workload.key.ToString()},
                 {"finishes", !rollout.why_stuck},
                 {"reason", rollout.why_stuck.value_or("")},
                 {"dependsOnTies", rollout.depends_on_ties}};
  if (rollout.fix) value["fix"] = rollout.fix->Message();
  return value;
}

Value UnjudgedValue(const Unjudged& unjudged) {
  return {{"object", unjudged.object}, {"reason", unjudged.reason}};
}

}  // namespace

std::string Json(const ObjectKey& pod, const Explanation& explanation) {
  Value value = {{"pod", pod.ToString()},
                 {"profile", explanation.profile.view()},
                 {"schedulable", explanation.schedulable()},
                 {"unmodelled", explanation.unmodelled},
                 {"nodes", ListOf(explanation.diagnosis.nodes, NodeValue)},
                 {"fixes", ListOf(explanation.fixes, FixValue)},
                 {"notes", explanation.notes}};
  if (explanation.past_decision) value["decision"] = DecisionValue(*explanation.past_decision);
  if (explanation.held_by) value["heldBy"] = *explanation.held_by;
  if (const std::optional<Preemption>& preemption = explanation.preemption) {
    value["preemption"] = {{"node", preemption->node.view()},
                           {"victims", ListOf(preemption->victims, [](const PodPtr& victim) {
                              return victim->key.ToString();
                            })}};
  }
  return Dump(value);
}

std::string Json(const SimulationReport& report) {
  const auto placed = [](const PodPtr& pod) {
    return Value{{"pod", pod->key.ToString()},
                 {"node", pod->node_name.view()},
                 {"devices", DevicesOf(*pod)}};
  };
  const auto preempted = [](const Simulation::Eviction& eviction) {
    return Value{{"pod", eviction.victim->key.ToString()},
                 {"node", eviction.victim->node_name.view()},
                 {"by", eviction.by->key.ToString()},
                 {"replaced", !eviction.not_replaced}};
  };
  Value value = {
      {"placed", nullptr},
      {"pending", PendingValue(report.pending)},
      {"preempted", ListOf(report.evictions, preempted)},
      {"workloads", ListOf(report.spreads, SpreadValue)},
      {"rollouts", ListOf(report.rollouts, RolloutValue)},
      {"unjudged", ListOf(report.unjudged, UnjudgedValue)},
      {"dependsOnTies", report.depends_on_ties},
      {"nodesAdded", std::ranges::count(report.nodes, true, &SimulationReport::Fill::added)},
      {"notes", report.notes}};
  if (!report.drains.empty()) {
    value["drain"] = DrainValue(report.WholeDrain());
    value["drain"]["nodes"] = ListOf(report.drains, DrainValue);
  }
  if (!report.survive_label.empty()) value["survive"] = ListOf(report.survivals, SurvivalValue);
  // Last, since the library copies every member whenever an object grows.
  value["placed"] = ListOf(report.placed, placed);
  return Dump(value);
}

std::string Json(const Capacity& capacity) {
  return Dump({{"replicas", capacity.replicas},
               {"limitedBy", capacity.limited_by},
               {"reasons", ListOf(capacity.causes, CauseValue)}});
}

}  // namespace berth::report
