#include "plugins/gpu_locality/device_choice.h"

#include <bit>

#include "kube/model/what_if.h"
#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"
#include "tests/support/objects.h"
#include "tests/support/property.h"

namespace berth::gpu {
namespace {

using dra::Allocator;

// One node, whose devices are named by their index, and pods that Berth allocates for.
class DeviceNode {
 public:
  explicit DeviceNode(int gpus) {
    NodeBuilder("a").AddTo(cluster);
    std::string devices;
    for (int i = 0; i < gpus; ++i) {
      // The driver's order need not be nvidia-smi's.
      devices +=
          fmt::format("{{name: '{0}', attributes: {{uuid: {{string: u{0}}}}}}},", gpus - 1 - i);
      topology.uuids.emplace_back(fmt::format("u{}", i));
    }
    Apply("DeviceClass", "gpu", "");
    Apply("ResourceSlice", "a",
          fmt::format("driver: gpu.example, nodeName: a, pool: {{name: a, resourceSliceCount: 1}},"
                      "devices: [{}]",
                      devices));
    topology.numa_nodes.assign(gpus, 0);
    topology.links.assign(gpus, std::vector<Link>(gpus));
    for (int a = 0; a < gpus; ++a) {
      for (int b = 0; b < a; ++b)
        topology.links[a][b] = topology.links[b][a] = {std::max(Draw(-2, 2), 0), Pcie::kPhb};
    }
  }

  // Null if the devices are lacking.
  PodPtr Allocate(int count) {
    const std::string name = fmt::format("p{}", pods_++);
    Apply("ResourceClaim", name,
          fmt::format(
              "devices: {{requests: [{{name: r, exactly: {{deviceClassName: gpu, count: {}}}}}]}}",
              count));
    Pod pod = PodBuilder(name).Build();
    pod.resource_claims = {{Symbol("c"), Symbol(name)}};
    const auto claims = dra::PodClaims::Of(pod, cluster, dra::AllocatedBy::kBerth);
    int64_t budget = Allocator::kBudget;
    Allocator allocator(claims, *cluster.FindNode("a"), cluster, budget);
    if (allocator.FirstFit() != Allocator::Outcome::kAllocated) return nullptr;
    ChooseDevices(allocator, claims, &topology);
    pod.devices = allocator.Result();
    return std::make_shared<Pod>(std::move(pod));
  }

  static GpuSet GpusOf(const Pod& pod) {
    GpuSet gpus = 0;
    for (const dra::AllocatedDevice& each : pod.devices->claims[0].allocation->devices)
      gpus |= GpuSet{1} << std::stoi(each.id.name.str());
    return gpus;
  }

  GpuSet Free() const {
    const dra::NodeDevices devices =
        cluster.Track<dra::DeviceState>().On(cluster.FindNode("a")->node());
    GpuSet gpus = 0;
    for (const dra::NodeDevices::Entry& entry : devices.entries)
      gpus |= GpuSet{devices.IsAvailable(entry) ? 1U : 0U}
              << std::stoi(entry.device->id.name.str());
    return gpus;
  }

  int FewestLinksWithin(GpuSet gpus) const {
    int fewest = 99;
    for (size_t a = 0; a < topology.links.size(); ++a) {
      for (size_t b = 0; b < a; ++b) {
        if ((gpus >> a & gpus >> b & 1) != 0)
          fewest = std::min(fewest, topology.links[a][b].nvlinks);
      }
    }
    return fewest;
  }

  ClusterState cluster;
  Topology topology;

 private:
  void Apply(std::string_view kind, std::string_view name, std::string_view spec) {
    ApplyYaml(
        cluster,
        fmt::format(
            "{{apiVersion: resource.k8s.io/v1, kind: {}, metadata: {{name: {}}}, spec: {{{}}}}}",
            kind, name, spec));
  }

  int pods_ = 0;
};

TEST(DeviceChoiceTest, EachClaimGetsTheBestLinkedOfTheFreeSets) {
  CheckProperty([] {
    DeviceNode node(Draw(2, 8));
    for (int i = 0; i < 5; ++i) {
      const int count = Draw(1, 4);
      const GpuSet free = node.Free();
      const PodPtr pod = node.Allocate(count);
      Require((pod != nullptr) == (std::popcount(free) >= count), "it fits if enough are free");
      if (pod == nullptr) continue;
      const GpuSet got = DeviceNode::GpusOf(*pod);
      Require(std::popcount(got) == count && (got & ~free) == 0, "it gets so many free GPUs");
      for (GpuSet other = free; other != 0; other = (other - 1) & free) {
        Require(std::popcount(other) != count ||
                    node.FewestLinksWithin(other) <= node.FewestLinksWithin(got),
                "no free set is better");
      }
      node.cluster.AddPod(pod, Symbol("a"));
      Require(node.Free() == (free & ~got), "a placed pod holds its GPUs");
    }
  });
}

TEST(DeviceChoiceTest, AWhatIfFreesAVictimsDevicesAndLeavesNoTrace) {
  CheckProperty([] {
    DeviceNode node(8);
    const PodPtr victim = node.Allocate(Draw(1, 4));
    node.cluster.AddPod(victim, Symbol("a"));
    const PodPtr other = node.Allocate(Draw(1, 4));
    const GpuSet before = node.Free();
    {
      WhatIf what_if(node.cluster);
      what_if.AddPod(other, Symbol("a"));
      what_if.Evict(victim->uid);
      Require(node.Free() == (0xFF & ~DeviceNode::GpusOf(*other)), "only the other's are held");
    }
    Require(node.Free() == before, "it is undone");
  });
}

}  // namespace
}  // namespace berth::gpu
