#include "federation/reconcile/zones.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace berth::federation {
namespace {

TEST(ZonesTest, EachMemberIsToldOfTheOthersAndStartsAtItsOwnTurn) {
  const std::vector<Symbol> shared = {Symbol("x"), Symbol("y"), Symbol("z")};
  const std::vector<Symbol> apart = {Symbol("far")};
  const std::vector<ZoneUse> members = {{4, shared, {{shared[0], 2}, {shared[1], 1}}},
                                        {1, apart, {{apart[0], 1}}},
                                        {2, shared, {{shared[2], 1}}},
                                        {0, shared, {{shared[0], 9}}}};
  EXPECT_THAT(OtherReplicas(members), testing::ElementsAre("x=0,y=0,z=1", "", "y=1,z=0,x=2", ""));
}

}  // namespace
}  // namespace berth::federation
