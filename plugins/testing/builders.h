#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "kube/model/cluster_state.h"

// Pods and nodes for tests, with no test framework. A malformed quantity ends the program.
namespace berth {

// A pending pod with one container, in the namespace "default". Its UID is "namespace/name".
class PodBuilder {
 public:
  explicit PodBuilder(std::string_view name, std::string_view ns = "default");

  PodBuilder& Uid(std::string_view uid);
  PodBuilder& Version(std::string_view version);
  PodBuilder& Created(absl::Time time);
  PodBuilder& Label(std::string_view key, std::string_view value);
  PodBuilder& Annotation(std::string_view key, std::string_view value);
  // The controller's UID is its name.
  PodBuilder& OwnedBy(std::string_view kind, std::string_view name);
  // One revision of a Deployment: the ReplicaSet "deployment-hash" and the hash's label.
  PodBuilder& OfDeployment(std::string_view deployment, std::string_view hash = "v1");

  // Of the last container.
  PodBuilder& Request(std::string_view resource, std::string_view quantity);
  PodBuilder& Container(ContainerRole role = ContainerRole::kApp);
  PodBuilder& Scheduler(std::string_view name);
  PodBuilder& Priority(int32_t priority);
  PodBuilder& Select(std::string_view label, std::string_view value);
  PodBuilder& Tolerate(std::string_view taint);
  PodBuilder& Mount(std::string_view claim);

  PodBuilder& On(std::string_view node, absl::Time since = absl::UnixEpoch());
  PodBuilder& Finished();
  PodBuilder& Deleting();

  Pod Build() const;
  PodPtr Shared() const { return std::make_shared<Pod>(Build()); }
  void AddTo(ClusterState& cluster) const { cluster.Apply(Shared()); }

 private:
  Pod pod_;
  RequestSpec requests_;
};

// A node with its hostname label and room for 110 pods.
class NodeBuilder {
 public:
  explicit NodeBuilder(std::string_view name);

  NodeBuilder& Label(std::string_view key, std::string_view value);
  NodeBuilder& Zone(std::string_view zone) { return Label(names::kZone.view(), zone); }
  NodeBuilder& Annotation(std::string_view key, std::string_view value);
  NodeBuilder& Allocatable(std::string_view resource, std::string_view quantity);
  NodeBuilder& Tainted(std::string_view key, TaintEffect effect = TaintEffect::kNoSchedule);
  NodeBuilder& Cordoned();
  NodeBuilder& Running(Pod pod);

  // Build and AddTo include the running pods; Shared is the Node object alone.
  NodeInfo Build() const;
  NodePtr Shared() const { return std::make_shared<Node>(node_); }
  void AddTo(ClusterState& cluster) const;

 private:
  Node node_;
  std::vector<PodPtr> pods_;
};

}  // namespace berth
