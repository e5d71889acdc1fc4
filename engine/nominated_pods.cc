#include "engine/nominated_pods.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace berth {
namespace {

class Nominations final : public Tracker {
 public:
  explicit Nominations(const ClusterView& cluster) {
    cluster.ForEach<Pod>([this](const Pod& pod) { ObjectChanged(Kind::kPod, nullptr, &pod); });
  }

  const absl::flat_hash_set<ObjectKey>& keys() const { return keys_; }

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override {
    if (kind != Kind::kPod) return;
    if (before != nullptr) keys_.erase(before->key);
    const auto* pod = static_cast<const Pod*>(after);
    if (pod != nullptr && pod->node_name.empty() && !pod->nominated_node.empty() && !pod->finished)
      keys_.insert(pod->key);
  }

 private:
  absl::flat_hash_set<ObjectKey> keys_;
};

}  // namespace

NominatedPods::NominatedPods(const Pod& pod, const ClusterView& cluster) {
  for (const ObjectKey& key : cluster.Track<Nominations>().keys()) {
    auto nominee = std::make_shared<Pod>(*cluster.Find<Pod>(key));
    const NodeInfo* node = cluster.FindNode(nominee->nominated_node.view());
    if (key == pod.key || nominee->priority < pod.priority || node == nullptr) continue;
    nominee->stored = true;
    nominee->scheduled_at = cluster.now();  // It holds room, but no volume is set aside for it.
    by_node_[node].push_back(std::move(nominee));
  }
  for (auto& [node, pods] : by_node_) std::ranges::sort(pods, {}, &Pod::key);
}

}  // namespace berth
