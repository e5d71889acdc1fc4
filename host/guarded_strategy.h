#pragma once

#include "plugins/api/strategy.h"

namespace berth {

// The same strategy, with whatever it throws turned into an error, so that a library's fault fails
// one workload's plan and not the controller.
StrategyType Guarded(StrategyType type);
bool IsGuarded(const StrategyType& type);

}  // namespace berth
