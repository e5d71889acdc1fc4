#include "engine/schedule.h"

#include "engine/config_file.h"
#include "engine/engine.h"
#include "kube/model/what_if.h"
#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"

namespace berth {
namespace {

class ScheduleTest : public testing::Test {
 protected:
  ScheduleTest() {
    NodeBuilder("large").Allocatable("cpu", "8").AddTo(cluster_);
    NodeBuilder("small").Allocatable("cpu", "4").AddTo(cluster_);
  }

  Decision Decide(std::string_view cpu, const ScheduleOptions& options = {}) {
    const PodPtr pod = PodBuilder("p").Request("cpu", cpu).Priority(1).Shared();
    return Schedule(pod, config_.profiles.front(), cluster_, options);
  }
  int64_t CpuOn(std::string_view node) const { return cluster_.FindNode(node)->requested().cpu; }

  const Config config_ = *DefaultConfig();
  ClusterState cluster_;
};

TEST_F(ScheduleTest, AvoidsANodeOnlyIfAnotherFits) {
  const std::vector avoid = {Symbol("large")};
  EXPECT_EQ(Decide("1").node, "large");
  EXPECT_EQ(Decide("1", {.avoid = avoid}).node, "small");
  EXPECT_EQ(Decide("5", {.avoid = avoid}).node, "large");
  EXPECT_EQ(Decide("9").node, "");
}

TEST_F(ScheduleTest, NamesVictimsAndChangesNothingUntilTheCommit) {
  PodBuilder("low").Request("cpu", "6").On("large").AddTo(cluster_);
  EXPECT_EQ(Decide("5").node, "");
  const Budgets budgets(cluster_);
  const Decision decision =
      Decide("5", {.budgets_for_preemption = [&]() -> const Budgets& { return budgets; }});
  ASSERT_EQ(decision.node, "large");
  ASSERT_EQ(decision.victims.size(), 1);
  EXPECT_EQ(CpuOn("large"), 6000);

  WhatIf what_if(cluster_);
  EXPECT_EQ(Commit(decision, what_if, CommitAs::kBound)->node_name, "large");
  EXPECT_EQ(CpuOn("large"), 5000);
}

struct ReservationLog final : Tracker {
  explicit ReservationLog(const ClusterView& /*cluster*/) {}
  void Reserve(const Pod& pod, const NodeInfo& node) override {
    text += fmt::format("+{}@{} ", pod.key.name, node.name());
  }
  void Unreserve(const Pod& pod) override { text += fmt::format("-{} ", pod.key.name); }

  std::string text;
};

class LogsReservations final : public Plugin {
 public:
  explicit LogsReservations(const ReservationLog*& log) : log_(log) {}

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    log_ = &input.cluster.Track<ReservationLog>();
    return Stages{};
  }

 private:
  const ReservationLog*& log_;
};

TEST(ReserveTest, TrackersHearOfBookingsAndOfNothingElse) {
  const ReservationLog* log = nullptr;
  absl::Time now = absl::FromUnixSeconds(1000);
  const Profile profile{.scheduler_name = Symbol("berth"),
                        .plugins = {{.plugin = std::make_shared<LogsReservations>(log)}}};
  Engine engine({.profiles = {profile}}, [&] { return now; });
  engine.Apply(NodeBuilder("n").Shared());
  PodBuilder pod = PodBuilder("p").Scheduler("berth");
  const ExtenderArgs args{pod.Shared(), {"n"}};

  ASSERT_THAT(engine.Filter(args, {.dry_run = true}), IsOk());
  EXPECT_EQ(log->text, "");
  ASSERT_THAT(engine.Filter(args), IsOk());
  ASSERT_THAT(engine.Prioritize(args), IsOk());
  ASSERT_THAT(engine.Preempt({args.pod, {{Symbol("n")}}}), IsOk());
  EXPECT_EQ(log->text, "+p@n ");

  now += absl::Minutes(1);
  EXPECT_EQ(engine.CountBookings(), 0);
  EXPECT_EQ(log->text, "+p@n -p ");

  ASSERT_THAT(engine.Filter(args), IsOk());
  engine.Apply(pod.On("n").Shared());
  engine.Remove(pod.Build());
  EXPECT_EQ(log->text, "+p@n -p +p@n ") << "a booking that was bound is not unreserved";
}

}  // namespace
}  // namespace berth
