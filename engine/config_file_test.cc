#include "engine/config_file.h"

#include "plugins/testing/matchers.h"

namespace berth {
namespace {

TEST(ConfigFileTest, ShipsThreeProfilesThatDecide) {
  const absl::StatusOr<Config> config = DefaultConfig();
  ASSERT_THAT(config, IsOk());
  for (const char* name : {"berth", "berth-binpack", "berth-gpu"}) {
    const Profile* profile = config->Find(Symbol(name));
    ASSERT_NE(profile, nullptr) << name;
    EXPECT_EQ(profile->mode, Mode::kDecide) << name;
  }
  EXPECT_EQ(config->Find(Symbol("default-scheduler")), nullptr);
}

TEST(ConfigFileTest, ReadsArgumentsThatComeBeforeThePluginsName) {
  const absl::StatusOr<Config> config = ParseConfig("c.yaml", R"(
bookingTtl: 1m30s
profiles:
  - schedulerName: a
    mode: advise
    plugins: [{args: {resource: amd.com/gpu}, weight: "7", name: GpuLocality}, {name: NodeAffinity, args: {}}]
)");
  ASSERT_THAT(config, IsOk());
  EXPECT_EQ(config->booking_ttl, absl::Seconds(90));
  EXPECT_EQ(config->profiles[0].mode, Mode::kAdvise);
  const std::vector<ProfilePlugin>& plugins = config->profiles[0].plugins;
  const auto gpu = std::ranges::find(plugins, Symbol("GpuLocality"), &ProfilePlugin::name);
  ASSERT_NE(gpu, plugins.end());
  EXPECT_EQ(gpu->weight, 7);
}

TEST(ConfigFileTest, NamesTheFileTheLineTheFieldAndTheNearestName) {
  const std::string head = "profiles:\n- schedulerName: a\n  plugins:\n";
  const struct {
    std::string text;
    std::string_view want;
  } cases[] = {
      {"profile: []", R"(c.yaml:1: unknown field "profile"; did you mean "profiles"?)"},
      {"# Nothing yet.\n", "c.yaml: the file is empty"},
      {"profiles: []", "c.yaml:1: profiles: must list at least one"},
      {"profiles: 3", "c.yaml:1: profiles: must be a list"},
      {"\nbookingTtl: 10", "c.yaml:2: bookingTtl: must be a duration"},
      {"\nbookingTtl: -1s", "c.yaml:2: bookingTtl: must be above 0"},
      {"apiVersion: v2", "c.yaml:1: apiVersion: must be berth.dev/v1"},
      {"profiles:\n- mode: advise", "c.yaml:2: profiles[0].schedulerName: must be set"},
      {"profiles:\n- mode: advice",
       R"(profiles[0].mode: unknown value "advice"; did you mean "advise"?)"},
      {head + "- schedulerName: a", R"(c.yaml:4: profiles[1].schedulerName: "a" is used twice)"},
      {head + "  - name: GpuLocalty",
       R"(c.yaml:4: profiles[0].plugins[0].name: unknown plugin "GpuLocalty"; did you mean "GpuLocality"?)"},
      {head + "  - name: GpuLocality\n  - name: GpuLocality",
       "c.yaml:5: profiles[0].plugins[1].name:"},
      {head + "  - name: GpuLocality\n    weight: -1",
       "c.yaml:5: profiles[0].plugins[0].weight: must be from 0"},
      {head + "  - name: GpuLocality\n    weight: 9999999999",
       "weight: 9999999999 is out of range"},
      {head + "  - name: GpuLocality\n    args: {resourse: x}",
       R"(c.yaml:5: profiles[0].plugins[0].args: unknown field "resourse"; did you mean "resource"?)"},
      {head + "  - name: GpuLocality\n    args:\n      resource: gpu",
       "c.yaml:6: profiles[0].plugins[0].args.resource: \"gpu\" is not an extended resource"},
      {head + "  - {name: TaintToleration, args: {a: 1}}", "TaintToleration takes no arguments"},
  };
  for (const auto& c : cases)
    EXPECT_THAT(ParseConfig("c.yaml", c.text), FailsWith(c.want)) << c.text;
}

}  // namespace
}  // namespace berth
