#pragma once

#include <map>
#include <mutex>
#include <string>

#include "federation/reconcile/reconciler.h"

namespace berth::federation {

// What /metrics shows. Thread-safe.
class Meters {
 public:
  void CountWrite(const Symbol& site, Outcome::Result result);
  // In Prometheus's text format. A standby has no reconciler.
  std::string Render(const Reconciler* reconciler, absl::Time now);

 private:
  std::mutex mutex_;
  std::map<std::pair<Symbol, std::string>, int64_t> writes_;
};

}  // namespace berth::federation
