// The half of Engine that follows the cluster and the clock.
#include <absl/container/flat_hash_set.h>

#include "engine/engine.h"
#include "engine/pending_pods.h"

namespace berth {
namespace {

constexpr absl::Duration kExpiryInterval = absl::Milliseconds(100);
// kube-scheduler waits up to ten minutes for volumes between Filter and Bind.
constexpr absl::Duration kMaxAttempt = absl::Minutes(15);
constexpr size_t kRequeuesPerBatch = 32;

PodPtr AsPod(const ObjectPtr& object) { return std::static_pointer_cast<const Pod>(object); }

}  // namespace

void Engine::AdvanceTime() {
  const absl::Time now = clock_();
  cluster_.SetTime(now);
  if (now >= next_expiry_) {
    next_expiry_ = now + kExpiryInterval;
    for (const PodPtr& pod : bookings_.Expire()) annotation_sync_.MarkDirty(pod);
    absl::erase_if(attempts_, [&](const auto& a) { return now - a.second.at > kMaxAttempt; });
  }
}

void Engine::Reconfigure(Config config) {
  const MutexLock lock(mutex_);
  AdvanceTime();
  std::swap(config_, config);  // The old one is destroyed after the lock is released.
  bookings_.set_ttl(config_.booking_ttl);
  for (const auto& [key, pod] : cluster_.objects(Kind::kPod)) requeuer_.OnPod(AsPod(pod));
}

bool Engine::Serves(const Pod& pod) {
  const MutexLock lock(mutex_);
  return config_.Find(pod.scheduler_name) != nullptr;
}

void Engine::Apply(ObjectPtr object) {
  const MutexLock lock(mutex_);
  AdvanceTime();
  StoreObject(std::move(object));
}

void Engine::Remove(const Object& object) {
  const MutexLock lock(mutex_);
  AdvanceTime();
  if (const ObjectPtr stored = cluster_.Get(object.kind, object.key)) RemoveObject(stored);
  if (object.kind == Kind::kPod) ForgetPod(object.uid);
}

void Engine::Replace(Kind kind, std::vector<ObjectPtr> objects, absl::Time as_of) {
  absl::flat_hash_set<Symbol> uids;
  for (const ObjectPtr& object : objects) uids.insert(object->uid);

  const MutexLock lock(mutex_);
  AdvanceTime();
  std::vector<ObjectPtr> gone;
  for (const auto& [key, stored] : cluster_.objects(kind)) {
    if (!uids.contains(stored->uid)) gone.push_back(stored);
  }
  if (kind == Kind::kPod) {
    // A pod can be booked, and then deleted, without the watch ever having shown it.
    std::vector<Symbol> unseen;
    for (const auto& [uid, booking] : bookings_.all()) {
      if (booking.made < as_of && !uids.contains(uid)) unseen.push_back(uid);
    }
    for (const Symbol& uid : unseen) ForgetPod(uid);
  }
  for (const ObjectPtr& object : gone) RemoveObject(object);
  for (ObjectPtr& object : objects) {
    const ObjectPtr stored = cluster_.Get(kind, object->key);
    if (!stored || stored->version != object->version) StoreObject(std::move(object));
  }
}

void Engine::StoreObject(ObjectPtr object) {
  const ObjectPtr before = cluster_.Get(object->kind, object->key);
  if (object->kind == Kind::kNode) {
    annotation_sync_.NodeChanged(static_cast<const Node*>(before.get()), object->As<Node>());
  } else if (object->kind == Kind::kPod) {
    const PodPtr pod = AsPod(object);
    if (before && before->uid != pod->uid) ForgetPod(before->uid);
    if (!pod->node_name.empty()) bookings_.Confirm(pod->uid);
    if (!pod->node_name.empty() || pod->deleting || pod->finished) ForgetPod(pod->uid);
    requeuer_.OnPod(pod);
    annotation_sync_.PodChanged(AsPod(before), pod);
  }
  cluster_.Apply(std::move(object));
}

void Engine::RemoveObject(const ObjectPtr& object) {
  if (object->kind == Kind::kNode) {
    annotation_sync_.NodeChanged(object->As<Node>(), nullptr);
  } else if (object->kind == Kind::kPod) {
    ForgetPod(object->uid);
    annotation_sync_.PodChanged(AsPod(object), nullptr);
  }
  cluster_.Remove(object->kind, object->key);
}

void Engine::ForgetPod(const Symbol& uid) {
  if (const Booking* booking = bookings_.Find(uid)) annotation_sync_.MarkDirty(booking->pod);
  bookings_.Release(uid);
  attempts_.erase(uid);
  requeuer_.Forget(uid);
}

PodPtr Engine::FindPod(const ObjectKey& key, const Symbol& uid) {
  const MutexLock lock(mutex_);
  AdvanceTime();
  PodPtr watched = cluster_.Get<Pod>(key);
  if (watched && !uid.empty() && watched->uid != uid) watched = nullptr;
  // kube-scheduler sends a pod without its managedFields, so Filter may have read all of it.
  if (watched && (watched->unreadable.empty() || uid.empty())) return watched;
  const auto attempt =
      uid.empty()
          ? std::ranges::find(attempts_, key, [](const auto& a) { return a.second.pod->key; })
          : attempts_.find(uid);
  const bool found = attempt != attempts_.end() && attempt->second.pod->key == key;
  return found ? attempt->second.pod : watched;
}

Requeuer::Batch Engine::NextRequeues() {
  const MutexLock lock(mutex_);
  AdvanceTime();
  const Requeuer::DuePods due = requeuer_.FindDue(kRequeuesPerBatch);
  std::vector<std::shared_ptr<const RemoteResults>> remote_results;
  remote_results.reserve(due.pods.size());
  for (const PodPtr& pod : due.pods)
    remote_results.push_back(CallRemotePlugins({.pod = pod, .every_node = true}));
  return requeuer_.Run(due, remote_results);
}

std::optional<std::vector<AnnotationPatch>> Engine::NextPatches() {
  const MutexLock lock(mutex_);
  AdvanceTime();
  return annotation_sync_.Next();
}

void Engine::PatchFailed(const ObjectKey& pod) {
  const MutexLock lock(mutex_);
  AdvanceTime();
  if (const PodPtr current = cluster_.Get<Pod>(pod)) annotation_sync_.MarkDirty(current);
}

size_t Engine::CountBookings() {
  const MutexLock lock(mutex_);
  AdvanceTime();
  return bookings_.all().size();
}

std::vector<std::pair<Symbol, int64_t>> Engine::CountPending() {
  const MutexLock lock(mutex_);
  AdvanceTime();
  const auto& pending = cluster_.Track<PendingPodCounts>();
  std::vector<std::pair<Symbol, int64_t>> counts;
  counts.reserve(config_.profiles.size());
  for (const Profile& profile : config_.profiles)
    counts.emplace_back(profile.scheduler_name, pending.Of(profile.scheduler_name));
  return counts;
}

}  // namespace berth
