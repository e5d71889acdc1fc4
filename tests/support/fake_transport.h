#pragma once

#include <thread>
#include <vector>

#include "base/clock.h"
#include "kube/client/transport.h"

namespace berth {

// A test gives it Send, which may block: each loop has a thread.
struct FakeTransport : Transport {
  void Run(std::span<RequestLoop* const> loops, const std::stop_token& stop) final {
    std::vector<std::jthread> threads;
    for (RequestLoop* loop : loops) {
      threads.emplace_back([this, loop, &stop] {
        while (SleepFor(Step(*loop, stop), stop)) {
        }
      });
    }
  }

  // One request and its reply. Returns how long the loop would wait before the next.
  absl::Duration Step(RequestLoop& loop, const std::stop_token& stop = {}) {
    ApiRequest request = loop.NextRequest();
    request.stop = stop;
    absl::StatusOr<ApiReply> reply = Send(request);
    return stop.stop_requested() ? absl::ZeroDuration() : loop.OnReply(std::move(reply));
  }
};

}  // namespace berth
