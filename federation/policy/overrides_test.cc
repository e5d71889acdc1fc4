#include "federation/policy/overrides.h"

#include "federation/policy/dialects.h"
#include "kube/decode/yaml.h"
#include "plugins/testing/matchers.h"

namespace berth::federation {
namespace {

absl::StatusOr<std::string> Patched(std::string_view json, std::string_view patches,
                                    std::string_view overrider = "plaintext") {
  const InputObject spec{
      "p.yaml",
      ParseYamlFile("", fmt::format("overriders: {{{}: [{}]}}", overrider, patches)).value()};
  Problems problems;
  OverridePolicy policy;
  ReadOverridePolicy({spec, problems}, policy);
  BERTH_RETURN_IF_ERROR(UnusableAsError(problems));
  return ManifestFor(Member::Named(Symbol("a")), {.json = std::string(json)}, {&policy, 1},
                     problems);
}

std::string Times(int count, std::string_view text) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

TEST(OverridesTest, AFieldOverriderEditsTheFileInAField) {
  const auto edited = [](std::string_view format, std::string_view path) {
    return Patched(
        R"({"metadata":{},"data":{"c":"{\"db\": {\"port\": 1}}"}})",
        fmt::format("{{fieldPath: /data/c, {}: [{{subPath: {}, operator: replace, value: 2}}]}}",
                    format, path),
        "fieldOverrider");
  };
  EXPECT_THAT(edited("yaml", "/db/port"),
              IsOkAndHolds(testing::HasSubstr(R"("db:\n  port: 2\n")")));
  EXPECT_THAT(edited("json", "/db/port"), IsOkAndHolds(testing::HasSubstr(R"({\"port\":2})")));
  EXPECT_THAT(edited("json", "/db/host"), FailsWith("fieldOverrider /db/host fails"));
}

TEST(OverridesTest, CopiesCannotGrowAnObjectWithoutEnd) {
  const std::string json = fmt::format(R"({{"metadata":{{}},"a":["{}"]}})", Times(100'000, "x"));
  constexpr std::string_view kDouble = "{op: copy, from: /a, path: /a/-},";
  EXPECT_THAT(Patched(json, Times(3, kDouble)), IsOk());
  EXPECT_THAT(Patched(json, Times(40, kDouble)), FailsWith("would be over 3 MiB"));
}

TEST(OverridesTest, PatchesCannotNestAnObjectWithoutEnd) {
  constexpr std::string_view kWrap =
      "{op: add, path: /b, value: {}}, {op: move, from: /a, path: /b/c}, "
      "{op: move, from: /b, path: /a},";
  EXPECT_THAT(Patched(R"({"metadata":{},"a":1})", Times(99, kWrap)), IsOk());
  EXPECT_THAT(Patched(R"({"metadata":{},"a":1})", Times(100, kWrap)),
              FailsWith("would nest more than 100 deep"));
}

}  // namespace
}  // namespace berth::federation
