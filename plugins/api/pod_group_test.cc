#include "plugins/api/pod_group.h"

#include "kube/decode/group_kinds.h"
#include "kube/decode/yaml.h"
#include "kube/model/group_object.h"
#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"

namespace berth::group {
namespace {

class PodGroupTest : public testing::Test {
 protected:
  void Add(std::string_view api_version, std::string_view kind, std::string_view spec) {
    const Document object =
        ParseYamlFile("object", fmt::format("metadata: {{name: x}}\nspec: {}", spec)).value();
    const ApiKind* api = FindGroupKind(api_version, kind);
    cluster_.Apply(
        DecodeObject(api != nullptr ? *api : *FindApiKind(api_version, kind), object.root()));
    ASSERT_THAT(object.status(), IsOk());
  }

  // "GROUP SIZE", and the words that apply.
  std::string Read(const Pod& pod) const {
    const absl::StatusOr<PodGroupSpec> spec = PodGroupSpecOf(pod, cluster_);
    if (!spec.ok()) return Message(spec.status());
    return fmt::format("{} {}{}{}{}{}", spec->group.name, spec->size,
                       spec->within.empty() ? "" : " in ", spec->within,
                       spec->together ? " together" : "", spec->goes_first ? " first" : "");
  }
  std::string Read(const PodBuilder& pod) const { return Read(pod.Build()); }

  static PodBuilder OfJobSet(std::string_view job) {
    return PodBuilder("p")
        .Label("jobset.sigs.k8s.io/jobset-name", "x")
        .Label("jobset.sigs.k8s.io/replicatedjob-name", job)
        .Label("jobset.sigs.k8s.io/job-index", "1");
  }

  ClusterState cluster_;
};

TEST_F(PodGroupTest, AnIndexedJobRunsNoMoreThanItsCompletions) {
  Add("batch/v1", "Job", "{parallelism: 8, completions: 3}");
  PodBuilder pod = PodBuilder("p").OwnedBy("Job", "x");
  EXPECT_FALSE(HasPodGroupSpec(pod.Build()));
  EXPECT_EQ(Read(pod.Label("batch.kubernetes.io/job-completion-index", "0")), "Job/x 3");
  Add("batch/v1", "Job", "{parallelism: 8, completions: 8}\nstatus: {failedIndexes: '0,2-4'}");
  EXPECT_EQ(Read(pod), "Job/x 4");
}

TEST_F(PodGroupTest, AJobSetIsOneGroupButForLaterStagesAndExclusiveJobs) {
  Add("jobset.x-k8s.io/v1alpha2", "JobSet",
      "{replicatedJobs: [{name: lead}, {name: work, replicas: 2, template: {spec: {parallelism: "
      "4}}},"
      " {name: late, replicas: 3, dependsOn: [{name: work}]}]}");
  EXPECT_EQ(Read(OfJobSet("lead")), "JobSet/x 9");
  EXPECT_EQ(Read(OfJobSet("late")), "JobSet/x/late 3");
  PodBuilder exclusive =
      OfJobSet("work").Annotation("alpha.jobset.sigs.k8s.io/exclusive-topology", "rack");
  EXPECT_EQ(Read(exclusive), "JobSet/x/1/work 4 in rack");
  EXPECT_EQ(Read(exclusive.Annotation("batch.kubernetes.io/job-completion-index", "0")),
            "JobSet/x/1/work 4 in rack first");
}

TEST_F(PodGroupTest, KueuesTopologyIsForATemplateAndAJointStartForTheJob) {
  Add("jobset.x-k8s.io/v1alpha2", "JobSet",
      "{replicatedJobs: [{name: lead}, {name: work, replicas: 3}]}");
  const auto in_rack = [](std::string_view job) {
    return OfJobSet(job).Annotation("kueue.x-k8s.io/podset-required-topology", "rack");
  };
  EXPECT_EQ(Read(in_rack("work")), "JobSet/x/work 3 in rack");
  EXPECT_EQ(Read(in_rack("work").Annotation("berth.dev/group-start", "together")),
            "JobSet/x 4 in rack together");
  EXPECT_EQ(Read(in_rack("lead").Annotation("berth.dev/group-start", "together")),
            "JobSet/x 4 together");
}

TEST_F(PodGroupTest, EachLeaderWorkerSetReplicaIsAGroup) {
  const PodBuilder leader = PodBuilder("p")
                                .Label("leaderworkerset.sigs.k8s.io/name", "x")
                                .Label("leaderworkerset.sigs.k8s.io/group-index", "7")
                                .Label("leaderworkerset.sigs.k8s.io/worker-index", "0")
                                .Label("berth.dev/group", "all")
                                .Annotation("leaderworkerset.sigs.k8s.io/size", "4");
  EXPECT_EQ(Read(leader), "LeaderWorkerSet/x/7 4 first") << "its policy is unknown";
  Add("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "{startupPolicy: LeaderCreated}");
  EXPECT_EQ(Read(leader), "LeaderWorkerSet/x/7 4");
  Add("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "{startupPolicy: LeaderReady}");
  EXPECT_EQ(Read(leader), "LeaderWorkerSet/x/7 4 first");
}

TEST_F(PodGroupTest, KubeflowAndRayCountTheirRoles) {
  const auto role = [](std::string_view type) {
    return PodBuilder("p")
        .Label("training.kubeflow.org/job-name", "x")
        .Label("training.kubeflow.org/replica-type", type);
  };
  Add("kubeflow.org/v1", "PyTorchJob",
      "{pytorchReplicaSpecs: {Master: {}, Worker: {replicas: 3}}}");
  EXPECT_EQ(Read(role("master")), "Kubeflow job/x 4");
  Add("kubeflow.org/v2beta1", "MPIJob",
      "{launcherCreationPolicy: WaitForWorkersReady, mpiReplicaSpecs: {Launcher: {}, Worker: "
      "{replicas: 2}}}");
  EXPECT_EQ(Read(role("worker")), "Kubeflow job/x 2");
  EXPECT_EQ(Read(role("launcher")), "Kubeflow job/x/launcher 1");

  Add("ray.io/v1", "RayCluster",
      "{workerGroupSpecs: [{groupName: w, replicas: 2, numOfHosts: 4}]}");
  PodBuilder worker = PodBuilder("p").Label("ray.io/cluster", "x").Label("ray.io/group", "w");
  PodBuilder head = PodBuilder("p").Label("ray.io/cluster", "x");
  EXPECT_EQ(Read(head), "RayCluster/x 1") << "multi-host workers are groups of their own";
  EXPECT_FALSE(HasPodGroupSpec(head.Label("ray.io/node-type", "redis-cleanup").Build()));
  EXPECT_EQ(Read(worker), "RayCluster/x/w 8");
  EXPECT_EQ(Read(worker.Label("ray.io/worker-group-replica-name", "r")), "RayCluster/x/r/w 4");
}

TEST_F(PodGroupTest, APodGroupsMinimumStartsTogether) {
  const PodBuilder coscheduled = PodBuilder("p").Label("scheduling.x-k8s.io/pod-group", "x");
  EXPECT_EQ(Read(coscheduled), "PodGroup.scheduling.x-k8s.io/x 1") << "Berth may not read the kind";
  auto watched = std::make_shared<GroupObject>();
  watched->key = GroupObject::WatchedKey(GroupObject::kCoscheduling);
  cluster_.Apply(watched);
  EXPECT_EQ(Read(coscheduled), "its PodGroup x does not exist");
  Add("scheduling.x-k8s.io/v1alpha1", "PodGroup", "{minMember: 3}");
  EXPECT_EQ(Read(coscheduled), "PodGroup.scheduling.x-k8s.io/x 3 together");

  const PodBuilder of_volcano = PodBuilder("p").Annotation("scheduling.k8s.io/group-name", "x");
  Add("scheduling.volcano.sh/v1beta1", "PodGroup", "{minMember: 5, networkTopology: {mode: soft}}");
  EXPECT_EQ(Read(of_volcano), "PodGroup.scheduling.volcano.sh/x 5 together");
  Add("scheduling.volcano.sh/v1beta1", "PodGroup", "{minMember: 5, networkTopology: {mode: hard}}");
  EXPECT_THAT(Read(of_volcano), testing::HasSubstr("HyperNodes"));

  Pod upstream = PodBuilder("p").Build();
  upstream.pod_group = Symbol("x");
  Add("scheduling.k8s.io/v1alpha2", "PodGroup",
      "{schedulingPolicy: {gang: {minCount: 2}}, schedulingConstraints: {topology: [{key: "
      "rack}]}}");
  EXPECT_EQ(Read(upstream), "PodGroup.scheduling.k8s.io/x 2 in rack together");
}

TEST_F(PodGroupTest, ADomainThatKueueChoseIsLeftAlone) {
  PodBuilder pod = PodBuilder("p")
                       .Label("kueue.x-k8s.io/pod-group-name", "x")
                       .Annotation("kueue.x-k8s.io/pod-group-total-count", "6")
                       .Annotation("kueue.x-k8s.io/podset-required-topology", "rack");
  EXPECT_EQ(Read(pod), "Kueue/x 6 in rack");
  EXPECT_EQ(
      Read(pod.Annotation("kueue.x-k8s.io/workload", "w").Select("kubernetes.io/hostname", "n")),
      "Kueue/x 6");
}

TEST_F(PodGroupTest, ASizeThatWasWrittenForBerthKeepsItsMeaning) {
  EXPECT_EQ(
      Read(OfJobSet("work").OwnedBy("Job", "x-work-1").Annotation("berth.dev/group-size", "2")),
      "x-work-1 2");
}

TEST_F(PodGroupTest, NamesWhatIsWrongWithTogether) {
  EXPECT_EQ(Read(PodBuilder("p").Annotation("berth.dev/group-start", "Together")),
            R"(berth.dev/group-start: must be together, not "Together")");
  EXPECT_THAT(
      Read(PodBuilder("p").OfDeployment("web").Annotation("berth.dev/group-start", "together")),
      testing::HasSubstr("set berth.dev/group-size"));
  EXPECT_THAT(Read(OfJobSet("work").Annotation("berth.dev/group-start", "together")),
              testing::HasSubstr("does not see the JobSet x"));
}

}  // namespace
}  // namespace berth::group
