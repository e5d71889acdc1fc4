#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <string>

#include "plugins/api/plugin.h"

namespace berth {

struct Opinion {
  int64_t score = 0;
  std::string refusal;
  bool resolvable = false;
};

// By node name.
using Opinions = absl::StatusOr<absl::flat_hash_map<Symbol, Opinion>>;

// A plugin that needs I/O to answer. The live engine asks it before a cycle, with no lock held.
// Offline there is no one to keep waiting, so the cycle's first stage asks.
class Adviser : public Plugin {
 public:
  using Question = std::function<Opinions()>;

  // The question holds all that it needs, and may be put while the cluster changes.
  virtual Question Draft(const Pod& pod, NodeSpan nodes) const = 0;

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const final;
  // They point to `opinions`.
  static Stages StagesFrom(const Opinions& opinions);
};

// What a profile's advisers said of one pod. One that is not listed has no say.
struct Advice {
  struct Answer {
    Opinions opinions;
    absl::Duration time;
  };

  absl::flat_hash_map<Symbol, Answer> by_plugin;

  // As if the refusals that evictions might lift had been.
  Advice WithoutResolvable() const;
};

}  // namespace berth
