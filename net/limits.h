#pragma once

#include <absl/time/time.h>

#include <cstddef>

// docs/extender.md states these, with what real clusters send.
namespace berth::limits {

// What one call may take.
inline constexpr size_t kHeaderBytes = size_t{64} << 10;
inline constexpr size_t kHeaderFields = 100;
inline constexpr size_t kBodyBytes = size_t{64} << 20;
inline constexpr size_t kGrpcMessageBytes = size_t{4} << 20;
inline constexpr size_t kJsonValues = 5'000'000;
inline constexpr size_t kNodes = 200'000;
// For a request to arrive whole, and again for its reply to be taken.
inline constexpr absl::Duration kTransfer = absl::Seconds(30);
// Go's client keeps a connection for 90 s, and a POST that meets a closed one fails.
inline constexpr absl::Duration kIdle = absl::Seconds(120);

// What the callers of one listener may take together.
inline constexpr size_t kConnections = 2048;
inline constexpr int kGrpcCalls = 64;
// Binds that wait for the rest of their group, each on a connection or in a call.
inline constexpr int kWaitingHttpBinds = 200;
inline constexpr int kWaitingGrpcBinds = 32;
// Requests that are still arriving, and replies that have not been taken.
inline constexpr size_t kHeldBytes = size_t{128} << 20;
// Bodies being worked on. Large ones have their own share, so that they keep out no others.
inline constexpr size_t kSmallBodyBytes = size_t{1} << 20;
inline constexpr size_t kSmallWorkBytes = size_t{16} << 20;
inline constexpr size_t kLargeWorkBytes = kBodyBytes;

}  // namespace berth::limits
