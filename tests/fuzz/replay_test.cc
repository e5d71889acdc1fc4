#include <gtest/gtest.h>

#include <filesystem>

#include "base/file.h"
#include "tests/fuzz/targets.h"

namespace berth::fuzz {
namespace {

TEST(FuzzTest, EveryPropertyHoldsForEverySeed) {
  for (const auto& [name, run] : kTargets) {
    const std::filesystem::path folder = std::filesystem::path("tests/fuzz/corpus") / name;
    for (const auto& seed : std::filesystem::directory_iterator(folder))
      EXPECT_NO_THROW(run(ReadFile(seed.path()).value())) << seed.path();
  }
}

}  // namespace
}  // namespace berth::fuzz
