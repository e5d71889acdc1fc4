#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "kube/model/labels.h"

namespace google::protobuf {
class Message;
}

// Plugins at the level of clusters: they say how a workload's replicas should be divided.
namespace berth {

// One eligible cluster, with its bounds for one workload.
struct ClusterCandidate {
  Symbol name;
  const Labels* labels = nullptr;
  int64_t listed_weight = 1;  // As the policy gives it.
  int64_t tier = 0;           // The policy's own order of preference; a lower one fills first.
  std::optional<int64_t> capacity;  // With the workload's own replicas. Unset for no limit.
  double load = 0;  // From 0 to 1: its fullest resource, without the workload's own.
  int64_t current = 0;
  int64_t floor = 0;
  int64_t ceiling = 0;
  uint64_t tie_break = 0;
  int64_t kept = 0;  // The part of `floor` that runs there already, and must not move.
};

struct ClusterWeight {
  int64_t weight = 0;  // 0 gets no more than its floor.
  uint16_t rank = 0;   // Within a tier, a lower one fills first.
};

// The allocator keeps the bounds and the spread, whatever a strategy answers. To get exact counts,
// return them as the weights. A strategy holds its arguments and nothing else, and does no I/O.
class Strategy {
 public:
  virtual ~Strategy() = default;

  // One weight for each cluster. They come in name order.
  virtual absl::StatusOr<std::vector<ClusterWeight>> Weigh(
      std::span<const ClusterCandidate> clusters, int64_t total) const = 0;

  // Otherwise capacity is counted only until it passes the total, which is quicker.
  virtual bool NeedsWholeCapacity() const { return false; }
  // Otherwise `load` is 0, which saves a walk over each cluster's nodes.
  virtual bool NeedsLoad() const { return true; }
  // Otherwise a listed cluster needs no weight.
  virtual bool UsesListedWeights() const { return false; }
};

struct StrategyType {
  const google::protobuf::Message& (*default_args)() = nullptr;
  // Errors start with the argument's name.
  std::function<absl::StatusOr<std::unique_ptr<Strategy>>(const google::protobuf::Message&)> create;

  // `create` is absl::StatusOr<std::unique_ptr<Strategy>>(const Args&).
  template <typename Args, typename Create>
  static StrategyType Taking(Create create) {
    return {[]() -> const google::protobuf::Message& { return Args::default_instance(); },
            [create](const google::protobuf::Message& args) {
              return create(static_cast<const Args&>(args));
            }};
  }
};

// Filled before main and by the loading of a configuration, before any policy is read.
const std::map<std::string, StrategyType, std::less<>>& StrategyTypes();

bool RegisterStrategy(const std::string& name, StrategyType type);

// The one thing that a strategy's library exports, as PluginLibrary is for a plugin.
struct StrategyLibrary {
  char stamp[160];  // "berth-sdk VERSION strategy NAME"
  StrategyType (*type)();
};

}  // namespace berth

// At namespace scope. berth_add_plugin() sets BERTH_LIBRARY_SDK for a library.
#ifdef BERTH_LIBRARY_SDK
#define BERTH_REGISTER_STRATEGY(name, Args, create)                                  \
  extern "C" [[gnu::visibility(                                                      \
      "default")]] constinit const ::berth::StrategyLibrary berth_strategy_library { \
    "berth-sdk " BERTH_LIBRARY_SDK " strategy " name,                                \
        [] { return ::berth::StrategyType::Taking<Args>(create); }                   \
  }
#else
#define BERTH_REGISTER_STRATEGY(name, Args, create)                           \
  [[maybe_unused]] static const bool BERTH_CONCAT(kRegistered, __COUNTER__) = \
      ::berth::RegisterStrategy(name, ::berth::StrategyType::Taking<Args>(create))
#endif
