#pragma once

#include <absl/numeric/int128.h>

#include <cstdint>
#include <string_view>

#include "base/status.h"

namespace berth {

// A Kubernetes quantity in thousandths, rounded away from zero as the API server rounds resources.
// Magnitudes stop at the largest int64.
class Quantity {
 public:
  Quantity() = default;
  static Quantity FromMilli(absl::int128 milli);
  static Quantity FromUnits(int64_t units) { return FromMilli(absl::int128{units} * 1000); }
  // Takes "1.5Gi", "100m", "12e6", "+.5k" and every other spelling that the API does.
  static absl::StatusOr<Quantity> Parse(std::string_view text);

  int64_t Milli() const;
  int64_t Units() const;  // Rounded away from zero.

  Quantity operator+(Quantity other) const { return FromMilli(milli_ + other.milli_); }
  bool operator==(const Quantity& other) const = default;
  bool operator<(const Quantity& other) const { return milli_ < other.milli_; }

 private:
  absl::int128 milli_ = 0;
};

}  // namespace berth
