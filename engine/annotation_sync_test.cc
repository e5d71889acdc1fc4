#include "engine/engine_fixture.h"

namespace berth {
namespace {

class AnnotationSyncTest : public EngineFixture {
 protected:
  AnnotationSyncTest() {
    AddNode("a", "4");
    engine_.Apply(replica_.Shared());
  }

  // -1 if no workload is due.
  int64_t PatchesAfter(absl::Duration time) {
    now_ += time;
    const auto patches = engine_.NextPatches();
    return patches ? std::ssize(*patches) : -1;
  }

  PodBuilder replica_ = Requesting("web-1", "1").OfDeployment("web").Version("7").On("a");
};

TEST_F(AnnotationSyncTest, WaitsUntilTheWorkloadIsQuiet) {
  EXPECT_EQ(PatchesAfter(absl::Milliseconds(400)), -1);
  engine_.Apply(Requesting("web-2", "1").OfDeployment("web").On("a").Shared());
  EXPECT_EQ(PatchesAfter(absl::Milliseconds(400)), -1);
  EXPECT_EQ(PatchesAfter(absl::Milliseconds(100)), 2);
}

TEST_F(AnnotationSyncTest, WritesNothingOnceSettled) {
  now_ += absl::Seconds(1);
  const AnnotationPatch patch = engine_.NextPatches()->at(0);
  EXPECT_EQ(patch.if_version, "7");
  for (const auto& [key, value] : patch.annotations) replica_.Annotation(key.view(), value.view());
  engine_.Apply(replica_.Version("8").Shared());
  EXPECT_EQ(PatchesAfter(absl::Seconds(1)), 0);
  engine_.Apply(replica_.Version("9").Shared());
  EXPECT_EQ(PatchesAfter(absl::Seconds(1)), -1);
}

TEST_F(AnnotationSyncTest, ComesBackAfterAFailedPatchOrARelabelledNode) {
  EXPECT_EQ(PatchesAfter(absl::Seconds(1)), 1);
  engine_.PatchFailed(replica_.Build().key);
  EXPECT_EQ(PatchesAfter(absl::Seconds(1)), 1);
  engine_.Apply(NodeBuilder("a").Zone("z").Shared());
  EXPECT_EQ(PatchesAfter(absl::Seconds(10)), -1);
  EXPECT_EQ(PatchesAfter(absl::Seconds(1)), 1);
}

}  // namespace
}  // namespace berth
