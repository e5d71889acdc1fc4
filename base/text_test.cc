#include "base/text.h"

#include "plugins/testing/matchers.h"

namespace berth {
namespace {

TEST(TextTest, ParseIntTakesOnlyAWholeNumber) {
  EXPECT_EQ(ParseInt("-12"), -12);
  for (const char* text : {"", " 1", "1x", "1.0", "9223372036854775808"}) {
    EXPECT_FALSE(ParseInt(text)) << text;
  }
}

TEST(TextTest, AUsersValueCannotSteerATerminal) {
  EXPECT_EQ(Quoted("a\x1b[2J\xC2\x9B"), R"("a\x1b[2J\u009b")");
  EXPECT_EQ(JsonString("a\"\\\n"), R"("a\"\\\u000a")");
}

TEST(TextTest, ALongValueIsCutBetweenCharacters) {
  const std::string start(99, 'a');
  EXPECT_EQ(Quoted(start + "éé"), "\"" + start + "...\"");
}

TEST(TextTest, SuggestsTheNearestName) {
  EXPECT_EQ(EditDistance("Wieght", "weight"), 1);
  const std::vector<std::string> valid = {"name", "weight"};
  EXPECT_EQ(UnknownName("field", "wieght", valid),
            R"(unknown field "wieght"; did you mean "weight"? Valid: name, weight)");
}

}  // namespace
}  // namespace berth
