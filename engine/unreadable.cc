#include "engine/unreadable.h"

#include <algorithm>
#include <array>
#include <map>

#include "kube/decode/kinds.h"

namespace berth {
namespace {

constexpr std::array kKindsThatPodsDependOn = {
    Kind::kNode,         Kind::kCsiNode,    Kind::kClaim, Kind::kVolume,
    Kind::kStorageClass, Kind::kLimitRange, Kind::kQuota};

// Each may cost a pass over all pods, during which no other pod is scheduled.
constexpr size_t kMaxPodTerms = 64;

// It is nearly always empty, and a cycle then looks no further.
class UnreadableObjects final : public Tracker {
 public:
  explicit UnreadableObjects(const ClusterView& cluster) {
    for (const Kind kind : kKindsThatPodsDependOn) {
      for (const auto& [key, object] : cluster.objects(kind))
        ObjectChanged(kind, nullptr, object.get());
    }
  }

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override {
    if (before != nullptr && !before->unreadable.empty()) objects_.erase({kind, before->key});
    if (after != nullptr && !after->unreadable.empty() &&
        std::ranges::count(kKindsThatPodsDependOn, kind) > 0) {
      objects_[{kind, after->key}] = after;
    }
  }
  void PodPlaced(const Pod& pod, const NodeInfo& /*node*/) override {
    if (pod.requests_unreadable) ++pods_of_unknown_size_;
  }
  void PodRemoved(const Pod& pod, const NodeInfo& /*node*/) override {
    if (pod.requests_unreadable) --pods_of_unknown_size_;
  }

  bool empty() const { return objects_.empty() && pods_of_unknown_size_ == 0; }

  const Object* Find(Kind kind, const ObjectKey& key) const {
    const auto found = objects_.find({kind, key});
    return found != objects_.end() ? found->second : nullptr;
  }

  const Object* FirstIn(Kind kind, const Symbol& ns) const {
    const auto found = objects_.lower_bound({kind, {.ns = ns}});
    const Object* object = found != objects_.end() ? found->second : nullptr;
    return object != nullptr && object->kind == kind && object->key.ns == ns ? object : nullptr;
  }

  // What keeps it from being known whether the pod fits on the node.
  const Object* On(const NodeInfo& node, const Pod& pod) const {
    if (!node.node().unreadable.empty()) return &node.node();
    if (pods_of_unknown_size_ > 0) {
      const auto other = std::ranges::find(node.pods(), true, &Pod::requests_unreadable);
      if (other != node.pods().end()) return other->get();
    }
    if (pod.claims.empty() && pod.disks.empty()) return nullptr;
    return Find(Kind::kCsiNode, {.name = node.name()});
  }

 private:
  std::map<std::pair<Kind, ObjectKey>, const Object*> objects_;
  int64_t pods_of_unknown_size_ = 0;
};

const Object* UnreadableStorageOf(const Claim& claim, const UnreadableObjects& unreadable) {
  if (!claim.unreadable.empty()) return &claim;
  if (!claim.volume.empty()) return unreadable.Find(Kind::kVolume, {.name = claim.volume});
  if (!claim.storage_class) return nullptr;
  return unreadable.Find(Kind::kStorageClass, {.name = *claim.storage_class});
}

const Object* UnreadableDependencyOf(const Pod& pod, const ClusterView& cluster) {
  const auto& unreadable = cluster.Track<UnreadableObjects>();
  if (unreadable.empty()) return nullptr;
  for (const PodClaim& use : pod.claims) {
    const auto* claim = cluster.Find<Claim>({pod.key.ns, use.name});
    if (claim == nullptr) claim = use.ephemeral.get();
    if (claim == nullptr) continue;
    if (const Object* object = UnreadableStorageOf(*claim, unreadable)) return object;
  }
  if (pod.stored) return nullptr;  // It has been admitted.
  const Object* range = unreadable.FirstIn(Kind::kLimitRange, pod.key.ns);
  return range != nullptr ? range : unreadable.FirstIn(Kind::kQuota, pod.key.ns);
}

std::string NotJudgedFor(const Object& object) {
  return fmt::format("not judged: Berth cannot read {} {}: {}", ApiKindOf(object.kind).name,
                     object.key.ToString(), object.unreadable);
}

}  // namespace

const ProfilePlugin& UnreadablePlugin() {
  // As a stock plugin's, its refusal does not claim that kube-scheduler's own filters would pass.
  static const ProfilePlugin kPlugin{.name = Symbol("Unreadable"), .origin = Origin::kStock};
  return kPlugin;
}

std::optional<std::string> WhyNotJudged(const Pod& pod, const ClusterView& cluster) {
  if (!pod.unreadable.empty())
    return fmt::format("not judged: Berth cannot read the pod: {}", pod.unreadable);
  if (pod.pod_affinity.size() + pod.spread.size() > kMaxPodTerms) {
    return fmt::format("not judged: the pod has over {} pod affinity terms and spread constraints",
                       kMaxPodTerms);
  }
  if (const Object* object = UnreadableDependencyOf(pod, cluster)) return NotJudgedFor(*object);
  return std::nullopt;
}

Stages RefuseUnreadableNodes(const Pod& pod, const ClusterView& cluster) {
  static constexpr std::string_view kCause =
      "not judged: Berth cannot read all of the node's state";
  const auto& unreadable = cluster.Track<UnreadableObjects>();
  if (unreadable.empty()) return {};
  return {.filter = EachNode([&pod, &unreadable](const NodeInfo& node) {
            return unreadable.On(node, pod) != nullptr ? Verdict::Unresolvable(kCause)
                                                       : Verdict::Fits();
          }),
          .explain =
              [&pod, &unreadable](const NodeInfo& node) {
                return Findings{{std::string(kCause), NotJudgedFor(*unreadable.On(node, pod))}};
              },
          .room = AnyNumber,
          .filter_is_local = true};
}

}  // namespace berth
