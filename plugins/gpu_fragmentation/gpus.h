#pragma once

#include <memory>
#include <vector>

#include "kube/model/device_allocator.h"
#include "plugins/gpu_fragmentation/shape.h"

// GPUs in one unit, whether a device plugin or DRA hands them out. A DeviceClass goes by the name
// of its extended resource.
namespace berth::fragmentation {

// What a pod asks of one resource. Of a request's alternatives, only the first counts.
struct Ask {
  Symbol resource;
  int64_t count = 0;
  dra::Amounts capacity;  // Of a request for one device.
  dra::Selectors selectors;

  // `gpu` is one of the node's, or null.
  Shape ShapeOn(const dra::Device* gpu, const Pod& pod) const;
};

// A claim that other pods may share predicts no further demand, and is left out.
std::vector<Ask> AsksOf(const Pod& pod, const ClusterView& cluster);

// One resource on each node. It is valid until the cluster changes.
class Supply {
 public:
  struct Gpus {
    const dra::Device* first = nullptr;  // Null unless they come through DRA.
    bool shareable = false;              // The first is.
    int64_t whole = 0;
    Room::Remainders remainders;
  };

  Supply(Symbol resource, const ClusterView& cluster);

  // Valid until the next call.
  const Gpus& On(const NodeInfo& node);

 private:
  using Answers = dra::NodeAnswers<Symbol, Gpus>;

  Gpus Count(const NodeInfo& node) const;

  const Symbol resource_;
  const ClusterView& cluster_;
  const dra::DeviceClass* const class_;
  const std::shared_ptr<Answers::Table> answers_;  // Null without a class.
  Gpus listed_;
};

}  // namespace berth::fragmentation
