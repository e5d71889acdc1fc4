#include "engine/configured_inputs.h"

#include "engine/config_file.h"
#include "plugins/testing/matchers.h"

namespace berth {
namespace {

class Declaring final : public Plugin {
 public:
  explicit Declaring(PluginInputs inputs) : inputs_(std::move(inputs)) {}
  absl::StatusOr<Stages> Prepare(const CycleInput& /*input*/) const override { return Stages{}; }
  PluginInputs Inputs() const override { return inputs_; }

 private:
  const PluginInputs inputs_;
};

absl::StatusOr<Config> WithLibrary(const PluginInputs& inputs, std::string_view more = "") {
  const std::string text = fmt::format(
      "profiles:\n- schedulerName: a\n  plugins:\n  - name: Mine\n    library: x.so\n    {}", more);
  return ParseConfig("c.yaml", text, [&](const v1::PluginConfig&) {
    return PluginType{.create = [&](const google::protobuf::Message*) {
      return std::unique_ptr<Plugin>(std::make_unique<Declaring>(inputs));
    }};
  });
}

bool SkipsMine(const Config& config) {
  return std::ranges::find(config.profiles[0].plugins, Symbol("Mine"), &ProfilePlugin::name)
      ->skipped_on_failure;
}

TEST(ConfiguredInputsTest, APluginThatFetchesSkipsMineOnFailureUnlessTheProfileSaysOtherwise) {
  const PluginInputs watching{.watches = {{"v1", "ConfigMap"}}};
  EXPECT_TRUE(SkipsMine(*WithLibrary(watching)));
  EXPECT_FALSE(SkipsMine(*WithLibrary(watching, "onFailure: refuse")));
  EXPECT_FALSE(SkipsMine(*WithLibrary({})));
}

TEST(ConfiguredInputsTest, KnowsWhichPluginsDoNotSayWhatTheyRead) {
  EXPECT_THAT(ConfiguredInputs::Of(*WithLibrary({})).undeclared, testing::ElementsAre("Mine"));
  EXPECT_THAT(ConfiguredInputs::Of(*WithLibrary({}, "reads: {}")).undeclared, testing::IsEmpty());
  EXPECT_THAT(
      ConfiguredInputs::Of(*WithLibrary({.annotations = {"a"}}, "reads: {annotations: [b/*]}"))
          .annotations,
      testing::ElementsAre("a", "b/*"));
}

TEST(ConfiguredInputsTest, ProfilesShareAQuery) {
  const auto config = ParseConfig("c.yaml", R"(
prometheus: {url: "http://prometheus:9090/", interval: 10s}
profiles:
  - {extends: berth, plugins: [{name: LoadAware}]}
  - {extends: berth-gpu, plugins: [{name: LoadAware}]}
)");
  ASSERT_THAT(config, IsOk());
  const ConfiguredInputs inputs = ConfiguredInputs::Of(*config);
  EXPECT_EQ(inputs.queries.size(), 2);
  EXPECT_EQ(inputs.prometheus.url, "http://prometheus:9090");
  EXPECT_EQ(inputs.prometheus.max_age, absl::Seconds(40));
}

TEST(ConfiguredInputsTest, NamesAMistakeOfThePlugin) {
  EXPECT_THAT(WithLibrary({.watches = {{"v1", "Secret"}}}), FailsWith("may not read Secrets"));
  EXPECT_THAT(WithLibrary({.watches = {{"", "Node"}}}), FailsWith("is not an apiVersion"));
  EXPECT_THAT(WithLibrary({.watches = {{"v1", "Node", "", "", "a in ("}}}),
              FailsWith("c.yaml:4: profiles[0].plugins[0].args: its watch of \"Node\""));
  EXPECT_THAT(WithLibrary({.queries = {{"up"}}}),
              FailsWith("c.yaml:4: profiles[0].plugins[0].name: Mine queries Prometheus, so "
                        "prometheus.url must be set"));
  EXPECT_THAT(WithLibrary({}, "reads: {podFields: ['spec.containers[0]']}"),
              FailsWith("c.yaml:6: profiles[0].plugins[0].reads.podFields:"));
}

TEST(ConfiguredInputsTest, NamesAMistakeInPrometheusSettings) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"{}", "url: must be like"},
      {"{url: 'prometheus:9090'}", "url: must be like"},
      {"{url: 'http://'}", "url: must be like"},
      {"{url: 'http://p/api/v1/query'}", "url: must end before /api/v1"},
      {"{url: 'http://me:secret@p'}", "url: must not hold a user"},
      {"{url: 'http://p', interval: 0s}", "interval: must be at least"},
      {"{url: 'http://p', timeout: 0s}", "timeout: must be above 0"},
      {"{url: 'http://p', maxAge: 1s}", "maxAge: must be at least the interval, 15s"}};
  for (const auto& [settings, says] : cases) {
    EXPECT_THAT(ParseConfig("c.yaml", fmt::format("profiles: [{{extends: berth}}]\nprometheus: {}",
                                                  settings)),
                FailsWith(fmt::format("c.yaml:2: prometheus.{}", says)));
  }
}

}  // namespace
}  // namespace berth
