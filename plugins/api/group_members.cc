#include "plugins/api/group_members.h"

namespace berth::group {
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

std::tuple<int64_t, int64_t, int64_t> RequestSize(const Pod& pod) {
  const Resources& asked = pod.request.total;
  int64_t devices = std::ssize(pod.resource_claims);
  for (const auto& [resource, amount] : asked.others) devices = SaturatingAdd(devices, amount);
  return {devices, asked.cpu, asked.memory};
}

}  // namespace berth::group
