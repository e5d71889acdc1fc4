#include "plugins/gpu_locality/smi_matrix.h"

#include <algorithm>
#include <string>

#include "base/text.h"

namespace berth::gpu {
namespace {

using Cells = std::vector<std::string_view>;

// Drops the header's underlining, which survives redirection, with or without its escape byte, and
// turns the no-break spaces of a web page into spaces.
std::string Cleaned(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    size_t taken = 1;
    if (text.starts_with("[4m") || text.starts_with("[0m")) {
      taken = 3;
    } else if (text.starts_with("\xC2\xA0")) {
      clean += ' ';
      taken = 2;
    } else if (text[0] != '\x1B' && text[0] != '\r') {
      clean += text[0];
    }
    text.remove_prefix(taken);
  }
  return clean;
}

Cells Words(std::string_view line) {
  Cells words;
  for (line = Trim(line); !line.empty(); line = Trim(line.substr(words.back().size()))) {
    words.push_back(line.substr(0, line.find_first_of(" \t")));
  }
  return words;
}

struct Header {
  size_t gpus = 0;
  size_t devices = 0;  // GPUs, then NICs.
  bool has_numa = false;
};

absl::StatusOr<Header> ParseHeader(std::string_view line) {
  const Cells words = Words(line);
  Header header{.has_numa = line.find("NUMA Affinity") != std::string_view::npos};
  while (header.gpus < words.size() && words[header.gpus] == fmt::format("GPU{}", header.gpus)) {
    ++header.gpus;
  }
  header.devices = std::ranges::find(words, "CPU") - words.begin();
  for (size_t i = header.gpus; i < header.devices; ++i) {
    if (words[i].starts_with("GPU") || words[i].find("NIC", 1) != std::string_view::npos) {
      return Invalid("the column {} is out of order or fused with another", Quoted(words[i]));
    }
  }
  if (header.gpus > kMaxGpus) return Invalid("more than {} GPUs", kMaxGpus);
  return header;
}

// CPU Affinity may be empty, which only tabs can show. Without them, a lone number before the last
// column is the NUMA node.
int NumaNode(std::string_view line, const Cells& words, const Header& header) {
  if (!header.has_numa) return -1;
  const size_t column = header.devices + 2;
  const Cells tabbed = Split(Trim(line), "\t");
  std::string_view cell;
  if (tabbed.size() > column) {
    cell = Trim(tabbed[column]);
  } else if (words.size() > column) {
    cell =
        words[column] == "N/A" && ParseInt(words[column - 1]) ? words[column - 1] : words[column];
  }
  return static_cast<int>(std::clamp<int64_t>(ParseInt(cell).value_or(-1), -1, 1024));
}

absl::StatusOr<std::vector<Link>> ParseRow(const Cells& words, size_t gpu, const Header& header) {
  if (words.size() <= header.devices) {
    return Invalid("has {} cells for {} columns", words.size() - 1, header.devices);
  }
  if (words[gpu + 1] != "X") return Invalid("has no X in its own column");
  std::vector<Link> row(header.devices);
  for (size_t column = 0; column < header.devices; ++column) {
    if (column == gpu) continue;
    BERTH_ASSIGN_OR_RETURN(row[column], ParseLink(words[column + 1]));
  }
  return row;
}

// PCIe is a tree: two devices are at least as close as the farther of them is to any third.
void InferHiddenLevels(std::vector<std::vector<Link>>& rows) {
  const std::vector<std::vector<Link>> shown = rows;
  for (size_t a = 0; a < rows.size(); ++a) {
    for (size_t b = 0; b < rows.size(); ++b) {
      if (shown[a][b].nvlinks == 0) continue;
      for (size_t third = 0; third < shown[a].size(); ++third) {
        rows[a][b].pcie =
            std::max(rows[a][b].pcie, std::min(shown[a][third].pcie, shown[b][third].pcie));
      }
    }
  }
}

}  // namespace

absl::StatusOr<Topology> ParseSmiMatrix(std::string_view text) {
  const std::string clean = Cleaned(text);
  Cells lines = Split(clean, "\n");
  std::erase_if(lines, [](std::string_view line) { return Trim(line).empty(); });
  auto line = std::ranges::find_if(lines, [](std::string_view l) { return Words(l)[0] == "GPU0"; });
  if (line == lines.end()) return Invalid("neither JSON nor the output of nvidia-smi topo -m");
  BERTH_ASSIGN_OR_RETURN(const Header header, ParseHeader(*line));

  const auto next_row_is = [&](size_t gpu) {
    ++line;
    return line != lines.end() && Words(*line)[0] == fmt::format("GPU{}", gpu);
  };
  Topology topology;
  for (size_t gpu = 0; gpu < header.gpus; ++gpu) {
    const std::string name = fmt::format("GPU{}", gpu);
    if (!next_row_is(gpu)) return Invalid("the row of {} is missing", name);
    const Cells words = Words(*line);
    BERTH_ASSIGN_OR_RETURN(topology.links.emplace_back(),
                           Within(name, ParseRow(words, gpu, header)));
    topology.numa_nodes.push_back(NumaNode(*line, words, header));
  }
  if (next_row_is(header.gpus)) {
    return Invalid("GPU{} has a row but no column", header.gpus);
  }

  InferHiddenLevels(topology.links);
  for (std::vector<Link>& row : topology.links) row.resize(header.gpus);
  topology.nvswitch = header.gpus > 4 && topology.WorstWithin(topology.all()) >= kNvLink;
  return topology;
}

}  // namespace berth::gpu
