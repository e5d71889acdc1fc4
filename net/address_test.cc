#include "net/address.h"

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

TEST(AddressTest, OnlyWhatNoOtherHostCanReachIsLoopback) {
  for (const char* host : {"127.0.0.1", "127.8.9.10", "::1", "0:0:0:0:0:0:0:1", "localhost"})
    EXPECT_TRUE(Address{host}.IsLoopback()) << host;
  for (const char* host :
       {"0.0.0.0", "::", "10.0.0.127", "128.0.0.1", "127.0.0.1.example", "berth"})
    EXPECT_FALSE(Address{host}.IsLoopback()) << host;
}

}  // namespace
}  // namespace berth
