#include "engine/annotation_sync.h"

#include <algorithm>

namespace berth {
namespace {

constexpr absl::Duration kDebounce = absl::Milliseconds(500);
constexpr absl::Duration kMaxDelay = absl::Seconds(10);

}  // namespace

void AnnotationSync::PodChanged(const PodPtr& before, const PodPtr& after) {
  if (before && after && before->uid == after->uid && before->node_name == after->node_name &&
      before->deleting == after->deleting && before->finished == after->finished &&
      before->labels == after->labels && before->annotations == after->annotations) {
    return;
  }
  if (before && !before->node_name.empty()) MarkDirty(before);
  if (after && !after->node_name.empty()) MarkDirty(after);
}

void AnnotationSync::NodeChanged(const Node* before, const Node* after) {
  if (before != nullptr && after != nullptr && before->labels == after->labels) return;
  review_all_at_ = std::min(review_all_at_, cluster_.now() + kMaxDelay);
}

void AnnotationSync::MarkDirty(const PodPtr& pod) {
  const Symbol& group = pod->labels[names::kGroup];
  if ((pod->owner.empty() && group.empty()) || config_.Find(pod->scheduler_name) == nullptr) return;
  const absl::Time now = cluster_.now();
  Dirty& dirty =
      dirty_.try_emplace({pod->key.ns, pod->owner.name, group}, Dirty{.since = now}).first->second;
  dirty.pod = pod;
  dirty.due = std::min(now + kDebounce, dirty.since + kMaxDelay);
}

std::optional<std::vector<AnnotationPatch>> AnnotationSync::Next() {
  if (review_all_at_ <= cluster_.now()) {
    review_all_at_ = absl::InfiniteFuture();
    for (const auto& [key, pod] : cluster_.objects(Kind::kPod)) {
      PodChanged(nullptr, std::static_pointer_cast<const Pod>(pod));
    }
  }
  if (due_.empty()) {
    absl::erase_if(dirty_, [&](const auto& entry) {
      if (entry.second.due > cluster_.now()) return false;
      due_.push_back(entry.second.pod);
      return true;
    });
  }
  if (due_.empty()) return std::nullopt;

  const PodPtr pod = std::move(due_.back());
  due_.pop_back();
  std::vector<AnnotationPatch> patches;
  const Profile* profile = config_.Find(pod->scheduler_name);
  if (profile == nullptr) return patches;
  for (const ProfilePlugin& plugin : profile->plugins) {
    profile->Try(plugin, [&] {
      std::ranges::move(plugin.plugin->SyncAnnotations(*pod, cluster_),
                        std::back_inserter(patches));
    });
  }
  return patches;
}

}  // namespace berth
