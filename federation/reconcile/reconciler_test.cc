#include "federation/reconcile/reconciler.h"

#include <gtest/gtest.h>

#include "engine/config_file.h"
#include "federation/reconcile/dry_run.h"

namespace berth::federation {
namespace {

// The members a and b, which have unlimited room and take every write.
class ReconcilerTest : public testing::Test {
 protected:
  ReconcilerTest() {
    for (const char* name : {"a", "b"}) {
      Show("", "KubeFedCluster",
           {{"metadata",
             {{"name", name},
              {"namespace", kSystemNamespace},
              {"annotations", {{"berth.dev/estimate", "false"}}}}}});
    }
    reconciler.Decide(now);
    for (const char* name : {"a", "b"}) {
      auto ns = std::make_shared<Namespace>();
      ns->key.name = Symbol("shop");
      reconciler.OnSchedulingObject(Symbol(name), Kind::kNamespace, ns->key, ns);
      reconciler.OnProbe(Symbol(name), {Probe::SyncState::kSynced});
    }
  }

  void Show(std::string_view server_name, std::string_view kind, Json object) {
    object["metadata"]["resourceVersion"] = std::to_string(++version);
    Document document;
    const ObjectPtr stored =
        DecodeObject(AsUnstructured(*FindHubKind(kind)), *document.Parse(Dump(object)));
    reconciler.OnObject(Symbol(server_name), {stored->key, Symbol(kind)},
                        std::static_pointer_cast<const Unstructured>(stored));
  }

  void Prefer(const std::string& name, int total, std::string_view cluster = "*") {
    Json preference =
        Json::parse(R"({"spec": {"rebalance": true, "targetTemplate": {"apiVersion": "apps/v1",
      "kind": "Deployment", "spec": {"template": {"spec": {"containers": [{"name": "web"}]}}}}}})");
    preference["metadata"] = {{"name", name}, {"namespace", "shop"}};
    preference["spec"]["targetTemplate"]["metadata"]["name"] = name;
    preference["spec"]["totalReplicas"] = total;
    preference["spec"]["clusters"].push_back({{"name", cluster}, {"weight", 1}});
    Show("", "ReplicaSchedulingPreference", preference);
  }

  std::map<Symbol, std::vector<Write>> Step(bool hub_is_current = true) {
    reconciler.Decide(now);
    return reconciler.Act(now, hub_is_current);
  }

  // Carries out the members' writes, with every replica ready at once. Returns them, as "a=2 b=0".
  std::string StepAndApply(bool hub_is_current = true) {
    std::string recorded;
    for (const auto& [server_name, writes] : Step(hub_is_current)) {
      for (const Write& write : server_name.empty() ? std::span<const Write>() : writes) {
        Json& copy = copies[{server_name, write.id}];
        copy = AfterWrite(copy, write);
        const int replicas = copy["spec"].is_object() ? copy["spec"]["replicas"].get<int>() : 0;
        recorded += fmt::format("{}{}={}", recorded.empty() ? "" : " ", server_name, replicas);
        reconciler.OnWriteDone(server_name, write.id, {}, now);
        copy["status"]["readyReplicas"] = replicas;
        if (write.verb == Write::Verb::kDelete) reconciler.OnObject(server_name, write.id, nullptr);
        if (write.verb != Write::Verb::kDelete) Show(server_name.view(), "Deployment", copy);
      }
    }
    return recorded;
  }

  const absl::Time now = absl::FromUnixSeconds(1000);
  const Settings settings{.timing = {.deletion_grace = absl::ZeroDuration()},
                          .profiles = *Profiles::Make(*DefaultConfig())};
  Reconciler reconciler{settings, Symbol("hub")};
  std::map<std::pair<Symbol, ObjectId>, Json> copies;
  int version = 0;
};

TEST_F(ReconcilerTest, StaleHubDataLetsCopiesGrowButNotShrink) {
  Prefer("web", 4);
  EXPECT_EQ(StepAndApply(), "a=2 b=2");
  EXPECT_EQ(StepAndApply(), "");
  Prefer("web", 4, "a");
  EXPECT_EQ(StepAndApply(/*hub_is_current=*/false), "a=4");
  EXPECT_EQ(StepAndApply(/*hub_is_current=*/false), "");
  EXPECT_EQ(StepAndApply() + StepAndApply(), "b=0");
}

TEST_F(ReconcilerTest, ANewCountAloneIsAPatchWithAPrecondition) {
  Prefer("web", 2);
  StepAndApply();
  Prefer("web", 6);
  const std::vector<Write> writes = Step()[Symbol("a")];
  ASSERT_EQ(writes.size(), 1);
  EXPECT_EQ(writes[0].verb, Write::Verb::kPatch);
  const Json patch = Json::parse(writes[0].body);
  EXPECT_EQ(Dump(patch["spec"]), R"({"replicas":3})");
  EXPECT_EQ(patch["metadata"]["resourceVersion"], writes[0].base_version);
}

TEST_F(ReconcilerTest, StaleHubDataDeletesNothing) {
  Prefer("web", 2);
  StepAndApply();
  reconciler.OnObject({}, {{Symbol("shop"), Symbol("web")}, Symbol("ReplicaSchedulingPreference")},
                      nullptr);
  EXPECT_EQ(StepAndApply(/*hub_is_current=*/false), "");
  EXPECT_EQ(StepAndApply() + StepAndApply(), "a=0 b=0");
}

TEST_F(ReconcilerTest, StatusesWaitForABacklogOnlyIfEveryMemberHasOne) {
  const auto hub_writes_after = [&](std::string_view cluster) {
    for (int i = 0; i < 120; ++i) Prefer(fmt::format("{}{}", cluster, i), 1, cluster);
    return std::ranges::count(Step()[{}], Symbol("shop"),
                              [](const Write& write) { return write.id.key.ns; });
  };
  EXPECT_EQ(hub_writes_after("a"), 240) << "a record and a finalizer for each";
  EXPECT_EQ(hub_writes_after("b"), 0);
}

TEST_F(ReconcilerTest, TheFirstWorkloadsAreWrittenBeforeTheRestArePlanned) {
  for (int i = 0; i < 12; ++i) Prefer(fmt::format("web{}", i), 2);
  std::vector<size_t> written;
  do {
    reconciler.Decide(now, /*first_batch=*/2);
    written.push_back(reconciler.Act(now, /*hub_is_current=*/true)[Symbol("a")].size());
  } while (reconciler.HasPlansDue());
  EXPECT_EQ(written, (std::vector<size_t>{2, 8, 2}));
}

}  // namespace
}  // namespace berth::federation
