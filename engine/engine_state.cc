// The part of Engine that follows the cluster and the clock.
#include <absl/container/flat_hash_set.h>

#include "engine/engine.h"
#include "engine/pending_pods.h"

namespace berth {
namespace {

constexpr absl::Duration kExpiryInterval = absl::Milliseconds(100);
// kube-scheduler waits up to ten minutes for volumes between Filter and Bind.
constexpr absl::Duration kMaxAttempt = absl::Minutes(15);
// How long the requeuer holds the mutex, give or take one check.
constexpr absl::Duration kRequeueSlice = absl::Milliseconds(2);
// Twice the time in which a standby kube-scheduler takes over.
constexpr absl::Duration kStandbyMemory = absl::Seconds(30);

PodPtr AsPod(const ObjectPtr& object) { return std::static_pointer_cast<const Pod>(object); }

// False for a heartbeat.
bool MayTakeMorePods(const Node* before, const Node& after) {
  return before == nullptr || before->labels != after.labels ||
         before->annotations != after.annotations || before->taints != after.taints ||
         before->unschedulable != after.unschedulable || before->allocatable != after.allocatable ||
         before->unreadable != after.unreadable;
}

}  // namespace

void Engine::AdvanceTime() {
  const absl::Time now = clock_();
  cluster_.SetTime(now);
  if (now >= next_expiry_) {
    next_expiry_ = now + kExpiryInterval;
    for (const PodPtr& pod : bookings_.Expire()) annotation_sync_.MarkDirty(pod);
    absl::erase_if(attempts_, [&](const auto& a) { return now - a.second.at > kMaxAttempt; });
    absl::erase_if(failures_, [&](const auto& failure) { return failure.second.until <= now; });
    reservations_.Expire();
    moves_.Expire();
  }
  NotifyBarriers();
}

void Engine::Reconfigure(Config config) {
  const MutexLock lock(mutex_);
  AdvanceTime();
  std::swap(config_, config);  // The old one is destroyed after the lock is released.
  bookings_.set_ttl(config_.booking_ttl);
  failures_.clear();
  cache_.Clear();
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
      if (booking.made < as_of && !uids.contains(uid) && !moves_.Books(uid)) unseen.push_back(uid);
    }
    for (const Symbol& uid : unseen) ForgetPod(uid);
  }
  for (const ObjectPtr& object : gone) RemoveObject(object);
  for (ObjectPtr& object : objects) {
    const ObjectPtr stored = cluster_.Get(kind, object->key);
    if (!stored || stored->version != object->version) StoreObject(std::move(object));
  }
}

bool Engine::TakesPartialObjects() {
  const MutexLock lock(mutex_);
  return std::ranges::none_of(config_.profiles, &Profile::HasRemotePlugins);
}

void Engine::StoreObject(ObjectPtr object) {
  const ObjectPtr before = cluster_.Get(object->kind, object->key);
  if (object->kind == Kind::kNode) {
    const auto* earlier = static_cast<const Node*>(before.get());
    annotation_sync_.NodeChanged(earlier, object->As<Node>());
    if (MayTakeMorePods(earlier, *object->As<Node>())) freed_.Add(object->key.name);
  } else if (object->kind == Kind::kPod) {
    OnPodChanged(AsPod(before), AsPod(object));
  } else if (object->kind == Kind::kPodGroup || object->kind == Kind::kJob) {
    failures_.clear();
  } else if (IsOfDra(object->kind)) {
    OnDeviceObjectChanged(before.get(), object.get());
  }
  cluster_.Apply(std::move(object));
}

void Engine::OnPodChanged(const PodPtr& before, const PodPtr& pod) {
  const bool bound = !pod->node_name.empty();
  if (before && before->uid != pod->uid) ForgetPod(before->uid);
  if (before && !before->node_name.empty()) {
    if (before->uid != pod->uid || (pod->finished && !before->finished))
      freed_.AddDeparture(*before);
    if (before->request != pod->request) freed_.Add(before->node_name);
  } else if (before && bound && config_.Find(pod->scheduler_name) != nullptr &&
             !attempts_.contains(pod->uid) && cluster_.now() - last_call_ > kStandbyMemory) {
    standby_until_ = cluster_.now() + kStandbyMemory;
  }
  if (bound && (!before || before->node_name.empty())) TellRemotePlugins(*pod);
  if (const Booking* booking = bound ? bookings_.Find(pod->uid) : nullptr) {
    if (booking->node != pod->node_name) freed_.Add(booking->node);
    bookings_.Confirm(pod->uid);
  }
  moves_.OnPod(pod, /*is_new=*/!before || before->uid != pod->uid);
  if (bound || pod->deleting || pod->finished) ForgetPod(pod->uid, bound);
  requeuer_.OnPod(pod);
  annotation_sync_.PodChanged(before, pod);
}

void Engine::OnCall() {
  last_call_ = cluster_.now();
  standby_until_ = absl::InfinitePast();
  requeuer_.OnCall();
}

void Engine::RemoveObject(const ObjectPtr& object) {
  if (object->kind == Kind::kNode) {
    annotation_sync_.NodeChanged(object->As<Node>(), nullptr);
  } else if (object->kind == Kind::kPod) {
    ForgetPod(object->uid);
    if (!object->As<Pod>()->node_name.empty()) freed_.AddDeparture(*object->As<Pod>());
    annotation_sync_.PodChanged(AsPod(object), nullptr);
  } else if (IsOfDra(object->kind)) {
    OnDeviceObjectChanged(object.get(), nullptr);
  }
  cluster_.Remove(object->kind, object->key);
}

void Engine::ForgetPod(const Symbol& uid, bool bound) {
  if (const Booking* booking = bookings_.Find(uid)) annotation_sync_.MarkDirty(booking->pod);
  reservations_.Forget(uid, bound);
  moves_.Forget(uid);
  NotifyBarriers();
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
  Requeuer::Batch batch;
  if (cluster_.now() < standby_until_) return batch;
  const absl::Time end = cluster_.now() + kRequeueSlice;
  while (const std::optional<Requeuer::Check> check = requeuer_.Next()) {
    requeuer_.Run(*check, *CallRemotePlugins({.pod = check->pod, .every_node = true}), batch);
    batch.more_due = clock_() >= end;
    if (batch.more_due) break;
  }
  requeuer_.AddNominations(batch);
  moves_.AddNominations(batch);
  return batch;
}

std::optional<EvictionRequest> Engine::NextEvictions() {
  const MutexLock lock(mutex_);
  AdvanceTime();
  return planner_.NextEvictions();
}

void Engine::EnableEvictions() {
  const MutexLock lock(mutex_);
  planner_.EnableEvictions();
}

bool Engine::IsEvictingFor(const ObjectKey& unit) {
  const MutexLock lock(mutex_);
  const Reservation* reservation = reservations_.Find(unit);
  return reservation != nullptr && reservation->phase == Reservation::Phase::kEvicting;
}

void Engine::EvictionsEnded(const ObjectKey& unit, EvictionOutcome outcome, const Symbol& failed) {
  const MutexLock lock(mutex_);
  AdvanceTime();
  planner_.EvictionsEnded(unit, outcome, failed);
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

size_t Engine::CountPartlyStarted() {
  const MutexLock lock(mutex_);
  return requeuer_.CountPartlyStarted();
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
