#include "tests/support/property.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace berth {

void CheckProperty(const std::function<void()>& property) {
  EXPECT_TRUE(rc::check([&] { property(); }));
}

int Draw(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

void Require(bool holds, const char* claim) {
  if (!holds) RC_FAIL(claim);
}

}  // namespace berth
