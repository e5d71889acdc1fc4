#include "kube/cel/selector.h"

#include "plugins/testing/matchers.h"
#include "tests/support/objects.h"

namespace berth::cel {
namespace {

using Outcome = dra::Selector::Outcome;
using testing::HasSubstr;

// In `expression`, g is the attributes and c the capacities.
dra::Selector::Result Evaluate(std::string_view expression) {
  static const auto kSlice = ParseObject<dra::ResourceSlice>(R"(
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: a}
spec:
  driver: gpu.nvidia.com
  nodeName: a
  pool: {name: a, generation: 1, resourceSliceCount: 1}
  devices:
    - name: gpu-0
      attributes:
        productName: {string: NVIDIA A100}
        index: {int: 3}
        ecc: {bool: true}
        driverVersion: {version: 580.10.0}
        resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}
      capacity: {memory: {value: 40Gi}}
)");
  const auto selector = Compile(
      fmt::format("cel.bind(g, device.attributes['{0}'], cel.bind(c, device.capacity['{0}'], {1}))",
                  "gpu.nvidia.com", expression));
  EXPECT_EQ(selector->unsupported(), "") << expression;
  return selector->Evaluate(kSlice->devices[0]);
}

TEST(CelTest, KnowsWhatSelectorsUse) {
  for (const char* truth : {
           "device.driver == 'gpu.nvidia.com' && g.ecc",
           R"(device.attributes["resource.kubernetes.io"].pcieRoot.endsWith(":00"))",
           "g.productName.lowerAscii().matches('^.*a100.*$')",
           R"(g['productName'].matches(r'\d{3}') && g.productName.contains('A A'))",
           "g.productName in ['NVIDIA A100', 'NVIDIA H100']",
           "int(g.productName.substring(8)) == 100",
           "size('Größe') == 5 && 'Größe'.substring(2, 4) == 'öß'",
           "1 + g.index * 2 == 7 && -7 / 2 == -3 && -7 % 2 == -1",
           "c.memory == quantity('40960Mi') && c.memory.isGreaterThan(quantity('40G'))",
           "c.memory.compareTo(quantity('80Gi')) < 0",
           "g.driverVersion.isGreaterThan(semver('580.9.0')) && g.driverVersion.minor() == 10",
           "semver('1.0.0-rc.2').isLessThan(semver('1.0.0-rc.10'))",
           "has(g.ecc) && !has(g.mig) && !has(device.attributes['other.example'].ecc)",
           "g.?mig.orValue('none') == 'none' && g[?'ecc'].hasValue()",
           "[2, 3].exists_one(i, i == g.index) && g.exists(key, key == 'ecc')",
           "g.index != '3'",
           "g.index > 5 ? false : true  // A comment.\n",
       }) {
    EXPECT_EQ(Evaluate(truth).outcome, Outcome::kTrue) << truth;
    EXPECT_EQ(Evaluate(fmt::format("!({})", truth)).outcome, Outcome::kFalse) << truth;
  }
}

TEST(CelTest, AnErrorStandsUnlessTheOtherSideDecides) {
  EXPECT_THAT(Evaluate("g.mig == 'x'").error, HasSubstr("no such key"));
  EXPECT_EQ(Evaluate("g.mig == 'x' || true").outcome, Outcome::kTrue);
  EXPECT_EQ(Evaluate("g.mig == 'x' && false").outcome, Outcome::kFalse);
  for (const char* failure :
       {"g.mig == 'x' || false", "g.driverVersion == '580.10.0'", "1 / (g.index - 3) == 0",
        "9223372036854775807 + g.index > 0", "g.productName.substring(12) == ''",
        "g.index.startsWith('3')", "quantity('4 GB') == c.memory", "g.index"})
    EXPECT_EQ(Evaluate(failure).outcome, Outcome::kError) << failure;
}

TEST(CelTest, NamesWhatItDoesNotSupport) {
  for (const std::string& expression : std::vector<std::string>{
           "device.driver.split('.')[0] == 'gpu'", "1.5 > 1.0", "[1].map(x, x) == [1]",
           "device.driver ==", "gpu.driver == 'x'", "quantity('1') >= quantity('1')",
           "device.driver.matches('(')", std::string(5000, '(')}) {
    const auto selector = Compile(expression);
    EXPECT_NE(selector->unsupported(), "") << expression;
    EXPECT_EQ(selector->Evaluate({}).outcome, Outcome::kUnknown) << expression;
  }
  EXPECT_THAT(Compile("device.driver.split('.')[0] == 'gpu'")->unsupported(), HasSubstr("split"));
}

TEST(CelTest, GivesUpOnACostlyExpression) {
  std::string expression = "true";
  for (int i = 0; i < 8; ++i) expression = fmt::format("[1,2,3,4,5,6,7,8].all(x, {})", expression);
  EXPECT_EQ(Evaluate(expression).outcome, Outcome::kUnknown);
  EXPECT_EQ(Evaluate(expression + " || true").outcome, Outcome::kUnknown);
}

}  // namespace
}  // namespace berth::cel
