#pragma once

#include <vector>

#include "plugins/gpu_fragmentation/mix.h"

namespace berth::fragmentation {

// What placing one pod would take from the pods to come, in GPUs, if they are like those that are
// placed and this one. Only the differences between nodes mean anything.
class Costs {
 public:
  // A pod with claims is about their resource, unless it also asks for `resource`.
  Costs(const Pod& pod, const ClusterView& cluster, const Symbol& resource, size_t max_shapes);

  double On(const NodeInfo& node) const;

 private:
  // One state that some nodes are in. Large clusters have far fewer states than nodes.
  struct State {
    Room free;
    int64_t asked_gpus = 0;  // A share is a larger part of a smaller GPU.
    int64_t open_nodes = 0;  // Those that are not cordoned.
    double cost = 0;
  };
  struct Size {
    Shape shape;
    double pressure = 0;
  };
  struct Slot {
    size_t state = 0;
    int64_t supply = 0;
    double pressure = 0;  // From the pods that insist on this node or its like.
  };

  void ScanNodes(const Pod& pod, const Ask& ask, Supply& supply, const ClusterView& cluster);
  double Pressure(int64_t demand, int64_t supply) const;
  void WeighSize(const SizeDemand& demand);
  void WeighPool(const PoolDemand& demand);
  double Worth(const Room& free) const;

  Shape asked_;
  Totals demand_;
  double cpu_per_gpu_ = 0;
  double memory_per_gpu_ = 0;
  int64_t supply_ = 0;
  bool has_devices_ = false;  // Some node has the GPUs through DRA.
  bool has_shares_ = false;
  std::vector<State> states_;
  std::vector<Size> sizes_;
  std::vector<Slot> slots_;  // By NodeIndex.
};

}  // namespace berth::fragmentation
