#include "federation/reconcile/store.h"

#include <gtest/gtest.h>

namespace berth::federation {
namespace {

class StoreTest : public testing::Test {
 protected:
  StoreTest() { Show("1"); }

  void Show(std::string version) {
    auto object = std::make_shared<Unstructured>(Object(Kind::kCount));
    object->version = std::move(version);
    store.Set(id, std::move(object));
  }
  bool Shrink(double seconds) {
    return store.Send({.id = id, .body = "less", .removal = Notice{"Replaced"}}, At(seconds));
  }
  static absl::Time At(double seconds) { return absl::UnixEpoch() + absl::Seconds(seconds); }

  const ObjectId id{{Symbol("shop"), Symbol("web")}, Symbol("Deployment")};
  Store store;
};

TEST_F(StoreTest, NoSecondWriteGoesOutUntilTheWatchShowsTheFirst) {
  EXPECT_TRUE(Shrink(0));
  EXPECT_FALSE(Shrink(0));
  store.Finish(id, {}, At(0));
  EXPECT_FALSE(Shrink(1));
  EXPECT_TRUE(store.MayBeScalingDown(id));
  Show("2");
  EXPECT_FALSE(store.MayBeScalingDown(id));
  EXPECT_TRUE(Shrink(1));
}

TEST_F(StoreTest, AShrinkWhoseAnswerWasLostMayStillLand) {
  Shrink(0);
  store.Finish(id, {WriteOutcome::Result::kUnknown}, At(0));
  EXPECT_TRUE(store.MayBeScalingDown(id));
  EXPECT_TRUE(store.Send({.id = id, .body = "other"}, At(0)));
  EXPECT_TRUE(store.MayBeScalingDown(id));
}

TEST_F(StoreTest, WhatWaitsForALostWriteIsToldWhenItIsGivenUp) {
  Shrink(0);
  store.Finish(id, {WriteOutcome::Result::kUnknown}, At(0));
  EXPECT_EQ(store.TakeDue(At(1)).size(), 1);
  EXPECT_TRUE(store.TakeDue(At(30)).empty());
  EXPECT_TRUE(store.HasUnseenWrite(id));
  EXPECT_EQ(store.TakeDue(At(90)).size(), 1);
  EXPECT_FALSE(store.HasUnseenWrite(id));
}

TEST_F(StoreTest, ARefusedWriteIsTriedAgainEverLater) {
  Shrink(0);
  store.Finish(id, {WriteOutcome::Result::kRefused, {"Forbidden"}}, At(0));
  EXPECT_EQ(store.LastFailure(id)->reason, "Forbidden");
  EXPECT_FALSE(store.MayBeScalingDown(id));
  EXPECT_TRUE(store.TakeDue(At(0.2)).empty());
  EXPECT_EQ(store.TakeDue(At(0.3)).size(), 1);
  EXPECT_TRUE(Shrink(0.3));
  store.Finish(id, {WriteOutcome::Result::kRefused}, At(0.3));
  EXPECT_FALSE(Shrink(0.7));
  EXPECT_TRUE(Shrink(0.9));
}

TEST_F(StoreTest, ANamespaceDoesNotTakeInOneThatStartsLikeIt) {
  store.Set({{Symbol("shop-2"), Symbol("web")}, id.kind}, store.Find(id));
  EXPECT_EQ(std::ranges::distance(store.In(id.key.ns)), 1);
}

}  // namespace
}  // namespace berth::federation
