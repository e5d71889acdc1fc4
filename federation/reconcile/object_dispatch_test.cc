#include <gtest/gtest.h>

#include "federation/reconcile/conditions.h"
#include "federation/reconcile/federation_fixture.h"

namespace berth::federation {
namespace {

class ObjectDispatchTest : public testing::Test {
 protected:
  ObjectDispatchTest() {
    f.hub.Put(role, {{"rules", Json::array()}});
    f.hub.Put(binding, {{"roleRef", {{"kind", "Role"}, {"name", "reader"}}}});
    f.hub.Put(script, {{"data", {{"run", "true"}}}});
    Json job = WorkloadJson("backup", 1, VolumeOf("script"));
    f.hub.Put(cron, {{"spec", {{"jobTemplate", job}}}});
  }

  void Select(const ObjectId& by, std::initializer_list<const char*> kinds) {
    Json selectors = Json::array();
    for (const char* kind : kinds) selectors.push_back({{"kind", kind}});
    f.hub.Patch(by, {{"spec", {{"resourceSelectors", selectors}}}});
    f.Settle();
  }
  bool Has(std::string_view member, const ObjectId& id) {
    return !f.member(member).server.Get(id).is_null();
  }
  bool IsReady(const ObjectId& id) const { return IsTrue(f.hub.Get(id)["status"], "Ready"); }

  FakeFederation f{"a", "b"};
  const ObjectId policy = InShop("PropagationPolicy", "app");
  const ObjectId everywhere{{.name = Symbol("base")}, Symbol("ClusterPropagationPolicy")};
  const ObjectId role = InShop("Role", "reader");
  const ObjectId binding = InShop("RoleBinding", "reader");
  const ObjectId cron = InShop("CronJob", "backup");
  const ObjectId script = InShop("ConfigMap", "script");
};

TEST_F(ObjectDispatchTest, WhatIsNeededIsSentFirst) {
  f.hub.Put(InShop("Deployment", "web"), WorkloadJson("web", 2));
  std::vector<std::string> created;
  f.on_write = [&](const Symbol& member, const Write& write) {
    if (member == "a" && write.verb == Write::Verb::kCreate) created.push_back(write.id.kind.str());
  };
  Select(policy, {"Deployment", "CronJob", "RoleBinding", "Role"});
  EXPECT_EQ(created, (std::vector<std::string>{"ConfigMap", "Role", "RoleBinding", "CronJob",
                                               "Deployment"}));
  EXPECT_TRUE(IsReady(policy));
}

TEST_F(ObjectDispatchTest, ABindingIsNotSentWithoutItsRole) {
  f.member("a").server.Put(role, {{"rules", "the member's own"}});
  Select(policy, {"RoleBinding"});
  EXPECT_FALSE(Has("a", binding));
  EXPECT_FALSE(IsReady(policy));
  EXPECT_EQ(f.hub.Get(policy)["status"]["problems"][0]["reason"], "Escalation");
}

TEST_F(ObjectDispatchTest, ATenantsOverrideDoesNotReachARole) {
  f.hub.Put(InShop("OverridePolicy", "more"),
            Json::parse(R"({"spec": {"resourceSelectors": [{"kind": "Role"}],
    "overrideRules": [{"overriders": {"plaintext": [{"operator": "add", "path": "/rules/-", "value": {"verbs": ["*"]}}]}}]}})"));
  Select(policy, {"Role"});
  EXPECT_EQ(f.member("a").server.Get(role)["rules"], Json::array());
}

TEST_F(ObjectDispatchTest, AnOverrideReachesADaemonSetOnlyIfItNamesTheKind) {
  const ObjectId agent = InShop("DaemonSet", "agent");
  const ObjectId changes = InShop("OverridePolicy", "all");
  f.hub.Put(agent, {{"spec", {{"minReadySeconds", 1}}}});
  f.hub.Put(changes, Json::parse(R"({"spec": {"overrideRules": [{"overriders": {"plaintext": [
      {"operator": "add", "path": "/spec/minReadySeconds", "value": 2}]}}]}})"));
  Select(everywhere, {"DaemonSet"});
  EXPECT_EQ(f.member("a").server.Get(agent)["spec"]["minReadySeconds"], 1);
  Select(changes, {"DaemonSet"});
  EXPECT_EQ(f.member("a").server.Get(agent)["spec"]["minReadySeconds"], 2);
}

TEST_F(ObjectDispatchTest, AMisspeltNameIsNotReady) {
  f.hub.Put(policy, Json::parse(R"({"spec": {"resourceSelectors": [{"kind": "Role"},
      {"kind": "CronJob", "name": "bakcup"}]}})"));
  f.Settle();
  EXPECT_FALSE(IsReady(policy));
  EXPECT_EQ(f.hub.Get(policy)["status"]["problems"][0]["message"],
            "the hub has no CronJob shop/bakcup");
}

TEST_F(ObjectDispatchTest, ASlipLeavesOrphansAndADeletionRemovesThem) {
  Select(policy, {"CronJob"});
  Select(policy, {"Role"});
  f.Restart();
  f.RunPastTimeouts();
  EXPECT_TRUE(Has("a", cron) && Has("a", script));
  EXPECT_EQ(f.reconciler().Orphans().size(), 2);
  f.hub.Delete(policy);
  f.Settle();
  EXPECT_TRUE(f.hub.Get(policy).is_null());
  EXPECT_TRUE(f.member("a").server.objects().empty());
}

TEST_F(ObjectDispatchTest, AnObjectThatTheHubMerelyLacksStays) {
  Select(policy, {"Role", "ConfigMap"});
  FakeServer::Objects backup = f.hub.objects();
  backup.erase(script);
  f.hub.Restore(backup);
  f.RelistHub();
  f.hub.Delete(role);
  f.RunPastTimeouts();
  EXPECT_TRUE(Has("a", script));
  EXPECT_FALSE(Has("a", role));
}

TEST_F(ObjectDispatchTest, AClusterPolicyActsInEveryNamespaceButNeverDeletesADefinition) {
  const ObjectId definition{{.name = Symbol("widgets.example.com")},
                            Symbol("CustomResourceDefinition")};
  const ObjectId web = InShop("Deployment", "web");
  f.hub.Put(definition, {{"spec", {{"group", "example.com"}}}});
  f.hub.Put(web, WorkloadJson("web", 2));
  Select(everywhere, {"CustomResourceDefinition", "Deployment"});
  EXPECT_EQ(f.Counts(web), "a=1 b=1");
  EXPECT_TRUE(IsReady(everywhere));
  f.hub.Delete(everywhere);
  f.Settle();
  EXPECT_EQ(f.Counts(web), "");
  EXPECT_TRUE(f.hub.Get(everywhere).is_null());
  EXPECT_TRUE(f.member("a").server.Get(definition)["metadata"]["labels"].empty());
  EXPECT_TRUE(Has("a", definition));
}

TEST_F(ObjectDispatchTest, ANamespacesPolicySendsNothingClusterScoped) {
  const ObjectId admin{{.name = Symbol("everything")}, Symbol("ClusterRole")};
  f.hub.Put(admin, {{"rules", Json::array()}});
  Select(policy, {"ClusterRole", "Role"});
  EXPECT_FALSE(Has("a", admin));
  EXPECT_FALSE(IsReady(policy));
}

TEST_F(ObjectDispatchTest, AClusterPolicyNeverSendsTheMembersTokens) {
  const ObjectId token{{Symbol(kSystemNamespace), Symbol("a-token")}, Symbol("Secret")};
  f.hub.Put(token, {{"data", {{"token", "eA=="}}}});
  Select(everywhere, {"Secret", "ConfigMap"});
  EXPECT_TRUE(Has("b", script));
  EXPECT_FALSE(Has("b", token));
}

}  // namespace
}  // namespace berth::federation
