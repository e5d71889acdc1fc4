#include "plugins/stock/stock_fixture.h"

namespace berth {
namespace {

TEST(SchedulingGatesTest, NamesEveryGate) {
  ExpectCases(
      "SchedulingGates", NodeDoc("a"),
      {{"", "a"},
       {"schedulingGates: [{name: x}, {name: y}]", "",
        "the scheduling gate x holds the pod back | the scheduling gate y holds the pod back"}});
}

TEST(NodeNameTest, AllowsOnlyThatNode) {
  ExpectCases("NodeName", NodeDoc("a") + NodeDoc("b"),
              {{"", "a b"},
               {"nodeName: b", "b", "spec.nodeName is b"},
               {"nodeName: gone", "", "spec.nodeName is gone, and there is no such node"}});
}

TEST(NodeUnschedulableTest, YieldsToAToleration) {
  ExpectCases(
      "NodeUnschedulable", NodeDoc("a", "", "spec: {unschedulable: true}") + NodeDoc("b"),
      {{"", "b", "the node is cordoned"},
       {"tolerations: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]", "a b"},
       {"tolerations: [{operator: Exists, effect: NoExecute}]", "b"}});
}

TEST(TaintTolerationTest, RefusesHardTaintsAndCountsSoftOnes) {
  const std::string nodes =
      NodeDoc("a", "", "spec: {taints: [{key: k, value: v, effect: NoExecute}]}") +
      NodeDoc("b", "", "spec: {taints: [{key: p, effect: PreferNoSchedule}]}") +
      NodeDoc("c", "",
              "spec: {taints: [{key: p, effect: PreferNoSchedule}, {key: q, effect: "
              "PreferNoSchedule}]}");
  ExpectCases("TaintToleration", nodes,
              {{"", "b=50 c=0", "taint k=v:NoExecute is not tolerated"},
               {"tolerations: [{key: k, value: v}]", "a=100 b=50 c=0"},
               {"tolerations: [{key: k, value: w}]", "b c"},
               {"tolerations: [{key: k, operator: Exists, effect: NoSchedule}]", "b c"},
               {"tolerations: [{key: p}]", "b=100 c=0"},
               {"tolerations: [{operator: Exists}]", "a=100 b=100 c=100"}});
}

TEST(NodeAffinityTest, KnowsEveryOperator) {
  const auto terms = [](std::string_view list) {
    return fmt::format(
        "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
        "{{nodeSelectorTerms: [{}]}}}}}}",
        list);
  };
  const auto gen = [&](std::string_view rest) {
    return terms(fmt::format("{{matchExpressions: [{{key: gen, operator: {}}}]}}", rest));
  };
  ExpectCases(
      "NodeAffinity",
      NodeDoc("a") + NodeDoc("b", "gen: '2'") + NodeDoc("c", "gen: '10'") +
          NodeDoc("d", "gen: new"),
      {{"nodeSelector: {gen: new}", "d", "nodeSelector wants gen=new; the node has no such label"},
       {gen("In, values: ['2', new]"), "b d"},
       {gen("NotIn, values: ['2']"), "a c d"},
       {gen("Exists"), "b c d"},
       {gen("DoesNotExist"), "a"},
       {gen("Gt, values: ['2']"), "c"},
       {gen("Lt, values: ['10']"), "b"},
       {terms("{}"), "", "node affinity has only empty terms, which match no node"},
       {terms("{}, {matchFields: [{key: metadata.name, operator: NotIn, values: [a]}]}"), "b c d"},
       {"", "a", "",
        "added_affinity {required {node_selector_terms {match_expressions {key: 'gen' operator: "
        "DoesNotExist}}}}"},
       {R"(affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
                     {weight: 10, preference: {matchExpressions: [{key: gen, operator: Exists}]}},
                     {weight: 20, preference: {matchExpressions: [{key: gen, operator: In, values: [new]}]}},
                     {weight: 99, preference: {}}]}})",
        "a=0 b=33 c=33 d=100"}});
}

TEST(NodePortsTest, ComparesProtocolAndAddress) {
  const auto port = [](std::string_view fields) {
    return fmt::format("containers: [{{ports: [{{{}}}]}}]", fields);
  };
  const std::string objects = NodeDoc("a") + NodeDoc("b") + NodeDoc("c") +
                              PodDoc("any", "a", port("hostPort: 80")) +
                              PodDoc("one", "b", port("hostPort: 80, hostIP: 10.0.0.1"));
  ExpectCases("NodePorts", objects,
              {{port("hostPort: 80"), "c", "host port 80/TCP is taken by default/any"},
               {port("hostPort: 80, protocol: UDP"), "a b c"},
               {port("hostPort: 80, hostIP: 10.0.0.2"), "b c"},
               {port("containerPort: 80"), "a b c"},
               {"hostNetwork: true, " + port("containerPort: 80"), "c"},
               {"initContainers: [{ports: [{hostPort: 80}]}]", "a b c"},
               {"initContainers: [{restartPolicy: Always, ports: [{hostPort: 80}]}]", "c"}});
}

TEST(NodePortsTest, TakesOneVictimToFreeAPortThatTwoHold) {
  const std::string spec = "containers: [{ports: [{hostPort: 80}]}]";
  ClusterState cluster;
  ApplyYaml(cluster, NodeDoc("a") + PodDoc("stays", "a", spec));
  const auto pod = ParseObject<Pod>(PodDoc("twin", "a", spec));
  const PlacedPod victim{pod, cluster.FindNode("a")};
  EXPECT_EQ(RunPlugin(*MakePlugin("NodePorts").value(), *pod, cluster, {&victim, 1}).Fitting(),
            "a");
}

TEST(ImageLocalityTest, WeighsAnImageByHowManyNodesHaveIt) {
  const std::string nodes =
      NodeDoc("a", "", "status: {images: [{names: ['app:latest'], sizeBytes: 1048576000}]}") +
      NodeDoc("b");
  ExpectCases("ImageLocality", nodes,
              {{"containers: [{image: app}]", "a=48 b=0"},
               {"containers: [{image: 'app:2'}]", "a=0 b=0"},
               {"containers: [{image: other}], initContainers: [{image: app}]", "a=24 b=0"}});
}

}  // namespace
}  // namespace berth
