#include "cli/report/compare.h"

#include <array>

#include "cli/report/fill.h"
#include "cli/report/screen.h"
#include "cli/report/value.h"
#include "kube/model/describe.h"

namespace berth::report {
namespace {

using rebalance::Comparison;

constexpr size_t kMaxComparedInText = 10;
constexpr size_t kMaxComparedOnPage = 200;
constexpr size_t kMaxWorkloadsInTooltip = 8;

struct ItemList {
  std::string_view heading;
  std::vector<Comparison::Item> Comparison::Row::* items;
};
// What gets worse comes first.
constexpr std::array<ItemList, 3> kItemLists = {{{"Only in the replay", &Comparison::Row::worse},
                                                 {"Only today", &Comparison::Row::better},
                                                 {"In both", &Comparison::Row::remaining}}};

std::string_view NameOfChange(Comparison::Change change) {
  constexpr std::array<std::string_view, 4> kNames = {"same", "better", "worse", "unknown"};
  return kNames.at(static_cast<size_t>(change));
}

std::string HeadlineOfComparison(const Comparison& comparison) {
  const auto count = [&](Comparison::Change change) {
    return std::ranges::count(comparison.rows, change, &Comparison::Row::change);
  };
  return fmt::format("Replaying {} under the profile {}: {} better, {} worse",
                     Count(comparison.replayed, "pod"), comparison.profile,
                     Count(count(Comparison::Change::kBetter), "measure"),
                     count(Comparison::Change::kWorse));
}

std::vector<std::string> NotesOn(const Comparison& comparison) {
  std::vector<std::string> notes;
  if (comparison.kept > 0) {
    notes.push_back(
        fmt::format("Left in place: {} of system namespaces, other schedulers or named nodes.",
                    Count(comparison.kept, "pod")));
  }
  if (comparison.lost > 0) {
    notes.push_back(
        fmt::format("No gain is counted, since the replay leaves {} more without a node. `berth "
                    "explain` says what a pod needs.",
                    Count(comparison.lost, "pod")));
  }
  return notes;
}

std::string PhraseOfItem(const Comparison::Item& item) {
  const bool differs = !item.today.empty() && !item.replayed.empty() && item.today != item.replayed;
  return fmt::format("{}: {}{}", item.subject, item.today.empty() ? item.replayed : item.today,
                     differs ? "; replayed, " + item.replayed : "");
}

int64_t PodsIn(const Comparison::Use& use) {
  int64_t pods = 0;
  for (const auto& [workload, count] : use.pods) pods += count;
  return pods;
}

void AddSide(std::string_view title, const Comparison& comparison,
             Comparison::Use Comparison::NodeUse::* side, Page& page) {
  Page::Zones zones;
  for (const Comparison::NodeUse& node : comparison.nodes) {
    const Comparison::Use& use = node.*side;
    Page::Tile tile =
        FillTile(node.name.str() + ":", node.name.str(), node.allocatable, use.requested);
    tile.label += ", " + Count(PodsIn(use), "pod");
    if (use.pods.empty()) tile.style = "empty";
    size_t listed = 0;
    for (const auto& [workload, pods] : use.pods) {
      if (++listed <= kMaxWorkloadsInTooltip)
        tile.tooltip += fmt::format("\n{} of {}", pods, workload);
    }
    zones[node.zone.str()].push_back(std::move(tile));
  }
  page.Open("div");
  page.Add("h3", title);
  page.Map(zones);
  page.Close();
}

void AddMeasures(const Comparison& comparison, Page& page) {
  page.Open("table");
  page.Open("tr");
  for (const std::string_view heading :
       {"", "Today", "Replayed", "", "Replayed under default-scheduler"})
    page.Add("th", heading);
  page.Close();
  for (const Comparison::Row& row : comparison.rows) {
    page.Open("tr", NameOfChange(row.change));
    for (const std::string& cell :
         {row.title, std::to_string(row.today), std::to_string(row.replayed)})
      page.Add("td", cell);
    page.Add("td", NameOfChange(row.change));
    page.Add("td", std::to_string(row.by_default));
    page.Close();
  }
  page.Close();
}

void AddItems(const Comparison::Row& row, Page& page) {
  if (row.worse.size() + row.better.size() + row.remaining.size() > 0) page.Add("h2", row.title);
  for (const auto& [heading, member] : kItemLists) {
    const std::span items = row.*member;
    if (items.empty()) continue;
    page.Add("h3", fmt::format("{} ({})", heading, items.size()));
    page.List(items.first(std::min(items.size(), kMaxComparedOnPage)), PhraseOfItem);
    if (items.size() > kMaxComparedOnPage) page.Add("p", "-o json has the rest.");
  }
}

}  // namespace

std::string Text(const Comparison& comparison) {
  Screen screen;
  screen.Line(0, HeadlineOfComparison(comparison));
  for (const std::string& note : NotesOn(comparison)) screen.Line(2, note);
  std::vector<Screen::Row> rows = {
      {"MEASURE", "TODAY", "REPLAYED", "CHANGE", "UNDER DEFAULT-SCHEDULER"}};
  for (const Comparison::Row& row : comparison.rows) {
    rows.push_back({row.title, std::to_string(row.today), std::to_string(row.replayed),
                    std::string(NameOfChange(row.change)), std::to_string(row.by_default)});
  }
  screen.Gap();
  screen.Table(std::move(rows));
  for (const Comparison::Row& row : comparison.rows) {
    if (row.worse.size() + row.better.size() + row.remaining.size() > 0) screen.Heading(row.title);
    for (const auto& [heading, member] : kItemLists) {
      if (!(row.*member).empty()) screen.Line(2, heading);
      screen.Some(row.*member, kMaxComparedInText, 4,
                  [&](const Comparison::Item& item) { screen.Line(4, PhraseOfItem(item)); });
    }
  }
  return screen.Take();
}

std::string Json(const Comparison& comparison) {
  const auto item_value = [](const Comparison::Item& item) {
    return Value{{"subject", item.subject}, {"today", item.today}, {"replayed", item.replayed}};
  };
  const auto row_value = [&](const Comparison::Row& row) {
    return Value{{"name", row.name},
                 {"today", row.today},
                 {"replayed", row.replayed},
                 {"change", NameOfChange(row.change)},
                 {"underDefaultScheduler", row.by_default},
                 {"onlyReplayed", ListOf(row.worse, item_value)},
                 {"onlyToday", ListOf(row.better, item_value)},
                 {"both", ListOf(row.remaining, item_value)}};
  };
  const auto node_value = [](const Comparison::NodeUse& node) {
    return Value{{"name", node.name.view()},
                 {"zone", node.zone.view()},
                 {"today", PodsIn(node.today)},
                 {"replayed", PodsIn(node.replayed)}};
  };
  return Dump({{"profile", comparison.profile.view()},
               {"replayed", comparison.replayed},
               {"kept", comparison.kept},
               {"measures", ListOf(comparison.rows, row_value)},
               {"nodes", ListOf(comparison.nodes, node_value)}});
}

std::string Html(const Comparison& comparison) {
  Page page(HeadlineOfComparison(comparison));
  for (const std::string& note : NotesOn(comparison)) page.Add("p", note, "note");
  AddMeasures(comparison, page);
  page.Add("h2", "Nodes by their fullest resource; point at one for its pods");
  page.Open("div", "keys");
  page.Key("empty", "not in use");
  AddFillKeys(page);
  page.Close();
  page.Open("div", "sides");
  AddSide("Today", comparison, &Comparison::NodeUse::today, page);
  AddSide("Replayed under " + comparison.profile.str(), comparison, &Comparison::NodeUse::replayed,
          page);
  page.Close();
  for (const Comparison::Row& row : comparison.rows) AddItems(row, page);
  return page.Finish();
}

}  // namespace berth::report
