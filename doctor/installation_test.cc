#include "doctor/installation.h"

#include "doctor/health.h"
#include "doctor/waiting_pods.h"
#include "federation/policy/hub_kinds.h"
#include "kube/decode/yaml.h"
#include "plugins/testing/matchers.h"

namespace berth::doctor {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class InstallationTest : public ::testing::Test {
 protected:
  Field Object(std::string_view yaml) {
    document_ = ParseYamlFile("test.yaml", yaml).value();
    return document_.root();
  }

  std::optional<Deployed> Deployment(std::string_view pod_spec) {
    return Recognise("Deployment", Object(fmt::format("metadata: {{namespace: ns, name: d}}\n"
                                                      "spec: {{template: {{spec: {{{}}}}}}}\n"
                                                      "status: {{readyReplicas: 1}}",
                                                      pod_spec)));
  }

  static std::vector<std::string_view> Rules(const Findings& findings) {
    std::vector<std::string_view> rules;
    for (const Finding& finding : findings) rules.push_back(finding.rule);
    return rules;
  }

  static Deployed Pair() {
    return {
        .subject = "pair",
        .wanted = 2,
        .ready = 2,
        .containers = {{Program::kServe, "", {"--config=b", "--listen", "[::1]:9000"}, Key("b")},
                       {Program::kKubeScheduler, "", {"--leader-elect=false"}, Key("s")}}};
  }

  static ConfigKey Key(std::string key) { return {"ns", "files", std::move(key)}; }
  static std::string Scheduling(std::string_view name) {
    return fmt::format("kind: KubeSchedulerConfiguration\nprofiles: [{{schedulerName: {}}}]", name);
  }

 private:
  Document document_;
};

TEST_F(InstallationTest, RecognisesAProgramByItsCommandImageOrName) {
  const struct {
    std::string_view container;
    std::optional<Program> want;
  } cases[] = {
      {"{image: any, command: [/usr/bin/berth, federate]}", Program::kFederate},
      {"{image: 'mirror:5000/team/berth:0.1.0', args: [serve]}", Program::kServe},
      {"{name: berth, image: any, args: [agent]}", Program::kAgent},
      {"{image: 'kube-scheduler:v1.34.3'}", Program::kKubeScheduler},
      {"{image: berth, args: [doctor]}", std::nullopt},
      {"{image: berth/docs, args: [serve]}", std::nullopt},
      {"{image: berth, command: [hugo, serve]}", std::nullopt},
  };
  for (const auto& c : cases) {
    const auto found = Deployment(fmt::format("containers: [{}]", c.container));
    EXPECT_EQ(found ? std::optional(found->containers[0].program) : std::nullopt, c.want)
        << c.container;
  }
}

TEST_F(InstallationTest, FollowsAFileToItsConfigMap) {
  const auto source = [&](std::string_view mounts) {
    const std::optional<ConfigKey> key =
        Deployment(
            fmt::format("containers: [{{image: berth, args: [serve, --config, /etc/b/c.yaml],"
                        " volumeMounts: [{}]}}], volumes: [{{name: host, hostPath: {{}}}},"
                        " {{name: all, configMap: {{name: one}}}}, {{name: some, configMap:"
                        " {{name: two, items: [{{key: k, path: b/c.yaml}}]}}}}]",
                        mounts))
            ->containers[0]
            .config;
    return key ? key->ToString() : "";
  };
  EXPECT_EQ(source("{name: all, mountPath: /etc/b/}"), "ConfigMap ns/one c.yaml");
  EXPECT_EQ(source("{name: all, mountPath: /etc/b/c.yaml, subPath: x}"), "ConfigMap ns/one x");
  EXPECT_EQ(source("{name: some, mountPath: /etc}"), "ConfigMap ns/two k");
  EXPECT_EQ(source("{name: host, mountPath: /etc/b}, {name: some, mountPath: /etc}"), "");
  EXPECT_EQ(source("{name: all, mountPath: /etc/b/c}"), "");
}

TEST_F(InstallationTest, PairsASchedulerWithItsSidecarAndLeavesOthersAlone) {
  const Installation found = Assemble({{Pair()},
                                       {{{Key("b"), "profiles: [{schedulerName: cheap}]"},
                                         {Key("s"), Scheduling("cheap")},
                                         {Key("theirs"), Scheduling("batch")}}}},
                                      {"", {"berth"}});
  EXPECT_THAT(found.findings, IsEmpty());
  ASSERT_EQ(found.schedulers.size(), 1);
  EXPECT_THAT(found.schedulers[0].berth.profiles, ElementsAre("cheap"));
  EXPECT_EQ(found.schedulers[0].berth.sidecar_port, 9000);
  EXPECT_FALSE(found.schedulers[0].setup.lease);
  EXPECT_THAT(found.known_names, ElementsAre("batch", "cheap"));
  EXPECT_THAT(found.berth_names, ElementsAre("cheap"));
}

TEST_F(InstallationTest, ChecksAConfigurationThatNoWorkloadMountsIfItNamesBerth) {
  EXPECT_EQ(Assemble({{}, {{{Key("s"), Scheduling("berth")}}}}, {"", {"berth"}}).schedulers.size(),
            1);
}

TEST_F(InstallationTest, SaysWhatItCouldNotRead) {
  using Files = std::map<ConfigKey, std::string>;
  const auto with = [](std::optional<Files> files) {
    return Rules(Assemble({{Pair()}, std::move(files)}, {"", {"berth"}}).findings);
  };
  EXPECT_THAT(with(std::nullopt), ElementsAre("not-checked", "not-checked"));
  EXPECT_THAT(with(Files()), ElementsAre("configuration", "configuration"));
  EXPECT_THAT(with(Files{{Key("b"), "["}, {Key("s"), "["}}),
              ElementsAre("configuration", "configuration"));
}

TEST_F(InstallationTest, KnowsTheTestedVersionsAndTheSkewThatKubernetesAllows) {
  for (const char* tested : {"v1.33.0", "v1.34.3-eks-1", "v1.34.1+k3s1"})
    EXPECT_THAT(CheckVersions(tested, {}), IsEmpty()) << tested;
  for (const char* other : {"v1.32.9", "v1.35.0", "v2.34.0", "v1.340.0", "main"})
    EXPECT_THAT(Rules(CheckVersions(other, {})), ElementsAre("version")) << other;
  const auto skewed = [](std::string image) {
    const Deployed workload{.containers = {{Program::kKubeScheduler, std::move(image)}}};
    return !CheckVersions("v1.33.2", {&workload, 1}).empty();
  };
  EXPECT_TRUE(skewed("mirror:5000/kube-scheduler:v1.34.3@sha256:ab"));
  EXPECT_TRUE(skewed("kube-scheduler:v1.31.0"));
  EXPECT_FALSE(skewed("kube-scheduler:v1.32.0"));
  EXPECT_FALSE(skewed("kube-scheduler:latest"));
}

TEST_F(InstallationTest, OneReadyReplicaOfTwoIsAWarningAndWaitingForItselfAnError) {
  Installation installation{.workloads = {Pair()}, .berth_names = {"berth"}};
  EXPECT_THAT(CheckWorkloads(installation), IsEmpty());
  installation.workloads[0].ready = 1;
  EXPECT_EQ(CheckWorkloads(installation).at(0).severity, Severity::kWarning);
  installation.workloads[0].scheduler_name = "berth";
  EXPECT_THAT(Rules(CheckWorkloads(installation)), ElementsAre("not-ready", "schedules-itself"));
}

TEST_F(InstallationTest, OnlyAHubNeedsTheCrdsButHalfOfThemIsASlip) {
  const std::vector<std::string> all(federation::OwnKinds().size(), "some");
  EXPECT_THAT(CheckCrds(all, false), IsEmpty());
  EXPECT_EQ(CheckCrds(all, true).at(0).severity, Severity::kError);
  EXPECT_EQ(CheckCrds(std::span(all).first(1), false).at(0).severity, Severity::kWarning);
}

TEST_F(InstallationTest, ALeaseMustBeHeldAndRenewed) {
  const auto leads = [&](std::string_view holder, int64_t now) {
    const Field spec = Object(fmt::format(
        "{{holderIdentity: '{}', renewTime: '1970-01-01T00:01:00Z', leaseDurationSeconds: 15}}",
        holder));
    return CheckLease({}, spec, Program::kKubeScheduler, absl::FromUnixSeconds(now)).empty();
  };
  EXPECT_TRUE(leads("a", 75));
  EXPECT_FALSE(leads("a", 76));
  EXPECT_FALSE(leads("", 61));
  EXPECT_THAT(Rules(CheckLease({}, {}, Program::kFederate, absl::UnixEpoch())),
              ElementsAre("no-leader"));
}

TEST_F(InstallationTest, AKnownSchedulerIsGivenTimeAndAnUnknownOneIsNot) {
  const auto verdict = [&](std::string_view name, int64_t age, std::string_view reason = "") {
    Queues queues;
    Enqueue(Object(fmt::format(
                "metadata: {{creationTimestamp: '1970-01-01T00:00:00Z'}}\n"
                "spec: {{schedulerName: {}}}\nstatus: {{conditions: [{{type: {}, reason: {}}}]}}",
                name, reason.empty() ? "Other" : "PodScheduled", reason)),
            queues);
    return Rules(CheckQueues(queues, {.known_names = {"berth"}}, absl::FromUnixSeconds(age)));
  };
  EXPECT_THAT(verdict("berth", 30), IsEmpty());
  EXPECT_THAT(verdict("default-scheduler", 30), IsEmpty());
  EXPECT_THAT(verdict("berth", 31), ElementsAre("no-scheduler"));
  EXPECT_THAT(verdict("berht", 0), ElementsAre("no-scheduler"));
  EXPECT_THAT(verdict("batch", 999, "Unschedulable"), IsEmpty());
  EXPECT_THAT(verdict("batch", 999, "SchedulingGated"), ElementsAre("no-scheduler"));
}

}  // namespace
}  // namespace berth::doctor
