#pragma once

#include <memory>
#include <string>

#include "federation/reconcile/store.h"
#include "kube/client/transport.h"

namespace berth::federation {

// The value of the label berth.dev/hub.
absl::StatusOr<Symbol> ReadHubId(Transport& hub, const std::stop_token& stop);

// What the hub says of how to reach a member. When it changes, the connection is made again.
struct Access {
  std::string cluster;  // These two as JSON.
  std::string secret;
  std::string fault;

  static Access To(const Stored& cluster, const Store& hub);
  absl::StatusOr<std::unique_ptr<Transport>> Open() const;
  bool operator==(const Access&) const = default;
};

}  // namespace berth::federation
