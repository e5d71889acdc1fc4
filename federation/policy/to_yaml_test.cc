#include "federation/policy/to_yaml.h"

#include <gtest/gtest.h>

namespace berth::federation {
namespace {

TEST(ToYamlTest, QuotesACarriageReturn) {
  EXPECT_EQ(ToYaml(R"({"a":"one\r","b":"two"})"), "a: \"one\\r\"\nb: two\n");
}

TEST(ToYamlTest, MarksAKeyThatItsQuotesWouldMakeTooLong) {
  const std::string key = '"' + std::string(1024, '1') + '"';
  EXPECT_EQ(ToYaml("{" + key + R"(:1,"b":2})"), "? " + key + "\n: 1\nb: 2\n");
}

}  // namespace
}  // namespace berth::federation
