#pragma once

#include <exception>

#include "base/status.h"

namespace berth {

// A plugin from outside the tree may throw. `run` returns a Status or a StatusOr.
template <typename Run>
auto Catching(Run run) -> decltype(run()) {
  try {
    return run();
  } catch (const std::exception& error) {
    return absl::InternalError(fmt::format("it threw: {}", error.what()));
  } catch (...) {
    return absl::InternalError("it threw");
  }
}

}  // namespace berth
