#pragma once

#include <absl/time/time.h>

#include <cstddef>

// What one caller may take. docs/extender.md states them.
namespace berth::limits {

inline constexpr size_t kHeaderBytes = size_t{64} << 10;
inline constexpr size_t kBodyBytes = size_t{64} << 20;
inline constexpr size_t kConnections = 2048;
// For a request to arrive whole, and again for its reply to be taken.
inline constexpr absl::Duration kTransfer = absl::Seconds(30);
// Go's client keeps a connection for 90 s, and a POST that meets a closed one fails.
inline constexpr absl::Duration kIdle = absl::Seconds(120);

}  // namespace berth::limits
