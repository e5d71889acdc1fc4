#include "plugins/stock/stock_fixture.h"

namespace berth {
namespace {

std::string Mounts(std::initializer_list<std::string_view> claims) {
  std::string volumes;
  for (const std::string_view claim : claims)
    volumes += fmt::format("{{persistentVolumeClaim: {{claimName: {}}}}}, ", claim);
  return fmt::format("volumes: [{}]", volumes);
}

std::string ClaimDoc(std::string_view metadata, std::string_view spec,
                     std::string_view size = "1Gi") {
  return Doc("PersistentVolumeClaim", metadata,
             fmt::format("spec: {{resources: {{requests: {{storage: {}}}}}, {}}}", size, spec));
}

// A claim and its volume, of one name.
std::string BoundDocs(std::string_view name, std::string_view labels, std::string_view spec) {
  return ClaimDoc(name, fmt::format("volumeName: {}", name)) +
         Doc("PersistentVolume", fmt::format("{}, labels: {{{}}}", name, labels),
             fmt::format("spec: {{{}}}", spec));
}

std::string ClassDoc(std::string_view name, std::string_view provisioner,
                     std::string_view more = "") {
  return Doc("StorageClass", name,
             fmt::format("provisioner: {}, volumeBindingMode: WaitForFirstConsumer, {}",
                         provisioner, more));
}

std::string StorageNodes() {
  return NodeDoc("a", "topology.kubernetes.io/zone: z1") +
         NodeDoc("b", "topology.kubernetes.io/zone: z2") + NodeDoc("c");
}

TEST(VolumeBindingTest, FindsEachClaimAVolumeWithinReach) {
  const std::string on_b =
      "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: "
      "kubernetes.io/hostname, operator: In, values: [b]}]}]}}";
  const std::string objects =
      StorageNodes() + BoundDocs("bound", "", on_b) +
      ClassDoc("static", "kubernetes.io/no-provisioner") +
      Doc("PersistentVolume", "free",
          "spec: {storageClassName: static, capacity: {storage: 2Gi}, " + on_b + "}") +
      ClaimDoc("first", "storageClassName: static") +
      ClaimDoc("second", "storageClassName: static") +
      ClassDoc("zonal", "net",
               "allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, "
               "values: [z1]}]}]") +
      ClaimDoc("zonal", "storageClassName: zonal") + ClassDoc("counted", "local") +
      Doc("CSIDriver", "local", "spec: {storageCapacity: true}") +
      Doc("CSIStorageCapacity", "a",
          "storageClassName: counted, capacity: 9Gi, maximumVolumeSize: 1Gi, nodeTopology: {}") +
      Doc("CSIStorageCapacity", "c",
          "storageClassName: counted, capacity: 2Gi, nodeTopology: {matchLabels: "
          "{kubernetes.io/hostname: c}}") +
      ClaimDoc("large", "storageClassName: counted", "2Gi") +
      ClaimDoc("twin", "storageClassName: counted", "2Gi") +
      ClaimDoc("pinned, annotations: {volume.kubernetes.io/selected-node: b}",
               "storageClassName: counted") +
      ClaimDoc("now", "storageClassName: ''") + ClaimDoc("odd", "storageClassName: gone");
  ExpectCases(
      "VolumeBinding", objects,
      {{Mounts({"bound"}), "b",
        R"(claim "bound": its volume bound needs a node with kubernetes.io/hostname=b)"},
       {Mounts({"first"}), "b"},
       {Mounts({"first", "second"}), ""},
       {Mounts({"zonal"}), "a"},
       {Mounts({"large"}), "c", R"(claim "large": asks 2Gi of class counted, 1Gi free)"},
       {Mounts({"large", "twin"}), "c"},  // kube-scheduler does not add them up.
       {Mounts({"pinned"}), "b", R"(claim "pinned" is being provisioned on node b)"},
       {Mounts({"now"}), "", R"(claim "now" is not bound, and does not wait for a pod)"},
       {Mounts({"odd"}), "", R"(claim "odd" names the class "gone", which does not exist)"},
       {Mounts({"none"}), "", R"(claim "none" does not exist)"},
       {"volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: zonal}}}}]",
        "a"}});
}

TEST(VolumeZoneTest, ComparesLabelsWhereANodeHasAny) {
  const std::string objects = StorageNodes() +
                              BoundDocs("one", "topology.kubernetes.io/zone: z2", "") +
                              BoundDocs("both", "topology.kubernetes.io/zone: z1__z2", "") +
                              BoundDocs("old", "failure-domain.beta.kubernetes.io/zone: z1", "");
  ExpectCases("VolumeZone", objects,
              {{Mounts({"one"}), "b c",
                R"(claim "one": its volume one needs a node with topology.kubernetes.io/zone=z2)"},
               {Mounts({"both"}), "a b c"},
               {Mounts({"old"}), "a c"}});
}

TEST(VolumeRestrictionsTest, KeepsWritersApart) {
  const std::string read = "volumes: [{gcePersistentDisk: {pdName: d, readOnly: true}}]";
  const std::string objects = StorageNodes() + ClaimDoc("solo", "accessModes: [ReadWriteOncePod]") +
                              PodDoc("holder", "b", Mounts({"solo"})) + PodDoc("reader", "a", read);
  ExpectCases(
      "VolumeRestrictions", objects,
      {{Mounts({"solo"}), "",
        R"(claim "solo" is ReadWriteOncePod, and another pod has it: default/holder on node b)"},
       {read, "a b c"},
       {"volumes: [{gcePersistentDisk: {pdName: d}}]", "b c",
        "the gcePersistentDisk volume d is in use: default/reader on node a"}});
}

TEST(NodeVolumeLimitsTest, CountsMountedAndStillAttachedVolumes) {
  const std::string limit = "spec: {drivers: [{name: ebs.csi.aws.com, allocatable: {count: 1}}]}";
  const std::string objects =
      StorageNodes() + Doc("CSINode", "a", limit) + Doc("CSINode", "b", limit) +
      BoundDocs("used", "", "csi: {driver: ebs.csi.aws.com, volumeHandle: u}") +
      BoundDocs("left", "", "csi: {driver: ebs.csi.aws.com, volumeHandle: l}") +
      BoundDocs("other", "", "csi: {driver: other, volumeHandle: o}") +
      PodDoc("user", "a", Mounts({"used"})) +
      Doc("VolumeAttachment", "x",
          "spec: {attacher: ebs.csi.aws.com, nodeName: b, source: {persistentVolumeName: left}}") +
      ClassDoc("old", "kubernetes.io/aws-ebs") + ClaimDoc("new", "storageClassName: old");
  ExpectCases(
      "NodeVolumeLimits", objects,
      {{Mounts({"used"}), "a c"},
       {Mounts({"other"}), "a b c"},
       {Mounts({"new"}), "c", "ebs.csi.aws.com: asks for 1 volume, 1 attached of 1 allowed"},
       {"volumes: [{awsElasticBlockStore: {volumeID: e}}]", "c"}});
}

TEST(NodeVolumeLimitsTest, PassesOverAttachmentsOfOtherThanCsiVolumes) {
  for (const char* source : {"nfs: {path: /}", "awsElasticBlockStore: {volumeID: old}"}) {
    ExpectCases("NodeVolumeLimits",
                NodeDoc("a") + BoundDocs("left", "", source) +
                    Doc("CSINode", "a",
                        "spec: {drivers: [{name: ebs.csi.aws.com, allocatable: {count: 1}}]}") +
                    Doc("VolumeAttachment", "x",
                        "spec: {attacher: ebs.csi.aws.com, nodeName: a, source: "
                        "{persistentVolumeName: left}}"),
                {{"volumes: [{awsElasticBlockStore: {volumeID: e}}]", "a"}});
  }
}

TEST(VolumeRestrictionsTest, TakesOneVictimToFreeAClaimThatTwoHold) {
  ClusterState cluster;
  ApplyYaml(cluster, StorageNodes() + ClaimDoc("solo", "accessModes: [ReadWriteOncePod]") +
                         PodDoc("stays", "b", Mounts({"solo"})));
  const auto pod = ParseObject<Pod>(PodDoc("twin", "a", Mounts({"solo"})));
  const PlacedPod victim{pod, cluster.FindNode("a")};
  EXPECT_EQ(
      RunPlugin(*MakePlugin("VolumeRestrictions").value(), *pod, cluster, {&victim, 1}).Fitting(),
      "a b c");
}

TEST(VolumeRestrictionsTest, DoesNotKeepAFreeClaimForANominee) {
  ClusterState cluster;
  ApplyYaml(cluster, NodeDoc("a") + ClaimDoc("solo", "accessModes: [ReadWriteOncePod]"));
  PlaceNominee(cluster, "a", Mounts({"solo"}));
  const auto pod = ParseObject<Pod>(PodDoc("probe", "a", Mounts({"solo"})));
  EXPECT_EQ(RunPlugin(*MakePlugin("VolumeRestrictions").value(), *pod, cluster).Fitting(), "a");
}

TEST(ClaimFaultsTest, CountWithoutVolumeBinding) {
  for (const char* plugin : {"VolumeRestrictions", "NodeVolumeLimits", "VolumeZone"}) {
    ExpectCases(plugin, NodeDoc("a"), {{Mounts({"none"}), "", R"(claim "none" does not exist)"}});
  }
  ExpectCases(
      "VolumeZone",
      NodeDoc("a") + ClaimDoc("now", "storageClassName: ''") + ClaimDoc("lost", "volumeName: gone"),
      {{Mounts({"now"}), "", R"(claim "now" is not bound, and does not wait for a pod)"},
       {Mounts({"lost"}), "", R"(claim "lost" names the volume "gone", which does not exist)"}});
}

TEST(ClaimFaultsTest, AnEphemeralClaimMustBeThePodsOwn) {
  const std::string objects =
      NodeDoc("a") + ClassDoc("net", "net") +
      ClaimDoc("p-v, uid: c, ownerReferences: [{kind: Pod, name: p, uid: old, controller: true}]",
               "storageClassName: net");
  const std::string spec = "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {}}}}]";
  for (const char* plugin : {"VolumeBinding", "NodeVolumeLimits"}) {
    ExpectCases(
        plugin, objects,
        {{spec, "a", "", "", "p, uid: old"},
         {spec, "",
          R"(claim "p-v" has the name of the pod's ephemeral volume, but was not made for this pod)",
          "", "p, uid: new"}});
  }
}

}  // namespace
}  // namespace berth
