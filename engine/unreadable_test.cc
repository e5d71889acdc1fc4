#include "engine/unreadable.h"

#include "engine/engine_fixture.h"

namespace berth {
namespace {

template <typename T>
std::shared_ptr<T> MadeUnreadable(T object) {
  object.unreadable = Symbol("spec: odd");
  return std::make_shared<T>(std::move(object));
}

struct UnreadableObjectTest : EngineFixture {
  UnreadableObjectTest() : EngineFixture(Mode::kAdvise) {
    AddNode("a", "4");
    AddNode("b", "4");
  }

  std::vector<std::string> ReasonsFor(PodPtr pod) {
    return engine_.Filter({.pod = std::move(pod), .every_node = true}).value().reasons;
  }
};

TEST_F(UnreadableObjectTest, APodIsNamedAsNotJudged) {
  const PodPtr pod = MadeUnreadable(Requesting("p", "1").Build());
  EXPECT_THAT(engine_.Filter({.pod = pod, .every_node = true})->passed, testing::IsEmpty());
  EXPECT_THAT(
      ReasonsFor(pod),
      testing::ElementsAre(testing::EndsWith("not judged: Berth cannot read the pod: spec: odd")));
  EXPECT_THAT(engine_.BeginBind(pod, {.node = Symbol("a")}), FailsWith("not judged"));
}

TEST_F(UnreadableObjectTest, APodsRequestsCountOnItsNode) {
  engine_.Apply(MadeUnreadable(Requesting("old", "3").On("a").Build()));
  EXPECT_EQ(Filter(Requesting("small", "1")), "a b");
  EXPECT_EQ(Filter(Requesting("large", "2")), "b");
}

TEST_F(UnreadableObjectTest, APodOfUnknownSizeClosesItsNodeUntilItGoes) {
  const std::shared_ptr<Pod> old = MadeUnreadable(Requesting("old", "0").On("a").Build());
  old->requests_unreadable = true;
  engine_.Apply(old);
  EXPECT_EQ(Filter(Requesting("p", "1")), "b");
  engine_.Remove(*old);
  EXPECT_EQ(Filter(Requesting("p", "1")), "a b");
}

TEST_F(UnreadableObjectTest, ANodeTakesNoPodUntilItIsMended) {
  engine_.Apply(MadeUnreadable(*NodeBuilder("a").Allocatable("cpu", "4").Shared()));
  EXPECT_EQ(Filter(Requesting("p", "1").Tolerate("")), "b");
  AddNode("a", "4");
  EXPECT_EQ(Filter(Requesting("p", "1")), "a b");
}

TEST_F(UnreadableObjectTest, AVolumeStopsOnlyThePodsThatUseIt) {
  Volume volume;
  volume.key.name = Symbol("disk");
  auto claim = std::make_shared<Claim>();
  claim->key = {Symbol("default"), Symbol("data")};
  claim->volume = volume.key.name;
  engine_.Apply(MadeUnreadable(volume));
  engine_.Apply(claim);
  EXPECT_THAT(ReasonsFor(Requesting("db", "1").Mount("data").Shared()),
              testing::ElementsAre(testing::HasSubstr("cannot read PersistentVolume disk")));
  EXPECT_EQ(Filter(Requesting("web", "1")), "a b");
}

TEST_F(UnreadableObjectTest, BindUsesThePodThatFilterReadWhole) {
  const Pod pod = Requesting("p", "1").Build();
  engine_.Apply(MadeUnreadable(pod));
  EXPECT_EQ(engine_.FindPod(pod.key, pod.uid)->unreadable, "spec: odd");
  EXPECT_EQ(Filter(Requesting("p", "1")), "a b");
  EXPECT_EQ(engine_.FindPod(pod.key, pod.uid)->unreadable, "");
}

}  // namespace
}  // namespace berth
