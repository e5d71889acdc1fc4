#include "federation/reconcile/store.h"

#include <algorithm>

#include "base/text.h"

namespace berth::federation {
namespace {

// How long to wait for the watch to show a write, or the change that it conflicted with.
constexpr absl::Duration kWatchWait = absl::Seconds(10);
constexpr absl::Duration kStaleWait = absl::Seconds(1);
constexpr absl::Duration kFirstRetry = absl::Milliseconds(250);
constexpr absl::Duration kMaxRetry = absl::Seconds(15);
// A failed write that is not tried again in this time is no longer wanted.
constexpr absl::Duration kFailureRetention = absl::Minutes(1);

}  // namespace

std::ranges::subrange<Store::Objects::const_iterator> Store::In(const Symbol& ns) const {
  return {objects_.lower_bound({{ns}}), objects_.lower_bound({{Symbol(ns.str() + '\0')}})};
}

UnstructuredPtr Store::Find(const ObjectId& id) const {
  const auto found = objects_.find(id);
  return found != objects_.end() ? found->second : nullptr;
}

UnstructuredPtr Store::FindByUid(const Symbol& ns, const Symbol& uid) const {
  for (const auto& [id, object] : In(ns)) {
    if (object->uid == uid) return object;
  }
  return nullptr;
}

std::string Store::VersionOf(const ObjectId& id) const {
  const UnstructuredPtr object = Find(id);
  return object ? object->version : "";
}

UnstructuredPtr Store::Set(const ObjectId& id, UnstructuredPtr object) {
  UnstructuredPtr before = Find(id);
  if (!before || !object || before->content != object->content) up_to_date_.erase(id);
  if (object) {
    objects_[id] = std::move(object);
  } else {
    objects_.erase(id);
  }
  const auto found = attempts_.find(id);
  if (found == attempts_.end()) return before;
  const Attempt& attempt = found->second;
  if (!attempt.in_flight && !attempt.outcome.failed() && attempt.base_version != VersionOf(id))
    attempts_.erase(found);
  return before;
}

Store::Objects Store::ChangesTo(const Symbol& kind, std::span<const ObjectPtr> objects) const {
  Objects changes;
  for (const auto& [id, object] : objects_) {
    if (id.kind == kind) changes[id] = nullptr;
  }
  for (const ObjectPtr& object : objects)
    changes[{object->key, kind}] = std::static_pointer_cast<const Unstructured>(object);
  return changes;
}

ApiKind Store::KindNamed(const Symbol& name) const {
  const auto found = kinds_.find(name);
  return found != kinds_.end() ? found->second->api() : *FindHubKind(name.view());
}

bool Store::Send(Write write, absl::Time now) {
  const uint64_t body_hash = StableHash(write.body);
  const auto [entry, is_first] = attempts_.try_emplace(write.id);
  Attempt& attempt = entry->second;
  const bool waits =
      now < attempt.until && (!attempt.outcome.failed() || attempt.body_hash == body_hash);
  if (!is_first && (attempt.in_flight || waits)) return false;
  write.base_version = VersionOf(write.id);
  if (const auto kind = kinds_.find(write.id.kind); kind != kinds_.end()) write.kind = kind->second;
  // An earlier scale-down whose reply was lost may still be stored.
  attempt.scales_down = write.removal || (!is_first && MayBeScalingDown(write.id));
  attempt.verb = write.verb;
  attempt.body_hash = body_hash;
  attempt.base_version = write.base_version;
  attempt.in_flight = true;
  ++in_flight_;
  attempt.due = false;
  queued_.push_back(std::move(write));
  return true;
}

void Store::Finish(const ObjectId& id, WriteOutcome outcome, absl::Time now) {
  const auto found = attempts_.find(id);
  if (found == attempts_.end()) return;
  Attempt& attempt = found->second;
  in_flight_ -= std::exchange(attempt.in_flight, false) ? 1 : 0;
  attempt.outcome = std::move(outcome);
  const bool moved_on = attempt.base_version != VersionOf(id);
  const bool unchanged = attempt.outcome.result == WriteOutcome::Result::kUnchanged;
  if (attempt.outcome.failed()) {
    attempt.until =
        now + std::min(kFirstRetry * (1 << std::min(attempt.failures++, 10)), kMaxRetry);
  } else if (moved_on || (unchanged && attempt.verb == Write::Verb::kApply)) {
    // The apply changed nothing, so any difference from the manifest comes from admission.
    if (!moved_on) MarkUpToDate(id);
    attempts_.erase(found);
  } else {
    attempt.until =
        now + (attempt.outcome.result == WriteOutcome::Result::kStale ? kStaleWait : kWatchWait);
  }
}

void Store::AbandonWrites() {
  queued_.clear();
  attempts_.clear();
  in_flight_ = 0;
}

std::vector<ObjectId> Store::TakeDue(absl::Time now) {
  std::vector<ObjectId> due;
  for (auto& [id, attempt] : attempts_) {
    if (!attempt.in_flight && attempt.until <= now && !std::exchange(attempt.due, true))
      due.push_back(id);
  }
  std::erase_if(attempts_, [&](const auto& entry) {
    const bool expired = entry.second.due && entry.second.until + kFailureRetention < now;
    // A deletion may be waiting to see whether the write was stored.
    if (expired && HasUnseenWrite(entry.first)) due.push_back(entry.first);
    return expired;
  });
  return due;
}

const Notice* Store::LastFailure(const ObjectId& id) const {
  const auto found = attempts_.find(id);
  return found != attempts_.end() && found->second.outcome.failed() ? &found->second.outcome.fault
                                                                    : nullptr;
}

bool Store::IsWriting(const ObjectId& id) const {
  const auto found = attempts_.find(id);
  return found != attempts_.end() && found->second.in_flight;
}

bool Store::HasUnseenWrite(const ObjectId& id) const {
  const auto found = attempts_.find(id);
  if (found == attempts_.end()) return false;
  const Attempt& attempt = found->second;
  const WriteOutcome::Result result = attempt.outcome.result;
  return attempt.base_version == VersionOf(id) &&
         (attempt.in_flight || result == WriteOutcome::Result::kChanged ||
          result == WriteOutcome::Result::kUnknown);
}

bool Store::HasUnseenWorkloadWriteIn(const Symbol& ns) const {
  for (auto entry = attempts_.lower_bound({{ns}});
       entry != attempts_.end() && entry->first.key.ns == ns; ++entry) {
    if (SendOrderOf(entry->first.kind) == SendOrder::kWorkload && HasUnseenWrite(entry->first))
      return true;
  }
  return false;
}

bool Store::MayBeScalingDown(const ObjectId& id) const {
  return HasUnseenWrite(id) && attempts_.at(id).scales_down;
}

}  // namespace berth::federation
