#include "plugins/api/pod_group.h"

#include "base/text.h"
#include "kube/model/group_object.h"
#include "kube/model/workload.h"
#include "plugins/api/group_conventions.h"
#include "plugins/api/group_members.h"

namespace berth::group {
namespace {

constexpr int64_t kLargestGroup = 1'000'000;

bool HasBerthAnnotation(const Pod& pod) {
  return pod.annotations.Has(kSizeKey) || pod.annotations.Has(kWithinKey) ||
         pod.annotations.Has(kStartKey);
}

// A size or a group that the user wrote for Berth outranks a convention. But a LeaderWorkerSet's
// template cannot name a group for each replica.
bool FollowsConvention(const Pod& pod, const Convention& convention) {
  if (convention.source.empty()) return false;
  return convention.source == GroupObject::kLeaderWorkerSet ||
         !(pod.annotations.Has(kSizeKey) ||
           (pod.labels.Has(names::kGroup) && pod.annotations.Has(kWithinKey)));
}

ObjectKey KeyByConvention(const Pod& pod, const Convention& convention) {
  return {pod.key.ns,
          Symbol(fmt::format("{}/{}{}{}", convention.source, convention.name,
                             convention.replica.empty() ? "" : "/", convention.replica))};
}

// Returns the size, or 0 if the object does not give it.
int64_t ReadGroupObject(const GroupObject& object, const Convention& convention, const Pod& pod,
                        PodGroupSpec& spec) {
  spec.together |= object.is_minimum;
  spec.has_succeeded = object.has_succeeded;
  spec.goes_first |= convention.is_leader && object.leader_goes_first;
  if (spec.within.empty()) spec.within = object.within;
  const GroupObject::PodSet* set = object.FindSet(convention.set);
  if (set == nullptr) return object.size;
  if (!convention.replica.empty()) return set->per_replica;
  // Kueue's topology is for one template's pods, but a joint start is for the whole job.
  const Symbol& of_kueue = KueueTopologyOf(pod);
  if (!set->apart && (of_kueue.empty() || spec.together)) {
    if (set->size == 1 && spec.within == of_kueue && !pod.annotations.Has(kWithinKey))
      spec.within = {};
    return object.size;
  }
  spec.group.name = Symbol(fmt::format("{}/{}", spec.group.name, set->name));
  spec.has_succeeded &= !set->apart;
  return set->size;
}

absl::Status ReadConvention(const Pod& pod, const Convention& convention,
                            const ClusterView& cluster, PodGroupSpec& spec) {
  spec.group = KeyByConvention(pod, convention);
  if (!convention.replica.empty() && !convention.set.empty())
    spec.group.name = Symbol(fmt::format("{}/{}", spec.group.name, convention.set));
  spec.sized = true;
  spec.goes_first = convention.goes_first;
  if (spec.within.empty()) spec.within = convention.within;
  if (spec.within.empty()) spec.within = KueueTopologyOf(pod);

  int64_t size = 0;
  const auto* object =
      cluster.Find<GroupObject>(GroupObject::KeyOf(convention.source, pod.key.ns, convention.name));
  if (object != nullptr && object->unreadable.empty()) {
    size = ReadGroupObject(*object, convention, pod, spec);
    if (object->within_hyper_node && spec.within.empty())
      return absl::UnavailableError(fmt::format(
          "Berth does not read Volcano's HyperNodes; name the domain's node label in {}",
          kWithinKey));
  } else if (convention.source == Convention::kIndexedJob) {
    if (const auto* job = cluster.Find<Job>({pod.key.ns, pod.owner.name})) size = job->replicas;
  } else if (convention.IsPodGroup() &&
             cluster.Get(Kind::kPodGroup, GroupObject::WatchedKey(convention.source))) {
    return absl::UnavailableError(fmt::format("its PodGroup {} does not exist", convention.name));
  } else {
    spec.goes_first |= convention.is_leader;  // It may be one whose workers wait for it.
  }
  if (!convention.size.empty()) size = ParseInt(convention.size.view()).value_or(0);
  if (size <= 0 && spec.together && !spec.size_is_annotated) {
    return absl::UnavailableError(
        fmt::format("the group's size is unknown, as Berth does not see the {} {}; set {}",
                    convention.source, convention.name, kSizeKey));
  }
  if (size <= 0) size = cluster.Track<GroupMembers>().Count(KeyByConvention(pod, convention));
  if (!spec.size_is_annotated) spec.size = std::clamp<int64_t>(size, 1, kLargestGroup);
  return absl::OkStatus();
}

absl::StatusOr<PodGroupSpec> ReadAnnotations(const Pod& pod) {
  PodGroupSpec spec{.group = GroupOf(pod)};
  if (const Symbol* size = pod.annotations.Find(kSizeKey)) {
    spec.sized = spec.size_is_annotated = true;
    spec.size = ParseInt(size->view()).value_or(0);
    if (spec.size < 1 || spec.size > kLargestGroup) {
      return Invalid("{}: {} is not a number of pods from 1 to {}", kSizeKey, Quoted(size->view()),
                     kLargestGroup);
    }
  }
  if (const Symbol* within = pod.annotations.Find(kWithinKey)) {
    if (!IsLabelKey(within->view()))
      return Invalid("{}: {} is not a label key", kWithinKey, Quoted(within->view()));
    spec.within = *within;
  }
  if (const Symbol* start = pod.annotations.Find(kStartKey)) {
    if (*start != "together")
      return Invalid("{}: must be together, not {}", kStartKey, Quoted(start->view()));
    spec.together = true;
  }
  return spec;
}

void ReadOwner(const Pod& pod, const ClusterView& cluster, PodGroupSpec& spec) {
  const ObjectKey key{pod.key.ns, pod.owner.name};
  if (const auto* job = pod.owner.kind == "Job" ? cluster.Find<Job>(key) : nullptr)
    spec.has_succeeded |= job->has_succeeded;
  // It makes each pod only once the one before is ready.
  if (const auto* set = pod.owner.kind == "StatefulSet" ? cluster.Find<StatefulSet>(key) : nullptr)
    spec.goes_first |= !set->strategy.parallel;
}

}  // namespace

bool HasPodGroupSpec(const Pod& pod) {
  return HasBerthAnnotation(pod) || !ConventionOf(pod).source.empty();
}

ObjectKey GroupIndexKeyOf(const Pod& pod) {
  const Convention convention = ConventionOf(pod);
  return FollowsConvention(pod, convention) ? KeyByConvention(pod, convention) : GroupOf(pod);
}

absl::StatusOr<PodGroupSpec> PodGroupSpecOf(const Pod& pod, const ClusterView& cluster) {
  BERTH_ASSIGN_OR_RETURN(PodGroupSpec spec, ReadAnnotations(pod));
  const Convention convention = ConventionOf(pod);
  if (FollowsConvention(pod, convention)) {
    BERTH_RETURN_IF_ERROR(ReadConvention(pod, convention, cluster, spec));
  } else if (spec.group.name.empty() && spec.size > 1) {
    return Invalid("{}: the pod is in no group; give it the label {} or a controller", kSizeKey,
                   names::kGroup);
  } else if (spec.together && !spec.sized && !pod.labels.Has(names::kGroup)) {
    return Invalid("{}: the group's size is unknown; set {}", kStartKey, kSizeKey);
  } else {
    spec.together |= convention.IsPodGroup();
    spec.goes_first = convention.goes_first;
  }
  ReadOwner(pod, cluster, spec);
  // An Indexed Job's pods may be independent, and a Ray cluster outlives its workers.
  const bool elastic = convention.source == Convention::kIndexedJob ||
                       (convention.source == GroupObject::kRay && convention.replica.empty());
  spec.indivisible = !elastic || spec.together || !spec.within.empty() || spec.size_is_annotated;
  spec.placed_by_kueue = IsPlacedByKueue(pod);
  if (spec.placed_by_kueue) {
    spec.within = {};
  } else if (spec.together && spec.goes_first && spec.within.empty()) {
    // Otherwise the leaders of several groups could take all the room that their workers need.
    spec.within = kWholeCluster;
  }
  return spec;
}

}  // namespace berth::group
