#pragma once

#include <functional>

namespace berth {

// Runs a RapidCheck property, which states its claims with Require and draws with Draw. A failure
// is shrunk and fails the test. RapidCheck's headers are slow to compile, so they stay behind this.
void CheckProperty(const std::function<void()>& property);

// From `low` to `high`, both included.
int Draw(int low, int high);
void Require(bool holds, const char* claim);

}  // namespace berth
