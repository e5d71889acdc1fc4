#include "engine/decision_record.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/decode/document.h"

namespace berth {
namespace {

constexpr std::array<std::string_view, 5> kBasisNames = {"scores", "scheduler", "group",
                                                         "preemption", "move"};

}  // namespace

std::string_view DecisionRecord::BasisName() const {
  return kBasisNames.at(static_cast<size_t>(basis));
}

std::string DecisionRecord::ToJson() const {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const Symbol& node : nodes) names.push_back(JsonString(node.view()));
  std::vector<std::string> rows;
  rows.reserve(scores.size());
  for (const auto& [plugin, of_nodes] : scores)
    rows.push_back(fmt::format("{}:[{}]", JsonString(plugin.view()), fmt::join(of_nodes, ",")));
  return fmt::format(
      R"({{"profile":{},"basis":"{}","candidates":{},"feasible":{},"nodes":[{}],"scores":{{{}}}}})",
      JsonString(profile.view()), BasisName(), candidates, feasible, Join(names, ","),
      Join(rows, ","));
}

absl::StatusOr<DecisionRecord> DecisionRecord::Parse(std::string_view json) {
  Document document;
  BERTH_ASSIGN_OR_RETURN(const Field root, document.Parse(json));
  DecisionRecord record{.profile = root.Require("profile").Name(),
                        .candidates = root["candidates"].Int(),
                        .feasible = root["feasible"].Int()};
  const auto* const basis = std::ranges::find(kBasisNames, root["basis"].String());
  if (basis == kBasisNames.end()) root["basis"].Fail("is not one that this release knows");
  record.basis = static_cast<Basis>(basis - kBasisNames.begin());
  root["nodes"].ForEach([&](Field node) { record.nodes.push_back(node.Name()); });
  if (record.nodes.empty()) root["nodes"].Fail("must name a node");
  root["scores"].ForEachMember([&](std::string_view plugin, Field row) {
    std::vector<int32_t>& of_nodes =
        record.scores.emplace_back(Symbol(plugin), std::vector<int32_t>()).second;
    row.ForEach([&](Field score) { of_nodes.push_back(score.Int()); });
    if (of_nodes.size() != record.nodes.size()) row.Fail("must have a score for each node");
  });
  BERTH_RETURN_IF_ERROR(document.status());
  return record;
}

absl::StatusOr<ScoreTable> ScoreTable::Of(Cycle& cycle, NodeSpan nodes) {
  ScoreTable table;
  BERTH_RETURN_IF_ERROR(table.AddRows(cycle, nodes, Cycle::Part::kAll));
  return table;
}

absl::StatusOr<const NodeInfo*> ScoreTable::ChooseAndRecord(Cycle& cycle, NodeSpan nodes,
                                                            const LocalResults& local,
                                                            DecisionRecord& record) {
  ScoreTable all;
  BERTH_RETURN_IF_ERROR(all.AddRows(cycle, nodes, Cycle::Part::kCrossNode));
  size_t winner = 0;
  int64_t highest = -1;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const int64_t key = local.SortKey(*nodes[i], all.totals_[i]);
    all.totals_[i] = LocalResults::ScoreIn(key);
    if (key > highest) std::tie(highest, winner) = std::pair(key, i);
  }
  const std::vector<size_t> kept = all.WithRunnersUp(winner);
  all.AddScores(kept, record);

  std::vector<const NodeInfo*> best;
  std::vector<size_t> positions;
  for (const size_t i : kept) {
    record.nodes.push_back(nodes[i]->name());
    positions.push_back(best.size());
    best.push_back(nodes[i]);
  }
  ScoreTable of_best;
  BERTH_RETURN_IF_ERROR(of_best.AddRows(cycle, best, Cycle::Part::kNodeLocal));
  of_best.AddScores(positions, record);
  std::ranges::sort(record.scores, {}, [&](const auto& row) {
    return std::ranges::find(cycle.profile().plugins, row.first, &ProfilePlugin::name);
  });
  return best.front();
}

absl::Status ScoreTable::AddRows(Cycle& cycle, NodeSpan nodes, Cycle::Part part) {
  totals_.resize(nodes.size());
  const auto add = [&](const ProfilePlugin& plugin, std::span<const int64_t> scores) {
    const int64_t weight = plugin.weight;
    rows_.push_back({plugin.name, weight, {scores.begin(), scores.end()}});
    for (size_t i = 0; i < scores.size(); ++i) totals_[i] += scores[i] * weight;
  };
  return cycle.Score(nodes, add, part);
}

std::vector<size_t> ScoreTable::WithRunnersUp(size_t winner) const {
  std::vector<size_t> kept = {winner};
  int64_t to_beat = -1;
  // One pass, in which a tie costs nothing: it goes to the earlier node.
  for (size_t i = 0; i < totals_.size(); ++i) {
    if (totals_[i] <= to_beat || i == winner) continue;
    if (kept.size() == DecisionRecord::kMaxNodes) kept.pop_back();
    kept.insert(std::find_if(kept.begin() + 1, kept.end(),
                             [&](size_t other) { return totals_[other] < totals_[i]; }),
                i);
    if (kept.size() == DecisionRecord::kMaxNodes) to_beat = totals_[kept.back()];
  }
  return kept;
}

void ScoreTable::AddScores(std::span<const size_t> positions, DecisionRecord& record) const {
  for (const Row& row : rows_) {
    std::vector<int32_t>& of_nodes =
        record.scores.emplace_back(row.plugin, std::vector<int32_t>()).second;
    for (const size_t node : positions)
      of_nodes.push_back(static_cast<int32_t>(row.scores[node] * row.weight));
  }
}

void ScoreTable::Summarize(size_t winner, absl::FunctionRef<const Symbol&(size_t)> name_of,
                           DecisionRecord& record) const {
  const std::vector<size_t> kept = WithRunnersUp(winner);
  record.nodes.clear();
  for (const size_t node : kept) record.nodes.push_back(name_of(node));
  AddScores(kept, record);
}

}  // namespace berth
