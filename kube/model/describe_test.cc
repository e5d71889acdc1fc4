#include "kube/model/describe.h"

#include "plugins/testing/matchers.h"

namespace berth {
namespace {

TEST(DescribeTest, SpellsAmountsAsPeopleWriteThem) {
  const struct {
    const char* resource;
    const char* quantity;
    const char* want;
  } cases[] = {
      {"cpu", "2000m", "2"},
      {"cpu", "1.5", "1500m"},
      {"limits.cpu", "3", "3"},
      {"memory", "1536Mi", "1.5Gi"},
      {"memory", "1537Mi", "1537Mi"},
      {"memory", "2G", "2G"},
      {"memory", "0", "0"},
      {"memory", "2097151Ki", "1.99Gi"},
      {"nvidia.com/gpu", "2048", "2048"},
  };
  for (const auto& [resource, quantity, want] : cases) {
    const Quantity amount = *Quantity::Parse(quantity);
    const bool cpu = std::string_view(resource).ends_with("cpu");
    EXPECT_EQ(FormatAmount(Symbol(resource), cpu ? amount.Milli() : amount.Units()), want);
  }
}

TEST(DescribeTest, ReadsBackTheSelectorsThatItWrites) {
  for (const char* text :
       {"a=1", "x.io/a!=1, b", "a in (1, 2), !b, c notin (3, 4)", "a>3, b<4", "a="}) {
    const absl::StatusOr<LabelSelector> selector = LabelSelector::Parse(text);
    ASSERT_THAT(selector, IsOk()) << text;
    EXPECT_EQ(Describe(*selector), text);
  }
  for (const char* text : {"", "a=1,", "a in 1", "a in (1", "!a=1", "a b", "a=b=c", "=1", "a=b c",
                           "a in (b c)", "a=b/c", "a>b", "a<"}) {
    EXPECT_THAT(LabelSelector::Parse(text), FailsWith("is not a")) << text;
  }
}

}  // namespace
}  // namespace berth
