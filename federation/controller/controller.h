#pragma once

#include <mutex>
#include <stop_token>
#include <string>

#include "federation/controller/meters.h"
#include "kube/client/transport.h"

namespace berth::federation {

// Connects a reconciler to a hub and its members.
class Controller {
 public:
  Controller(Transport& hub, Settings settings) : hub_(hub), settings_(std::move(settings)) {}

  // One term as the leader. It starts from a fresh list, and keeps nothing for the next.
  void Lead(const std::stop_token& stop);
  // Thread-safe.
  std::string RenderMetrics();

 private:
  class Term;

  Transport& hub_;
  const Settings settings_;
  Meters meters_;
  std::mutex mutex_;
  const Reconciler* reconciler_ = nullptr;  // The mutex guards it, and what it points to.
};

}  // namespace berth::federation
