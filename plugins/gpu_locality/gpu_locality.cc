#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "plugins/api/registry.h"
#include "plugins/gpu_locality/device_plugin.h"
#include "plugins/gpu_locality/draws.h"
#include "plugins/gpu_locality/numa_policy.h"
#include "proto/plugin_args.pb.h"

namespace berth::gpu {
namespace {

// Each distinct topology annotation in the cluster, parsed once.
class Topologies final : public Tracker {
 public:
  explicit Topologies(const ClusterState& cluster) {
    cluster.ForEach<Node>([this](const Node& node) { ObjectChanged(Kind::kNode, nullptr, &node); });
  }

  // The annotation must be on a node of the cluster.
  const absl::StatusOr<DevicePlugin>& Of(const Symbol& annotation) const {
    return by_text_.at(annotation).plugin;
  }

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override {
    if (kind != Kind::kNode) return;
    if (after != nullptr) Count(after->annotations[names::kGpuTopology], 1);
    if (before != nullptr) Count(before->annotations[names::kGpuTopology], -1);
  }

 private:
  struct Entry {
    absl::StatusOr<DevicePlugin> plugin;
    int nodes = 0;
  };

  void Count(const Symbol& annotation, int change) {
    if (annotation.empty()) return;
    const auto [entry, added] = by_text_.try_emplace(annotation);
    if (added)
      entry->second.plugin = absl::StatusOr<DevicePlugin>(Topology::Parse(annotation.view()));
    entry->second.nodes += change;
    if (entry->second.nodes == 0) by_text_.erase(entry);
  }

  absl::node_hash_map<Symbol, Entry> by_text_;
};

// The draws behind the `unshown` GPUs that pods hold beyond those annotated: the newest pods'.
std::vector<Draw> UnshownDraws(const NodeInfo& node, const Symbol& resource, int64_t unshown) {
  if (unshown <= 0) return {};
  std::vector<const Pod*> holders;  // Oldest first, and bookings in the order they were made.
  for (const PodPtr& pod : node.pods()) {
    if (pod->Request(resource) == 0) continue;
    holders.insert(std::ranges::upper_bound(holders, pod->scheduled_at, {}, &Pod::scheduled_at),
                   pod.get());
  }
  std::vector<Draw> draws;
  for (; !holders.empty() && holders.back()->Request(resource) <= unshown; holders.pop_back()) {
    const std::vector<Draw> own = DrawsOf(*holders.back(), resource);
    draws.insert(draws.begin(), own.begin(), own.end());
    unshown -= holders.back()->Request(resource);
  }
  if (unshown > 0)
    draws.insert(draws.begin(), {.count = static_cast<int>(unshown), .guided = false});
  return draws;
}

// The strictest berth.dev/gpu-link that a set this close meets, short of nvlink.
std::string_view LinkName(Closeness closeness) {
  if (closeness >= kPcieSwitches) return "pcie-switch";
  return closeness >= kSameNuma ? "numa" : "cross-socket";
}

Remedy Relax(Closeness worst) {
  if (worst == kAcrossSockets) {
    return EditPod(fmt::format("remove the annotation {}", names::kGpuLink), Effort::kGiveUp,
                   [](Pod& pod) { pod.annotations.Erase(names::kGpuLink); });
  }
  const Symbol link(LinkName(worst));
  return EditPod(fmt::format("set the annotation {} to {}", names::kGpuLink, link),
                 Effort::kChangeCluster,
                 [link](Pod& pod) { pod.annotations.Set(names::kGpuLink, link); });
}

// One pod's prospects on each node.
class Prospects {
 public:
  Prospects(const CycleInput& input, Symbol resource, Wish wish)
      : input_(input),
        topologies_(input.cluster.Track<Topologies>()),
        resource_(std::move(resource)),
        count_(input.pod.Request(resource_)),
        wish_(count_ > 1 ? wish : Wish{}) {}

  struct Outlook {
    Verdict verdict;
    std::optional<Closeness> worst;
  };

  Outlook On(const NodeInfo& node) {
    const int64_t usable = node.Allocatable(resource_);
    if (count_ > usable) return {Verdict::Unresolvable(kTooFew)};
    const Symbol& text = node.node().annotations[names::kGpuTopology];
    if (text.empty()) return WithoutTopology(node);
    const absl::StatusOr<DevicePlugin>& plugin = topologies_.Of(text);
    if (!plugin.ok()) return Malformed(names::kGpuTopology, plugin.status());
    const Topology& topology = plugin->topology();
    const auto in_use =
        ParseGpuList(node.node().annotations[names::kGpusInUse].view(), topology.size());
    if (!in_use.ok()) return Malformed(names::kGpusInUse, in_use.status());
    // Time slices and MIG parts are handed out by other rules.
    if (usable > std::ssize(topology)) {
      return Blind(node, "more GPUs are allocatable than berth.dev/gpu-topology lists");
    }

    const int64_t held = node.requested()[resource_];
    const int64_t annotated = std::popcount(*in_use);
    const int64_t released = std::clamp<int64_t>(annotated - held, 0, Evicted(node));
    if (count_ > usable - std::max(held, annotated - released))
      return {Verdict::Refused(kTooFewFree)};
    if (count_ == 1) return {};

    Situation situation{.alignment = AlignmentOf(node.labels()),
                        .in_use = *in_use,
                        .released = static_cast<int>(released),
                        .earlier = UnshownDraws(node, resource_, held - annotated),
                        .own = DrawsOf(input_.pod, resource_)};
    if (const auto unhealthy = static_cast<int>(std::ssize(topology) - usable); unhealthy > 0) {
      situation.earlier.insert(situation.earlier.begin(), {.count = unhealthy, .guided = false});
    }
    return Weigh(*plugin, situation);
  }

  // For a node that was refused.
  Finding Explain(const NodeInfo& node) {
    const auto [verdict, worst] = On(node);
    const std::string reason(verdict.reason);
    if (verdict.reason == kTooFew || verdict.reason == kTooFewFree) {
      const Symbol& in_use = node.node().annotations[names::kGpusInUse];
      return {fmt::format("insufficient {}", resource_),
              fmt::format("{}: asks {}, {} held by pods of {} allocatable{}", resource_, count_,
                          node.requested()[resource_], node.Allocatable(resource_),
                          in_use.empty() ? "" : fmt::format("; in use: {}", in_use))};
    }
    if (verdict.reason == kUnaligned) return {reason, WhyUnaligned(node)};
    if (wish_.least == kAcrossSockets || verdict.reason == kNoNumaNodes) return {reason, reason};
    return {reason,
            worst ? fmt::format("{}: the {} that the kubelet picks may be linked only as {}",
                                reason, count_, LinkName(*worst))
                  : reason,
            worst ? 1 - static_cast<double>(*worst) / static_cast<double>(kNvLink) : 1,
            [link = worst.value_or(kAcrossSockets)] { return Remedies{Relax(link)}; }};
  }

 private:
  static constexpr std::string_view kTooFew = "too few GPUs";
  static constexpr std::string_view kTooFewFree = "too few GPUs are free";
  static constexpr std::string_view kUnaligned =
      "its GPUs might span NUMA nodes, which the kubelet's single-numa-node policy forbids";
  static constexpr std::string_view kNoNumaNodes =
      "no berth.dev/gpu-topology to check the single-numa-node policy against";

  Outlook Weigh(const DevicePlugin& plugin, const Situation& situation) const {
    const auto refusal = [](std::string_view reason, bool would_fit_if_empty) {
      return would_fit_if_empty ? Verdict::Refused(reason) : Verdict::Unresolvable(reason);
    };
    const std::vector<int> counts = AlignedCounts(input_.pod, resource_, situation.alignment);
    if (!SurelyAdmits(plugin.topology(), situation, counts)) {
      return {refusal(kUnaligned, SurelyAdmits(plugin.topology(), {}, counts))};
    }
    const Closeness worst = plugin.WorstOutcome(situation);
    if (worst >= wish_.least) return {Verdict::Fits(), worst};
    const Situation empty{.alignment = situation.alignment, .own = situation.own};
    return {refusal(wish_.unmet, plugin.WorstOutcome(empty) >= wish_.least), worst};
  }

  // For a node whose annotations have been found sound.
  std::string WhyUnaligned(const NodeInfo& node) const {
    const Labels& annotations = node.node().annotations;
    const Topology& topology = topologies_.Of(annotations[names::kGpuTopology])->topology();
    const GpuSet in_use = *ParseGpuList(annotations[names::kGpusInUse].view(), topology.size());
    const Alignment alignment = AlignmentOf(node.labels());
    std::vector<std::string> asked;
    for (const int count : AlignedCounts(input_.pod, resource_, alignment)) {
      asked.push_back(std::to_string(count));
    }
    std::vector<std::string> free;
    for (const GpuSet gpus : topology.ByNumaNode()) {
      free.push_back(std::to_string(std::popcount(gpus & ~in_use)));
    }
    const int64_t unplaced = node.requested()[resource_] - std::popcount(in_use) +
                             std::ssize(topology) - node.Allocatable(resource_);
    return fmt::format(
        "single-numa-node: {} GPUs ({}) must share a NUMA node; free in each: {}{}",
        alignment == Alignment::kPod ? "the pod's" : "each container's", Join(asked, ", "),
        Join(free, ", "),
        unplaced > 0 ? fmt::format(", less {} held or unhealthy that may be anywhere", unplaced)
                     : "");
  }

  Outlook WithoutTopology(const NodeInfo& node) const {
    const std::vector<int> counts =
        AlignedCounts(input_.pod, resource_, AlignmentOf(node.labels()));
    if (std::ranges::any_of(counts, [](int count) { return count > 1; })) {
      return {Verdict::Unresolvable(kNoNumaNodes)};
    }
    return Blind(node, "no berth.dev/gpu-topology to check the link against");
  }

  Outlook Blind(const NodeInfo& node, std::string_view why) const {
    if (wish_.least > kAcrossSockets) return {Verdict::Unresolvable(why)};
    return {count_ > node.Free(resource_) ? Verdict::Refused(kTooFewFree) : Verdict::Fits()};
  }

  Outlook Malformed(const Symbol& annotation, const absl::Status& error) {
    reasons_.emplace_back(Message(Within(annotation.view(), error)));
    return {Verdict::Unresolvable(reasons_.back().view())};
  }

  int64_t Evicted(const NodeInfo& node) const {
    int64_t count = 0;
    for (const Placement& victim : input_.evicted) {
      if (victim.node == &node) count = SaturatingAdd(count, victim.pod->Request(resource_));
    }
    return count;
  }

  const CycleInput input_;
  const Topologies& topologies_;
  const Symbol resource_;
  const int64_t count_;
  const Wish wish_;
  std::vector<Symbol> reasons_;  // Keeps their text alive for the verdicts.
};

// Each PCIe level is a step of 10, and any NVLink is well above them all.
int64_t ScoreOf(std::optional<Closeness> worst) {
  if (!worst) return 0;
  return *worst >= kNvLink ? kMaxScore - (kClosest - *worst) : int64_t{10} * (*worst + 1);
}

class GpuLocality final : public Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(const v1::GpuLocalityArgs& args) {
    const std::string resource = args.resource().empty() ? "nvidia.com/gpu" : args.resource();
    if (!IsLabelKey(resource) || resource.find('/') == std::string::npos) {
      return Invalid("resource: {} is not an extended resource such as nvidia.com/gpu",
                     Quoted(resource));
    }
    return std::make_unique<GpuLocality>(Symbol(resource));
  }

  explicit GpuLocality(Symbol resource) : resource_(std::move(resource)) {}

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    const absl::StatusOr<Wish> wish = WishOf(input.pod);
    if (!wish.ok()) return RefuseAnnotation(names::kGpuLink, wish.status());
    const int64_t count = input.pod.Request(resource_);
    if (count == 0) return Stages{};
    const auto prospects = std::make_shared<Prospects>(input, resource_, *wish);
    Stages stages{
        .filter = EachNode([prospects](const NodeInfo& n) { return prospects->On(n).verdict; }),
        .explain = [prospects](const NodeInfo& n) { return Findings{prospects->Explain(n)}; }};
    if (count > 1) {
      stages.score =
          EachNode([prospects](const NodeInfo& n) { return ScoreOf(prospects->On(n).worst); });
    }
    return stages;
  }

 private:
  const Symbol resource_;
};

REGISTER_PLUGIN("GpuLocality", v1::GpuLocalityArgs, GpuLocality::Create);

}  // namespace
}  // namespace berth::gpu
