#include "cli/report/text.h"

#include <algorithm>

#include "base/text.h"
#include "cli/report/phrases.h"
#include "cli/report/screen.h"
#include "kube/model/describe.h"

namespace berth::report {
namespace {

constexpr size_t kMaxNodeGroups = 6;
constexpr size_t kMaxScoredNodes = 4;
constexpr size_t kMaxItems = 20;

void ShowScores(const std::vector<Screen::Row>& rows, Screen& screen) {
  constexpr size_t kMinWidth = 4;
  if (rows.empty()) return;
  size_t width = 0;
  for (const Screen::Row& row : rows) width = std::max(width, row[0].size());
  screen.Gap();
  for (const Screen::Row& row : rows) {
    std::string line = fmt::format("{:<{}}", row[0], width);
    for (size_t i = 1; i < row.size(); ++i)
      line += fmt::format("  {:>{}}", row[i], std::max(rows[0][i].size(), kMinWidth));
    screen.Line(2, line);
  }
}

void ShowCauses(std::span<const Diagnosis::Cause> causes, size_t indent, Screen& screen) {
  screen.Some(causes, kMaxNodeGroups, indent,
              [&](const Diagnosis::Cause& cause) { screen.Line(indent, Phrase(cause)); });
}

void ShowNodeGroups(const Diagnosis& diagnosis, Screen& screen) {
  if (!diagnosis.groups.empty()) screen.Gap();
  const size_t shown = std::min(diagnosis.groups.size(), kMaxNodeGroups);
  for (const Diagnosis::Group& group : std::span(diagnosis.groups).first(shown)) {
    const auto nodes = std::span(diagnosis.nodes).subspan(group.first, group.size);
    screen.Line(2, Headline(nodes));
    for (const std::string& message : DistinctMessages(nodes.front()))
      screen.Line(4, "- " + message);
  }
  if (shown == diagnosis.groups.size()) return;
  screen.Line(
      2, fmt::format(
             "and {} in {} more. Over all nodes:",
             Count(static_cast<int64_t>(diagnosis.nodes.size() - diagnosis.groups[shown].first),
                   "node"),
             Count(static_cast<int64_t>(diagnosis.groups.size() - shown), "group")));
  screen.Some(diagnosis.Causes(), kMaxNodeGroups + 2, 4, [&](const Diagnosis::Cause& cause) {
    screen.Line(4, fmt::format("- {}: {}", cause.nodes, cause.reason.cause));
  });
}

void ShowAdvice(std::span<const std::string> notes, std::span<const Fix> fixes, Screen& screen) {
  if (!notes.empty()) screen.Gap();
  for (const std::string& note : notes) screen.Line(2, note);
  if (fixes.empty()) return;
  screen.Gap();
  screen.Line(2, fixes.size() == 1 ? "Fix, checked by running again:"
                                   : "Fixes, each enough alone and checked by running again:");
  for (size_t i = 0; i < fixes.size(); ++i) {
    const std::vector<std::string>& steps = fixes[i].steps;
    for (const std::string& step : steps) {
      const std::string end = &step == &steps.back() ? "; " + Phrase(fixes[i]) : ",";
      screen.Line(4, &step == steps.data() ? fmt::format("{}. {}{}", i + 1, step, end)
                                           : fmt::format("   and {}{}", step, end));
    }
  }
}

void ShowTrials(const SimulationReport& report, Screen& screen) {
  for (const DrainReport& drain : report.drains) {
    screen.Heading(Headline(drain));
    for (const PodMessage& entry : drain.blockers) screen.Line(2, Phrase(entry));
    for (const PodMessage& entry : drain.warnings) screen.Line(2, Phrase(entry));
  }
  if (report.survivals.empty()) return;
  screen.Heading(fmt::format("Losing each {} in turn", report.survive_label));
  std::vector<const SimulationReport::Survival*> worst_first;
  for (const bool fails : {true, false}) {
    for (const auto& survival : report.survivals) {
      if (survival.survives() != fails) worst_first.push_back(&survival);
    }
  }
  screen.Some(worst_first, kMaxItems, 2, [&](const SimulationReport::Survival* survival) {
    screen.Line(2, Headline(*survival));
    screen.Some(WorthShowing(*survival), 5, 4, [&](const WorkloadOutage* outage) {
      screen.Line(4, Phrase(*outage));
      screen.Some(outage->down, 2, 6, [&](const auto& entry) { screen.Line(6, Phrase(entry)); });
    });
    screen.Some(survival->pending, 3, 4, [&](const SimulationReport::Pending& pending) {
      screen.Line(4, FirstFew(pending.pods));
      ShowCauses(pending.causes, 6, screen);
    });
  });
}

}  // namespace

std::string Text(std::span<const PodsByCause> groups) {
  Screen screen;
  if (groups.size() != 1) screen.Line(0, Headline(groups));
  for (const PodsByCause& group : groups) {
    // What holds a pod matters more than how it got there.
    if (groups.size() == 1 && group.pods.size() == 1 && group.explanation->past_decision &&
        !group.explanation->held_by) {
      const PastDecision& past = *group.explanation->past_decision;
      screen.Line(0, Phrase(*group.explanation->pod, past));
      ShowScores(ScoreRows(past), screen);
    }
    screen.Heading(Headline(group));
    if (!group.explanation) continue;
    const Explanation& explanation = *group.explanation;
    if (explanation.schedulable() && !explanation.held_by)
      ShowScores(ScoreRows(explanation.diagnosis, kMaxScoredNodes), screen);
    if (!explanation.schedulable() || !explanation.held_by)
      ShowNodeGroups(explanation.diagnosis, screen);
    ShowAdvice(explanation.notes, explanation.fixes, screen);
  }
  return screen.Take();
}

std::string Text(const SimulationReport& report) {
  Screen screen;
  screen.Line(0, Headline(report));
  for (const std::string& note : report.notes) screen.Line(2, note);
  std::vector<PodPtr> bare = report.placed;
  std::erase_if(bare, [](const PodPtr& pod) { return !pod->owner.empty(); });
  // In a stuck rollout, the counts would mix two revisions and a surge pod.
  std::vector<SimulationReport::Spread> spreads = report.spreads;
  for (const SimulationReport::Rollout& rollout : report.rollouts) {
    if (rollout.why_stuck)
      std::erase_if(spreads,
                    [&](const auto& spread) { return spread.workload == rollout.workload; });
  }
  if (!spreads.empty() || !bare.empty()) screen.Gap();
  screen.Some(spreads, 5 * kMaxItems, 2,
              [&](const auto& spread) { screen.Line(2, Phrase(spread)); });
  screen.Some(bare, kMaxItems, 2, [&](const PodPtr& pod) {
    screen.Line(2, fmt::format("Pod {}: on {}{}", pod->key.ToString(), pod->node_name,
                               PhraseOfDevices(*pod)));
  });
  if (!report.rollouts.empty()) screen.Heading("Rollouts");
  for (const SimulationReport::Rollout& rollout : report.rollouts) {
    screen.Line(2, Phrase(rollout));
    // Otherwise it is among its Pending pod's fixes.
    if (rollout.fix && std::ranges::count(report.pending, rollout.workload,
                                          &SimulationReport::Pending::workload) == 0)
      screen.Line(4, "Fix, checked by running again: " + rollout.fix->Message());
  }
  if (!report.unjudged.empty()) screen.Heading("Not judged");
  for (const Unjudged& unjudged : report.unjudged) screen.Line(2, Phrase(unjudged));
  if (!report.evictions.empty()) screen.Heading("Preempted");
  screen.Some(report.evictions, kMaxItems, 2,
              [&](const auto& eviction) { screen.Line(2, Phrase(eviction)); });
  screen.Some(report.pending, kMaxItems, 0, [&](const SimulationReport::Pending& pending) {
    screen.Heading(Headline(pending));
    ShowCauses(pending.causes, 2, screen);
    ShowAdvice(pending.notes, pending.fixes, screen);
  });
  ShowTrials(report, screen);
  return screen.Take();
}

std::string Text(std::string_view workload, const Capacity& capacity) {
  Screen screen;
  screen.Line(
      0, fmt::format("{} has room for {}", workload, Count(capacity.replicas, "more replica")));
  screen.Heading("The next is stopped by " + capacity.limited_by);
  ShowCauses(capacity.causes, 2, screen);
  return screen.Take();
}

}  // namespace berth::report
