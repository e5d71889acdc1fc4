#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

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
  void CountWake();
  // Returns whether to log it, which is at most every ten seconds for a plugin.
  bool CountFault(const Symbol& plugin);
  void CountReload(const absl::Status& result);

  // In Prometheus's text format. These two figures are read when asked for.
  std::string Render(size_t bookings, absl::Duration cache_age);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace berth
