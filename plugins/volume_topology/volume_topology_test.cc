#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"
#include "plugins/testing/run.h"
#include "tests/support/objects.h"

namespace berth {
namespace {

// Nodes a1 and a2 in zone a, b1 in zone b, and a class "fast" whose driver publishes capacity.
struct VolumeTopologyTest : testing::Test {
  VolumeTopologyTest() {
    for (const std::string_view name : {"a1", "a2", "b1"})
      NodeBuilder(name).Zone(name.substr(0, 1)).AddTo(cluster);
    Add("CSIDriver", "lvm", "spec: {storageCapacity: true}");
    AddClass("fast");
    cluster.SetTime(absl::FromUnixSeconds(3600));
  }

  void Add(std::string_view kind, std::string_view name, std::string_view body,
           std::string_view metadata = "") {
    ApplyYaml(cluster, fmt::format("{{kind: {}, metadata: {{name: {}, {}}}, {}}}", kind, name,
                                   metadata, body));
  }
  void AddClass(std::string_view name, std::string_view more = "provisioner: lvm") {
    Add("StorageClass", name, fmt::format("volumeBindingMode: WaitForFirstConsumer, {}", more));
  }
  // For one node, or for a zone.
  void Publish(std::string_view place, std::string_view figures, std::string_view metadata = "") {
    Add("CSIStorageCapacity", place,
        fmt::format("storageClassName: fast, nodeTopology: {{matchLabels: {{{}: {}}}}}, {}",
                    place.size() == 1 ? names::kZone : names::kHostname, place, figures),
        metadata);
  }
  void AddClaim(std::string_view name, std::string_view size, std::string_view selected_node = "",
                std::string_view volume = "") {
    Add("PersistentVolumeClaim", name,
        fmt::format("spec: {{storageClassName: fast, volumeName: '{}', resources: {{requests: "
                    "{{storage: {}}}}}}}",
                    volume, size),
        fmt::format("annotations: {{volume.kubernetes.io/selected-node: '{}'}}", selected_node));
  }
  void AddVolume(std::string_view name, std::string_view size, std::string_view node) {
    Add("PersistentVolume", name,
        fmt::format(
            "spec: {{storageClassName: fast, capacity: {{storage: {}}}, nodeAffinity: {{required: "
            "{{nodeSelectorTerms: [{{matchExpressions: [{{key: {}, operator: In, values: "
            "[{}]}}]}}]}}}}}}",
            size, names::kHostname, node));
  }

  PluginResult Ask(const PodBuilder& pod) const { return RunPlugin(*plugin, pod.Build(), cluster); }
  // About a new pod with one new claim.
  PluginResult AskFor(std::string_view size) {
    AddClaim("probe", size);
    return Ask(PodBuilder("probe").Mount("probe"));
  }
  std::string Book(std::string_view name, std::string_view size) {
    AddClaim(name, size);
    return BookBest(*plugin, PodBuilder(name).Mount(name).Shared(), cluster);
  }
  // Whether some node has exactly this much to give.
  bool RoomIs(int gibibytes) {
    return !AskFor(fmt::format("{}Gi", gibibytes)).scores.empty() &&
           AskFor(fmt::format("{}.001Gi", gibibytes)).scores.empty();
  }
  void Pass(absl::Duration time) { cluster.SetTime(cluster.now() + time); }

  ClusterState cluster;
  std::unique_ptr<Plugin> plugin = MakePlugin("VolumeTopology").value();
};

TEST_F(VolumeTopologyTest, ABoundVolumePinsThePodByAffinityOrZoneLabel) {
  AddClaim("data", "1Gi", "", "disk");
  const PodBuilder pod = PodBuilder("db").Mount("data");
  AddVolume("disk", "1Gi", "a2");
  EXPECT_EQ(Ask(pod).Fitting(), "a2");
  EXPECT_FALSE(Ask(pod).resolvable.at("a1"));
  NodeBuilder("bare").AddTo(cluster);
  Add("PersistentVolume", "disk", "", "labels: {topology.kubernetes.io/zone: a}");
  EXPECT_EQ(Ask(pod).Fitting(), "a1 a2 bare");
  Add("PersistentVolume", "disk", "", "labels: {failure-domain.beta.kubernetes.io/zone: b__c}");
  EXPECT_EQ(Ask(pod).Fitting(), "b1 bare");
}

TEST_F(VolumeTopologyTest, ADriverWithoutCapacityIsLimitedOnlyByAllowedTopologies) {
  AddClass("fast",
           "provisioner: other, allowedTopologies: [{matchLabelExpressions: "
           "[{key: topology.kubernetes.io/zone, values: [b]}]}]");
  EXPECT_EQ(AskFor("1Ei").Fitting(), "b1");
}

TEST_F(VolumeTopologyTest, SaysWhatIsWrongWithAClaim) {
  const auto reason = [&] { return Ask(PodBuilder("db").Mount("data")).refused["a1"]; };
  EXPECT_EQ(reason(), R"(claim "data" does not exist)");
  const std::pair<const char*, const char*> cases[] = {
      {"spec: {storageClassName: gone}", R"(names the class "gone")"},
      {"spec: {volumeName: gone}", R"(names the volume "gone")"},
      {"spec: {storageClassName: ''}", "does not wait for a pod"}};
  for (const auto& [spec, want] : cases) {
    Add("PersistentVolumeClaim", "data", spec);
    EXPECT_NE(reason().find(want), std::string::npos) << reason();
  }
}

TEST_F(VolumeTopologyTest, AddsUpAllOfAPodsClaimsEphemeralOnesToo) {
  Publish("a1", "capacity: 10Gi");
  Publish("a2", "capacity: 12Gi");
  AddClaim("data", "6Gi");
  const auto pod = ParseObject<Pod>(R"(
kind: Pod
metadata: {name: db}
spec:
  volumes:
  - {name: data, persistentVolumeClaim: {claimName: data}}
  - {name: same, persistentVolumeClaim: {claimName: data}}
  - name: tmp
    ephemeral:
      volumeClaimTemplate: {spec: {storageClassName: fast, resources: {requests: {storage: 6Gi}}}}
)");
  EXPECT_EQ(RunPlugin(*plugin, *pod, cluster).Fitting(), "a2");
  EXPECT_EQ(BookBest(*plugin, pod, cluster), "a2");
  AddClaim("db-tmp", "6Gi", "a2");
  EXPECT_EQ(AskFor("1").Fitting(), "a1");
}

TEST_F(VolumeTopologyTest, NoClaimMayExceedTheLargestVolume) {
  Publish("a1", "capacity: 100Gi, maximumVolumeSize: 5Gi");
  Publish("a2", "maximumVolumeSize: 6Gi");
  Publish("b1", "");
  EXPECT_EQ(AskFor("6Gi").Fitting(), "a2");
}

struct LonghornTest : VolumeTopologyTest {
  LonghornTest() {
    Add("CSIDriver", "driver.longhorn.io", "spec: {storageCapacity: true}");
    AddClass("fast", "provisioner: driver.longhorn.io");
    AddClaim("one", "600Gi");
    AddClaim("two", "600Gi");
  }

  PluginResult AskForBoth() const { return Ask(PodBuilder("db").Mount("one").Mount("two")); }
};

TEST_F(LonghornTest, ALoneCapacityIsTheRoomiestDiskAndBoundsEachClaim) {
  Publish("a1", "capacity: 1000Gi");
  Publish("a2", "capacity: 599Gi");
  EXPECT_EQ(AskForBoth().Fitting(), "a1");
}

TEST_F(LonghornTest, OtherPodsClaimsComeOffALoneCapacity) {
  Publish("a1", "capacity: 1000Gi");
  EXPECT_EQ(Book("p", "600Gi"), "a1");
  EXPECT_TRUE(RoomIs(400));
}

TEST_F(LonghornTest, ANodeWhereTheClaimsCertainlyFitScoresHigher) {
  Publish("a1", "capacity: 1000Gi");
  Publish("a2", "capacity: 1300Gi");
  EXPECT_EQ(AskForBoth().Scores(), "a1=0 a2=100");
}

TEST_F(LonghornTest, ACapacityBesideAMaximumVolumeSizeIsTheSumOfTheDisks) {
  Publish("a1", "capacity: 2000Gi, maximumVolumeSize: 1000Gi");
  Publish("a2", "capacity: 1000Gi, maximumVolumeSize: 1000Gi");
  Publish("b1", "capacity: 2000Gi, maximumVolumeSize: 500Gi");
  EXPECT_EQ(AskForBoth().Fitting(), "a1");
}

TEST_F(VolumeTopologyTest, FiveClaimsOf3GiOn10GiBookThree) {
  Publish("a1", "capacity: 10Gi");
  std::string booked;
  for (const char* name : {"p", "q", "r", "s", "t"}) booked += Book(name, "3Gi") + ",";
  EXPECT_EQ(booked, "a1,a1,a1,,,");
  cluster.RemovePod(Symbol("default/p"));
  EXPECT_TRUE(RoomIs(4));
}

TEST_F(VolumeTopologyTest, NodesOfAZoneDrawOnOnePool) {
  Publish("a", "capacity: 10Gi");
  EXPECT_EQ(Book("p", "6Gi"), "a1");
  EXPECT_EQ(Book("q", "6Gi"), "");
}

TEST_F(VolumeTopologyTest, AClaimCountsOnceWhicheverOfVolumeAndCapacityComesFirst) {
  Publish("a1", "capacity: 10Gi");
  Book("p", "3Gi");
  AddClaim("p", "3Gi", "a1");
  EXPECT_TRUE(RoomIs(7));
  AddClaim("p", "3Gi", "a1", "pv-p");
  EXPECT_TRUE(RoomIs(7));
  Publish("a1", "capacity: 7Gi");
  EXPECT_TRUE(RoomIs(7));

  AddClaim("q", "3Gi", "a1");
  Publish("a1", "capacity: 4Gi");
  AddClaim("q", "3Gi", "a1", "pv-q");
  EXPECT_TRUE(RoomIs(4));
}

TEST_F(VolumeTopologyTest, ACapacityThatShowsOneOfTwoVolumesLeavesTheOtherCounted) {
  Publish("a1", "capacity: 10Gi");
  for (const char* name : {"p", "q"}) {
    Book(name, "3Gi");
    AddClaim(name, "3Gi", "a1");
    AddClaim(name, "3Gi", "a1", name);
  }
  Publish("a1", "capacity: 7Gi");
  EXPECT_TRUE(RoomIs(4));
  Pass(absl::Minutes(5));  // A thin volume never shows.
  EXPECT_TRUE(RoomIs(7));
}

TEST_F(VolumeTopologyTest, ACapacityPublishedAnewShowsOlderVolumes) {
  Publish("a1", "capacity: 10Gi");
  AddClaim("p", "3Gi", "a1");
  EXPECT_TRUE(RoomIs(7));
  AddClaim("p", "3Gi", "a1", "pv-p");
  Pass(absl::Seconds(10));
  cluster.Remove(Kind::kStorageCapacity, {Symbol("default"), Symbol("a1")});
  Publish("a1", "capacity: 7Gi");
  EXPECT_TRUE(RoomIs(7));
}

TEST_F(VolumeTopologyTest, AfterARestartCountsWhatIsNewerThanTheCapacity) {
  Publish("a1", "capacity: 10Gi", "managedFields: [{time: '1970-01-01T00:59:00Z'}]");
  Add("PersistentVolume", "old", "", "creationTimestamp: '1970-01-01T00:58:00Z'");
  Add("PersistentVolume", "new", "", "creationTimestamp: '1970-01-01T00:59:30Z'");
  AddClaim("shown", "1Gi", "a1", "old");
  AddClaim("unshown", "2Gi", "a1", "new");
  AddClaim("underway", "4Gi", "a1");
  EXPECT_TRUE(RoomIs(4));
}

TEST_F(VolumeTopologyTest, AClaimBeingProvisionedPinsItsPodUntilTheProvisionerGivesUp) {
  Publish("a1", "capacity: 10Gi");
  Publish("a2", "capacity: 10Gi");
  const PodBuilder pod = PodBuilder("db").Mount("data");
  AddClaim("data", "10Gi", "a2");
  EXPECT_EQ(Ask(pod).Fitting(), "a2");
  AddClaim("data", "10Gi");
  EXPECT_EQ(Ask(pod).Fitting(), "a1 a2");
}

TEST_F(VolumeTopologyTest, AnExistingVolumeServesOneClaim) {
  AddClass("fast", "provisioner: kubernetes.io/no-provisioner");
  AddVolume("small", "1Gi", "a1");
  AddVolume("large", "5Gi", "b1");
  EXPECT_EQ(Book("p", "2Gi"), "b1");
  EXPECT_EQ(AskFor("2Gi").refused["b1"], "no free volume matches a claim");
  cluster.RemovePod(Symbol("default/p"));
  EXPECT_EQ(AskFor("2Gi").Fitting(), "b1");
}

TEST_F(VolumeTopologyTest, ScoresTheRoomLeftAgainstTheBestNode) {
  Publish("a1", "capacity: 10Gi");
  Publish("a2", "capacity: 20Gi");
  Publish("b1", "capacity: 50Gi");
  EXPECT_EQ(AskFor("10Gi").Scores(), "a1=0 a2=25 b1=100");
  plugin = MakePlugin("VolumeTopology", "prefer: LeastRoom").value();
  EXPECT_EQ(AskFor("10Gi").Scores(), "a1=100 a2=50 b1=20");
  Publish("b1", "capacity: 1Pi");  // One vast pool must not make the small ones look alike.
  EXPECT_EQ(AskFor("5Gi").Scores(), "a1=100 a2=50 b1=0");
  AddVolume("spare", "5Gi", "b1");
  EXPECT_EQ(AskFor("5Gi").Scores(), "a1=100 a2=50 b1=100");
}

TEST_F(VolumeTopologyTest, PrefersTheNodeAndThenTheZoneOfAHealthyReplica) {
  AddClaim("data", "1Gi", "", "disk");
  Add("PersistentVolume", "disk", "spec: {csi: {volumeHandle: vol}}");
  Add("Replica", "r1", "spec: {volumeName: vol, nodeID: a1, healthyAt: then}");
  Add("Replica", "r2", "spec: {volumeName: vol, nodeID: b1}");  // Still being rebuilt.
  PodBuilder pod = PodBuilder("db").Mount("data");
  EXPECT_EQ(Ask(pod).Scores(), "a1=100 a2=50 b1=0");

  AddClaim("more", "1Gi");
  for (const char* node : {"a1", "a2"}) Publish(node, "capacity: 1Gi");
  Publish("b1", "capacity: 9Gi");
  EXPECT_EQ(Ask(pod.Mount("more")).Scores(), "a1=75 a2=37 b1=25");
  Add("Replica", "r1", "spec: {volumeName: vol, nodeID: a1, healthyAt: then, failedAt: now}");
  EXPECT_EQ(Ask(pod).Scores(), "a1=0 a2=0 b1=100");
}

}  // namespace
}  // namespace berth
