#include "kube/decode/kinds.h"

#include <sstream>

#include "kube/decode/manifests.h"
#include "kube/decode/snapshot.h"
#include "kube/model/policies.h"
#include "kube/model/workload.h"
#include "plugins/testing/matchers.h"

namespace berth {
namespace {

constexpr std::string_view kGtToleration = R"("tolerations":[{"key":"sla","operator":"Gt"}])";
constexpr std::string_view kGtFault = R"(spec.tolerations[0].operator: unknown value "Gt")";

std::string NestedLists(size_t depth) {
  return std::string(depth, '[') + R"("]\"")" + std::string(depth, ']');
}

// Its requests follow `more`, a member of its spec.
std::string BoundPodJson(std::string_view more, std::string_view uid = "u",
                         std::string_view cpu = "3") {
  return fmt::format(R"({{"kind":"Pod","metadata":{{"name":"p","uid":"{}"}},"spec":{{{},)"
                     R"("nodeName":"a","containers":[{{"resources":{{"requests":)"
                     R"({{"cpu":"{}"}}}}}}]}}}})",
                     uid, more, cpu);
}

std::string PodOfDepth(size_t depth, std::string_view uid = "u") {
  return BoundPodJson(R"("extra":)" + NestedLists(depth - 2), uid);
}

absl::StatusOr<std::vector<ObjectPtr>> ReadDump(const std::string& text) {
  std::istringstream bytes(text);
  std::vector<ObjectPtr> objects;
  BERTH_RETURN_IF_ERROR(ReadManifests("f", bytes, [&](const Manifest& manifest) {
    if (const ApiKind* kind = KindOf(manifest))
      objects.push_back(DecodeFromFile(*kind, manifest.object));
  }));
  return objects;
}

// As JSON, and as YAML.
std::array<std::string, 2> DumpsOf(const std::string& item) {
  const std::string next = BoundPodJson(R"("priority":1)");
  return {fmt::format("{{\"items\":[\n{},\n{}]}}", item, next),
          fmt::format("items:\n- {}\n- {}\n", item, next)};
}

TEST(UnreadableTest, AStoredPodKeepsItsNodeAndRequestsAndSpoilsNoOther) {
  const std::vector<std::pair<std::string, std::string_view>> cases = {
      {BoundPodJson(kGtToleration), kGtFault},
      {PodOfDepth(91), "nested more than 90 deep"},
      {PodOfDepth(100), "nested more than 90 deep"},
      {PodOfDepth(400), "nested more than 90 deep"}};
  for (const auto& [item, fault] : cases) {
    for (const std::string& dump : DumpsOf(item)) {
      const std::vector<ObjectPtr> objects = ReadDump(dump).value();
      ASSERT_EQ(objects.size(), 2);
      const Pod& pod = *objects[0]->As<Pod>();
      EXPECT_THAT(pod.unreadable.str(), testing::StartsWith(std::string(fault)));
      EXPECT_EQ(pod.node_name, "a");
      EXPECT_EQ(pod.request.total.cpu, 3000);
      EXPECT_FALSE(pod.requests_unreadable);
      EXPECT_EQ(objects[1]->unreadable, "");
    }
  }
}

TEST(UnreadableTest, AnObjectAtTheLimitIsReadWhole) {
  for (const std::string& dump : DumpsOf(PodOfDepth(90)))
    EXPECT_EQ(ReadDump(dump).value().at(0)->unreadable, "");
}

TEST(UnreadableTest, AManifestWithTheSameFaultIsAnErrorWithItsLine) {
  for (const std::string& dump : DumpsOf(BoundPodJson(kGtToleration, "")))
    EXPECT_THAT(ReadDump(dump), FailsWith(fmt::format("f:2: Pod p: {}", kGtFault)));
  for (const std::string& dump : DumpsOf(PodOfDepth(101, "")))
    EXPECT_THAT(ReadDump(dump), FailsWith("f:2: nested more than 100 deep"));
}

TEST(UnreadableTest, UnreadableRequestsAreNoticedBehindAnotherFault) {
  const ObjectPtr pod = ReadDump(BoundPodJson(kGtToleration, "u", "lots")).value().at(0);
  EXPECT_TRUE(pod->As<Pod>()->requests_unreadable);
}

TEST(UnreadableTest, AWorkloadsPodsAreUnreadableToo) {
  const ObjectPtr object =
      ReadDump(fmt::format(R"({{"kind":"Deployment","metadata":{{"name":"d","uid":"u"}},)"
                           R"("spec":{{"template":{{"spec":{{{}}}}}}}}})",
                           kGtToleration))
          .value()
          .at(0);
  EXPECT_EQ(object->As<Deployment>()->pod_template->unreadable, object->unreadable);
  EXPECT_NE(object->unreadable, "");
}

TEST(UnreadableTest, ABudgetCoversItsNamespaceAndAllowsNothing) {
  const ObjectPtr object =
      ReadDump(R"({"kind":"PodDisruptionBudget","metadata":{"name":"b","uid":"u"},"spec":)"
               R"({"selector":{"matchExpressions":[{"key":"a","operator":"Near"}]}},)"
               R"("status":{"disruptionsAllowed":5}})")
          .value()
          .at(0);
  EXPECT_TRUE(object->As<DisruptionBudget>()->Covers(*ReadDump(PodOfDepth(3)).value().at(0)));
  EXPECT_EQ(object->As<DisruptionBudget>()->allowed, -1);
}

TEST(UnreadableTest, ASnapshotKeepsAValueOfTheWrongType) {
  Document document;
  const Field node = document.Parse(R"({"metadata":{"name":"n","uid":"u"},"spec":7})").value();
  EXPECT_EQ(ReadDump(SnapshotOf(ApiKindOf(Kind::kNode), node)).value().at(0)->unreadable,
            "spec: must be an object, not a number");
}

TEST(UnreadableTest, ARequestMayHoldAnUnknownValueButNoOtherFault) {
  Document document;
  const auto decode = [&](const std::string& pod) {
    return DecodeFromRequest<Pod>(document.Parse(R"({"Pod":)" + pod + '}').value()["Pod"]);
  };
  EXPECT_THAT(decode(BoundPodJson(kGtToleration))->unreadable.str(),
              testing::StartsWith(std::string(kGtFault)));
  EXPECT_THAT(document.status(), IsOk());
  decode(BoundPodJson(R"("priority":"high")"));
  EXPECT_THAT(document.status(), FailsWith("Pod.spec.priority: must be a whole number"));
}

}  // namespace
}  // namespace berth
