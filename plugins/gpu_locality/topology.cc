#include "plugins/gpu_locality/topology.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "base/text.h"
#include "plugins/gpu_locality/smi_matrix.h"
#include "proto/gpu_topology.pb.h"

namespace berth::gpu {
namespace {

using Annotation = v1::GpuTopologyAnnotation;

constexpr std::array<const char*, 5> kPcieNames = {"SYS", "NODE", "PHB", "PXB", "PIX"};

absl::StatusOr<std::vector<Link>> ReadRow(const Annotation::Gpu& gpu, int index, int count) {
  if (gpu.links_size() != count || (!gpu.pcie().empty() && gpu.pcie_size() != count)) {
    return Invalid("must have one link for each of the {} GPUs", count);
  }
  std::vector<Link> row(count);
  for (int other = 0; other < count; ++other) {
    if (other == index) continue;
    BERTH_ASSIGN_OR_RETURN(row[other], ParseLink(gpu.links(other)));
    if (gpu.pcie().empty()) continue;
    BERTH_ASSIGN_OR_RETURN(const Link beneath, ParseLink(gpu.pcie(other)));
    row[other].pcie = beneath.pcie;
  }
  return row;
}

absl::StatusOr<Topology> ParseJson(std::string_view json) {
  Annotation annotation;
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;  // A newer agent may say more.
  if (!google::protobuf::util::JsonStringToMessage(std::string(json), &annotation, options).ok()) {
    return Invalid("not the JSON that the agent writes");
  }
  if (annotation.version() != 1) return Invalid("version must be 1");
  Topology topology{.nvswitch = annotation.nvswitch(),
                    .arbitrary_pick = annotation.arbitrary_pick()};
  for (const Annotation::Gpu& gpu : annotation.gpus()) {
    const int index = static_cast<int>(topology.size());
    BERTH_ASSIGN_OR_RETURN(
        topology.links.emplace_back(),
        Within(fmt::format("gpus[{}]", index), ReadRow(gpu, index, annotation.gpus_size())));
    topology.numa_nodes.push_back(gpu.has_numa_node() ? gpu.numa_node() : -1);
    topology.uuids.emplace_back(gpu.uuid());
  }
  return topology;
}

}  // namespace

absl::StatusOr<Topology> Topology::Parse(std::string_view annotation) {
  BERTH_ASSIGN_OR_RETURN(Topology topology, Trim(annotation).starts_with('{')
                                                ? ParseJson(annotation)
                                                : ParseSmiMatrix(annotation));
  if (topology.size() == 0 || topology.size() > kMaxGpus) {
    return Invalid("must describe 1 to {} GPUs", kMaxGpus);
  }
  for (size_t a = 0; a < topology.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      if (topology.links[a][b] == topology.links[b][a]) continue;
      return Invalid("GPU{} and GPU{} disagree about their link", b, a);
    }
  }
  return topology;
}

std::string Topology::ToJson() const {
  Annotation annotation;
  annotation.set_version(1);
  annotation.set_nvswitch(nvswitch);
  annotation.set_arbitrary_pick(arbitrary_pick);
  for (size_t a = 0; a < size(); ++a) {
    Annotation::Gpu& gpu = *annotation.add_gpus();
    if (a < uuids.size()) gpu.set_uuid(uuids[a].str());
    if (numa_nodes[a] >= 0) gpu.set_numa_node(numa_nodes[a]);
    for (size_t b = 0; b < size(); ++b) {
      const Link& link = links[a][b];
      const std::string pcie = a == b ? "X" : kPcieNames[static_cast<size_t>(link.pcie)];
      gpu.add_links(link.nvlinks > 0 ? fmt::format("NV{}", link.nvlinks) : pcie);
      gpu.add_pcie(pcie);
    }
  }
  std::string json;
  // It fails only for a type that it cannot find.
  static_cast<void>(google::protobuf::util::MessageToJsonString(annotation, &json));
  return json;
}

Closeness Topology::Between(size_t a, size_t b) const {
  const Link& link = links[a][b];
  if (link.nvlinks > 0)
    return static_cast<Closeness>(std::min<int>(kNvLink + link.nvlinks - 1, kClosest));
  // The NUMA column outranks the cell: SYS occurs inside one node, and a VM shows PHB across two.
  const bool known = numa_nodes[a] >= 0 && numa_nodes[b] >= 0;
  if (known && numa_nodes[a] != numa_nodes[b]) return kAcrossSockets;
  if (link.pcie == Pcie::kSys) return known ? kSameNuma : kAcrossSockets;
  return static_cast<Closeness>(kSameNuma + static_cast<int>(link.pcie));
}

Closeness Topology::WorstWithin(GpuSet gpus) const {
  Closeness worst = kClosest;
  for (GpuSet rest = gpus; rest != 0; rest &= rest - 1) {
    for (GpuSet others = rest & (rest - 1); others != 0; others &= others - 1) {
      worst = std::min(worst, Between(std::countr_zero(rest), std::countr_zero(others)));
    }
  }
  return worst;
}

std::vector<GpuSet> Topology::ByNumaNode() const {
  std::map<int, GpuSet> by_number;
  for (size_t gpu = 0; gpu < size(); ++gpu) {
    if (numa_nodes[gpu] < 0) return {all()};
    by_number[numa_nodes[gpu]] |= GpuSet{1} << gpu;
  }
  std::vector<GpuSet> sets;
  sets.reserve(by_number.size());
  for (const auto& [number, gpus] : by_number) sets.push_back(gpus);
  return sets;
}

absl::StatusOr<GpuSet> ParseGpuList(std::string_view text, size_t gpu_count) {
  GpuSet gpus = 0;
  if (Trim(text).empty()) return gpus;
  for (const std::string_view part : Split(text, ",")) {
    const std::optional<int64_t> index = ParseInt(Trim(part));
    if (!index || *index < 0 || *index >= static_cast<int64_t>(gpu_count)) {
      return Invalid("{} is not a GPU index from 0 to {}", Quoted(Trim(part)), gpu_count - 1);
    }
    gpus |= GpuSet{1} << *index;
  }
  return gpus;
}

std::string FormatGpuList(GpuSet gpus) {
  std::vector<std::string> indices;
  for (; gpus != 0; gpus &= gpus - 1) indices.push_back(std::to_string(std::countr_zero(gpus)));
  return Join(indices, ",");
}

std::string NameOf(Closeness closeness) {
  if (closeness >= kNvLink) return fmt::format("NV{}", closeness - kNvLink + 1);
  return closeness == kAcrossSockets ? "cross-socket" : kPcieNames[closeness - kSameNuma];
}

absl::StatusOr<Link> ParseLink(std::string_view cell) {
  if (cell == "SYS" || cell == "SOC") return Link{.pcie = Pcie::kSys};
  if (cell == "NODE") return Link{.pcie = Pcie::kNode};
  if (cell == "PHB") return Link{.pcie = Pcie::kPhb};
  if (cell == "PXB") return Link{.pcie = Pcie::kPxb};
  if (cell == "PIX") return Link{.pcie = Pcie::kPix};
  const int64_t count = cell.starts_with("NV") ? ParseInt(cell.substr(2)).value_or(0) : 0;
  if (count < 1 || count > 99)
    return Invalid("{} is not a link such as NV12, PIX or SYS", Quoted(cell));
  return Link{.nvlinks = static_cast<int>(count)};
}

}  // namespace berth::gpu
