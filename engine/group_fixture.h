#pragma once

#include <algorithm>

#include "engine/engine_fixture.h"

namespace berth {

// For tests: nodes of 4 cpu, whose name starts with their rack's, and the calls that a group makes.
class GroupFixture : public EngineFixture {
 protected:
  GroupFixture() { engine_.EnableEvictions(); }

  void AddRacks(std::string_view names) {
    for (const std::string_view name : Split(names, " "))
      engine_.Apply(
          NodeBuilder(name).Label("rack", name.substr(0, 1)).Allocatable("cpu", "4").Shared());
  }

  // The pod "g0" is in the group "g".
  static PodBuilder Together(std::string_view name, int size, std::string_view cpu = "4") {
    return Requesting(name, cpu)
        .Label("berth.dev/group", name.substr(0, 1))
        .Annotation("berth.dev/group-size", std::to_string(size))
        .Annotation("berth.dev/group-start", "together");
  }

  // Makes them known, as kube-scheduler would leave them after a refusal.
  std::vector<PodBuilder> Submit(char group, int size, int priority = 0, bool within_rack = false) {
    std::vector<PodBuilder> members;
    for (int i = 0; i < size; ++i) {
      PodBuilder& member = members.emplace_back(
          Together(fmt::format("{}{}", group, i), size).Priority(priority).Created(now_));
      if (within_rack) member.Annotation("berth.dev/group-within", "rack");
      MarkRefused(member);
    }
    now_ += absl::Milliseconds(1);
    return members;
  }

  void MarkRefused(const PodBuilder& builder, bool gated = false) {
    Pod pod = builder.Build();
    pod.gated_by_berth = gated;
    if (!gated) pod.unschedulable_message = Symbol("1 Berth GroupLocality: no");
    engine_.Apply(std::make_shared<Pod>(pod));
  }

  std::string Reason(const PodBuilder& pod) {
    return Join(engine_.Filter({.pod = pod.Shared(), .every_node = true})->reasons, "; ");
  }

  absl::Status Arrive(const PodBuilder& pod) {
    return engine_.AwaitGroup(pod.Shared(), absl::ZeroDuration());
  }

  // As "pod>node", or "pod!" for a gate that is lifted.
  std::string RequeuesAfter(int seconds) {
    now_ += absl::Seconds(seconds);
    std::vector<std::string> requeues;
    for (const auto& [pod, node, action] : engine_.NextRequeues().requeues)
      requeues.push_back(fmt::format("{}{}{}", pod->key.name,
                                     action == Requeue::Action::kUngate ? "!" : ">", node));
    return Join(requeues, " ");
  }

  // The victims that are asked for, in name order.
  std::string Evictions() {
    std::vector<std::string> names;
    while (const std::optional<EvictionRequest> request = engine_.NextEvictions()) {
      for (const PodPtr& victim : request->victims) names.push_back(victim->key.name.str());
      last_unit_ = request->unit;
    }
    std::ranges::sort(names);
    return Join(names, " ");
  }

  ObjectKey last_unit_;
};

}  // namespace berth
