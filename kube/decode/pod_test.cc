#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"
#include "tests/support/objects.h"

namespace berth {
namespace {

PodPtr PodWith(std::string_view spec, std::string_view status = "") {
  return ParseObject<Pod>(fmt::format(
      "{{kind: Pod, metadata: {{name: p}}, spec: {{{}}}, status: {{{}}}}}", spec, status));
}

TEST(PodTest, RequestsWhatKubeSchedulerWouldCount) {
  const auto container = [](int cpu, std::string_view more = "") {
    return fmt::format("{{name: c, resources: {{requests: {{cpu: {}}}}}, {}}}", cpu, more);
  };
  const auto spec = [&](std::string_view init, std::string_view more = "") {
    return fmt::format("containers: [{}, {}], initContainers: [{}], {}", container(1), container(2),
                       init, more);
  };
  const std::string sidecar = container(4, "restartPolicy: Always");
  const struct {
    std::string_view name;
    std::string spec;
    int64_t cpu;
  } cases[] = {
      {"containers add up", spec(""), 3000},
      {"a small init container adds nothing", spec(container(2)), 3000},
      {"the largest init container decides", spec(container(5) + "," + container(4)), 5000},
      {"a sidecar runs beside the containers", spec(sidecar), 7000},
      {"and beside later init containers", spec(sidecar + "," + container(5)), 9000},
      {"but not earlier ones", spec(container(5) + "," + sidecar), 7000},
      {"overhead comes on top", spec(container(5), "overhead: {cpu: 250m}"), 5250},
      {"a pod-level request replaces the sum",
       spec("", "resources: {requests: {cpu: 8}}, overhead: {cpu: 1}"), 9000},
      {"a pod-level limit does not", spec("", "resources: {limits: {cpu: 8}}"), 3000},
      {"unless nothing is requested", "containers: [{}], resources: {limits: {cpu: 8}}", 8000},
      {"a limit stands in for a request", "containers: [{resources: {limits: {cpu: 0.5}}}]", 500},
  };
  for (const auto& c : cases) EXPECT_EQ(PodWith(c.spec)->request.total.cpu, c.cpu) << c.name;
}

TEST(PodTest, HoldsTheLargerSizeWhileItIsResized) {
  const std::string_view spec = "containers: [{name: c, resources: {requests: {cpu: 2}}}]";
  const auto status = [](int cpu, std::string_view reason) {
    return fmt::format(
        "containerStatuses: [{{name: c, resources: {{requests: {{cpu: {}}}}}}}], "
        "conditions: [{{type: PodResizePending, reason: {}}}]",
        cpu, reason);
  };
  EXPECT_EQ(PodWith(spec, status(3, "Deferred"))->request.total.cpu, 3000);
  EXPECT_EQ(PodWith(spec, status(1, "Deferred"))->request.total.cpu, 2000);
  EXPECT_EQ(PodWith(spec, status(1, "Infeasible"))->request.total.cpu, 1000);
}

TEST(PodTest, IsFinishedOnceItSucceedsOrFails) {
  EXPECT_TRUE(PodWith("", "phase: Succeeded")->finished);
  EXPECT_TRUE(PodWith("", "phase: Failed")->finished);
  EXPECT_FALSE(PodWith("", "phase: Unknown")->finished);
}

TEST(PodTest, SelectsNodesByEveryOperator) {
  const NodePtr node = NodeBuilder("n").Label("cores", "8").Label("ssd", "").Shared();
  const std::pair<const char*, bool> terms[] = {
      {"{matchExpressions: [{key: cores, operator: In, values: [4, 8]}]}", true},
      {"{matchExpressions: [{key: gpu, operator: In, values: ['']}]}", false},
      {"{matchExpressions: [{key: cores, operator: NotIn, values: [8]}]}", false},
      {"{matchExpressions: [{key: gpu, operator: NotIn, values: [a]}]}", true},
      {"{matchExpressions: [{key: ssd, operator: Exists}]}", true},
      {"{matchExpressions: [{key: ssd, operator: DoesNotExist}]}", false},
      {"{matchExpressions: [{key: cores, operator: Gt, values: [8]}]}", false},
      {"{matchExpressions: [{key: cores, operator: Lt, values: [10]}]}", true},
      {"{matchExpressions: [{key: ssd, operator: Lt, values: [10]}]}", false},
      {"{matchFields: [{key: metadata.name, operator: In, values: [n]}]}", true},
      {"{matchExpressions: [{key: ssd, operator: Exists}, {key: gpu, operator: Exists}]}", false},
      {"{}, {matchExpressions: [{key: ssd, operator: Exists}]}", true},
      {"{}", false},
  };
  for (const auto& [term, want] : terms) {
    const PodPtr pod = PodWith(
        fmt::format("affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
                    "{{nodeSelectorTerms: [{}]}}}}}}",
                    term));
    EXPECT_EQ(pod->Selects(*node), want) << term;
  }
  EXPECT_TRUE(PodWith("nodeSelector: {cores: 8}")->Selects(*node));
  EXPECT_FALSE(PodWith("nodeSelector: {gpu: ''}")->Selects(*node));
}

TEST(PodTest, ToleratesByKeyValueAndEffect) {
  const NodePtr node = ParseObject<Node>(
      "{kind: Node, metadata: {name: n}, spec: {taints: [{key: k, value: v, effect: NoExecute}]}}");
  const std::pair<const char*, bool> tolerations[] = {
      {"{key: k, value: v}", true},
      {"{key: k, operator: Exists}", true},
      {"{operator: Exists}", true},
      {"{key: k}", false},
      {"{key: k, value: v, effect: NoSchedule}", false}};
  for (const auto& [text, want] : tolerations) {
    EXPECT_EQ(PodWith(fmt::format("tolerations: [{}]", text))->ToleratesTaintsOf(*node), want)
        << text;
  }
}

}  // namespace
}  // namespace berth
