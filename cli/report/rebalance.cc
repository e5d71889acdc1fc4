#include "cli/report/rebalance.h"

#include "cli/report/screen.h"
#include "cli/report/value.h"
#include "kube/model/describe.h"

namespace berth::report {
namespace {

constexpr size_t kMaxListedOfPlan = 20;

std::string HeadlineOfPlan(const rebalance::Request& request, const rebalance::MovePlan& plan) {
  const std::string moves = Count(std::ssize(plan.moves), "move");
  if (plan.lacks_room)
    return fmt::format("Found no moves that make room for pod {}", request.pod->key.ToString());
  if (plan.moves.empty()) return "Nothing to move";
  if (request.goal == rebalance::Goal::kRoomFor)
    return fmt::format("{} would make room for pod {}", moves, request.pod->key.ToString());
  if (request.goal == rebalance::Goal::kFreeNodes)
    return fmt::format("{} would free {}", moves, Count(std::ssize(plan.freed_nodes), "node"));
  return fmt::format(
      "{} would leave {} skewed", moves,
      plan.still_skewed.empty() ? "no workload" : Count(std::ssize(plan.still_skewed), "workload"));
}

}  // namespace

std::string Text(const rebalance::Request& request, const rebalance::MovePlan& plan) {
  Screen screen;
  screen.Line(0, HeadlineOfPlan(request, plan));
  for (const std::string& note : plan.notes) screen.Line(2, note);
  if (!plan.moves.empty()) {
    std::vector<Screen::Row> rows = {{"POD", "FROM", "TO", "REASON"}};
    for (const rebalance::Move& move : plan.moves)
      rows.push_back({move.pod->key.ToString(), move.from.str(), move.to.str(), move.reason});
    screen.Gap();
    screen.Table(std::move(rows));
  }
  if (!plan.still_skewed.empty()) screen.Heading("Still skewed");
  screen.Some(plan.still_skewed, kMaxListedOfPlan, 2,
              [&](const std::string& each) { screen.Line(2, each); });
  if (!plan.staying.empty()) screen.Heading("Pods that may not move");
  for (const auto& [reason, pods, example] : plan.staying) {
    screen.Line(2, fmt::format("{}{}: {}", example.ToString(),
                               pods > 1 ? fmt::format(" and {} more", pods - 1) : "", reason));
  }
  return screen.Take();
}

std::string Text(const rebalance::Move& made, const ObjectKey& replacement) {
  Screen screen;
  screen.Line(0, fmt::format("Moved {}: {} is ready on {}", made.pod->key.ToString(),
                             replacement.name, made.to));
  return screen.Take();
}

std::string Text(const rebalance::MovePlan& plan, const Applied& applied) {
  Screen screen;
  screen.Line(0, fmt::format("Made {} of {}", applied.replacements.size(),
                             Count(std::ssize(plan.moves), "move")));
  if (!applied.stopped.empty()) screen.Line(0, "Stopped at " + applied.stopped);
  return screen.Take();
}

std::string Json(const rebalance::MovePlan& plan, const std::optional<Applied>& applied) {
  const auto move_value = [](const rebalance::Move& move) {
    return Value{{"pod", move.pod->key.ToString()},
                 {"from", move.from.view()},
                 {"to", move.to.view()},
                 {"reason", move.reason}};
  };
  const auto staying_value = [](const rebalance::Movable::Staying& each) {
    return Value{
        {"reason", each.reason}, {"pods", each.pods}, {"example", each.example.ToString()}};
  };
  Value value = {{"moves", ListOf(plan.moves, move_value)},
                 {"freedNodes", ListOf(plan.freed_nodes, std::mem_fn(&Symbol::view))},
                 {"stillSkewed", plan.still_skewed},
                 {"staying", ListOf(plan.staying, staying_value)},
                 {"notes", plan.notes}};
  if (!applied) return Dump(value);
  for (size_t i = 0; i < applied->replacements.size(); ++i)
    value["moves"][i]["replacement"] = applied->replacements[i].ToString();
  value["applied"] = applied->replacements.size();
  if (!applied->stopped.empty()) value["stopped"] = applied->stopped;
  return Dump(value);
}

}  // namespace berth::report
