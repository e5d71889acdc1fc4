#include "federation/reconcile/rollout.h"

#include <gtest/gtest.h>

#include <random>

#include "federation/reconcile/conditions.h"
#include "federation/reconcile/federation_fixture.h"

namespace berth::federation {
namespace {

// Six replicas of v1 run in a, b and c, which are updated in that order.
class StagedRolloutTest : public testing::Test {
 protected:
  StagedRolloutTest() {
    f.hub.Put(settings, {{"data", {{"mode", "old"}}}});
    f.hub.Put(web, WorkloadJson("web", 6, VolumeOf("settings")));
    f.hub.Patch(web, WithImage("v1"));
    f.hub.Put(policy, PolicyJson(web));
    Edit(R"({"rollout": {"soak": "1m", "timeout": "10m",
             "stages": [{"clusterNames": ["a"]}, {"clusterNames": ["b"]}]}})");
  }

  void Edit(std::string_view spec) {
    f.hub.Patch(policy, {{"spec", Json::parse(spec)}});
    f.Settle();
  }
  void Release(std::string_view image) {
    f.hub.Patch(web, WithImage(image));
    f.Settle();
  }
  void Pass(int minutes) {
    f.Step(absl::Minutes(minutes));
    f.Settle();
  }
  void Finish() {
    for (int stage = 0; stage < 3; ++stage) Pass(2);
  }
  void Ask(std::string_view verb) {
    const std::string request = fmt::format("{}:{}:{}", verb, Rollout().revision, ++requests);
    f.hub.Patch(policy, PatchOfAnnotation(kRolloutRequestKey, request));
    f.Settle();
  }
  RolloutStatus Rollout() const { return RolloutStatus::Parse(Dump(f.hub.Get(policy)["status"])); }
  bool IsReady() const { return IsTrue(f.hub.Get(policy)["status"], "Ready"); }
  Json ModeIn(std::string_view member) {
    return f.member(member).server.Get(settings)["data"]["mode"];
  }
  int64_t CountRevisions() const {
    return std::ranges::count(f.hub.objects() | std::views::keys, Symbol("Secret"),
                              &ObjectId::kind);
  }

  FakeFederation f{"a", "b", "c"};
  const ObjectId web = InShop("Deployment", "web");
  const ObjectId policy = InShop("PropagationPolicy", "web");
  const ObjectId settings = InShop("ConfigMap", "settings");
  int requests = 0;
};

TEST_F(StagedRolloutTest, TheFirstRevisionGoesEverywhereAtOnce) {
  EXPECT_EQ(f.Images(web), "a=v1 b=v1 c=v1");
  EXPECT_EQ(Rollout().PhaseName(), "Complete");
  EXPECT_TRUE(IsReady());
}

TEST_F(StagedRolloutTest, EachStageSoaksBeforeTheNext) {
  Release("v2");
  EXPECT_EQ(f.Images(web), "a=v2 b=v1 c=v1");
  Pass(2);
  EXPECT_EQ(f.Images(web), "a=v2 b=v2 c=v1");
  Pass(2);
  EXPECT_EQ(f.Images(web), "a=v2 b=v2 c=v2");
  EXPECT_FALSE(IsReady());
  Pass(2);
  EXPECT_TRUE(IsReady());
}

TEST_F(StagedRolloutTest, AFailureStopsItUntilAUserRetries) {
  Release("bad");
  Pass(11);
  EXPECT_EQ(Rollout().PhaseName(), "Failed");
  Finish();
  EXPECT_EQ(f.Images(web), "a=bad b=v1 c=v1");
  EXPECT_EQ(f.hub.Get(web)["status"]["conditions"][1]["reason"], "ProgressDeadlineExceeded");
  Ask("retry");
  EXPECT_EQ(Rollout().PhaseName(), "Progressing");
}

TEST_F(StagedRolloutTest, ARollbackRestoresTheConfigMapToo) {
  Edit(R"({"rollout": {"onFailure": "Rollback"}})");
  f.hub.Patch(settings, {{"data", {{"mode", "new"}}}});
  Release("bad");
  EXPECT_EQ(ModeIn("a"), "new");
  EXPECT_EQ(ModeIn("b"), "old");
  Pass(11);
  EXPECT_EQ(f.Images(web), "a=v1 b=v1 c=v1");
  EXPECT_EQ(ModeIn("a"), "old");
  EXPECT_FALSE(IsReady());
}

TEST_F(StagedRolloutTest, APolicyWithoutStagesDoesNotSlipASharedConfigMapPast) {
  const ObjectId api = InShop("Deployment", "api");
  f.hub.Put(api, WorkloadJson("api", 3, VolumeOf("settings")));
  f.hub.Put(InShop("PropagationPolicy", "api"), PolicyJson(api));
  f.Settle();
  f.hub.Patch(settings, {{"data", {{"mode", "new"}}}});
  EXPECT_TRUE(f.Settle());
  EXPECT_EQ(ModeIn("b"), "old");
  Finish();
  EXPECT_EQ(ModeIn("c"), "new");
}

class StagedObjectsTest : public StagedRolloutTest {
 protected:
  StagedObjectsTest() {
    f.hub.Put(role, {{"rules", {"wide"}}});
    f.hub.Put(cron, {{"spec", {{"schedule", "@daily"}}}});
    Edit(R"({"resourceSelectors": [{"kind": "Deployment"}, {"kind": "Role"}, {"kind": "CronJob"},
                                   {"kind": "DaemonSet"}]})");
    Finish();
  }
  bool Has(std::string_view member, const ObjectId& id) {
    return !f.member(member).server.Get(id).is_null();
  }

  const ObjectId role = InShop("Role", "reader");
  const ObjectId cron = InShop("CronJob", "backup");
};

TEST_F(StagedObjectsTest, NoUndoPauseOrSuspensionKeepsARightThatTheHubTookAway) {
  Release("v2");
  Ask("undo");
  Edit(R"({"suspend": {"clusterNames": ["c"]}, "rollout": {"paused": true}})");
  f.hub.Patch(role, {{"rules", {"narrow"}}});
  f.Settle();
  for (const char* name : {"a", "b", "c"})
    EXPECT_EQ(f.member(name).server.Get(role)["rules"][0], "narrow") << name;
  f.hub.Put(role, nullptr);
  f.Settle();
  Pass(1);
  for (const char* name : {"a", "b", "c"}) EXPECT_FALSE(Has(name, role)) << name;
}

TEST_F(StagedObjectsTest, ADeletionWaitsForTheRolloutAndForASuspendedMember) {
  Edit(R"({"suspend": {"clusterNames": ["c"]}, "rollout": {"paused": true}})");
  f.hub.Put(role, nullptr);
  f.hub.Put(cron, nullptr);
  f.Settle();
  Pass(1);
  EXPECT_TRUE(Has("b", cron));
  Edit(R"({"rollout": {"paused": null}})");
  Finish();
  EXPECT_FALSE(Has("b", cron));
  f.hub.Put(web, nullptr);
  f.Settle();
  Pass(1);
  EXPECT_TRUE(Has("c", cron));
  EXPECT_EQ(f.Counts(web), "c=2");
  Edit(R"({"suspend": null})");
  Finish();
  EXPECT_EQ(f.Counts(web), "");
}

TEST_F(StagedObjectsTest, AStageWaitsForADaemonSetAndARollbackNamesWhatItLeaves) {
  Edit(R"({"rollout": {"onFailure": "Rollback"}})");
  const ObjectId agent = InShop("DaemonSet", "agent");
  f.hub.Put(agent, {{"spec", {{"template", Json::object()}}}});
  f.Settle();
  f.member("a").server.Patch(agent, {{"status",
                                      {{"observedGeneration", 1},
                                       {"desiredNumberScheduled", 2},
                                       {"updatedNumberScheduled", 2},
                                       {"numberAvailable", 1}}}});
  Finish();
  EXPECT_FALSE(Has("b", agent));
  EXPECT_EQ(Rollout().message, "stage 1: a: DaemonSet/agent: of 2 pods, 2 updated and 1 available");
  Finish();
  EXPECT_NE(Dump(f.hub.Get(policy)["status"]["problems"]).find("shop/agent is new"),
            std::string::npos);
}

TEST_F(StagedRolloutTest, TheHubsDeploymentIsUnavailableOnceNoPolicyPlacesIt) {
  EXPECT_TRUE(IsTrue(f.hub.Get(web)["status"], "Available"));
  Edit(R"({"resourceSelectors": [{"kind": "Deployment", "name": "wbe"}]})");
  EXPECT_FALSE(IsTrue(f.hub.Get(web)["status"], "Available"));
  EXPECT_EQ(f.hub.Get(web)["status"].value("readyReplicas", 0), 0);
}

TEST_F(StagedRolloutTest, CountsAreNotStaged) {
  Release("v2");
  f.hub.Patch(web, {{"spec", {{"replicas", 9}}}});
  f.Settle();
  EXPECT_EQ(f.Counts(web), "a=3 b=3 c=3");
  EXPECT_EQ(f.Images(web), "a=v2 b=v1 c=v1");
}

TEST_F(StagedRolloutTest, AFailoverUsesTheGoodRevision) {
  Edit(R"({"placement": {"tiers": [{"clusterNames": ["a", "b"]}, {"clusterNames": ["c"]}]}})");
  Release("bad");
  EXPECT_EQ(f.Counts(web), "a=3 b=3");
  f.member("b").up = false;
  f.Settle();
  Pass(2);
  EXPECT_EQ(f.Counts(web), "a=3 b=3 c=3");
  EXPECT_EQ(f.Images(web), "a=bad b=v1 c=v1");
  EXPECT_EQ(ModeIn("c"), "old");
}

TEST_F(StagedRolloutTest, AStageWhoseClusterIsDownIsNotSkipped) {
  f.member("a").up = false;
  f.RunPastTimeouts();
  Release("v2");
  EXPECT_EQ(Rollout().PhaseName(), "Blocked");
  EXPECT_EQ(f.Images(web), "a=v1 b=v1 c=v1");
}

TEST_F(StagedRolloutTest, APauseOutlastsTheTimeout) {
  Edit(R"({"rollout": {"paused": true}})");
  Release("v2");
  Pass(60);
  EXPECT_EQ(f.Images(web), "a=v1 b=v1 c=v1");
  Edit(R"({"rollout": {"paused": null}})");
  EXPECT_EQ(f.Images(web), "a=v2 b=v1 c=v1");
}

TEST_F(StagedRolloutTest, AnUndoAfterTheEndGoesToTheRevisionBefore) {
  for (const char* image : {"v2", "v3"}) {
    Release(image);
    Finish();
  }
  EXPECT_EQ(CountRevisions(), 2);
  Ask("undo");
  EXPECT_EQ(f.Images(web), "a=v2 b=v2 c=v2");
  f.hub.Delete(policy);
  f.Settle();
  EXPECT_EQ(CountRevisions(), 0);
}

TEST_F(StagedRolloutTest, RevertingTheHubIsNotStaged) {
  Release("v2");
  Pass(2);
  Release("v1");
  EXPECT_EQ(f.Images(web), "a=v1 b=v1 c=v1");
  EXPECT_TRUE(IsReady());
}

TEST_F(StagedRolloutTest, ASuspendedClusterIsSentNeitherTemplateNorCount) {
  Edit(R"({"rollout": null, "suspend": {"clusterNames": ["c"]}})");
  f.hub.Patch(web, {{"spec", {{"replicas", 3}}}});
  Release("v2");
  EXPECT_EQ(f.Counts(web), "a=1 b=1 c=2");
  EXPECT_EQ(f.Images(web), "a=v2 b=v2 c=v1");
  EXPECT_FALSE(IsReady());
  Edit(R"({"suspend": null})");
  EXPECT_EQ(f.Counts(web), "a=1 b=1 c=1");
  EXPECT_TRUE(IsReady());
}

TEST_F(StagedRolloutTest, ABadImageNeverLeavesTheFirstStage) {
  Edit(R"({"rollout": {"onFailure": "Rollback"}})");
  std::mt19937 dice(1);
  f.lags = [&] { return dice() % 3 == 0; };
  for (int step = 0; step < 600; ++step) {
    const auto roll = dice() % 40;
    if (roll < 2) f.hub.Patch(web, WithImage(fmt::format("{}{}", roll == 0 ? "bad" : "v", step)));
    if (roll == 2) f.Restart();
    if (roll == 3) f.hub.Patch(web, {{"spec", {{"replicas", 3 + dice() % 6}}}});
    if (roll == 4) f.member("c").up = !f.member("c").up;
    f.Step(absl::Seconds(roll < 10 ? 120 : 2));
    const std::string images = f.Images(web);
    ASSERT_TRUE(images.find("b=bad") == std::string::npos &&
                images.find("c=bad") == std::string::npos)
        << images << " at step " << step;
  }
}

TEST_F(StagedRolloutTest, ReplicasMoveOnlyIfTheRevisionIsReadyElsewhere) {
  Edit(R"({"rollout": null, "failover": {"application": {"tolerationSeconds": 60}}})");
  Release("bad");
  for (const char* name : {"a", "b", "c"})
    ASSERT_EQ(f.member(name).server.Get(web)["status"]["readyReplicas"], 0);
  Pass(2);
  EXPECT_EQ(f.Counts(web), "a=2 b=2 c=2");
  f.hub.Put(InShop("OverridePolicy", "mend"), Json::parse(R"({"spec": {"overrideRules": [{
      "targetCluster": {"exclude": ["c"]},
      "overriders": {"imageOverrider": [{"component": "Repository", "operator": "replace", "value": "v2"}]}}]}})"));
  f.Settle();
  Pass(2);
  EXPECT_EQ(f.Counts(web), "a=3 b=3");
}

}  // namespace
}  // namespace berth::federation
