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
  table.totals_.resize(nodes.size());
  BERTH_RETURN_IF_ERROR(
      cycle.Score(nodes, [&](const ProfilePlugin& plugin, std::span<const int64_t> scores) {
        table.rows_.push_back({plugin.name, plugin.weight, {scores.begin(), scores.end()}});
        for (size_t i = 0; i < scores.size(); ++i) table.totals_[i] += scores[i] * plugin.weight;
      }));
  return table;
}

void ScoreTable::Summarize(size_t winner, absl::FunctionRef<const Symbol&(size_t)> name_of,
                           DecisionRecord& record) const {
  std::vector<size_t> kept = {winner};
  // One pass, in which a tie costs nothing: it goes to the earlier node.
  for (size_t i = 0; i < totals_.size(); ++i) {
    const bool full = kept.size() == DecisionRecord::kMaxNodes;
    if (i == winner || (full && totals_[i] <= totals_[kept.back()])) continue;
    if (full) kept.pop_back();
    kept.insert(std::find_if(kept.begin() + 1, kept.end(),
                             [&](size_t other) { return totals_[other] < totals_[i]; }),
                i);
  }
  record.nodes.clear();
  for (const size_t node : kept) record.nodes.push_back(name_of(node));
  for (const Row& row : rows_) {
    std::vector<int32_t>& of_nodes =
        record.scores.emplace_back(row.plugin, std::vector<int32_t>()).second;
    for (const size_t node : kept)
      of_nodes.push_back(static_cast<int32_t>(row.scores[node] * row.weight));
  }
}

}  // namespace berth
