#include "plugins/api/strategy.h"

#include <cstdlib>

namespace berth {
namespace {

std::map<std::string, StrategyType, std::less<>>& Strategies() {
  static std::map<std::string, StrategyType, std::less<>> strategies;
  return strategies;
}

}  // namespace

const std::map<std::string, StrategyType, std::less<>>& StrategyTypes() { return Strategies(); }

bool RegisterStrategy(const std::string& name, StrategyType type) {
  if (Strategies().emplace(name, std::move(type)).second) return true;
  fmt::print(stderr, "two strategies are named {}\n", name);
  std::abort();
}

}  // namespace berth
