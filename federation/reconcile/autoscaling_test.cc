#include "federation/reconcile/autoscaling.h"

#include <gtest/gtest.h>

#include <random>

namespace berth::federation {
namespace {

constexpr absl::Duration kMetricsDelay = absl::Seconds(30);

// The target is 50% of the CPU.
class TotalAutoscalerTest : public testing::Test {
 protected:
  static TotalAutoscaler::Reading Reads(const char* member, int64_t pods,
                                        std::optional<int64_t> percent,
                                        const std::string& source = "resource") {
    auto copy = std::make_shared<Unstructured>(Object(Kind::kCount));
    const char* form = source == "resource" ? "averageUtilization" : "averageValue";
    copy->content = fmt::format(R"({{"spec":{{"metrics":[{{"{}":{{"target":{{"{}":50}}}}}}]}}}})",
                                source, form);
    copy->status = percent
                       ? fmt::format(R"({{"currentReplicas":{},)"
                                     R"("currentMetrics":[{{"{}":{{"current":{{"{}":{}}}}}}}]}})",
                                     pods, source, form, *percent)
                       : "{}";
    return {Symbol(member), pods, pods, copy};
  }

  int64_t After(absl::Duration time, const std::vector<TotalAutoscaler::Reading>& readings) {
    for (const absl::Time end = now + time; now < end; now += absl::Seconds(10))
      autoscaler.Update(spec, readings, kMetricsDelay, now);
    return autoscaler.total();
  }

  AutoscalerSpec spec = AutoscalerSpec::Parse(R"({"spec": {"minReplicas": 3, "maxReplicas": 20}})");
  absl::Time now = absl::UnixEpoch();
  TotalAutoscaler autoscaler{6, now};
};

TEST_F(TotalAutoscalerTest, SumsTheMembersDemand) {
  EXPECT_EQ(After(absl::Minutes(1), {Reads("a", 2, 150), Reads("b", 4, 50)}), 10);
}

TEST_F(TotalAutoscalerTest, IgnoresATenthEitherWay) {
  EXPECT_EQ(After(absl::Minutes(10), {Reads("a", 3, 54), Reads("b", 3, 54)}), 6);
}

TEST_F(TotalAutoscalerTest, KeepsToTheBoundsOfTheTotal) {
  EXPECT_EQ(After(absl::Minutes(2), {Reads("a", 3, 900), Reads("b", 3, 900)}), 20);
  EXPECT_EQ(After(absl::Minutes(10), {Reads("a", 3, 1), Reads("b", 3, 1)}), 3);
}

TEST_F(TotalAutoscalerTest, ScalesDownOnlyAfterTheWindow) {
  const std::vector idle = {Reads("a", 3, 30), Reads("b", 3, 30)};
  EXPECT_EQ(After(absl::Minutes(4), idle), 6);
  EXPECT_EQ(After(absl::Minutes(2), idle), 4);
}

TEST_F(TotalAutoscalerTest, DoesNotScaleDownWhileAMemberIsSilent) {
  EXPECT_EQ(After(absl::Minutes(20), {Reads("a", 3, 1), Reads("b", 3, std::nullopt)}), 6);
  EXPECT_EQ(autoscaler.silent(), std::vector{Symbol("b")});
}

TEST_F(TotalAutoscalerTest, DoesNotApplyAnOldMetricToNewPods) {
  EXPECT_EQ(After(absl::Minutes(1), {Reads("a", 3, 100), Reads("b", 3, 100)}), 12);
  EXPECT_EQ(After(kMetricsDelay, {Reads("a", 6, 100), Reads("b", 6, 100)}), 12);
}

TEST_F(TotalAutoscalerTest, DoesNotTakeItsOwnRaiseForDemand) {
  std::vector readings = {Reads("a", 3, 100), Reads("b", 3, 100), Reads("c", 0, std::nullopt)};
  EXPECT_EQ(After(absl::Minutes(1), readings), 12);
  for (auto& reading : readings) reading.share = 4;
  EXPECT_EQ(After(absl::Minutes(10), readings), 12) << "the new pods are not ready";
}

TEST_F(TotalAutoscalerTest, CountsOneExternalQueueOnce) {
  EXPECT_EQ(
      After(absl::Minutes(1), {Reads("a", 2, 200, "external"), Reads("b", 4, 100, "external")}), 8);
}

TEST_F(TotalAutoscalerTest, HeedsTheRateOfItsBehavior) {
  spec = AutoscalerSpec::Parse(R"({"spec": {"maxReplicas": 20, "behavior": {"scaleUp": {
      "policies": [{"type": "Pods", "value": 2, "periodSeconds": 60}]}}}})");
  EXPECT_EQ(After(absl::Seconds(140), {Reads("a", 3, 900), Reads("b", 3, 900)}), 10);
}

TEST_F(TotalAutoscalerTest, ASteadyNoisyLoadComesToRest) {
  std::mt19937 dice(1);
  std::vector<int64_t> totals = {6, 6};
  for (int step = 0; step < 400; ++step) {
    const int64_t total = autoscaler.total();
    // The metrics are of the pods of 20 s ago.
    const int64_t percent = (680 + static_cast<int64_t>(dice() % 40)) / totals[totals.size() - 2];
    totals.push_back(After(absl::Seconds(10), {Reads("a", total / 2, percent),
                                               Reads("b", total - total / 2, percent)}));
  }
  EXPECT_TRUE(std::ranges::is_sorted(totals));
  EXPECT_NEAR(static_cast<double>(totals.back()), 14, 1);
}

}  // namespace
}  // namespace berth::federation
