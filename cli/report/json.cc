#include "cli/report/json.h"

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
  return {{"message", fix.Message()}, {"steps", fix.steps}, {"nodes", fix.nodes}};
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

Value PendingValue(std::span<const SimulationReport::Pending> groups) {
  Value list = Value::array();
  for (const SimulationReport::Pending& group : groups) {
    const Value reasons = ListOf(group.causes, CauseValue);
    const Value fixes = ListOf(group.fixes, FixValue);
    for (const ObjectKey& pod : group.pods)
      list.push_back({{"pod", pod.ToString()}, {"reasons", reasons}, {"fixes", fixes}});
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

Value DrainValue(const DrainReport& drain) {
  const auto obstacle = [](const DrainReport::Obstacle& o) {
    return Value{{"pod", o.pod.ToString()}, {"message", o.message}};
  };
  return {{"node", drain.node.view()},
          {"finishes", drain.finishes()},
          {"moved", drain.moved},
          {"blockers", ListOf(drain.blockers, obstacle)},
          {"warnings", ListOf(drain.warnings, obstacle)}};
}

Value SurvivalValue(const SimulationReport::Survival& survival) {
  return {{"domain", survival.domain.view()}, {"survives", survival.pending.empty()},
          {"nodes", survival.nodes},          {"moved", survival.moved},
          {"preempted", survival.evicted},    {"pending", PendingValue(survival.pending)}};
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
    return Value{{"pod", pod->key.ToString()}, {"node", pod->node_name.view()}};
  };
  const auto preempted = [](const Simulation::Eviction& eviction) {
    return Value{{"pod", eviction.victim->key.ToString()},
                 {"node", eviction.victim->node_name.view()},
                 {"by", eviction.by.ToString()}};
  };
  Value value = {{"placed", ListOf(report.placed, placed)},
                 {"pending", PendingValue(report.pending)},
                 {"preempted", ListOf(report.evictions, preempted)},
                 {"workloads", ListOf(report.spreads, SpreadValue)},
                 {"notes", report.notes}};
  if (report.drain) value["drain"] = DrainValue(*report.drain);
  if (!report.survive_label.empty()) value["survive"] = ListOf(report.survivals, SurvivalValue);
  return Dump(value);
}

std::string Json(const Capacity& capacity) {
  return Dump({{"replicas", capacity.replicas},
               {"limitedBy", capacity.limited_by},
               {"reasons", ListOf(capacity.causes, CauseValue)}});
}

}  // namespace berth::report
