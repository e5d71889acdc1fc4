#include "federation/policy/to_yaml.h"

#include <gtest/gtest.h>

namespace berth::federation {
namespace {

TEST(ToYamlTest, QuotesACarriageReturn) {
  EXPECT_EQ(ToYaml(R"({"a":"one\r","b":"two"})"), "a: \"one\\r\"\nb: two\n");
}

}  // namespace
}  // namespace berth::federation
