#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <tuple>

#include "kube/model/cluster_writer.h"
#include "plugins/testing/builders.h"
#include "tests/support/property.h"

// Random nodes, pods and events, for property tests.
namespace berth {

inline constexpr std::string_view kGpu = "nvidia.com/gpu";

inline std::string OneOf(std::initializer_list<const char*> choices) {
  return choices.begin()[Draw(0, static_cast<int>(choices.size()) - 1)];
}

inline NodePtr AnyNode() {
  NodeBuilder builder(fmt::format("n{}", Draw(0, 7)));
  builder.Allocatable("cpu", OneOf({"2", "4", "16"}))
      .Allocatable("memory", "16Gi")
      .Allocatable(kGpu, OneOf({"0", "0", "4"}));
  if (Draw(0, 5) > 0) builder.Zone(OneOf({"a", "b", "c"}));
  if (Draw(0, 3) == 0)
    builder.Tainted("special",
                    Draw(0, 1) == 0 ? TaintEffect::kNoSchedule : TaintEffect::kPreferNoSchedule);
  if (Draw(0, 9) == 0) builder.Cordoned();
  auto node = std::make_shared<Node>(*builder.Shared());
  if (Draw(0, 1) == 0) node->images = {{Symbol("web:1"), int64_t{900} << 20}};
  if (Draw(0, 7) == 0) node->kubelet_minor = 36;
  return node;
}

// Few enough kinds that their specs repeat.
inline Pod AnyPod(std::string_view name) {
  const std::string app = OneOf({"x", "y"});
  PodBuilder builder(name);
  builder.Scheduler(OneOf({"berth", "berth", "berth-binpack", "berth-gpu", "default-scheduler"}))
      .Request("cpu", OneOf({"1", "3"}))
      .Label("app", app)
      .OfDeployment(app);
  const int rule = Draw(0, 11);
  if (rule == 0) builder.Tolerate("special");
  if (rule == 1) builder.Select(names::kZone.view(), "a");
  if (rule == 2) builder.Request(kGpu, "1");
  if (rule == 3) builder.Annotation(names::kSpread.view(), names::kZone.str() + "=1");
  Pod pod = builder.Build();
  pod.images = {Symbol(OneOf({"web:1", "web:1", "web:2", "web:3"}))};
  const LabelSelector peers{{{Symbol("app"), Operator::kIn, {Symbol(app)}}}};
  if (rule == 4) pod.host_ports = {{.port = 80}};
  if (rule == 5 || rule == 6) {
    SpreadConstraint& constraint = pod.spread.emplace_back();
    std::tie(constraint.topology_key, constraint.selector, constraint.hard) =
        std::tuple(names::kZone, peers, rule == 5);
  }
  if (rule == 7 || rule == 8) {
    PodAffinityTerm& term = pod.pod_affinity.emplace_back();
    std::tie(term.topology_key, term.selector, term.anti) =
        std::tuple(names::kHostname, peers, rule == 7);
    term.weight = rule == 7 ? 0 : 10;
    term.namespaces = {pod.key.ns};
  }
  return pod;
}

// The same, with up to two more rules, about its own peers or another workload's.
inline Pod AnyPodWithRules(std::string_view name) {
  Pod pod = AnyPod(name);
  for (int rules = Draw(0, 2); rules > 0; --rules) {
    const Symbol key = Draw(0, 1) == 0 ? names::kZone : names::kHostname;
    const LabelSelector peers{{{Symbol("app"), Operator::kIn, {Symbol(OneOf({"x", "y"}))}}}};
    const int rule = Draw(0, 5);
    if (rule < 2) {
      SpreadConstraint& constraint = pod.spread.emplace_back();
      std::tie(constraint.topology_key, constraint.selector, constraint.hard) =
          std::tuple(key, peers, rule == 0);
      constraint.honours_taints = Draw(0, 1) == 0;
    } else if (rule < 4) {
      PodAffinityTerm& term = pod.pod_affinity.emplace_back();
      std::tie(term.topology_key, term.selector, term.anti) =
          std::tuple(key, peers, Draw(0, 1) == 0);
      term.weight = rule == 2 ? 0 : 30;
      term.namespaces = {pod.key.ns};
    } else if (rule == 4) {
      pod.node_preferences.push_back({5, {{{{names::kZone, Operator::kIn, {Symbol("b")}}}}}});
    } else {
      pod.annotations.Set(names::kSpread, Symbol(names::kZone.str() + OneOf({",", "=2,"}) +
                                                 names::kHostname.str() + OneOf({"", "=1"})));
    }
  }
  return pod;
}

inline void AddAnyNodes(int count, ClusterWriter& cluster) {
  for (int i = 0; i < count; ++i) {
    auto node = std::make_shared<Node>(*AnyNode());
    node->key.name = Symbol(fmt::format("more{}", i));
    node->labels.Set(names::kHostname, node->key.name);
    cluster.Apply(std::move(node));
  }
}

inline void AnyEvent(ClusterWriter& cluster) {
  const int event = Draw(0, 9);
  const std::string name = fmt::format("p{}", Draw(0, 11));
  if (event < 4) {
    cluster.Apply(AnyNode());
  } else if (event == 4) {
    cluster.Remove(Kind::kNode, AnyNode()->key);
  } else if (event == 5) {
    cluster.Remove(Kind::kPod, {Symbol("default"), Symbol(name)});
  } else {
    auto pod = std::make_shared<Pod>(AnyPod(name));
    pod->node_name = AnyNode()->name();
    pod->deleting = Draw(0, 7) == 0;
    cluster.Apply(std::move(pod));
  }
}

}  // namespace berth
