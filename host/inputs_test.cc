#include <sstream>

#include "base/file.h"
#include "host/offline_inputs.h"
#include "host/prometheus.h"
#include "kube/decode/manifests.h"
#include "kube/decode/snapshot.h"
#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"

namespace berth {
namespace {

absl::StatusOr<std::shared_ptr<Samples>> Vector(std::string_view result) {
  return DecodeQueryReply(
      {200, fmt::format(R"({{"status":"success","data":{{"resultType":"vector","result":[{}]}}}})",
                        result)},
      absl::UnixEpoch());
}

TEST(PrometheusTest, FindsANodesSeriesByNameOrAddress) {
  const auto samples = Vector(R"(
      {"metric": {"node": "labelled", "instance": "other:9100"}, "value": [1, "0.1"]},
      {"metric": {"instance": "named"}, "value": [1, "0.2"]},
      {"metric": {"instance": "10.0.0.1:9100"}, "value": [1, "0.3"]},
      {"metric": {"instance": "[fd00::1]:9100"}, "value": [1, "0.4"]},
      {"metric": {"instance": "twice:9100"}, "value": [1, "0.6"]},
      {"metric": {"instance": "twice:9200"}, "value": [1, "0.5"]},
      {"metric": {"node": "nan"}, "value": [1, "NaN"]},
      {"metric": {"node": "infinite"}, "value": [1, "+Inf"]})");
  ASSERT_THAT(samples, IsOk());
  const auto of = [&](std::string_view name, std::string_view address = "10.9.9.9") {
    Node node = *NodeBuilder(name).Shared();
    node.addresses = {Symbol(address)};
    return (*samples)->Of(node);
  };
  EXPECT_EQ(of("labelled"), 0.1);
  EXPECT_EQ(of("named"), 0.2);
  EXPECT_EQ(of("x", "10.0.0.1"), 0.3);
  EXPECT_EQ(of("x", "fd00::1"), 0.4);
  EXPECT_EQ(of("twice"), 0.6);
  for (const char* name : {"other", "nan", "infinite"}) EXPECT_EQ(of(name), std::nullopt) << name;
}

TEST(PrometheusTest, SaysWhatIsWrongWithAnAnswer) {
  const auto decode = [](int code, std::string body) {
    return DecodeQueryReply({code, std::move(body)}, absl::UnixEpoch());
  };
  EXPECT_THAT(decode(400, R"({"status":"error","error":"parse error"})"),
              FailsWith("400: parse error"));
  EXPECT_THAT(decode(502, "<html>Bad Gateway"), FailsWith("502: \"<html>Bad Gateway\""));
  EXPECT_THAT(decode(200, "<html>Sign in"), FailsWith("Sign in"));
  EXPECT_THAT(decode(200, R"({"status":"success","data":{"resultType":"matrix","result":[]}})"),
              FailsWith("not an instant vector"));
  EXPECT_THAT(Vector(R"({"metric": {}, "value": [1, "high"]})"),
              FailsWith("must be a time and a number"));
}

class OfflineInputsTest : public testing::Test {
 protected:
  absl::Status Load(const std::string& text) {
    OfflineInputs inputs({.watches = {{claims_.key(), claims_}}, .queries = {{up_.key(), up_}}});
    std::istringstream file(text);
    BERTH_RETURN_IF_ERROR(ReadManifests("f.yaml", file, [&](const Manifest& manifest) {
      inputs.Read(manifest.api_version, manifest.kind, manifest.object);
    }));
    for (ObjectPtr& result : inputs.Results()) cluster_.Apply(std::move(result));
    saved_ = inputs.Save();
    return absl::OkStatus();
  }

  const Watch claims_{.api_version = "karpenter.sh/v1",
                      .kind = "NodeClaim",
                      .label_selector = "pool=spot",
                      .fields = {"status.nodeName", "spec.requirements.key"}};
  const Query up_{"up\n"};
  ClusterState cluster_;
  std::vector<std::string> saved_;
};

TEST_F(OfflineInputsTest, AWatchHoldsTheFieldsThatItListsOfTheObjectsThatItSelects) {
  ASSERT_THAT(Load(R"(
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: mine, labels: {pool: spot}}
spec: {requirements: [{key: zone, values: [a]}]}
status: {nodeName: a, providerID: private}
---
{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: unselected}}
---
{apiVersion: example.com/v1, kind: NodeClaim, metadata: {name: foreign, labels: {pool: spot}}}
)"),
              IsOk());
  const auto& objects = claims_.Read(cluster_).value()->by_key;
  ASSERT_EQ(objects.size(), 1);
  const WatchedObject& claim = *objects.at({.name = Symbol("mine")});
  EXPECT_EQ(claim.At({"status", "nodeName"}).string_value(), "a");
  EXPECT_EQ(claim.At({"status", "providerID"}).string_value(), "");
  EXPECT_EQ(claim.At({"status", "nodeName", "deeper"}).string_value(), "");
  EXPECT_EQ(claim.At({"spec", "requirements"}).list_value().values(0).struct_value().fields_size(),
            1);
  EXPECT_THAT(up_.Read(cluster_), FailsWith("no samples for the query \"up\""));
}

TEST_F(OfflineInputsTest, SamplesAreSavedWithoutLoss) {
  ASSERT_THAT(Load(R"(
apiVersion: berth.dev/v1
kind: QueryResult
query: up
time: 2030-01-02T03:04:05.678Z
series: [{labels: {node: 'a"b'}, value: 0.30000000000000004}]
)"),
              IsOk());
  ASSERT_EQ(saved_.size(), 1);
  ASSERT_THAT(Load(std::string(saved_[0])), IsOk());
  const Samples& samples = *up_.Read(cluster_).value();
  EXPECT_EQ(absl::ToUnixMillis(samples.time()), 1893553445678);
  EXPECT_EQ(samples.Of(*NodeBuilder("a\"b").Shared()), 0.1 + 0.2);
}

TEST_F(OfflineInputsTest, AStoredFailureOfAWatchIsNotTakenForAnEmptyList) {
  const std::string stored = ReadFile("tests/stored/0.2.0/snapshot.json").value();
  ASSERT_THAT(Load(stored), IsOk());
  EXPECT_THAT(claims_.Read(cluster_), FailsWith("nodeclaims.karpenter.sh is forbidden"));
  ASSERT_EQ(saved_.size(), 1);
  EXPECT_THAT(stored, testing::HasSubstr(saved_[0]));
}

TEST_F(OfflineInputsTest, NamesTheLineOfABadSample) {
  const std::string head = "apiVersion: berth.dev/v1\nkind: QueryResult\nquery: up\n";
  EXPECT_THAT(Load(head), FailsWith("time"));
  EXPECT_THAT(Load(head + "time: 2030-01-02T03:04:05Z\nseries:\n- value: 80%"),
              testing::AllOf(FailsWith("f.yaml:6"), FailsWith("must be a number, not \"80%\"")));
}

TEST(OnlyFieldsTest, AShorterPathKeepsAllThatALongerOneWould) {
  Document document;
  const Field object = *document.Parse(R"({"a":{"b":1,"c":2},"d":3})");
  using Paths = std::vector<std::string>;
  EXPECT_EQ(OnlyFields(object, Paths{"a.b"}), R"({"a":{"b":1}})");
  EXPECT_EQ(OnlyFields(object, Paths{"a.b", "a"}), R"({"a":{"b":1,"c":2}})");
  EXPECT_EQ(OnlyFields(object, Paths{"a", "a.b"}), R"({"a":{"b":1,"c":2}})");
  EXPECT_EQ(OnlyFields(object, {}), "{}");
}

}  // namespace
}  // namespace berth
