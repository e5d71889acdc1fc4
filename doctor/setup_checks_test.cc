#include "doctor/setup_checks.h"

#include "plugins/testing/matchers.h"

namespace berth::doctor {
namespace {

constexpr std::string_view kVerbs = "filterVerb: filter, bindVerb: bind, preemptVerb: preempt";

std::string ConfigWith(std::string_view extenders,
                       std::string_view profiles = "{schedulerName: berth}") {
  return fmt::format(
      "kind: KubeSchedulerConfiguration\nleaderElection: {{resourceName: second}}\n"
      "profiles: [{}]\nextenders: [{}]\n",
      profiles, extenders);
}

std::string Sound(std::string_view url = "http://127.0.0.1:8888", std::string_view more = "") {
  return fmt::format("{{urlPrefix: '{}', {}, nodeCacheCapable: true, {}}}", url, kVerbs, more);
}

// A warning's rule ends with a question mark.
std::string FindingsIn(const std::string& text, const BerthSide& berth = {"b.yaml", {"berth"}}) {
  const absl::StatusOr<SchedulerSetup> setup = ParseSchedulerSetup("s.yaml", text);
  if (!setup.ok()) return Message(setup.status());
  std::string rules;
  for (const Finding& finding : CheckSchedulerSetup(*setup, berth)) {
    rules += fmt::format("{}{}{}", rules.empty() ? "" : " ", finding.rule,
                         finding.severity == Severity::kWarning ? "?" : "");
  }
  return rules;
}

TEST(SetupChecksTest, JudgesAnExtender) {
  const std::string local = "http://localhost:8888";
  const struct {
    std::string_view name;
    std::string extender;
    std::string_view want;
  } cases[] = {
      {"a sound one", Sound(), ""},
      {"slashes at the end are cut", Sound("http://[::1]:8888//"), ""},
      {"the cache is off by default", fmt::format("{{urlPrefix: '{}', {}}}", local, kVerbs),
       "node-cache"},
      {"ignorable with Bind", Sound(local, "ignorable: true"), "ignorable-bind"},
      {"ignorable without Bind",
       "{urlPrefix: 'http://localhost', filterVerb: filter, preemptVerb: preempt, "
       "nodeCacheCapable: true, ignorable: true}",
       "verb?"},
      {"no verbs", "{urlPrefix: 'http://localhost', nodeCacheCapable: true}", "verb verb? verb?"},
      {"a path that Berth does not serve", Sound(local + "/berth"), "verb verb verb"},
      {"scores with no weight", Sound(local, "prioritizeVerb: prioritize"), "verb"},
      {"only some pods", Sound(local, "managedResources: [{name: a/b}]"), "managed-resources?"},
      {"plain HTTP off loopback", Sound("http://berth.system:8888"), "plain-http?"},
      {"HTTPS with no CA", Sound("https://localhost", "enableHTTPS: true"), "https-without-ca"},
      {"an empty CA", Sound("https://localhost", "tlsConfig: {caFile: ''}"), "https-without-ca"},
      {"checks turned off", Sound("https://localhost", "tlsConfig: {insecure: true}"),
       "https-without-ca"},
      {"no client certificate", Sound("https://berth", "tlsConfig: {caData: eA==}"),
       "client-certificate?"},
      {"mutual TLS", Sound("https://berth", "tlsConfig: {caFile: a, certFile: b, keyFile: c}"), ""},
      {"another extender is left alone", "{urlPrefix: 'http://gpus:80'}, " + Sound(), ""},
      {"none at all", "", "no-extender"},
  };
  for (const auto& c : cases) EXPECT_EQ(FindingsIn(ConfigWith(c.extender)), c.want) << c.name;
}

TEST(SetupChecksTest, ComparesTheProfilesOfBothSides) {
  const auto with = [](std::string_view profiles) {
    return FindingsIn(ConfigWith(Sound(), profiles));
  };
  EXPECT_EQ(with("{schedulerName: default-scheduler}, {schedulerName: berth}"), "");
  EXPECT_EQ(with(""), "profile-missing-in-scheduler");
  EXPECT_EQ(with("{schedulerName: berth}, {schedulerName: cheap}"), "profile-missing-in-berth");
  EXPECT_EQ(with("{}, {schedulerName: berth}, {schedulerName: cheap}"),
            "profile-missing-in-berth?");
  EXPECT_EQ(with("{}, {schedulerName: berth}, {schedulerName: berth-gpu}"),
            "profile-missing-in-berth");
  EXPECT_EQ(FindingsIn(ConfigWith(Sound()), {}), "") << "Berth's are unknown";
}

TEST(SetupChecksTest, ASecondSchedulerNeedsItsOwnLease) {
  const std::string head = "kind: KubeSchedulerConfiguration\nextenders: [" + Sound() + "]\n";
  const std::string second = head + "profiles: [{schedulerName: berth}]\n";
  EXPECT_EQ(FindingsIn(second), "shared-lease");
  EXPECT_EQ(FindingsIn(second + "leaderElection: {leaderElect: false}"), "");
  EXPECT_EQ(FindingsIn(second + "leaderElection: {resourceNamespace: berth}"), "");
  EXPECT_EQ(FindingsIn(head + "profiles: [{}, {schedulerName: berth}]"), "");
}

TEST(SetupChecksTest, NamesWhatKubeSchedulerWouldRefuse) {
  using ::testing::HasSubstr;
  EXPECT_THAT(FindingsIn(ConfigWith(Sound("http://a", "enableHttps: true"))),
              HasSubstr("s.yaml:4: extenders[0].enableHttps: unknown field"));
  EXPECT_THAT(FindingsIn(ConfigWith(Sound("http://a", "ignorable: 'false'"))),
              HasSubstr("true or false"));
  EXPECT_THAT(FindingsIn(ConfigWith(Sound("localhost:8888"))),
              HasSubstr("must start with http://"));
}

TEST(SetupChecksTest, KeepsAPasswordOutOfItsMessages) {
  const auto setup = ParseSchedulerSetup("s.yaml", ConfigWith(Sound("http://me:secret@berth")));
  ASSERT_THAT(setup, IsOk());
  EXPECT_EQ(CheckSchedulerSetup(*setup, {}).at(0).message,
            "whoever reaches berth:80 over plain HTTP can bind pods");
}

TEST(SchedulerSetupTest, ReadsBerthsProfilesWithoutLoadingALibrary) {
  EXPECT_THAT(
      ParseBerthSide("b.yaml", "profiles: [{schedulerName: a, plugins: [{library: gone.so}]}]")
          ->profiles,
      testing::ElementsAre("a"));
  EXPECT_THAT(ParseBerthSide("b.yaml", "profiles: [{schedulerName: a, mode: decid}]"),
              FailsWith("b.yaml:1: profiles[0].mode"));
}

TEST(SchedulerSetupTest, FollowsWhatAProfileInherits) {
  const auto side = ParseBerthSide("b.yaml", R"(
profiles:
  - {extends: berth}
  - {extends: berth-dra, schedulerName: mine}
  - {extends: berth-dra, allocateDevices: false})");
  ASSERT_THAT(side, IsOk());
  EXPECT_THAT(side->profiles, testing::ElementsAre("berth", "mine", "berth-dra"));
  EXPECT_THAT(side->allocating, testing::ElementsAre("mine"));
  EXPECT_EQ(ParseBerthSide("b.yaml", "strategies: [{name: A, library: gone.so}]")->profiles,
            DefaultBerthSide()->profiles);
}

}  // namespace
}  // namespace berth::doctor
