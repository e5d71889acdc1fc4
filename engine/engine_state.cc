// The half of Engine that follows the cluster and the clock.
#include <absl/container/flat_hash_set.h>

#include "engine/engine.h"
#include "engine/pending_pods.h"

namespace berth {
namespace {

constexpr absl::Duration kExpiryInterval = absl::Milliseconds(100);
// kube-scheduler waits up to ten minutes for volumes between Filter and Bind.
constexpr absl::Duration kLongestAttempt = absl::Minutes(15);
constexpr size_t kWakesPerSweep = 32;

PodPtr AsPod(const ObjectPtr& object) { return std::static_pointer_cast<const Pod>(object); }

}  // namespace

std::unique_lock<std::mutex> Engine::Enter() {
  std::unique_lock lock(mutex_);
  const absl::Time now = clock_();
  cluster_.SetTime(now);
  if (now >= next_expiry_) {
    next_expiry_ = now + kExpiryInterval;
    for (const PodPtr& pod : bookings_.Expire()) upkeep_.Touch(pod);
    absl::erase_if(attempts_, [&](const auto& a) { return now - a.second.at > kLongestAttempt; });
  }
  return lock;
}

void Engine::Reconfigure(Config config) {
  const auto lock = Enter();
  std::swap(config_, config);  // The old one ends outside the lock.
  bookings_.set_ttl(config_.booking_ttl);
  for (const auto& [key, pod] : cluster_.objects(Kind::kPod)) waker_.Observe(AsPod(pod));
}

bool Engine::Serves(const Pod& pod) {
  const std::lock_guard lock(mutex_);
  return config_.Find(pod.scheduler_name) != nullptr;
}

void Engine::Apply(ObjectPtr object) {
  const auto lock = Enter();
  Store(std::move(object));
}

void Engine::Remove(const Object& object) {
  const auto lock = Enter();
  if (const ObjectPtr stored = cluster_.Get(object.kind, object.key)) Drop(stored);
  if (object.kind == Kind::kPod) Forget(object.uid);
}

void Engine::Replace(Kind kind, std::vector<ObjectPtr> objects, absl::Time as_of) {
  absl::flat_hash_set<Symbol> uids;
  for (const ObjectPtr& object : objects) uids.insert(object->uid);

  const auto lock = Enter();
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
    for (const Symbol& uid : unseen) Forget(uid);
  }
  for (const ObjectPtr& object : gone) Drop(object);
  for (ObjectPtr& object : objects) {
    const ObjectPtr stored = cluster_.Get(kind, object->key);
    if (!stored || stored->version != object->version) Store(std::move(object));
  }
}

void Engine::Store(ObjectPtr object) {
  const ObjectPtr before = cluster_.Get(object->kind, object->key);
  if (object->kind == Kind::kNode) {
    upkeep_.NodeChanged(static_cast<const Node*>(before.get()), object->As<Node>());
  } else if (object->kind == Kind::kPod) {
    const PodPtr pod = AsPod(object);
    if (before && before->uid != pod->uid) Forget(before->uid);
    if (!pod->node_name.empty()) bookings_.Confirm(pod->uid);
    if (!pod->node_name.empty() || pod->deleting || pod->finished) Forget(pod->uid);
    waker_.Observe(pod);
    upkeep_.PodChanged(AsPod(before), pod);
  }
  cluster_.Apply(std::move(object));
}

void Engine::Drop(const ObjectPtr& object) {
  if (object->kind == Kind::kNode) {
    upkeep_.NodeChanged(object->As<Node>(), nullptr);
  } else if (object->kind == Kind::kPod) {
    Forget(object->uid);
    upkeep_.PodChanged(AsPod(object), nullptr);
  }
  cluster_.Remove(object->kind, object->key);
}

void Engine::Forget(const Symbol& uid) {
  if (const Booking* booking = bookings_.Find(uid)) upkeep_.Touch(booking->pod);
  bookings_.Release(uid);
  attempts_.erase(uid);
  waker_.Forget(uid);
}

PodPtr Engine::FindPod(const ObjectKey& key, const Symbol& uid) {
  const auto lock = Enter();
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

Waker::Sweep Engine::NextWakes() {
  auto lock = Enter();
  const Waker::Due due = waker_.FindDue(kWakesPerSweep);
  std::vector<std::shared_ptr<const Advice>> advice;
  advice.reserve(due.pods.size());
  for (const PodPtr& pod : due.pods)
    advice.push_back(Consult({.pod = pod, .every_node = true}, lock));
  return waker_.Run(due, advice);
}

std::optional<std::vector<AnnotationPatch>> Engine::NextPatches() {
  const auto lock = Enter();
  return upkeep_.Next();
}

void Engine::PatchFailed(const ObjectKey& pod) {
  const auto lock = Enter();
  if (const PodPtr current = cluster_.Get<Pod>(pod)) upkeep_.Touch(current);
}

size_t Engine::CountBookings() {
  const auto lock = Enter();
  return bookings_.all().size();
}

std::vector<std::pair<Symbol, int64_t>> Engine::CountPending() {
  const auto lock = Enter();
  const auto& pending = cluster_.Track<PendingPods>();
  std::vector<std::pair<Symbol, int64_t>> counts;
  counts.reserve(config_.profiles.size());
  for (const Profile& profile : config_.profiles)
    counts.emplace_back(profile.scheduler_name, pending.Of(profile.scheduler_name));
  return counts;
}

}  // namespace berth
