#include "engine/alike.h"

#include <algorithm>

#include "kube/model/workload.h"

namespace berth {
namespace {

// Calls `visit` with each label key by which the pod's own rules select pods.
template <typename Visit>
void ForEachSelectedKey(const Pod& pod, Visit visit) {
  const auto visit_all = [&](const std::optional<LabelSelector>& selector) {
    for (const Requirement& each :
         selector ? selector->requirements : std::span<const Requirement>())
      visit(each.key);
  };
  for (const PodAffinityTerm& term : pod.pod_affinity) visit_all(term.selector);
  for (const SpreadConstraint& constraint : pod.spread) visit_all(constraint.selector);
}

// The label keys by which a pod or a Service selects pods.
class SelectedKeys final : public Tracker {
 public:
  explicit SelectedKeys(const ClusterView& cluster) {
    for (const Kind kind : {Kind::kPod, Kind::kService}) {
      for (const auto& [key, object] : cluster.objects(kind)) Count(object.get(), 1);
    }
  }

  bool Has(const Symbol& key) const { return counts_.contains(key); }

  void ObjectChanged(Kind /*kind*/, const Object* before, const Object* after) override {
    Count(before, -1);
    Count(after, 1);
  }

 private:
  void Count(const Object* object, int change) {
    const auto count = [&](const Symbol& key) {
      counts_[key] += change;
      if (counts_[key] == 0) counts_.erase(key);
    };
    if (object == nullptr) return;
    if (const auto* pod = object->As<Pod>()) ForEachSelectedKey(*pod, count);
    if (const auto* service = object->As<Service>()) {
      for (const auto& [key, value] : service->selector) count(key);
    }
  }

  absl::flat_hash_map<Symbol, int64_t> counts_;
};

bool IsReadByBerth(const Symbol& key) {
  return key.view().starts_with("berth.dev/") || key.view().starts_with("kueue.x-k8s.io/") ||
         key == names::kPodTemplateHash || key == names::kControllerRevisionHash;
}

}  // namespace

bool AreScheduledAlike(const Pod& a, const Pod& b, const Profile& profile,
                       const ClusterView& cluster) {
  if (a.labels == b.labels || a.owner.name != b.owner.name) return a.IsScheduledLike(b);
  if (a.spec() != b.spec() || group::HasPodGroupSpec(a) || group::HasPodGroupSpec(b) ||
      !profile.HasOnlyBuiltInPlugins())
    return false;
  Pod relabelled = b;
  relabelled.labels = a.labels;
  bool alike = a.IsScheduledLike(relabelled);
  const auto differs = [&](const Symbol& key) {
    return a.labels.Has(key) != b.labels.Has(key) || a.labels[key] != b.labels[key];
  };
  ForEachSelectedKey(a, [&](const Symbol& key) { alike &= !differs(key); });
  for (const Labels* labels : {&a.labels, &b.labels}) {
    for (const auto& [key, value] : *labels)
      alike = alike &&
              (!differs(key) || (!IsReadByBerth(key) && !cluster.Track<SelectedKeys>().Has(key)));
  }
  return alike;
}

}  // namespace berth
