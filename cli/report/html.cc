#include "cli/report/html.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/report/fill.h"
#include "cli/report/page.h"
#include "cli/report/phrases.h"
#include "kube/model/describe.h"

namespace berth::report {
namespace {

constexpr std::array<std::string_view, 6> kCauseStyles = {"cause0", "cause1", "cause2",
                                                          "cause3", "cause4", "cause5"};

const auto kPhrase = [](const auto& item) { return Phrase(item); };

void AddAdvice(std::span<const std::string> notes, std::span<const Fix> fixes, Page& page) {
  for (const std::string& note : notes) page.Add("p", note, "note");
  if (!fixes.empty()) page.Add("h3", "Fixes, each enough alone and checked by running again");
  page.List(
      fixes, [](const Fix& fix) { return fmt::format("{}; {}", fix.Message(), Phrase(fix)); },
      "ol");
}

void AddScores(std::string_view title, const std::vector<std::vector<std::string>>& rows,
               Page& page) {
  if (rows.empty()) return;
  page.Add("h3", title);
  page.Open("table");
  for (const std::vector<std::string>& row : rows) {
    page.Open("tr");
    for (const std::string& cell : row)
      page.Add(&row == &rows.front() || &row == &rows.back() ? "th" : "td", cell);
    page.Close();
  }
  page.Close();
}

std::string_view StyleOf(size_t group) {
  return group < kCauseStyles.size() ? kCauseStyles[group] : "other";
}

std::span<const NodeReport> NodesOf(const Diagnosis& diagnosis, size_t group) {
  return std::span(diagnosis.nodes)
      .subspan(diagnosis.groups[group].first, diagnosis.groups[group].size);
}

// As in the text: the nodes nearest to passing first, since their causes decide.
void AddCauses(const Diagnosis& diagnosis, Page& page) {
  constexpr size_t kMaxListed = 12;
  if (diagnosis.feasible > 0)
    page.Key("fits", "Fits: " + FirstFew(std::span(diagnosis.nodes).first(diagnosis.feasible)));
  for (size_t group = 0; group < std::min(diagnosis.groups.size(), kMaxListed); ++group) {
    page.Key(StyleOf(group), Headline(NodesOf(diagnosis, group)));
    page.List(DistinctMessages(NodesOf(diagnosis, group).front()), std::identity());
  }
  if (diagnosis.groups.size() <= kCauseStyles.size()) return;
  page.Add("h3", "Over all nodes");
  page.List(diagnosis.Causes(), kPhrase);
}

void AddCauseMap(const Diagnosis& diagnosis, Page& page) {
  Page::Zones zones;
  for (const NodeReport& node : std::span(diagnosis.nodes).first(diagnosis.feasible)) {
    zones[node.zone.str()].push_back(
        {node.name.str(), fmt::format("{}\nfits, with a score of {}", node.name, node.total),
         "fits"});
  }
  for (size_t group = 0; group < diagnosis.groups.size(); ++group) {
    for (const NodeReport& node : NodesOf(diagnosis, group)) {
      zones[node.zone.str()].push_back(
          {node.name.str(), fmt::format("{}\n{}", node.name, Join(DistinctMessages(node), "\n")),
           StyleOf(group)});
    }
  }
  page.Add("h3", "Nodes by cause; point at one for its own figures");
  page.Open("div", "keys");
  if (diagnosis.feasible > 0) page.Key("fits", "fits");
  for (size_t group = 0; group < std::min(diagnosis.groups.size(), kCauseStyles.size()); ++group)
    page.Key(StyleOf(group), FirstFew(NodesOf(diagnosis, group)));
  page.Close();
  page.Map(zones);
}

Page::Tile TileOf(const SimulationReport::Fill& node) {
  if (node.lost) return {node.name.str(), node.name.str() + "\nlost", "lost"};
  Page::Tile tile = FillTile(node.name.str(),
                             fmt::format("{}{}\n{} placed here", node.name,
                                         node.added ? " (added)" : "", Count(node.placed, "pod")),
                             node.allocatable, node.requested);
  if (node.placed > 0) tile.label += fmt::format(" +{}", node.placed);
  return tile;
}

void AddFillMap(const SimulationReport& report, Page& page) {
  Page::Zones zones;
  for (const SimulationReport::Fill& node : report.nodes)
    zones[node.zone.str()].push_back(TileOf(node));
  page.Add("h2", "Nodes by their fullest resource, with the pods placed");
  page.Open("div", "keys");
  AddFillKeys(page);
  if (std::ranges::any_of(report.nodes, &SimulationReport::Fill::lost)) page.Key("lost", "lost");
  page.Close();
  page.Map(zones);
}

void AddTrials(const SimulationReport& report, Page& page) {
  for (const DrainReport& drain : report.drains) {
    page.Add("h2", Headline(drain));
    page.List(drain.blockers, kPhrase);
    page.List(drain.warnings, kPhrase);
  }
  if (!report.survivals.empty())
    page.Add("h2", fmt::format("Losing each {} in turn", report.survive_label));
  for (const SimulationReport::Survival& survival : report.survivals) {
    page.Key(survival.survives() ? "fits" : "cause0", Headline(survival));
    page.List(WorthShowing(survival), [](const WorkloadOutage* outage) {
      return Phrase(*outage) + (outage->down.empty() ? "" : "; " + Phrase(outage->down.front()));
    });
    for (const SimulationReport::Pending& pending : survival.pending) {
      page.Add("p", Headline(pending));
      page.List(pending.causes, kPhrase);
    }
  }
}

}  // namespace

std::string Html(std::span<const PodsByCause> groups) {
  constexpr size_t kMaxScored = 6;
  Page page(groups.size() == 1 ? Headline(groups.front()) : Headline(groups));
  if (groups.size() > 1) {
    page.List(groups, [](const PodsByCause& g) {
      return fmt::format("{}: {}", FirstFew(g.pods), g.summary);
    });
  }
  for (const PodsByCause& group : groups) {
    if (!group.explanation) continue;
    if (groups.size() > 1) page.Add("h2", Headline(group));
    const Diagnosis& diagnosis = group.explanation->diagnosis;
    if (const std::optional<PastDecision>& past = group.explanation->past_decision;
        past && group.pods.size() == 1) {
      page.Add("p", Phrase(*group.explanation->pod, *past), "note");
      AddScores("Scores at that time", ScoreRows(*past), page);
    }
    AddCauses(diagnosis, page);
    AddAdvice(group.explanation->notes, group.explanation->fixes, page);
    AddScores("Scores of the best nodes", ScoreRows(diagnosis, kMaxScored), page);
    AddCauseMap(diagnosis, page);
  }
  return page.Finish();
}

std::string Html(const SimulationReport& report) {
  Page page(Headline(report));
  AddAdvice(report.notes, {}, page);
  if (!report.rollouts.empty()) page.Add("h2", "Rollouts");
  page.List(report.rollouts, [](const SimulationReport::Rollout& rollout) {
    return Phrase(rollout) + (rollout.fix ? ". Fix: " + rollout.fix->Message() : "");
  });
  if (!report.unjudged.empty()) page.Add("h2", "Not judged");
  page.List(report.unjudged, kPhrase);
  for (const SimulationReport::Pending& pending : report.pending) {
    page.Add("h2", Headline(pending));
    page.List(pending.causes, kPhrase);
    AddAdvice(pending.notes, pending.fixes, page);
  }
  AddTrials(report, page);
  AddFillMap(report, page);
  if (!report.spreads.empty()) page.Add("h2", "Spread");
  page.List(report.spreads, kPhrase);
  if (!report.evictions.empty()) page.Add("h2", "Preempted");
  page.List(report.evictions, kPhrase);
  return page.Finish();
}

}  // namespace berth::report
