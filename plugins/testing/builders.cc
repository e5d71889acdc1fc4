#include "plugins/testing/builders.h"

namespace berth {

PodBuilder::PodBuilder(std::string_view name, std::string_view ns) {
  pod_.key = {Symbol(ns), Symbol(name)};
  pod_.uid = Symbol(pod_.key.ToString());
  pod_.scheduler_name = Symbol("default-scheduler");
  Container();
}

PodBuilder& PodBuilder::Uid(std::string_view uid) {
  pod_.uid = Symbol(uid);
  return *this;
}

PodBuilder& PodBuilder::Version(std::string_view version) {
  pod_.version = version;
  return *this;
}

PodBuilder& PodBuilder::Created(absl::Time time) {
  pod_.created = time;
  return *this;
}

PodBuilder& PodBuilder::Label(std::string_view key, std::string_view value) {
  pod_.labels.Set(Symbol(key), Symbol(value));
  return *this;
}

PodBuilder& PodBuilder::Annotation(std::string_view key, std::string_view value) {
  pod_.annotations.Set(Symbol(key), Symbol(value));
  return *this;
}

PodBuilder& PodBuilder::OwnedBy(std::string_view kind, std::string_view name) {
  pod_.owner = {Symbol(kind), Symbol(name), Symbol(name)};
  return *this;
}

PodBuilder& PodBuilder::OfDeployment(std::string_view deployment, std::string_view hash) {
  return OwnedBy("ReplicaSet", fmt::format("{}-{}", deployment, hash))
      .Label(names::kPodTemplateHash.view(), hash);
}

PodBuilder& PodBuilder::Request(std::string_view resource, std::string_view quantity) {
  auto& requests = requests_.containers.back().requests;
  std::erase_if(requests, [&](const auto& request) { return request.first == resource; });
  requests.emplace_back(resource, Quantity::Parse(quantity).value());
  return *this;
}

PodBuilder& PodBuilder::Container(ContainerRole role) {
  requests_.containers.push_back({.role = role});
  return *this;
}

PodBuilder& PodBuilder::Scheduler(std::string_view name) {
  pod_.scheduler_name = Symbol(name);
  return *this;
}

PodBuilder& PodBuilder::Priority(int32_t priority) {
  pod_.priority = priority;
  return *this;
}

PodBuilder& PodBuilder::Select(std::string_view label, std::string_view value) {
  pod_.node_selector.requirements.push_back({.key = Symbol(label), .values = {Symbol(value)}});
  return *this;
}

PodBuilder& PodBuilder::Tolerate(std::string_view taint) {
  pod_.tolerations.push_back({.key = Symbol(taint), .any_value = true});
  return *this;
}

PodBuilder& PodBuilder::Mount(std::string_view claim) {
  pod_.claims.push_back({.name = Symbol(claim)});
  return *this;
}

PodBuilder& PodBuilder::On(std::string_view node, absl::Time since) {
  pod_.node_name = Symbol(node);
  pod_.scheduled_at = since;
  return *this;
}

PodBuilder& PodBuilder::Finished() {
  pod_.finished = true;
  return *this;
}

PodBuilder& PodBuilder::Deleting() {
  pod_.deleting = true;
  return *this;
}

Pod PodBuilder::Build() const {
  Pod pod = pod_;
  pod.request = PodRequest::From(requests_);
  return pod;
}

NodeBuilder::NodeBuilder(std::string_view name) {
  node_.key.name = node_.uid = Symbol(name);
  node_.allocatable.pods = 110;
  Label(names::kHostname.view(), name);
}

NodeBuilder& NodeBuilder::Label(std::string_view key, std::string_view value) {
  node_.labels.Set(Symbol(key), Symbol(value));
  return *this;
}

NodeBuilder& NodeBuilder::Annotation(std::string_view key, std::string_view value) {
  node_.annotations.Set(Symbol(key), Symbol(value));
  return *this;
}

NodeBuilder& NodeBuilder::Allocatable(std::string_view resource, std::string_view quantity) {
  const Symbol name(resource);
  node_.allocatable.Slot(name) = Resources::From({{name, Quantity::Parse(quantity).value()}})[name];
  return *this;
}

NodeBuilder& NodeBuilder::Tainted(std::string_view key, TaintEffect effect) {
  node_.taints.push_back({.key = Symbol(key), .effect = effect});
  return *this;
}

NodeBuilder& NodeBuilder::Cordoned() {
  node_.unschedulable = true;
  return *this;
}

NodeBuilder& NodeBuilder::Running(Pod pod) {
  if (pod.node_name.empty()) pod.scheduled_at = absl::UnixEpoch();
  pod.node_name = node_.name();
  pods_.push_back(std::make_shared<Pod>(std::move(pod)));
  return *this;
}

NodeInfo NodeBuilder::Build() const {
  ClusterState cluster;
  AddTo(cluster);
  return *cluster.nodes().front();
}

void NodeBuilder::AddTo(ClusterState& cluster) const {
  cluster.Apply(Shared());
  for (const PodPtr& pod : pods_) cluster.Apply(pod);
}

}  // namespace berth
