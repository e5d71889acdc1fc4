#include "cli/report/phrases.h"

#include <algorithm>

#include "base/text.h"
#include "kube/model/describe.h"

namespace berth::report {
namespace {

template <typename T, typename Name>
std::string FirstOf(std::span<const T> items, size_t most, Name name) {
  std::vector<std::string> shown;
  for (const T& item : items.first(std::min(items.size(), most))) shown.push_back(name(item));
  return Join(shown, ", ") +
         (items.size() > most ? fmt::format(" and {} more", items.size() - most) : "");
}

std::string Nodes(size_t count) { return Count(static_cast<int64_t>(count), "node"); }
std::string Pods(size_t count) { return Count(static_cast<int64_t>(count), "pod"); }

std::string DomainsPhrase(const Symbol& label, const std::map<Symbol, int64_t>& counts) {
  constexpr size_t kMaxListed = 8;
  const std::string_view name = label.view().substr(label.view().rfind('/') + 1);
  const auto [least, most] =
      std::ranges::minmax_element(counts, {}, [](const auto& entry) { return entry.second; });
  if (counts.size() > kMaxListed)
    return fmt::format("{} to {} in each of {} by {}", least->second, most->second, counts.size(),
                       name);
  std::string text(name);
  for (const auto& [domain, count] : counts) text += fmt::format(" {}={}", domain, count);
  return text;
}

}  // namespace

std::string FirstFew(std::span<const ObjectKey> pods) {
  return FirstOf(pods, 2, [](const ObjectKey& pod) { return pod.ToString(); });
}

std::string FirstFew(std::span<const NodeReport> nodes) {
  return FirstOf(nodes, 3, [](const NodeReport& node) { return node.name.str(); });
}

std::string Headline(std::span<const NodeReport> nodes) {
  if (nodes.size() == 1) return FirstFew(nodes);
  return fmt::format("{} nodes, with the figures of the first: {}", nodes.size(), FirstFew(nodes));
}

std::string Headline(const PodsByCause& group) {
  const bool one = group.pods.size() == 1;
  const std::string subject =
      one ? FirstFew(group.pods)
          : fmt::format("{} ({})", Pods(group.pods.size()), FirstFew(group.pods));
  if (!group.explanation) return fmt::format("{}: {}", subject, group.summary);
  const Explanation& explanation = *group.explanation;
  const Diagnosis& diagnosis = explanation.diagnosis;
  if (explanation.not_judged) return fmt::format("{}: {}", subject, *explanation.not_judged);
  if (explanation.unmodelled) {
    return fmt::format("{} cannot be judged: Berth does not model {}", subject,
                       explanation.unmodelled_feature);
  }
  if (explanation.held_by)
    return fmt::format("{} {} held by {}", subject, one ? "is" : "are", *explanation.held_by);
  return fmt::format("{} {} on {} of {}, under the profile {}", subject, one ? "fits" : "fit",
                     diagnosis.feasible == 0 ? "none" : std::to_string(diagnosis.feasible),
                     Nodes(diagnosis.nodes.size()), explanation.profile);
}

std::string Headline(std::span<const PodsByCause> groups) {
  size_t pods = 0;
  for (const PodsByCause& group : groups) pods += group.pods.size();
  if (pods == 0) return "No pod is waiting for a node";
  return fmt::format("{} Pending, in {} by cause", Pods(pods), Count(std::ssize(groups), "group"));
}

std::string Headline(const SimulationReport& report) {
  std::string text =
      fmt::format("{} placed, {} Pending", Pods(report.placed.size()), CountPods(report.pending));
  if (!report.evictions.empty()) text += fmt::format(", {} preempted", report.evictions.size());
  const auto lost = std::ranges::count(report.nodes, true, &SimulationReport::Fill::lost);
  const auto added = std::ranges::count(report.nodes, true, &SimulationReport::Fill::added);
  text += ", on " + Nodes(report.nodes.size() - lost);
  std::vector<std::string> changes;
  if (lost > 0) changes.push_back(fmt::format("{} lost", lost));
  if (added > 0) changes.push_back(fmt::format("{} added", added));
  if (!changes.empty()) text += fmt::format(" ({})", Join(changes, ", "));
  if (const int64_t stuck = report.CountStuckRollouts())
    text += fmt::format("; {} would not finish", Count(stuck, "rollout"));
  if (!report.destroyed.empty())
    text += fmt::format("; {} would be destroyed", Pods(report.destroyed.size()));
  if (!report.unjudged.empty())
    text += fmt::format("; {} not judged", Count(std::ssize(report.unjudged), "object"));
  if (!report.WholeDrain().finishes()) text += "; the drain would not finish";
  const auto failed =
      std::ranges::count_if(report.survivals, [](const auto& s) { return !s.survives(); });
  if (failed > 0)
    text += fmt::format("; {} of {} losses would not be survived", failed, report.survivals.size());
  return text;
}

std::string Headline(const SimulationReport::Pending& pending) {
  return fmt::format("{} Pending: {}", Pods(pending.pods.size()), FirstFew(pending.pods));
}

std::string Headline(const DrainReport& drain) {
  return fmt::format("The drain of {} would {}finish{}; {} moved", drain.node,
                     drain.finishes() ? "" : "not ",
                     drain.finishes() && !drain.warnings.empty() ? ", with warnings" : "",
                     Count(drain.moved, "pod"));
}

std::string Headline(const SimulationReport::Survival& survival) {
  return fmt::format("{} ({}): {}; {} moved, {} Pending{}", survival.domain,
                     Count(survival.nodes, "node"), survival.survives() ? "survives" : "FAILS",
                     survival.moved, CountPods(survival.pending),
                     survival.evicted > 0 ? fmt::format(", {} preempted", survival.evicted) : "");
}

std::vector<std::string> DistinctMessages(const NodeReport& node) {
  std::vector<std::string> messages;
  for (const Reason& reason : node.reasons) {
    const Reason& first = *std::ranges::find(node.reasons, reason.cause, &Reason::cause);
    if (first.plugin == reason.plugin) messages.push_back(reason.message);
  }
  return messages;
}

std::string Phrase(const Diagnosis::Cause& cause) {
  if (cause.nodes == 0) return cause.reason.message;
  std::string_view whose;  // The figures are one node's.
  if (cause.nodes > 1 && cause.reason.message != cause.reason.cause)
    whose = cause.reason.gap < 1 ? ", at best" : ", for example";
  return fmt::format("{}{}: {}", Nodes(cause.nodes), whose, cause.reason.message);
}

std::string Phrase(const Pod& pod, const PastDecision& past) {
  if (!past.record) {
    return fmt::format("{} is on {}. There is no record of why: {}.", pod.key.ToString(), past.node,
                       past.why_gone);
  }
  using Basis = DecisionRecord::Basis;
  const DecisionRecord& record = *past.record;
  const std::string passed =
      fmt::format("{} that passed the filters, of {} tried", record.feasible, record.candidates);
  std::string why = record.scores.empty() ? fmt::format("there was no other choice among {} tried",
                                                        Nodes(record.candidates))
                                          : "it scored highest of the " + passed;
  if (record.basis == Basis::kScheduler) {
    why = "kube-scheduler chose it" + (record.feasible > 0 ? " from the " + passed : "") +
          (record.scores.empty() ? "" : ", adding its own scores to these");
  } else if (record.basis == Basis::kGroup) {
    why = "that was its place in the plan for its group";
  } else if (record.basis == Basis::kPreemption) {
    why = "pods were preempted to make room for it";
  } else if (record.basis == Basis::kMove) {
    why = "`berth rebalance` moved the pod that it replaces there";
  }
  const bool dated = past.at != absl::InfiniteFuture() && past.at != absl::InfinitePast();
  return fmt::format(
      "{} went to {}{} under the profile {}: {}.", pod.key.ToString(), past.node,
      dated ? absl::FormatTime(" at %Y-%m-%dT%H:%M:%SZ", past.at, absl::UTCTimeZone()) : "",
      record.profile, why);
}

std::vector<std::vector<std::string>> ScoreRows(const Diagnosis& diagnosis, size_t most_nodes) {
  const auto best = std::span(diagnosis.nodes).first(std::min(diagnosis.feasible, most_nodes));
  if (best.empty()) return {};
  std::vector<std::vector<std::string>> rows = {{""}};
  for (const auto& [plugin, score] : best.front().scores) rows.push_back({plugin.str()});
  rows.push_back({"total"});
  for (const NodeReport& node : best) {
    rows.front().push_back(node.name.str());
    for (size_t i = 0; i < node.scores.size(); ++i)
      rows[i + 1].push_back(std::to_string(node.scores[i].second));
    rows.back().push_back(std::to_string(node.total));
  }
  return rows;
}

std::vector<std::vector<std::string>> ScoreRows(const PastDecision& past) {
  if (!past.record || past.record->scores.empty()) return {};
  const size_t count = past.record->nodes.size();
  return ScoreRows({.nodes = BestNodesOf(past), .feasible = count}, count);
}

std::vector<NodeReport> BestNodesOf(const PastDecision& past) {
  std::vector<NodeReport> nodes;
  for (size_t i = 0; past.record && i < past.record->nodes.size(); ++i) {
    NodeReport& node = nodes.emplace_back(NodeReport{.name = past.record->nodes[i]});
    for (const auto& [plugin, scores] : past.record->scores) {
      node.scores.emplace_back(plugin, scores[i]);
      node.total += scores[i];
    }
  }
  return nodes;
}

std::string Phrase(const Fix& fix) {
  if (fix.nodes == 0) return "the rollout then finishes";
  std::string text = "it then fits on " + Nodes(fix.nodes);
  if (fix.of_pods > 1) {
    text = fix.pods == fix.of_pods
               ? fmt::format("all {} then fit", Pods(fix.pods))
               : fmt::format("that is proved for only {} of the {}", fix.pods, Pods(fix.of_pods));
  }
  return fix.gives_up ? text + " (gives something up)" : text;
}

std::string Phrase(const Simulation::Eviction& eviction) {
  return fmt::format("{} from {}, for {}{}{}", eviction.victim->key.ToString(),
                     eviction.victim->node_name, eviction.by->key.ToString(),
                     eviction.not_replaced ? "; " : "", eviction.not_replaced.value_or(""));
}

std::string Phrase(const PodMessage& entry) {
  return fmt::format("{}: {}", entry.pod.ToString(), entry.message);
}

std::vector<std::string> DevicesOf(const Pod& pod) {
  std::vector<std::string> devices;
  if (!pod.devices) return devices;
  for (const dra::PodDevices::Claim& claim : pod.devices->claims) {
    for (const dra::AllocatedDevice& device : claim.allocation->devices)
      devices.push_back(device.id.ToString());
  }
  return devices;
}

std::string PhraseOfDevices(const Pod& pod) {
  std::vector<std::string> names = DevicesOf(pod);
  for (std::string& name : names) name.erase(0, name.rfind('/') + 1);
  return names.empty() ? "" : ", with " + Join(names, ", ");
}

std::string Phrase(const Unjudged& unjudged) {
  return fmt::format("{}: {}", unjudged.object, unjudged.reason);
}

std::string Phrase(const SimulationReport::Rollout& rollout) {
  if (!rollout.why_stuck) return rollout.workload.ToString() + ": finishes";
  return fmt::format("{}: {}; {}", rollout.workload.ToString(),
                     rollout.depends_on_ties ? "MAY STICK" : "STICKS", *rollout.why_stuck);
}

std::string Phrase(const WorkloadOutage& outage) {
  std::string text = fmt::format("{}: {} of {} left, {} recovered", outage.workload.ToString(),
                                 outage.left, outage.replicas, outage.recovered);
  if (!outage.broken_budget.empty())
    text += fmt::format("; that breaks PodDisruptionBudget {}", outage.broken_budget);
  return text;
}

std::vector<const WorkloadOutage*> WorthShowing(const SimulationReport::Survival& survival) {
  std::vector<const WorkloadOutage*> shown;
  for (const bool fails : {true, false}) {
    for (const WorkloadOutage& outage : survival.workloads) {
      if (outage.fails() == fails && (fails || !outage.down.empty() || outage.left == 0))
        shown.push_back(&outage);
    }
  }
  return shown;
}

std::string Phrase(const SimulationReport::Spread& spread) {
  std::string text =
      fmt::format("{} {}: {} of {}", spread.workload.kind, spread.workload.key.ToString(),
                  spread.running, spread.running + spread.pending);
  if (spread.running == 0) return text;
  text +=
      fmt::format(" on {}, at most {} on one", Count(spread.nodes, "node"), spread.most_on_a_node);
  for (const auto& [label, counts] : spread.domains) text += "; " + DomainsPhrase(label, counts);
  return text;
}

}  // namespace berth::report
