#include <algorithm>
#include <cmath>
#include <optional>

#include "base/text.h"
#include "load_aware.pb.h"
#include "plugins/api/inputs.h"
#include "plugins/api/registry.h"
#include "plugins/load_aware/recent_pods.h"

namespace berth::load_aware {
namespace {

constexpr std::string_view kCpuQuery =
    R"(1 - avg without (cpu, mode) (rate(node_cpu_seconds_total{mode="idle"}[2m])))";
constexpr std::string_view kMemoryQuery =
    "1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes";
// The window of that rate, and a minute for a scrape and the pod's own start.
constexpr absl::Duration kDefaultWarmUp = absl::Minutes(3);

struct MeasuredResource {
  Symbol name;
  Query query;
  double weight = 1;
  std::optional<double> target;  // A share.

  // Errors start with the field's name.
  static absl::StatusOr<MeasuredResource> From(const v1::LoadAwareArgs::Resource& args) {
    if (!IsLabelKey(args.name()))
      return Invalid("name: must be a resource such as cpu, not {}", Quoted(args.name()));
    MeasuredResource resource{Symbol(args.name()), {std::string(Trim(args.query()))}};
    std::string& query = resource.query.promql;
    if (query.empty() && resource.name == names::kCpu) query = kCpuQuery;
    if (query.empty() && resource.name == names::kMemory) query = kMemoryQuery;
    if (query.empty()) return Invalid("query: must be set, but for cpu and memory");
    if (args.has_weight()) resource.weight = args.weight();
    if (resource.weight < 1 || resource.weight > 100)
      return Invalid("weight: must be from 1 to 100, not {}", args.weight());
    if (!args.has_target_utilization()) return resource;
    if (args.target_utilization() < 1 || args.target_utilization() > 99)
      return Invalid("targetUtilization: must be from 1 to 99, not {}", args.target_utilization());
    resource.target = args.target_utilization() / 100.0;
    return resource;
  }

  // With kube-scheduler's stand-ins for a missing request, so that a burst of such pods spreads
  // too.
  double AmountOf(const Resources& total, const CpuAndMemory& scored) const {
    if (name == names::kCpu) return static_cast<double>(scored.cpu);
    return static_cast<double>(name == names::kMemory ? scored.memory : total[name]);
  }
  double AmountOf(const Pod& pod) const {
    return AmountOf(pod.request.total, pod.request.scored_held);
  }

  // From 0 to 1. With a target, any node within it outscores any that is beyond it.
  double ScoreAt(double load) const {
    load = std::clamp(load, 0.0, 1.0);
    if (!target) return 1 - load;
    return load <= *target ? 0.5 + 0.5 * load / *target : 0.5 * (1 - load) / (1 - *target);
  }
};

// Catches a query that would leave the plugin quietly scoring by requests, or scoring 0 everywhere.
absl::Status CheckSamples(const MeasuredResource& resource, const Samples& samples,
                          NodeSpan nodes) {
  bool any = false;
  for (const NodeInfo* node : nodes) {
    const std::optional<double> value = samples.Of(node->node());
    if (value && *value <= 1) return absl::OkStatus();
    any |= value.has_value();
  }
  if (any)
    return Invalid("the {} query is above 1 on every node; it must give a share", resource.name);
  return Invalid("the {} query gave {} series, and none names a node in its label node or instance",
                 resource.name, samples.series().size());
}

class LoadAware final : public Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(v1::LoadAwareArgs args) {
    if (args.resources().empty()) {
      args.add_resources()->set_name(names::kCpu.str());
      args.add_resources()->set_name(names::kMemory.str());
    }
    std::vector<MeasuredResource> resources;
    for (const v1::LoadAwareArgs::Resource& entry : args.resources()) {
      absl::StatusOr<MeasuredResource> resource = MeasuredResource::From(entry);
      if (resource.ok() &&
          std::ranges::count(resources, resource->name, &MeasuredResource::name) > 0)
        resource = Invalid("name: {} is listed twice", entry.name());
      if (!resource.ok())
        return Invalid("resources[{}].{}", resources.size(), Message(resource.status()));
      resources.push_back(*std::move(resource));
    }
    const absl::Duration warm_up =
        args.has_warm_up()
            ? absl::Seconds(args.warm_up().seconds()) + absl::Nanoseconds(args.warm_up().nanos())
            : kDefaultWarmUp;
    if (warm_up < absl::ZeroDuration()) return Invalid("warmUp: must not be negative");
    return std::make_unique<LoadAware>(std::move(resources), warm_up);
  }

  LoadAware(std::vector<MeasuredResource> resources, absl::Duration warm_up)
      : resources_(std::move(resources)), warm_up_(warm_up) {}

  PluginInputs Inputs() const override {
    PluginInputs inputs;
    inputs.queries.reserve(resources_.size());
    for (const MeasuredResource& resource : resources_) inputs.queries.push_back(resource.query);
    return inputs;
  }

  // The samples are read in the stage, so that a cycle which only filters cannot fail for them.
  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    return WithoutPodState(
        {.score = [this, input](NodeSpan nodes,
                                std::span<int64_t> scores) { return Score(input, nodes, scores); },
         .score_is_local = true});
  }

 private:
  absl::Status Score(const CycleInput& input, NodeSpan nodes, std::span<int64_t> scores) const {
    const auto& recent = input.cluster.Track<RecentPods>();
    std::vector<double> sums(nodes.size());
    double weights = 0;
    for (const MeasuredResource& resource : resources_) {
      // As in NodeResourcesFit, a pod without GPUs is not drawn to idle ones.
      if (IsExtendedResource(resource.name) && input.pod.Request(resource.name) == 0) continue;
      BERTH_ASSIGN_OR_RETURN(const Samples* samples, resource.query.Read(input.cluster));
      BERTH_RETURN_IF_ERROR(CheckSamples(resource, *samples, input.cluster.nodes()));
      weights += resource.weight;
      for (size_t i = 0; i < nodes.size(); ++i) {
        const double load = LoadWith(input.pod, *nodes[i], resource, *samples, recent);
        sums[i] += resource.weight * resource.ScoreAt(load);
      }
    }
    for (size_t i = 0; i < nodes.size() && weights > 0; ++i)
      scores[i] = std::lround(kMaxScore * sums[i] / weights);
    return absl::OkStatus();
  }

  // The share of the node that would be in use with the pod on it.
  double LoadWith(const Pod& pod, const NodeInfo& node, const MeasuredResource& resource,
                  const Samples& samples, const RecentPods& recent) const {
    const std::optional<double> measured = samples.Of(node.node());
    double unmeasured = resource.AmountOf(pod);
    if (measured) {
      recent.ForEachSince(node, samples.time() - warm_up_,
                          [&](const Pod& other) { unmeasured += resource.AmountOf(other); });
    } else {
      unmeasured += resource.AmountOf(node.requested(), node.scored_requested());
    }
    const auto whole = static_cast<double>(node.Allocatable(resource.name));
    return measured.value_or(0) + (whole > 0 ? unmeasured / whole : 0);
  }

  const std::vector<MeasuredResource> resources_;
  const absl::Duration warm_up_;
};

BERTH_REGISTER_PLUGIN("LoadAware", v1::LoadAwareArgs, LoadAware::Create);

}  // namespace
}  // namespace berth::load_aware
