#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/rebalance/rebalance.h"

namespace berth::report {

// How far --apply came.
struct Applied {
  std::vector<ObjectKey> replacements;  // For the first moves.
  std::string stopped;                  // Why, at the next one. Empty if all were made.
};

std::string Text(const rebalance::Request& request, const rebalance::MovePlan& plan);
std::string Text(const rebalance::Move& made, const ObjectKey& replacement);
std::string Text(const rebalance::MovePlan& plan, const Applied& applied);
std::string Json(const rebalance::MovePlan& plan, const std::optional<Applied>& applied);

}  // namespace berth::report
