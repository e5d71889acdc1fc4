#include <algorithm>

#include "base/text.h"
#include "federation/policy/member.h"
#include "kube/decode/encoding.h"
#include "kube/model/workload.h"
#include "plugins/api/pod_group.h"
#include "plugins/cluster_spread/other_replicas.h"
#include "plugins/cluster_spread/spread_spec.h"
#include "plugins/gpu_locality/requests.h"
#include "plugins/testing/builders.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

namespace berth::fuzz {
namespace {

Pod Annotated(const Symbol& key, std::string_view text) {
  return PodBuilder("p").OwnedBy("ReplicaSet", "web").Annotation(key.view(), text).Build();
}

void CheckSpread(std::string_view text) {
  const absl::StatusOr<spread::Levels> levels = spread::ParseLevels(text);
  if (Refused(levels.status())) return;
  Check(spread::ParseLevels(spread::FormatLevels(*levels)) == levels, "levels read back");
  for (const auto& [key, max_skew] : *levels)
    Check(IsLabelKey(key.view()) && max_skew.value_or(1) >= 1, "a level can be met");
}

void CheckGpus(std::string_view text) {
  for (const size_t count : {size_t{1}, size_t{8}, gpu::kMaxGpus}) {
    const absl::StatusOr<gpu::GpuSet> gpus = gpu::ParseGpuList(text, count);
    if (Refused(gpus.status())) continue;
    Check(*gpus >> (count - 1) <= 1, "the GPUs in use exist");
    Check(gpu::ParseGpuList(gpu::FormatGpuList(*gpus), count) == gpus, "GPUs read back");
  }
  const absl::StatusOr<gpu::RequiredLink> wish =
      gpu::RequiredLinkOf(Annotated(names::kGpuLink, text));
  if (!Refused(wish.status()))
    Check(wish->least > gpu::kAcrossSockets, "a link asks for something");
}

void CheckGroup(std::string_view text) {
  const ClusterState cluster;
  const absl::StatusOr<group::PodGroupSpec> sized =
      group::PodGroupSpecOf(Annotated(group::kSizeKey, text), cluster);
  if (!Refused(sized.status()))
    Check(sized->size >= 1 && sized->size == ParseInt(Trim(text)), "a size is as written");
  const absl::StatusOr<group::PodGroupSpec> kept =
      group::PodGroupSpecOf(Annotated(group::kWithinKey, text), cluster);
  if (!Refused(kept.status())) Check(IsLabelKey(kept->within.view()), "a domain is a label key");
}

void CheckOtherReplicas(std::string_view text) {
  const Pod pod = Annotated(Symbol("unread"), "");
  auto owner = std::make_shared<ReplicaSet>();
  owner->key = {pod.key.ns, pod.owner.name};
  owner->annotations.Set(names::kOtherReplicas, Symbol(text));
  ClusterState cluster;
  cluster.Apply(std::move(owner));
  const std::vector<spread::ZoneCount> counts = spread::OtherReplicasOf(pod, cluster);
  Check(counts.empty() || std::ssize(counts) == std::ranges::count(text, ',') + 1,
        "all zones are read, or none");
  for (const auto& [zone, replicas] : counts)
    Check(!zone.empty() && replicas >= 0, "a zone has a name and a count");
}

void CheckHeadroom(std::string_view text) {
  if (!IsUtf8(text)) return;
  Document json;
  const Field object = ParseOwn(
      json,
      fmt::format(R"({{"metadata":{{"name":"m","annotations":{{"berth.dev/headroom":{}}}}}}})",
                  JsonString(text)));
  const auto document = federation::InputObject::FromServer("KubeFedCluster", "", object);
  federation::Problems problems;
  const federation::Member member = federation::Member::Read({*document, problems});
  if (!problems.empty()) return;
  for (const federation::Headroom& group : member.headroom)
    Check(group.nodes >= 0, "headroom is not negative");
}

}  // namespace

// The text is the value of each annotation in turn.
void FuzzAnnotations(std::string_view text) {
  CheckSpread(text);
  CheckGpus(text);
  CheckGroup(text);
  CheckOtherReplicas(text);
  CheckHeadroom(text);
}

}  // namespace berth::fuzz
