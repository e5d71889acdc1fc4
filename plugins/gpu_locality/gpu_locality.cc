#include <algorithm>
#include <bit>

#include "base/text.h"
#include "plugins/api/registry.h"
#include "plugins/gpu_locality/claim_fit.h"
#include "plugins/gpu_locality/numa_policy.h"
#include "plugins/gpu_locality/requests.h"
#include "proto/plugin_args.pb.h"

namespace berth::gpu {
namespace {

// The requests behind the `unannotated` GPUs that pods hold beyond those annotated: the newest
// pods'.
std::vector<GpuRequest> UnannotatedRequests(const NodeInfo& node, const Symbol& resource,
                                            int64_t unannotated) {
  if (unannotated <= 0) return {};
  std::vector<const Pod*> holders;  // Oldest first, and bookings in the order they were made.
  for (const PodPtr& pod : node.pods()) {
    if (pod->Request(resource) == 0) continue;
    holders.insert(std::ranges::upper_bound(holders, pod->scheduled_at, {}, &Pod::scheduled_at),
                   pod.get());
  }
  std::vector<GpuRequest> requests;
  for (; !holders.empty() && holders.back()->Request(resource) <= unannotated; holders.pop_back()) {
    const std::vector<GpuRequest> own = RequestsOf(*holders.back(), resource);
    requests.insert(requests.begin(), own.begin(), own.end());
    unannotated -= holders.back()->Request(resource);
  }
  if (unannotated > 0)
    requests.insert(requests.begin(), {.count = static_cast<int>(unannotated), .preferred = false});
  return requests;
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
  return EditPod(fmt::format("set the annotation {} to {}", names::kGpuLink, link), Effort::kRelax,
                 [link](Pod& pod) { pod.annotations.Set(names::kGpuLink, link); });
}

// Filters and scores nodes for one pod.
class GpuFit {
 public:
  GpuFit(const CycleInput& input, Symbol resource, RequiredLink required)
      : input_(input),
        topologies_(input.cluster.Track<Topologies>()),
        resource_(std::move(resource)),
        count_(input.pod.Request(resource_)),
        required_(count_ > 1 ? required : RequiredLink{}),
        has_class_(dra::ClassBacking(resource_, input.cluster) != nullptr) {}

  struct Result {
    Verdict verdict;
    std::optional<Closeness> worst;
  };

  Result On(const NodeInfo& node) {
    const int64_t usable = node.Allocatable(resource_);
    if (usable == 0 && has_class_) return {};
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
      return Unverifiable(node, "more GPUs are allocatable than berth.dev/gpu-topology lists");
    }

    const int64_t held = node.requested()[resource_];
    const int64_t annotated = std::popcount(*in_use);
    const int64_t released = std::clamp<int64_t>(annotated - held, 0, Evicted(node));
    if (count_ > usable - std::max(held, annotated - released))
      return {Verdict::Refused(kTooFewFree)};
    if (count_ == 1) return {};

    AllocationState state{.alignment = AlignmentOf(node.labels()),
                          .in_use = *in_use,
                          .released = static_cast<int>(released),
                          .earlier = UnannotatedRequests(node, resource_, held - annotated),
                          .own = RequestsOf(input_.pod, resource_)};
    if (const auto unhealthy = static_cast<int>(std::ssize(topology) - usable); unhealthy > 0) {
      state.earlier.insert(state.earlier.begin(), {.count = unhealthy, .preferred = false});
    }
    return CheckLinks(*plugin, state);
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
    if (required_.least == kAcrossSockets || verdict.reason == kNoNumaNodes)
      return {reason, reason};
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

  Result CheckLinks(const DevicePlugin& plugin, const AllocationState& state) const {
    const auto refusal = [](std::string_view reason, bool would_fit_if_empty) {
      return would_fit_if_empty ? Verdict::Refused(reason) : Verdict::Unresolvable(reason);
    };
    const std::vector<int> counts = AlignedCounts(input_.pod, resource_, state.alignment);
    if (!AlwaysAdmits(plugin.topology(), state, counts)) {
      return {refusal(kUnaligned, AlwaysAdmits(plugin.topology(), {}, counts))};
    }
    const Closeness worst = plugin.WorstOutcome(state);
    if (worst >= required_.least) return {Verdict::Fits(), worst};
    const AllocationState empty{.alignment = state.alignment, .own = state.own};
    return {refusal(required_.unmet, plugin.WorstOutcome(empty) >= required_.least), worst};
  }

  // For a node whose annotations have been validated.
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

  Result WithoutTopology(const NodeInfo& node) const {
    const std::vector<int> counts =
        AlignedCounts(input_.pod, resource_, AlignmentOf(node.labels()));
    if (std::ranges::any_of(counts, [](int count) { return count > 1; })) {
      return {Verdict::Unresolvable(kNoNumaNodes)};
    }
    return Unverifiable(node, "no berth.dev/gpu-topology to check the link against");
  }

  Result Unverifiable(const NodeInfo& node, std::string_view why) const {
    if (required_.least > kAcrossSockets) return {Verdict::Unresolvable(why)};
    return {count_ > node.Free(resource_) ? Verdict::Refused(kTooFewFree) : Verdict::Fits()};
  }

  Result Malformed(const Symbol& annotation, const absl::Status& error) {
    reasons_.emplace_back(Message(Within(annotation.view(), error)));
    return {Verdict::Unresolvable(reasons_.back().view())};
  }

  int64_t Evicted(const NodeInfo& node) const {
    int64_t count = 0;
    for (const PlacedPod& victim : input_.evicted) {
      if (victim.node == &node) count = SaturatingAdd(count, victim.pod->Request(resource_));
    }
    return count;
  }

  const CycleInput input_;
  const Topologies& topologies_;
  const Symbol resource_;
  const int64_t count_;
  const RequiredLink required_;
  const bool has_class_;
  std::vector<Symbol> reasons_;  // Keeps their text alive for the verdicts.
};

// Each PCIe level is a step of 10, and any NVLink is well above them all.
int64_t ScoreOf(std::optional<Closeness> worst) {
  if (!worst) return 0;
  return *worst >= kNvLink ? kMaxScore - (kClosest - *worst) : int64_t{10} * (*worst + 1);
}

Stages StagesForDevicePlugin(const CycleInput& input, const Symbol& resource,
                             RequiredLink required) {
  const auto fit = std::make_shared<GpuFit>(input, resource, required);
  Stages stages{.filter = EachNode([fit](const NodeInfo& n) { return fit->On(n).verdict; }),
                .explain = [fit](const NodeInfo& n) { return Findings{fit->Explain(n)}; }};
  if (input.pod.Request(resource) > 1)
    stages.score = EachNode([fit](const NodeInfo& n) { return ScoreOf(fit->On(n).worst); });
  return stages;
}

// Adds berth.dev/gpu-link for the GPUs that come through DRA. Without `fit` they are not known.
void RequireLinkOfClaims(const std::shared_ptr<ClaimFit>& fit, bool by_berth, RequiredLink required,
                         Stages& stages) {
  const std::string_view reason =
      by_berth ? required.unmet
               : "kube-scheduler picks its GPUs and may not keep berth.dev/gpu-link; use a profile "
                 "that allocates devices, such as berth-dra";
  const auto worst_on = [fit](const NodeInfo& node) {
    return fit ? fit->WorstLinkOn(node).value_or(kClosest) : kAcrossSockets;
  };
  stages.filter = [=, first = stages.filter](NodeSpan nodes, std::span<Verdict> verdicts) {
    if (first) BERTH_RETURN_IF_ERROR(first(nodes, verdicts));
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (verdicts[i].fits() && worst_on(*nodes[i]) < required.least)
        verdicts[i] = {reason, by_berth};
    }
    return absl::OkStatus();
  };
  stages.explain = [=, first = stages.explain](const NodeInfo& node) {
    const Closeness worst = worst_on(node);
    if (worst >= required.least) return first(node);
    const Remedy to_berth = EditPod("set schedulerName to berth-dra", Effort::kEditPod,
                                    [](Pod& pod) { pod.scheduler_name = Symbol("berth-dra"); });
    Remedies remedies = by_berth ? Remedies{Relax(worst)} : Remedies{to_berth, Relax(worst)};
    return Findings{{std::string(reason),
                     by_berth ? fmt::format("{}: the best that are free are linked as {}", reason,
                                            NameOf(worst))
                              : std::string(reason),
                     1 - static_cast<double>(worst) / static_cast<double>(kClosest),
                     [remedies = std::move(remedies)] { return remedies; }}};
  };
}

void AddClaimStages(const CycleInput& input, RequiredLink required, Stages& stages) {
  const bool by_berth = input.allocated_by == dra::AllocatedBy::kBerth;
  if (!by_berth && required.least == kAcrossSockets) return;
  const std::shared_ptr<ClaimFit> fit = ClaimFit::For(input);
  // Only live does DynamicResources pass claims that it cannot judge.
  if (required.least > kAcrossSockets &&
      (fit || input.allocated_by == dra::AllocatedBy::kScheduler))
    RequireLinkOfClaims(fit, by_berth, required, stages);
  if (!by_berth || !fit) return;
  stages.allocate = [fit](const NodeInfo& node) { return fit->Allocate(node); };
  stages.score = [fit, first = stages.score](NodeSpan nodes, std::span<int64_t> scores) {
    if (first) BERTH_RETURN_IF_ERROR(first(nodes, scores));
    for (size_t i = 0; i < nodes.size(); ++i)
      scores[i] = std::max(scores[i], ScoreOf(fit->WorstLinkOn(*nodes[i])));
    return absl::OkStatus();
  };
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
    const absl::StatusOr<RequiredLink> required = RequiredLinkOf(input.pod);
    if (!required.ok()) return RefuseAnnotation(names::kGpuLink, required.status());
    const int64_t count = input.pod.Request(resource_);
    Stages stages = count > 0 ? StagesForDevicePlugin(input, resource_, *required) : Stages{};
    if (dra::MayUseDevices(input.pod, input.cluster)) AddClaimStages(input, *required, stages);
    return stages;
  }

  bool LimitsGroupRoom() const override { return true; }

 private:
  const Symbol resource_;
};

BERTH_REGISTER_PLUGIN("GpuLocality", v1::GpuLocalityArgs, GpuLocality::Create);

}  // namespace
}  // namespace berth::gpu
