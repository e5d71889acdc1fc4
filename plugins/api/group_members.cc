#include "plugins/api/group_members.h"

#include "kube/model/devices.h"

namespace berth::group {
namespace {

// By each request's first alternative. One, if the claim is not known.
int64_t CountDevices(const ResourceClaimRef& ref, const Pod& pod, const ClusterView& cluster) {
  const auto* claim = cluster.Find<dra::ResourceClaim>({pod.key.ns, ref.claim});
  const auto* from = cluster.Find<dra::ResourceClaimTemplate>({pod.key.ns, ref.claim_template});
  if (claim == nullptr && from == nullptr) return 1;
  int64_t count = 0;
  for (const std::vector<dra::Request>& alternatives :
       (claim != nullptr ? claim->spec : from->spec)->requests)
    count += alternatives[0].all ? int64_t{dra::ResourceClaim::kMaxDevices} : alternatives[0].count;
  return count;
}

}  // namespace
namespace {

const Pod* AsLiveMember(const Object* object) {
  const auto* pod = static_cast<const Pod*>(object);
  return pod != nullptr && !pod->finished && !pod->deleting && HasPodGroupSpec(*pod) ? pod
                                                                                     : nullptr;
}

}  // namespace

GroupMembers::GroupMembers(const ClusterView& cluster) : cluster_(cluster) {
  cluster.ForEach<Pod>([this](const Pod& pod) { ObjectChanged(Kind::kPod, nullptr, &pod); });
}

void GroupMembers::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  if (kind != Kind::kPod) return;
  if (const Pod* pod = AsLiveMember(before)) {
    const auto entry = by_key_.find(GroupIndexKeyOf(*pod));
    if (entry != by_key_.end() && entry->second.erase(pod) > 0 && entry->second.empty())
      by_key_.erase(entry);
  }
  if (const Pod* pod = AsLiveMember(after)) by_key_[GroupIndexKeyOf(*pod)].insert(pod);
}

int64_t GroupMembers::Count(const ObjectKey& index_key) const {
  const auto found = by_key_.find(index_key);
  return found != by_key_.end() ? std::ssize(found->second) : 0;
}

std::vector<Member> GroupMembers::OthersOf(const Pod& pod, const PodGroupSpec& spec) const {
  std::vector<Member> members;
  const auto found = by_key_.find(GroupIndexKeyOf(pod));
  if (found == by_key_.end() || spec.group.name.empty()) return members;
  for (const Pod* other : found->second) {
    if (other->key == pod.key) continue;
    absl::StatusOr<PodGroupSpec> its = PodGroupSpecOf(*other, cluster_);
    if (its.ok() && its->group == spec.group)
      members.push_back({cluster_.Get<Pod>(other->key), *std::move(its)});
  }
  return members;
}

std::tuple<int64_t, int64_t, int64_t> RequestSize(const Pod& pod, const ClusterView& cluster) {
  const Resources& asked = pod.request.total;
  int64_t devices = 0;
  for (const ResourceClaimRef& ref : pod.resource_claims)
    devices += CountDevices(ref, pod, cluster);
  for (const auto& [resource, amount] : asked.others) devices = SaturatingAdd(devices, amount);
  return {devices, asked.cpu, asked.memory};
}

}  // namespace berth::group
