#pragma once

#include <stop_token>
#include <string>

#include "federation/controller/metrics.h"
#include "kube/client/client.h"

namespace berth::federation {

// Connects a reconciler to a hub and its members.
class Controller {
 public:
  Controller(Client hub, Settings settings)
      : hub_(std::move(hub)), settings_(std::move(settings)) {}

  // One term as the leader. It starts from a fresh list, and keeps nothing for the next.
  void Lead(const std::stop_token& stop);
  // Thread-safe.
  std::string RenderMetrics() { return metrics_.Render(); }

 private:
  class Term;

  const Client hub_;
  const Settings settings_;
  ControllerMetrics metrics_;
};

}  // namespace berth::federation
