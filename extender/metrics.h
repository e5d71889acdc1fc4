#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/cycle.h"

namespace berth {

// What /metrics shows. Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void CountCall(std::string_view verb, std::string_view transport, const absl::Status& result,
                 absl::Duration time);
  void CountWork(std::span<const PluginWork> work);
  void CountRequeue();
  void CountEviction();
  // Returns whether to log it, which is at most every ten seconds for a plugin.
  bool CountFault(const Symbol& plugin);
  void CountInputFailure(std::string_view source);
  void CountReload(const absl::Status& result);

  // Figures that are read when asked for, not counted as they change.
  struct Readings {
    size_t bookings = 0;
    absl::Duration cache_age;
    std::vector<std::pair<Symbol, int64_t>> pending;  // By profile.
    size_t partly_started = 0;
    int waiting_binds = 0;
    size_t duplicate_devices = 0;
  };
  // In Prometheus's text format.
  std::string Render(const Readings& now);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace berth
