#pragma once

#include <string>

#include "engine/rebalance/compare.h"

namespace berth::report {

std::string Text(const rebalance::Comparison& comparison);
std::string Json(const rebalance::Comparison& comparison);
std::string Html(const rebalance::Comparison& comparison);

}  // namespace berth::report
