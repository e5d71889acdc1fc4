#pragma once

#include <memory>
#include <span>
#include <string>

#include "extender/backend.h"
#include "kube/decode/manifests.h"

namespace berth {

// Loads files into the engine, and binds pods there alone. `also_visit` gets every object.
absl::StatusOr<std::unique_ptr<Backend>> OpenMemoryBackend(std::span<const std::string> paths,
                                                           Engine& engine,
                                                           ManifestVisitor also_visit);

}  // namespace berth
