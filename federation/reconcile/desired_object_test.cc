#include "federation/reconcile/desired_object.h"

#include <gtest/gtest.h>

namespace berth::federation {
namespace {

TEST(DesiredObjectTest, TellsDriftFromWhatAnApiServerDoes) {
  const struct {
    std::string_view name;
    std::string_view live;
    std::string_view wanted;
    bool holds;
  } cases[] = {
      {"a default", R"({"a":1,"b":2})", R"({"a":1})", true},
      {"dropped empty values", "{}", R"({"a":false,"b":"","c":{"d":null},"e":[]})", true},
      {"a respelt amount", R"({"limits":{"cpu":"500m"}})", R"({"limits":{"cpu":0.5}})", true},
      {"an injected container", R"([{"name":"proxy"},{"name":"web"}])", R"([{"name":"web"}])",
       true},
      {"another amount", R"({"limits":{"cpu":"600m"}})", R"({"limits":{"cpu":0.5}})", false},
      {"text that looks like an amount", R"({"data":{"n":"1000m"}})", R"({"data":{"n":"1"}})",
       false},
      {"a switch turned on", R"({"paused":true})", R"({"paused":false})", false},
      {"reordered arguments", R"(["b","a"])", R"(["a","b"])", false},
      {"a removed field", "{}", R"({"a":1})", false},
  };
  for (const auto& c : cases)
    EXPECT_EQ(Contains(Json::parse(c.live), Json::parse(c.wanted)), c.holds) << c.name;
}

}  // namespace
}  // namespace berth::federation
