#include "kube/model/quantity.h"

#include "kube/model/resources.h"
#include "plugins/testing/matchers.h"
#include "tests/support/property.h"

namespace berth {
namespace {

TEST(QuantityTest, TakesEverySpelling) {
  const std::pair<const char*, int64_t> thousandths[] = {
      {"0", 0},           {"2", 2000},        {"100m", 100},        {"0.1", 100},
      {".5", 500},        {"5.", 5000},       {"+.5k", 500'000},    {"-1.5", -1500},
      {"007", 7000},      {"2000u", 2},       {"3000000n", 3},      {"1M", 1'000'000'000},
      {"1Ki", 1'024'000}, {"0.5Ki", 512'000}, {"12e3", 12'000'000}, {"12E3", 12'000'000},
      {"1e+2", 100'000},  {"15e-1", 1500},    {"0e999999999", 0},   {" 1 ", 1000}};
  for (const auto& [text, want] : thousandths) {
    EXPECT_EQ(Quantity::Parse(text).value().Milli(), want) << text;
  }
  const std::pair<const char*, int64_t> units[] = {{"1.5Gi", 3L << 29},
                                                   {"1Mi", 1L << 20},
                                                   {"1Ti", 1L << 40},
                                                   {"1Pi", 1L << 50},
                                                   {"1Ei", 1L << 60},
                                                   {"1G", 1'000'000'000},
                                                   {"1T", 1'000'000'000'000},
                                                   {"1P", 1'000'000'000'000'000},
                                                   {"1E", 1'000'000'000'000'000'000}};
  for (const auto& [text, want] : units) {
    EXPECT_EQ(Quantity::Parse(text).value().Units(), want) << text;
  }
}

TEST(QuantityTest, RoundsUpAndStopsAtTheLargestAmount) {
  EXPECT_EQ(Quantity::Parse("1n")->Milli(), 1);
  EXPECT_EQ(Quantity::Parse("1e-999999999")->Milli(), 1);
  EXPECT_EQ(Quantity::Parse("1.0000000000000000000000000000000000000001")->Milli(), 1001);
  EXPECT_EQ(Quantity::Parse("1001m")->Units(), 2);
  EXPECT_EQ(Quantity::Parse("8Ei")->Units(), kMaxAmount);
  EXPECT_EQ(Quantity::Parse("1e999999999")->Units(), kMaxAmount);
  EXPECT_EQ(Quantity::Parse("1E")->Milli(), kMaxAmount);
}

TEST(QuantityTest, RefusesAllElse) {
  for (const char* text : {"", ".", "Gi", "1K", "1ki", "1GB", "1 Gi", "1e", "1e+", "1e+-1", "1e1.5",
                           "1.2.3", "--1", "0x10", "1,5", "1e3Gi"}) {
    EXPECT_THAT(Quantity::Parse(text), FailsWith("is not a quantity")) << text;
  }
}

TEST(QuantityTest, SpellingsOfOneAmountAgree) {
  CheckProperty([] {
    const int64_t n = Draw(0, 1'000'000'000);
    const auto parsed = [](const std::string& text) { return Quantity::Parse(text).value(); };
    const Quantity milli = Quantity::FromMilli(n);
    Require(parsed(fmt::format("{}m", n)) == milli, "a suffix");
    Require(parsed(fmt::format("{}e-3", n)) == milli, "an exponent");
    Require(parsed(fmt::format("{}.{:03}", n / 1000, n % 1000)) == milli, "a fraction");
    Require(parsed(fmt::format("{}.25Mi", n)).Units() == (n << 20) + (1 << 18), "a binary suffix");
  });
}

}  // namespace
}  // namespace berth
