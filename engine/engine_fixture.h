#pragma once

#include <string>

#include "base/text.h"
#include "engine/config_file.h"
#include "engine/engine.h"
#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"

namespace berth {

// For tests: an engine with the shipped profiles and a clock that moves only when told to.
class EngineFixture : public testing::Test {
 protected:
  explicit EngineFixture(Mode mode = Mode::kDecide)
      : engine_(InMode(mode), [this] { return now_; }) {}

  static PodBuilder Requesting(std::string_view name, std::string_view cpu) {
    return PodBuilder(name).Scheduler("berth").Request("cpu", cpu);
  }
  void AddNode(std::string_view name, std::string_view cpu) {
    engine_.Apply(NodeBuilder(name).Allocatable("cpu", cpu).Shared());
  }

  // The nodes that pass, of all or of those named, as "a b".
  std::string Filter(const PodBuilder& pod, const std::vector<std::string_view>& nodes = {},
                     const FilterOptions& options = {}) {
    const FilterResult answer =
        engine_
            .Filter({.pod = pod.Shared(), .node_names = nodes, .every_node = nodes.empty()},
                    options)
            .value();
    std::vector<std::string> passed;
    passed.reserve(answer.passed.size());
    for (const Symbol& node : answer.passed) passed.push_back(node.str());
    return Join(passed, " ");
  }

  absl::StatusOr<std::optional<Labels>> BeginBind(const PodBuilder& pod, std::string_view node) {
    return engine_.BeginBind(pod.Shared(), {.node = Symbol(node)});
  }

  absl::Time now_ = absl::FromUnixSeconds(1000);
  Engine engine_;

 private:
  static Config InMode(Mode mode) {
    Config config = DefaultConfig().value();
    for (Profile& profile : config.profiles) profile.mode = mode;
    return config;
  }
};

}  // namespace berth
