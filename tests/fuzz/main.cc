// libFuzzer's entry points. It leaves flags with two dashes alone, so --target=NAME picks a target.

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <span>

#include "tests/fuzz/targets.h"

namespace {

const berth::fuzz::Target* chosen = nullptr;

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (const berth::fuzz::Target& target : berth::fuzz::kTargets) {
    for (const char* argument : std::span(*argv, *argc)) {
      if (argument == fmt::format("--target={}", target.name)) chosen = &target;
    }
  }
  if (chosen != nullptr) return 0;
  fmt::print(stderr, "Give --target=NAME, with the name of a folder in tests/fuzz/corpus.\n");
  std::_Exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
