#include "host/service_request.h"

#include <nlohmann/json.hpp>

#include "kube/model/describe.h"

namespace berth {
namespace {

// The sum of the limits of each node's pods.
class NodeLimits final : public Tracker {
 public:
  explicit NodeLimits(const ClusterView& /*cluster*/) {}

  void PodPlaced(const Pod& pod, const NodeInfo& node) override {
    if (node.index() >= sums_.size()) sums_.resize(node.index() + 1);
    sums_[node.index()].Add(pod.request.limits);
  }
  void PodRemoved(const Pod& pod, const NodeInfo& node) override {
    Resources& sum = sums_[node.index()];
    if (!sum.Saturated()) {
      sum.Subtract(pod.request.limits);
      return;
    }
    sum = {};
    for (const PodPtr& other : node.pods()) sum.Add(other->request.limits);
  }

  Resources On(const NodeInfo& node) const {
    return node.index() < sums_.size() ? sums_[node.index()] : Resources();
  }

 private:
  std::vector<Resources> sums_;
};

void Copy(const Labels& labels, google::protobuf::Map<std::string, std::string>* to) {
  for (const auto& [key, value] : labels) (*to)[key.str()] = value.str();
}

void Copy(const Resources& amounts, google::protobuf::Map<std::string, int64_t>* to) {
  amounts.ForEach([&](const Symbol& name, int64_t amount) { (*to)[name.str()] = amount; });
}

nlohmann::json& ObjectAt(nlohmann::json& parent, const char* key) {
  if (!parent[key].is_object()) parent[key] = nlohmann::json::object();
  return parent[key];
}

// A simulated pod was read from a template, or from a pod that has since been evicted, so its
// metadata comes from the model.
std::string WholePod(const Pod& pod) {
  auto json = nlohmann::json::parse(pod.json ? *pod.json : "", nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) json = nlohmann::json::object();
  json["apiVersion"] = "v1";
  json["kind"] = "Pod";
  nlohmann::json& metadata = ObjectAt(json, "metadata");
  metadata["name"] = pod.key.name.str();
  metadata["namespace"] = pod.key.ns.str();
  for (const auto& [key, value] : pod.labels) ObjectAt(metadata, "labels")[key.str()] = value.str();
  if (!pod.owner.empty() && !metadata.contains("ownerReferences")) {
    metadata["ownerReferences"].push_back({{"kind", pod.owner.kind.str()},
                                           {"name", pod.owner.name.str()},
                                           {"uid", pod.owner.uid.str()},
                                           {"controller", true}});
  }
  if (pod.node_name.empty() && ObjectAt(json, "spec").erase("nodeName") > 0) json.erase("status");
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::vector<NodeCopy> CopyNodes(NodeSpan nodes, const ClusterView& cluster) {
  const auto& limits = cluster.Track<NodeLimits>();
  std::vector<NodeCopy> copies;
  copies.reserve(nodes.size());
  for (const NodeInfo* node : nodes)
    copies.push_back({node->shared_node(), node->requested(), limits.On(*node)});
  return copies;
}

void EncodePod(const Pod& pod, v1::EvaluateRequest::Pod& out) {
  out.set_namespace_(pod.key.ns.str());
  out.set_name(pod.key.name.str());
  out.set_uid(pod.uid.str());
  out.set_priority(pod.priority);
  out.set_json(WholePod(pod));
  Copy(pod.labels, out.mutable_labels());
  Copy(pod.annotations, out.mutable_annotations());
  Copy(pod.request.total, out.mutable_requests());
}

void EncodeNode(const NodeCopy& copy, v1::EvaluateRequest::Node& out) {
  const Node& node = *copy.node;
  out.set_name(node.name().str());
  out.set_unschedulable(node.unschedulable);
  Copy(node.labels, out.mutable_labels());
  Copy(node.annotations, out.mutable_annotations());
  Copy(node.allocatable, out.mutable_allocatable());
  Copy(node.capacity, out.mutable_capacity());
  Copy(copy.requested, out.mutable_requested());
  Copy(copy.limits, out.mutable_limits());
  for (const Taint& taint : node.taints) {
    v1::EvaluateRequest::Taint& sent = *out.add_taints();
    sent.set_key(taint.key.str());
    sent.set_value(taint.value.str());
    sent.set_effect(std::string(Describe(taint.effect)));
  }
}

}  // namespace berth
