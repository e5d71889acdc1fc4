#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "kube/decode/document.h"
#include "plugins/gpu_locality/device_plugin.h"
#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"
#include "plugins/testing/run.h"

namespace berth::gpu {
namespace {

// What nvidia-smi would print for two sockets with half of the GPUs each.
std::string Matrix(int gpus, const std::function<const char*(int, int)>& link) {
  std::string text;
  for (int a = 0; a < gpus; ++a) text += fmt::format("\tGPU{}", a);
  text += "\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\n";
  for (int a = 0; a < gpus; ++a) {
    text += fmt::format("GPU{}", a);
    for (int b = 0; b < gpus; ++b) text += fmt::format("\t{}", a == b ? " X " : link(a, b));
    text += fmt::format("\t0-7\t{}\t\tN/A\n", 2 * a / gpus);
  }
  return text;
}

std::string Uniform(int gpus, const char* link) {
  return Matrix(gpus, [=](int, int) { return link; });
}

// NVLink bridges join 0-2, 1-3, 4-5 and 6-7.
std::string Bridged() {
  return Matrix(8, [](int a, int b) { return b == (a ^ (a < 4 ? 2 : 1)) ? "NV12" : "SYS"; });
}

std::string Switched() {
  return Matrix(8, [](int a, int b) { return a / 4 == b / 4 ? "PIX" : "SYS"; });
}

// As "02 13".
std::string SetsOf(const std::string& topology, std::string_view free, int count) {
  const DevicePlugin plugin(Topology::Parse(topology).value());
  const auto sets = plugin.PossibleSets(ParseGpuList(free, 8).value(), count).value();
  std::string text;
  for (const GpuSet set : sets) {
    for (int gpu = 0; gpu < 8; ++gpu) text += (set >> gpu & 1) != 0 ? std::to_string(gpu) : "";
    text += ' ';
  }
  return std::string(Trim(text));
}

void CheckSample(const Field& sample, const std::string& text) {
  const absl::StatusOr<Topology> topology = Topology::Parse(text);
  ASSERT_EQ(topology.ok(), sample["valid"].Bool()) << topology.status();
  if (!topology.ok()) return;
  ASSERT_EQ(topology->size(), sample["gpu_count"].Int());
  sample["links"].ForEach([&](Field cell) {
    if (cell["type"].String() == "X") return;
    const Link want = ParseLink(cell["type"].String()).value();
    const Link& link = topology->links[cell["i"].Int()][cell["j"].Int()];
    EXPECT_TRUE(want.nvlinks > 0 ? link.nvlinks == want.nvlinks : link == want) << cell.ToJson();
  });
}

TEST(TopologyTest, ReadsTheCollectedSamples) {
  const std::string folder = "../shared/data/topo/";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "there are no samples in " << folder;
  const auto read = [&](const std::string& name) { return ReadFile(folder + name).value(); };
  Document index;
  index.Parse(read("index.json")).value().ForEach([&](Field sample) {
    SCOPED_TRACE(sample["file"].Text());
    CheckSample(sample, read(sample["file"].Text()));
  });
  EXPECT_EQ(SetsOf(read("bridge-pairs-8gpu.txt"), "0,1,2,3,4,5,6,7", 2), "02 13 45 67");
  EXPECT_EQ(Topology::Parse(read("nv18-4gpu-empty-cpu-affinity.txt"))->numa_nodes.back(), 1);
}

TEST(TopologyTest, ReadsRawAndPastedOutputAndTheAgentsJson) {
  const struct {
    std::string_view name;
    std::string_view text;
    int between;
  } cases[] = {
      {"escapes, NICs and a legend",
       "\t\x1B[4mGPU0\tGPU1\tNIC0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\x1B[0m\n"
       "GPU0\t X \tNV4\tPIX\t0-3\t0\t\tN/A\nGPU1\tNV4\t X \tSYS\t4-7\t1\t\tN/A\n"
       "NIC0\tPIX\tSYS\t X \t\t\n\nLegend:\n\n  X = Self\n",
       kNvLink + 3},
      {"spaces, CRLF and a prompt",
       "$ nvidia-smi topo -m\r\nGPU0  GPU1  CPU Affinity\r\nGPU0 X PXB 0-3\r\nGPU1 PXB X 0-3\r\n",
       kPcieSwitches},
      {"an old driver", "GPU0 GPU1 mlx4_0 CPU Affinity\nGPU0 X SOC PHB 0\nGPU1 SOC X SOC 1",
       kAcrossSockets},
      {"SYS inside one NUMA node, with CPU Affinity empty",
       "\tGPU0\tGPU1\tCPU Affinity\tNUMA Affinity\nGPU0\t X \tSYS\t0-3\t1\nGPU1\tSYS\t X \t\t1",
       kSameNuma},
      {"the same, pasted",
       "GPU0 GPU1 CPU Affinity NUMA Affinity GPU NUMA ID\nGPU0 X SYS 0-3 1 N/A\nGPU1 SYS X 1 N/A",
       kSameNuma},
      {"a NUMA range",
       "GPU0 GPU1 CPU Affinity NUMA Affinity\nGPU0 X PHB 0-7 0-1\nGPU1 PHB X 0-7 0-1", kHostBridge},
      {"PHB across NUMA nodes",
       R"({"version":1,"gpus":[{"numaNode":0,"links":["X","PHB"]},{"numaNode":1,"links":["PHB","X"]}]})",
       kAcrossSockets},
      {"a newer agent",
       R"({"version":1,"more":1,"gpus":[{"links":["X","NV1"]},{"links":["NV1","X"]}]})", kNvLink},
  };
  for (const auto& c : cases) {
    const absl::StatusOr<Topology> topology = Topology::Parse(c.text);
    ASSERT_THAT(topology, IsOk()) << c.name;
    EXPECT_EQ(topology->Between(0, 1), c.between) << c.name;
  }
  EXPECT_EQ(Topology::Parse(Uniform(1, "")).value().size(), 1);
  EXPECT_TRUE(Topology::Parse(Uniform(16, "NV6")).value().nvswitch);
}

TEST(TopologyTest, ReadsBackWhatItWrites) {
  for (const std::string& text : {Bridged(), Switched(), Uniform(8, "NV18"), Uniform(1, "")}) {
    const Topology written = Topology::Parse(text).value();
    const Topology read = Topology::Parse(written.ToJson()).value();
    EXPECT_TRUE(read.links == written.links) << text;
    EXPECT_EQ(read.numa_nodes, written.numa_nodes);
    EXPECT_EQ(read.nvswitch, written.nvswitch);
  }
}

TEST(TopologyTest, RefusesBrokenText) {
  const std::pair<std::string, const char*> cases[] = {
      {"hello", "neither JSON nor"},
      {"GPU0 GPU1\nGPU0 X PIX", "the row of GPU1 is missing"},
      {"GPU0\nGPU0 X PIX\nGPU1 PIX X", "GPU1 has a row but no column"},
      {"GPU0 GPU1\nGPU0 X\nGPU1 PIX X", "has 1 cells for 2 columns"},
      {"GPU0 NIC0NIC1\nGPU0 X PIX PIX", "fused"},
      {"GPU0 NIC0 NIC1 CPU Affinity\nGPU0 X NODENODE 0-3", R"("NODENODE" is not a link)"},
      {"GPU0 GPU1\nGPU0 X NV1\nGPU1 NV2 X", "disagree"},
      {Uniform(65, "PIX"), "more than 64 GPUs"},
      {R"({"version":2})", "version must be 1"},
      {R"({"version":1})", "must describe 1 to 64 GPUs"},
      {R"({"version":1,"gpus":[{"links":[]}]})", "gpus[0]"},
      {"{", "not the JSON"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(Topology::Parse(text), FailsWith(error));
}

TEST(DevicePluginTest, FindsEverySetThatThePolicyCouldHandOut) {
  EXPECT_EQ(SetsOf(Bridged(), "0,1,2,3,4,5,6,7", 2), "02 13 45 67");
  EXPECT_EQ(SetsOf(Bridged(), "0,1,2", 1), "0 1 2");
  // Leaving the pair 1-3 over totals as much as putting both pairs in the group.
  EXPECT_THAT(SetsOf(Bridged(), "0,1,2,3,4,6", 4),
              testing::AllOf(testing::HasSubstr("0123"), testing::HasSubstr("0246")));
  EXPECT_EQ(SetsOf(Switched(), "0,1,2,4,5", 3), "012");
  // The leftover pair may win, and then any three may be handed out.
  EXPECT_THAT(SetsOf(Bridged(), "0,1,2,4,6", 3), testing::HasSubstr("146"));
}

NodeBuilder GpuNode(std::string_view name, std::string_view topology,
                    std::string_view in_use = "") {
  return NodeBuilder(name)
      .Allocatable("nvidia.com/gpu", "8")
      .Annotation("berth.dev/gpu-topology", topology)
      .Annotation("berth.dev/gpus-in-use", in_use);
}

PodBuilder GpuPod(int gpus, std::string_view link = "", std::string_view name = "train") {
  PodBuilder pod = PodBuilder(name).Request("nvidia.com/gpu", std::to_string(gpus));
  return link.empty() ? pod : pod.Annotation("berth.dev/gpu-link", link);
}

PluginResult Ask(const PodBuilder& pod, const std::vector<NodeBuilder>& nodes,
                 std::string_view args = "") {
  ClusterState cluster;
  for (const NodeBuilder& node : nodes) node.AddTo(cluster);
  return RunPlugin(*MakePlugin("GpuLocality", args).value(), pod.Build(), cluster);
}

TEST(GpuLocalityTest, FiltersAndScoresOnTheWorstLink) {
  const std::vector nodes = {GpuNode("blind", ""), GpuNode("bridged", Bridged()),
                             GpuNode("hgx", Uniform(8, "NV18")), GpuNode("pcie", Switched())};
  const std::pair<PodBuilder, const char*> cases[] = {
      {GpuPod(2), "blind=0 bridged=94 hgx=100 pcie=60"},
      {GpuPod(2, "nvlink"), "bridged=94 hgx=100"},
      {GpuPod(4, "nvlink"), "hgx=100"},
      {GpuPod(4, "pcie-switch"), "hgx=100 pcie=60"},
      {GpuPod(4, "numa"), "hgx=100 pcie=60"},  // Any two bridged pairs tie.
      {GpuPod(5), "blind=0 bridged=10 hgx=100 pcie=10"},
      {GpuPod(9), ""},
      {GpuPod(1, "nvlink"), "blind=0 bridged=0 hgx=0 pcie=0"},
      {GpuPod(1, "nvlink").Container().Request("nvidia.com/gpu", "1"), "hgx=100"},
      {PodBuilder("reuses")
           .Annotation("berth.dev/gpu-link", "nvlink")
           .Container(ContainerRole::kInit)
           .Request("nvidia.com/gpu", "2")
           .Container()
           .Request("nvidia.com/gpu", "2"),
       "bridged=94 hgx=100"},
  };
  for (const auto& [pod, want] : cases) EXPECT_EQ(Ask(pod, nodes).Scores(), want);
  EXPECT_FALSE(Ask(GpuPod(2, "nvlink"), nodes).resolvable.at("pcie"));
}

TEST(GpuLocalityTest, AllowsForGpusThatAreHeldButNotShown) {
  const auto holding = [](std::string_view in_use, std::initializer_list<int> pods) {
    NodeBuilder node = GpuNode("n", Bridged(), in_use);
    int serial = 0;
    for (const int gpus : pods) node.Running(GpuPod(gpus, "", std::to_string(++serial)).Build());
    return node;
  };
  const struct {
    std::string_view name;
    NodeBuilder node;
    bool fits;
  } cases[] = {
      {"one pair is whole", holding("0,1,4", {3}), true},
      {"every pair is broken", holding("0,1,4,6", {4}), false},
      {"an unshown GPU may break the last pair", holding("0,1,4", {3, 1}), false},
      {"so may an unhealthy one", holding("0,1,4", {3}).Allocatable("nvidia.com/gpu", "7"), false},
      {"three unshown pairs leave a pair", holding("", {2, 2, 2}), true},
      {"three single GPUs leave a pair", holding("", {1, 1, 1}), true},
      {"four may not", holding("", {1, 1, 1, 1}), false},
      {"too few are free", holding("", {7}), false},
  };
  for (const auto& c : cases) {
    PluginResult result = Ask(GpuPod(2, "nvlink"), {c.node});
    EXPECT_EQ(result.refused.empty(), c.fits) << c.name;
    EXPECT_EQ(result.resolvable["n"], !c.fits) << c.name;
  }
}

TEST(GpuLocalityTest, AnEvictionFreesGpusThatTheAnnotationStillShows) {
  ClusterState cluster;
  GpuNode("n", Uniform(8, "NV18"), "0,1,2,3,4,5,6,7")
      .Running(GpuPod(6, "", "stays").Build())
      .AddTo(cluster);
  const auto plugin = MakePlugin("GpuLocality").value();
  const PlacedPod victim{GpuPod(2, "", "victim").Shared(), cluster.FindNode("n")};
  const Pod pod = GpuPod(2, "nvlink").Build();
  EXPECT_EQ(RunPlugin(*plugin, pod, cluster).Fitting(), "");
  EXPECT_EQ(RunPlugin(*plugin, pod, cluster, {&victim, 1}).Fitting(), "n");

  GpuNode("n", Switched()).AddTo(cluster);
  EXPECT_EQ(RunPlugin(*plugin, pod, cluster).Fitting(), "") << "a changed topology is read again";
}

TEST(GpuLocalityTest, AssumesTheWorstWhenThereAreTooManyOutcomes) {
  const std::string pairs = Matrix(64, [](int a, int b) { return a / 2 == b / 2 ? "NV4" : "SYS"; });
  EXPECT_EQ(Ask(GpuPod(8), {GpuNode("n", pairs).Allocatable("nvidia.com/gpu", "64")}).Scores(),
            "n=10");
}

// https://github.com/NVIDIA/k8s-device-plugin/issues/546
TEST(GpuLocalityTest, TwoGpusAreABridgedPairWhileOneIsWhole) {
  EXPECT_EQ(SetsOf(Bridged(), "0,1,3,4,6", 2), "13");
  EXPECT_EQ(Ask(GpuPod(2, "nvlink"), {GpuNode("n", Bridged())}).Fitting(), "n");
}

// https://github.com/NVIDIA/k8s-device-plugin/issues/1193
TEST(GpuLocalityTest, PromisesNoPairThatSingleGpusMayHaveBroken) {
  const auto after_four_singles = [](std::string_view name, std::string_view in_use) {
    NodeBuilder node = GpuNode(name, Bridged(), in_use);
    for (int i = 0; i < 4; ++i) node.Running(GpuPod(1, "", fmt::format("{}{}", name, i)).Build());
    return node;
  };
  const std::vector nodes = {after_four_singles("broken", "0,1,4,6"),
                             after_four_singles("unreported", ""),
                             after_four_singles("whole", "0,1,2,3")};
  EXPECT_EQ(Ask(GpuPod(2, "nvlink"), nodes).Fitting(), "whole");
  EXPECT_EQ(Ask(GpuPod(2), nodes).Scores(), "broken=10 unreported=10 whole=94");
}

NodeBuilder Aligned(NodeBuilder node, std::string_view scope = "container") {
  return node.Label("berth.dev/topology-manager-policy", "single-numa-node")
      .Label("berth.dev/topology-manager-scope", scope);
}

// https://github.com/NVIDIA/go-gpuallocator/issues/17
TEST(GpuLocalityTest, PromisesOneSocketAmongEqualLinksOnlyIfTheKubeletAligns) {
  const std::string flat = Uniform(8, "SYS");
  const std::vector nodes = {GpuNode("any", flat), Aligned(GpuNode("container", flat)),
                             Aligned(GpuNode("pod", flat), "pod")};
  EXPECT_EQ(Ask(GpuPod(2), nodes).Scores(), "any=10 container=20 pod=20");
  EXPECT_EQ(Ask(GpuPod(2, "numa"), nodes).Fitting(), "container pod");
  EXPECT_EQ(Ask(GpuPod(1, "numa").Container().Request("nvidia.com/gpu", "1"), nodes).Fitting(),
            "pod");
}

TEST(GpuLocalityTest, AlignmentCanPartAnNvlinkPair) {
  const std::string across = Matrix(8, [](int a, int b) { return b == (a ^ 4) ? "NV4" : "SYS"; });
  const std::vector nodes = {Aligned(GpuNode("aligned", across)), GpuNode("any", across)};
  EXPECT_EQ(Ask(GpuPod(2, "nvlink"), nodes).Fitting(), "any");
}

// https://github.com/kubernetes/kubernetes/issues/84869
TEST(GpuLocalityTest, RefusesWhatASingleNumaNodeKubeletMightFail) {
  const auto holding = [](std::string_view in_use, std::initializer_list<int> pods) {
    NodeBuilder node = GpuNode("n", Switched(), in_use);
    int serial = 0;
    for (const int gpus : pods) node.Running(GpuPod(gpus, "", std::to_string(++serial)).Build());
    return node;
  };
  const NodeBuilder one_each = holding("0,1,2,4,5,6", {3, 3});
  const PodBuilder two_singles = GpuPod(1).Container().Request("nvidia.com/gpu", "1");
  const std::string no_numa =
      R"({"version":1,"gpus":[{"links":["X","SYS"]},{"links":["SYS","X"]}]})";
  const struct {
    std::string_view name;
    NodeBuilder node;
    PodBuilder pod;
    std::string_view want;
  } cases[] = {
      {"one is free on each socket", Aligned(one_each), GpuPod(2), "refused"},
      {"there is no policy", one_each, GpuPod(2), "fits"},
      {"one GPU is always aligned", Aligned(one_each), GpuPod(1), "fits"},
      {"containers are aligned apart", Aligned(one_each), two_singles, "fits"},
      {"or together", Aligned(one_each, "pod"), two_singles, "refused"},
      {"no socket is that large", Aligned(holding("", {})), GpuPod(5), "never"},
      {"two containers fill two sockets", Aligned(holding("", {})),
       GpuPod(4).Container().Request("nvidia.com/gpu", "4"), "fits"},
      {"unshown pairs leave a pair", Aligned(holding("", {2, 2, 2})), GpuPod(2), "fits"},
      {"unshown triples leave none", Aligned(holding("", {3, 3})), GpuPod(2), "refused"},
      {"unshown singles may lie on both", Aligned(holding("", {1, 1})), GpuPod(4), "refused"},
      {"the sockets are not known", Aligned(GpuNode("n", "")), GpuPod(2), "never"},
      {"the GPUs have no NUMA node",
       Aligned(GpuNode("n", no_numa).Allocatable("nvidia.com/gpu", "2")), GpuPod(2), "fits"},
  };
  for (const auto& c : cases) {
    PluginResult result = Ask(c.pod, {c.node});
    const std::string_view refusal = result.resolvable["n"] ? "refused" : "never";
    EXPECT_EQ(result.refused.empty() ? "fits" : refusal, c.want) << c.name;
  }
}

TEST(GpuLocalityTest, TimeSlicesPromiseNoLink) {
  const NodeBuilder node = GpuNode("n", Uniform(8, "NV18")).Allocatable("nvidia.com/gpu", "32");
  EXPECT_EQ(Ask(GpuPod(2), {node}).Fitting(), "n");
  EXPECT_EQ(Ask(GpuPod(2, "nvlink"), {node}).Fitting(), "");
}

TEST(GpuLocalityTest, NamesAMalformedAnnotation) {
  const std::vector nodes = {GpuNode("a", "junk"), GpuNode("b", Bridged(), "0,8"),
                             GpuNode("c", Bridged())};
  PluginResult result = Ask(GpuPod(2), nodes);
  EXPECT_EQ(result.Fitting(), "c");
  EXPECT_TRUE(result.refused["a"].starts_with("berth.dev/gpu-topology: "));
  EXPECT_TRUE(result.refused["b"].starts_with("berth.dev/gpus-in-use: "));
  EXPECT_TRUE(Ask(GpuPod(2, "nvlnk"), nodes).refused["c"].starts_with("berth.dev/gpu-link: "));
  EXPECT_EQ(Ask(PodBuilder("no-gpu"), nodes).Fitting(), "a b c");
}

TEST(GpuLocalityTest, TheResourceIsAnArgument) {
  const NodeBuilder node = GpuNode("n", Bridged()).Allocatable("example.com/gpu", "8");
  const PodBuilder pod = PodBuilder("train").Request("example.com/gpu", "2");
  EXPECT_EQ(Ask(pod, {node}, "resource: 'example.com/gpu'").Scores(), "n=94");
  EXPECT_THAT(MakePlugin("GpuLocality", "resource: 'gpu'"), FailsWith("resource: "));
}

}  // namespace
}  // namespace berth::gpu
