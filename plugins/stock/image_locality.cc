#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "plugins/api/registry.h"

namespace berth {
namespace {

// Which nodes hold each image.
class Images final : public HistoryTracker {
 public:
  struct Image {
    int64_t bytes = 0;  // As the first node to hold it reported.
    absl::flat_hash_set<Symbol> nodes;
  };

  explicit Images(const ClusterView& cluster) {
    for (const NodeInfo* node : cluster.nodes()) ObjectChanged(Kind::kNode, nullptr, &node->node());
  }

  const Image* Find(const Symbol& name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? &found->second : nullptr;
  }

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override {
    if (kind != Kind::kNode) return;
    if (before != nullptr)
      Remove(static_cast<const Node&>(*before), static_cast<const Node*>(after));
    if (after == nullptr) return;
    for (const auto& [name, bytes] : static_cast<const Node&>(*after).images) {
      by_name_.try_emplace(name, Image{bytes}).first->second.nodes.insert(after->key.name);
    }
  }

 private:
  void Remove(const Node& node, const Node* next) {
    for (const auto& [name, bytes] : node.images) {
      Image& image = by_name_[name];
      image.nodes.erase(node.name());
      if (!image.nodes.empty()) continue;
      // The size has just been restored, and may be that of a node which is long gone.
      if (undoing() && next != nullptr &&
          std::ranges::count(next->images, name, [](const auto& held) { return held.first; }) > 0)
        continue;
      OnUndo([this, key = name, size = image.bytes] { by_name_[key].bytes = size; });
      by_name_.erase(name);
    }
  }

  absl::flat_hash_map<Symbol, Image> by_name_;
};

absl::StatusOr<Stages> PrepareImageLocality(const CycleInput& input) {
  constexpr int64_t kLeastBytes = int64_t{23} << 20;
  constexpr int64_t kMaxBytesEach = int64_t{1000} << 20;
  if (input.pod.images.empty()) return WithoutPodState({});
  // Scaled by the share of nodes that have it, so that a few nodes do not attract every pod.
  std::vector<std::pair<const Images::Image*, int64_t>> held;
  for (const Symbol& name : input.pod.images) {
    const Images::Image* image = input.cluster.Track<Images>().Find(name);
    if (image == nullptr) continue;
    const double share = static_cast<double>(image->nodes.size()) /
                         static_cast<double>(input.cluster.nodes().size());
    const auto bytes = static_cast<double>(std::min(image->bytes, kMaxAmount / 2));
    held.emplace_back(image, static_cast<int64_t>(bytes * share));
  }
  const int64_t most = kMaxBytesEach * std::ssize(input.pod.images);
  if (held.empty()) {
    return WithoutPodState(
        {.score = EachNode([](const NodeInfo&) { return int64_t{0}; }), .score_is_local = true});
  }
  const auto score = [held = std::move(held), most](const NodeInfo& node) {
    int64_t sum = 0;
    for (const auto& [image, bytes] : held) {
      if (image->nodes.contains(node.name())) sum = SaturatingAdd(sum, bytes);
    }
    return sum <= kLeastBytes
               ? 0
               : ShareOf(std::min(sum, most) - kLeastBytes, most - kLeastBytes, kMaxScore);
  };
  // It is not called local, so that a pull on one node does not outdate the results of all.
  return WithoutPodState(
      {.score = EachNode(score), .classify = [score](const NodeInfo& node, NodeClass& node_class) {
         node_class.push_back(score(node));
       }});
}

BERTH_REGISTER_PLUGIN_TYPE("ImageLocality", PluginType::Of(PrepareImageLocality, Origin::kStock));

}  // namespace
}  // namespace berth
