#include "agent/inventory.h"

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace berth::agent {
namespace {

struct Identities {
  std::vector<std::string> uuids;
  std::vector<std::string> bus_ids;
};

absl::StatusOr<Identities> ReadIdentities(const Smi& smi) {
  BERTH_ASSIGN_OR_RETURN(const std::string csv,
                         smi({"--query-gpu=index,uuid,pci.bus_id", "--format=csv,noheader"}));
  Identities gpus;
  for (const std::string_view line : Split(Trim(csv), "\n")) {
    const std::vector<std::string_view> cells = Split(line, ",");
    if (cells.size() != 3 || ParseInt(Trim(cells[0])) != std::ssize(gpus.uuids) ||
        !Trim(cells[1]).starts_with("GPU-")) {
      return Invalid("{} does not describe GPU {}", Quoted(line), gpus.uuids.size());
    }
    gpus.uuids.emplace_back(Trim(cells[1]));
    gpus.bus_ids.emplace_back(Trim(cells[2]));
  }
  return gpus;
}

absl::StatusOr<gpu::Topology> ReadMatrix(const Smi& smi, const std::string& flag, size_t gpus) {
  BERTH_ASSIGN_OR_RETURN(const std::string text, smi({"topo", flag}));
  BERTH_ASSIGN_OR_RETURN(gpu::Topology topology, gpu::Topology::Parse(text));
  if (topology.size() != gpus) return Invalid("shows {} of {} GPUs", topology.size(), gpus);
  return topology;
}

bool HasNvlink(const gpu::Topology& topology) {
  return std::ranges::any_of(topology.links, [](const std::vector<gpu::Link>& row) {
    return std::ranges::any_of(row, [](const gpu::Link& link) { return link.nvlinks > 0; });
  });
}

// From lines such as "Link 0: Remote Device 00000000:07:00.0: Link 46". Unset if there are none.
std::optional<bool> NoLinkEndsAtAGpu(std::string_view remotes,
                                     const std::vector<std::string>& bus_ids) {
  const std::vector<std::string_view> parts = Split(remotes, "Remote Device ");
  if (parts.size() < 2) return std::nullopt;
  return std::ranges::none_of(std::span(parts).subspan(1), [&](std::string_view remote) {
    return std::ranges::any_of(bus_ids, [&](const std::string& id) {
      return EqualsIgnoringCase(remote.substr(0, id.size()), id);
    });
  });
}

}  // namespace

std::map<std::string, std::string> DeviceFilesIn(std::string_view report) {
  std::map<std::string, std::string> uuids;
  std::string_view uuid;
  for (const std::string_view line : Split(report, "\n")) {
    const std::vector<std::string_view> cells = Split(line, ":");
    if (cells.size() != 2) continue;
    if (Trim(cells[0]) == "GPU UUID") uuid = Trim(cells[1]);
    if (Trim(cells[0]) == "Minor Number") uuids[fmt::format("nvidia{}", Trim(cells[1]))] = uuid;
  }
  return uuids;
}

absl::StatusOr<Inventory> TakeInventory(const Smi& smi) {
  BERTH_ASSIGN_OR_RETURN(const Identities gpus, Within("listing the GPUs", ReadIdentities(smi)));
  const size_t count = gpus.uuids.size();
  BERTH_ASSIGN_OR_RETURN(gpu::Topology topology, Within("topo -m", ReadMatrix(smi, "-m", count)));
  if (!HasNvlink(topology)) return Inventory{gpus.uuids, std::move(topology)};

  BERTH_ASSIGN_OR_RETURN(const gpu::Topology beneath,
                         Within("topo -mp", ReadMatrix(smi, "-mp", count)));
  for (size_t a = 0; a < count; ++a) {
    for (size_t b = 0; b < count; ++b) topology.links[a][b].pcie = beneath.links[a][b].pcie;
  }
  // If the driver cannot list the links' remote devices, keep what was inferred from the matrix.
  const absl::StatusOr<std::string> remotes = smi({"nvlink", "-R"});
  if (absl::IsDeadlineExceeded(remotes.status())) return Within("nvlink -R", remotes.status());
  topology.nvswitch =
      NoLinkEndsAtAGpu(remotes.value_or(""), gpus.bus_ids).value_or(topology.nvswitch);
  return Inventory{gpus.uuids, std::move(topology)};
}

}  // namespace berth::agent
