#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <compare>
#include <cstdint>

namespace berth::fragmentation {

// GPUs are counted in thousandths, since pods may share one.
inline constexpr int64_t kWholeGpu = 1000;
// Far above any real node, and low enough that weights and their sums cannot overflow.
inline constexpr int64_t kMaxGpus = 1 << 16;

// What a pod asks for: whole GPUs, or a share of one. Never negative.
struct Shape {
  int64_t gpus = 0;
  int64_t cpu = 0;
  int64_t memory = 0;

  bool is_share() const { return gpus > 0 && gpus < kWholeGpu; }
  auto operator<=>(const Shape&) const = default;
};

// What a node has free. Never negative.
struct Room {
  using Remainders = absl::InlinedVector<int16_t, 8>;

  int64_t whole = 0;
  int64_t cpu = 0;
  int64_t memory = 0;
  Remainders remainders;  // Of the GPUs that are shared, the smallest first.

  int64_t gpus() const { return whole + RemaindersFrom(0); }

  // The GPUs that such pods could use, if one fits.
  int64_t UsableBy(const Shape& shape) const {
    if (cpu < shape.cpu || memory < shape.memory) return 0;
    if (shape.is_share()) return whole + RemaindersFrom(shape.gpus);
    return whole >= shape.gpus ? whole : 0;
  }

  // A share takes the tightest fit, as GpuLocality makes it.
  Room Without(const Shape& shape) const {
    Room left{whole, cpu - std::min(cpu, shape.cpu), memory - std::min(memory, shape.memory),
              remainders};
    if (!shape.is_share()) {
      left.whole -= std::min(whole, shape.gpus);
    } else if (auto* fit = std::ranges::lower_bound(left.remainders, shape.gpus);
               fit != left.remainders.end()) {
      *fit = static_cast<int16_t>(*fit - shape.gpus);
    } else if (whole > 0) {
      left.whole -= kWholeGpu;
      left.remainders.push_back(static_cast<int16_t>(kWholeGpu - shape.gpus));
    }
    return left;
  }

  bool operator==(const Room&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Room& room) {
    return H::combine(std::move(state), room.gpus(), room.cpu, room.memory);
  }

 private:
  int64_t RemaindersFrom(int64_t least) const {
    int64_t sum = 0;
    for (const int16_t remainder : remainders) sum += remainder >= least ? remainder : 0;
    return sum;
  }
};

}  // namespace berth::fragmentation
