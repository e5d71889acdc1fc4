#include "extender/address.h"

#include "plugins/testing/matchers.h"

namespace berth {
namespace {

TEST(AddressTest, TakesHostsAndPorts) {
  EXPECT_EQ(Address::Parse("localhost:80")->ToString(), "localhost:80");
  EXPECT_EQ(Address::Parse("[::1]:0")->host, "::1");
  EXPECT_EQ(Address::Parse("[::1]:0")->ToString(), "[::1]:0");
  EXPECT_EQ(Address::Parse(":8888")->ToString(), "0.0.0.0:8888");
}

TEST(AddressTest, RefusesAllElse) {
  for (const char* text : {"", "8888", "host:", "host:http", "host:65536", "host:-1", "::1"}) {
    EXPECT_THAT(Address::Parse(text), FailsWith("is not HOST:PORT")) << text;
  }
}

}  // namespace
}  // namespace berth
