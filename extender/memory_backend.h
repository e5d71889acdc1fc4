#pragma once

#include <memory>
#include <span>
#include <string>

#include "extender/backend.h"

namespace berth {

// Loads files into the engine, and binds pods there alone.
absl::StatusOr<std::unique_ptr<Backend>> OpenMemoryBackend(std::span<const std::string> paths,
                                                           Engine& engine);

}  // namespace berth
