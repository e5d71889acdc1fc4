#pragma once

#include "kube/model/cluster_view.h"
#include "proto/plugin.pb.h"

// The model, as a plugin service is sent it.
namespace berth {

// All that is sent of a node. It is cheap to take under the lock, and is encoded outside it.
struct NodeCopy {
  NodePtr node;
  Resources requested;
  Resources limits;
};

std::vector<NodeCopy> CopyNodes(NodeSpan nodes, const ClusterView& cluster);

void EncodePod(const Pod& pod, v1::EvaluateRequest::Pod& out);
void EncodeNode(const NodeCopy& copy, v1::EvaluateRequest::Node& out);

}  // namespace berth
