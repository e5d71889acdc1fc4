#include "plugins/gpu_locality/topology.h"

#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

namespace berth::fuzz {

void FuzzTopology(std::string_view text) {
  const absl::StatusOr<gpu::Topology> topology = gpu::Topology::Parse(text);
  if (Refused(topology.status())) return;
  const std::string json = topology->ToJson();
  const absl::StatusOr<gpu::Topology> again = gpu::Topology::Parse(json);
  CheckOk(again.status(), "the agent's JSON is read");
  CheckEqual(again->ToJson(), json, "the agent's JSON reads back");
  for (size_t a = 0; a < topology->size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      Check(topology->Between(a, b) == again->Between(b, a), "closeness is mutual, and is kept");
      Check(!gpu::NameOf(topology->Between(a, b)).empty(), "closeness has a name");
    }
  }
  gpu::GpuSet seen = 0;
  for (const gpu::GpuSet numa_node : topology->ByNumaNode()) {
    Check((seen & numa_node) == 0, "a GPU is in one NUMA node");
    seen |= numa_node;
  }
  Check(seen == topology->all(), "every GPU is in a NUMA node");
}

}  // namespace berth::fuzz
