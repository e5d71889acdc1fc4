#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "kube/model/symbol.h"

namespace berth::gpu {

inline constexpr size_t kMaxGpus = 64;

// Bit i stands for GPU i.
using GpuSet = uint64_t;

// How two devices meet on the PCIe tree, worst first, as nvidia-smi names it.
enum class Pcie : uint8_t { kSys, kNode, kPhb, kPxb, kPix };

struct Link {
  int nvlinks = 0;
  Pcie pcie = Pcie::kSys;
  bool operator==(const Link&) const = default;
};

// How good the way between two GPUs is, worst first. n NVLinks are kNvLink + n - 1.
enum Closeness : uint8_t {
  kAcrossSockets,
  kSameNuma,
  kSameNumaBridges,
  kHostBridge,
  kPcieSwitches,
  kPcieSwitch,
  kNvLink,
};
inline constexpr auto kClosest = static_cast<Closeness>(kNvLink + 17);

struct Topology {
  std::vector<std::vector<Link>> links;  // Symmetric.
  std::vector<int> numa_nodes;           // -1 where unknown.
  bool nvswitch = false;
  std::vector<Symbol> uuids;    // Empty unless the agent wrote it.
  bool arbitrary_pick = false;  // The device plugin hands out any free GPUs.

  // Takes the agent's JSON or the output of `nvidia-smi topo -m`.
  static absl::StatusOr<Topology> Parse(std::string_view annotation);
  // The agent's JSON.
  std::string ToJson() const;

  size_t size() const { return links.size(); }
  GpuSet all() const { return size() == kMaxGpus ? ~GpuSet{0} : (GpuSet{1} << size()) - 1; }

  Closeness Between(size_t a, size_t b) const;
  // kClosest for fewer than two GPUs.
  Closeness WorstWithin(GpuSet gpus) const;
  // The GPUs of each NUMA node. If any GPU's is unknown, all count as one.
  std::vector<GpuSet> ByNumaNode() const;
};

// "0,3". Indices must be below `gpu_count`.
absl::StatusOr<GpuSet> ParseGpuList(std::string_view text, size_t gpu_count);
std::string FormatGpuList(GpuSet gpus);

// As the matrix names it, or "cross-socket".
std::string NameOf(Closeness closeness);

// One cell of the matrix, off the diagonal. An NVLink cell says nothing of the PCIe level.
absl::StatusOr<Link> ParseLink(std::string_view cell);

}  // namespace berth::gpu
