#include "engine/profile_extension.h"

#include <map>

#include "engine/config_file.h"
#include "kube/decode/yaml.h"
#include "plugins/testing/matchers.h"
#include "proto/config.pb.h"
#include "proto/stock_args.pb.h"

namespace berth {
namespace {

std::map<std::string, int64_t> WeightsOf(const Profile& profile) {
  std::map<std::string, int64_t> weights;
  for (const ProfilePlugin& plugin : profile.plugins) weights[plugin.name.str()] = plugin.weight;
  return weights;
}

Profile OnlyProfile(std::string_view text) {
  return ParseConfig("c.yaml", text).value().profiles.at(0);
}

TEST(ProfileExtensionTest, AloneItGivesTheShippedProfile) {
  const Config shipped = DefaultConfig().value();
  for (const Profile& base : shipped.profiles) {
    const Profile profile =
        OnlyProfile(fmt::format("profiles: [{{extends: {}}}]", base.scheduler_name));
    EXPECT_EQ(profile.scheduler_name, base.scheduler_name);
    EXPECT_EQ(WeightsOf(profile), WeightsOf(base));
    EXPECT_EQ(profile.evicts, base.evicts);
    EXPECT_EQ(profile.allocated_by, base.allocated_by);
  }
}

TEST(ProfileExtensionTest, AddsReweighsAndDrops) {
  const Profile profile = OnlyProfile(R"(
profiles:
  - schedulerName: mine
    extends: berth
    mode: advise
    preemption: false
    plugins:
      - {name: GpuFragmentation, weight: 6}
      - {name: ClusterSpread, weight: 0}
      - {name: GroupLocality, args: {}}
      - {name: GpuLocality, disabled: true}
      - {name: NodeAffinity, disabled: true}
)");
  std::map<std::string, int64_t> want = WeightsOf(DefaultConfig()->profiles[0]);
  want["GpuFragmentation"] = 6;
  want["ClusterSpread"] = 0;
  want["NodeAffinity"] = 0;  // Every profile has the stock filters.
  want.erase("GpuLocality");
  EXPECT_EQ(WeightsOf(profile), want);
  EXPECT_EQ(profile.scheduler_name, "mine");
  EXPECT_EQ(profile.mode, Mode::kAdvise);
  EXPECT_FALSE(profile.evicts);
}

TEST(ProfileExtensionTest, ReplacesTheArgumentsThatAreWrittenEvenWithTheirDefaults) {
  v1::NodeResourcesFitArgs inherited;
  inherited.set_strategy(v1::NodeResourcesFitArgs::MostAllocated);
  inherited.add_ignored_resources("example.com/old");
  inherited.add_ignored_resource_groups("example.org");
  v1::Configuration shipped;
  shipped.add_profiles()->set_scheduler_name("base");
  v1::PluginConfig& base = *shipped.mutable_profiles(0)->add_plugins();
  base.set_name("NodeResourcesFit");
  base.mutable_args()->PackFrom(inherited);

  v1::ProfileConfig profile;
  profile.set_extends("base");
  v1::NodeResourcesFitArgs args;
  args.add_ignored_resources("example.com/new");
  profile.add_plugins()->set_name("NodeResourcesFit");
  profile.mutable_plugins(0)->mutable_args()->PackFrom(args);
  const auto written = ParseYamlFile(
      "c.yaml",
      "plugins: [{args: {strategy: LeastAllocated, ignoredResources: [example.com/new]}}]");
  ASSERT_THAT(ExtendProfile(shipped, written->root(), profile), IsOk());

  ASSERT_TRUE(profile.plugins(0).args().UnpackTo(&args));
  EXPECT_EQ(args.strategy(), v1::NodeResourcesFitArgs::LeastAllocated);
  EXPECT_THAT(args.ignored_resources(), testing::ElementsAre("example.com/new"));
  EXPECT_THAT(args.ignored_resource_groups(), testing::ElementsAre("example.org"));
}

TEST(ProfileExtensionTest, AProfileThatExtendsNothingInheritsNothing) {
  const Profile profile = OnlyProfile("profiles: [{schedulerName: berth}]");
  EXPECT_FALSE(WeightsOf(profile).contains("ClusterSpread"));
  EXPECT_FALSE(profile.evicts);
}

TEST(ProfileExtensionTest, NamesTheLineOfAMistake) {
  const std::string head = "profiles:\n- extends: berth\n  plugins:\n";
  const std::pair<std::string, std::string_view> cases[] = {
      {"profiles:\n- extends: berth-gpus",
       R"(c.yaml:2: profiles[0].extends: unknown shipped profile "berth-gpus"; did you mean "berth-gpu"?)"},
      {head + "  - {name: GpuLocalty, disabled: true}",
       R"(c.yaml:4: profiles[0].plugins[0].name: unknown plugin of berth "GpuLocalty"; did you mean)"},
      {head + "  - {name: GpuLocality, disabled: true}\n  - {name: ClusterSpread, weight: -1}",
       "c.yaml:5: profiles[0].plugins[1].weight"},
      {head + "  - {name: GpuLocality, disabled: true}\n  - {name: GpuLocality}",
       "c.yaml:5: profiles[0].plugins[1].name: \"GpuLocality\" is listed twice"},
      {head + "  - {name: ClusterSpread, grpc: {address: 'a:1'}, args: {a: 1}}", "is built in"},
      {head + "- extends: berth", "c.yaml:4: profiles[1].schedulerName: \"berth\" is used twice"},
      {"profiles:\n- schedulerName: a\n  plugins: [{name: GpuLocality, disabled: true}]",
       "c.yaml:3: profiles[0].plugins[0].disabled: the profile extends no other"}};
  for (const auto& [text, says] : cases) EXPECT_THAT(ParseConfig("c.yaml", text), FailsWith(says));
}

}  // namespace
}  // namespace berth
