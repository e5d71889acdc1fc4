#include "federation/admission/review.h"

#include "base/text.h"
#include "federation/policy/hub_kinds.h"
#include "kube/decode/yaml.h"
#include "plugins/testing/matchers.h"

namespace berth::federation {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

struct Item {
  std::string kind;
  std::string name;
  std::string body;  // Members of a YAML map, as is `metadata`.
  std::string metadata;
  std::string ns = "shop";

  const ApiKind& api() const { return *FindHubKind(kind); }
  Item With(std::string more_metadata) const {
    return {kind, name, body, std::move(more_metadata), ns};
  }
  std::string ToJson() const {
    const std::string yaml =
        fmt::format("{{metadata: {{name: {}, namespace: {}, {}}}, {}}}", name, ns, metadata, body);
    return ParseYamlFile("item", yaml).value().root().ToJson();
  }
};

Item Web(std::string name = "web", std::string_view status = "{}") {
  return {"Deployment", std::move(name),
          fmt::format("status: {}, spec: {{replicas: 2, template: {{spec: {{containers: "
                      "[{{name: app}}]}}}}}}",
                      status)};
}

Item Rsp(std::string_view spec = "", std::string name = "web") {
  return {"ReplicaSchedulingPreference", std::move(name),
          fmt::format("spec: {{targetTemplate: {{kind: Deployment, metadata: {{name: web}}}}, "
                      "totalReplicas: 4, {}}}",
                      spec)};
}

Item Cluster(std::string name) {
  return {"KubeFedCluster", std::move(name), "spec: {}", "", std::string(kSystemNamespace)};
}

constexpr std::string_view kBadShare = "clusters: [{name: east, weight: 0}]";

struct ReviewTest : testing::Test {
  // "allowed" or "denied: MESSAGE", and then a line for each warning.
  std::string Ask(const Item& item, std::string_view fields) const {
    const absl::StatusOr<std::string> reply = Review(
        fmt::format(R"({{"request":{{"uid":"u1","name":"{}","namespace":"{}",)"
                    R"("resource":{{"group":"{}","resource":"{}"}},{}}}}})",
                    item.name, item.ns, item.api().group, item.api().resource, fields),
        [&](const Symbol&) { return Read(); }, gate);
    if (!reply.ok()) return reply.status().ToString();
    Document document;
    const Field response = document.Parse(*reply).value()["response"];
    EXPECT_EQ(response["uid"].String(), "u1");
    std::string text =
        response["allowed"].Bool() ? "allowed" : "denied: " + response["status"]["message"].Text();
    response["warnings"].ForEach([&](Field warning) { text += "\nwarning: " + warning.Text(); });
    return text;
  }
  std::string Create(const Item& item) const {
    return Ask(item, R"("operation":"CREATE","oldObject":null,"object":)" + item.ToJson());
  }
  std::string Update(const Item& old, const Item& item) const {
    return Ask(item, fmt::format(R"("operation":"UPDATE","oldObject":{},"object":{})", old.ToJson(),
                                 item.ToJson()));
  }
  std::string Scale(const Item& item, std::string_view spec) const {
    return Ask(item,
               fmt::format(R"("operation":"UPDATE","subResource":"scale",)"
                           R"("oldObject":{{"spec":{{"replicas":4}}}},"object":{{"spec":{}}})",
                           spec));
  }

  absl::StatusOr<InputObjects> Read() const {
    BERTH_RETURN_IF_ERROR(reading);
    InputObjects documents;
    for (const Item& item : hub) {
      Document document;
      documents.push_back(InputObject::FromServer(item.kind, item.api().ApiVersion(),
                                                  document.Parse(item.ToJson()).value()));
    }
    return documents;
  }

  std::vector<Item> hub = {Cluster("east"), Web()};
  absl::Status reading;
  Gate gate = Gate::Parse("rules",
                          "rules: [{name: pci, workloads: {matchLabels: {data: cards}}, "
                          "clusters: {matchLabels: {level: high}}}]")
                  .value();
};

TEST_F(ReviewTest, SaysNothingOfASoundPolicyOrAnOrdinaryWorkload) {
  EXPECT_EQ(Create(Rsp()), "allowed");
  EXPECT_EQ(Create(Web("other")), "allowed");
}

TEST_F(ReviewTest, DeniesWithEveryErrorAndStillWarns) {
  EXPECT_THAT(
      Create(Rsp("clusters: [{name: east, minReplicas: 3, maxReplicas: 2}], rebalanse: true")),
      AllOf(StartsWith("denied: 3 errors:\nReplicaSchedulingPreference shop/web: "),
            HasSubstr("[min-above-max]"), HasSubstr("[unknown-field]"),
            HasSubstr("[maximums-below-total]"), HasSubstr("\nwarning: "),
            HasSubstr("[weight-missing]")));
}

TEST_F(ReviewTest, AProblemElsewhereIsNotThisObjectsButItsOwnOldOneIs) {
  hub = {Cluster("east"), Rsp(kBadShare)};
  EXPECT_EQ(Create(Web()), "allowed");
  EXPECT_EQ(Create(Web("other")), "allowed");
  EXPECT_THAT(Update(Rsp(kBadShare), Rsp(kBadShare).With("labels: {a: b}")), StartsWith("denied"));
  hub.push_back(Web());
  EXPECT_EQ(Update(Rsp(kBadShare), Rsp()), "allowed");
}

TEST_F(ReviewTest, OnlyWarnsOfASecondPolicyThatPrecedenceSettles) {
  hub.push_back(Rsp());
  EXPECT_THAT(Create(Rsp("", "a-second")), AllOf(StartsWith("allowed"), HasSubstr("two-policies")));
}

TEST_F(ReviewTest, TheGateHoldsWhicheverComesLast) {
  const Item cards = Web().With("labels: {data: cards}");
  const auto stopped = AllOf(StartsWith("denied"), HasSubstr("rule pci"));
  hub = {cards};
  EXPECT_THAT(Create(Rsp()), stopped);
  EXPECT_EQ(Create(Rsp("selector: {matchLabels: {level: high}}")), "allowed");
  hub = {Rsp()};
  EXPECT_THAT(Create(cards), stopped);
  hub = {Rsp(), Web()};
  EXPECT_THAT(Update(Web(), cards), stopped);
}

TEST_F(ReviewTest, WhatALaterObjectMayMendOnlyWarns) {
  const auto warns = [](const char* rule) {
    return AllOf(StartsWith("allowed\nwarning: "), HasSubstr(rule));
  };
  EXPECT_THAT(Create(Rsp("clusters: [{name: west, weight: 1}]")), warns("unknown-cluster"));
  EXPECT_THAT(Create(Rsp("selector: {matchLabels: {a: b}}")), warns("selector-matches-none"));
  EXPECT_THAT(Create(Rsp("clusters: [{name: '*', weight: 1, maxReplicas: 2}]")),
              warns("maximums-below-total"));
  hub = {Web("other")};
  EXPECT_THAT(Create(Rsp()), warns("unknown-target"));
  hub = {};
  EXPECT_THAT(Create(Rsp()), AllOf(warns("unknown-target"), Not(HasSubstr("gate"))));
}

TEST_F(ReviewTest, AMisspeltKindIsAnError) {
  EXPECT_THAT(Create({"PropagationPolicy", "web",
                      "spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deploymnet}]}"}),
              AllOf(StartsWith("denied"), HasSubstr("did you mean Deployment")));
}

TEST_F(ReviewTest, FinalizersAndBerthsResultsPassEvenWithoutTheHub) {
  reading = absl::NotFoundError("not listed yet");
  const Item bad = Rsp(kBadShare);
  EXPECT_EQ(Update(bad, bad.With("finalizers: [berth.dev/cleanup]")), "allowed");
  EXPECT_EQ(Update(Rsp(), bad.With("deletionTimestamp: '2026-01-01T00:00:00Z'")), "allowed");
  EXPECT_EQ(Create({"FederatedJob", "web", "spec: {}", "labels: {berth.dev/hub: x}"}), "allowed");
  EXPECT_EQ(Create(bad.With("labels: {berth.dev/hub: x}")),
            "UNAVAILABLE: cannot read the hub: not listed yet");
}

TEST_F(ReviewTest, AScaleIsJudgedAsThePolicyWithThatTotal) {
  const std::string share = "clusters: [{name: east, weight: 1, maxReplicas: 6}]";
  const Item propagation{
      "PropagationPolicy", "web",
      "spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {" + share +
          "}}"};
  for (const Item& policy : {Rsp(share), propagation}) {
    hub = {Web(), policy};
    EXPECT_EQ(Scale(policy, R"({"replicas":6})"), "allowed");
    EXPECT_THAT(Scale(policy, R"({"replicas":7})"),
                AllOf(StartsWith("denied"), HasSubstr("below the total of 7")));
    EXPECT_THAT(Scale(policy, "{}"), AllOf(StartsWith("allowed"), HasSubstr("total-replicas")));
  }
}

TEST_F(ReviewTest, DeniesAPolicyInASystemNamespace) {
  Item policy = Rsp();
  policy.ns = "kube-system";
  EXPECT_THAT(Create(policy), AllOf(StartsWith("denied"), HasSubstr("system-namespace")));
}

TEST_F(ReviewTest, ChecksAnnotationsAndAcceptsTheControllersOwn) {
  EXPECT_THAT(Create(Cluster("west").With("annotations: {berth.dev/hedroom: x}")),
              StartsWith("denied"));
  EXPECT_THAT(Create(Web().With("annotations: {berth.dev/spread: zone}")), StartsWith("denied"));
  EXPECT_EQ(Create(Web().With("labels: {berth.dev/hub: x}, annotations: {berth.dev/applied: x, "
                              "berth.dev/policy: x, berth.dev/needs: x, berth.dev/keep: x, "
                              "berth.dev/source-uid: x, berth.dev/other-replicas: a=1}")),
            "allowed");
}

TEST_F(ReviewTest, WarnsOfAWorkloadThatTheHubRunsItself) {
  hub = {Web("web", "{observedGeneration: 1}")};
  EXPECT_THAT(Create(Rsp()), AllOf(StartsWith("allowed"), HasSubstr("[runs-on-hub]")));
}

TEST_F(ReviewTest, TheReplyDoesNotDependOnASecretsValue) {
  const Item testing_it{
      "OverridePolicy", "guess",
      "spec: {resourceSelectors: [{apiVersion: v1, kind: Secret}], overrideRules: "
      "[{overriders: {plaintext: [{op: test, path: /data/key, value: aaaa}]}}]}"};
  const Item sending{"PropagationPolicy", "web",
                     "spec: {propagateSecrets: true, resourceSelectors: [{apiVersion: v1, kind: "
                     "Secret}, {apiVersion: apps/v1, kind: Deployment}]}"};
  hub = {Cluster("east"), Web(), sending, {"Secret", "token", "data: {key: bbbb}"}};
  EXPECT_EQ(Create(testing_it), "allowed");
}

TEST_F(ReviewTest, PassesOtherRequestsAndRefusesWhatIsNoReview) {
  EXPECT_EQ(Ask(Rsp(kBadShare), R"("operation":"DELETE")"), "allowed");
  EXPECT_EQ(Ask(Rsp(kBadShare), R"("operation":"UPDATE","subResource":"status")"), "allowed");
  EXPECT_THAT(Ask(Rsp(), R"("operation":"CREATE")"), StartsWith("INVALID_ARGUMENT"));
  for (const char* text : {"", "[]", "{}", R"({"request":{}})"})
    EXPECT_TRUE(absl::IsInvalidArgument(Review(text, nullptr, gate).status())) << text;
}

TEST_F(ReviewTest, AnObjectThatIsTooDeepIsRefusedButCanBeMended) {
  const std::string deep = R"({"spec":)" + std::string(200, '[') + std::string(200, ']') + '}';
  EXPECT_THAT(Ask(Rsp(), R"("operation":"CREATE","object":)" + deep),
              HasSubstr("request.object: nested more than 90 deep"));
  EXPECT_THAT(Ask(Rsp(), fmt::format(R"("operation":"UPDATE","oldObject":{},"object":{})", deep,
                                     Rsp().ToJson())),
              StartsWith("allowed"));
}

}  // namespace
}  // namespace berth::federation
