#pragma once

#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "federation/reconcile/unstructured.h"

namespace berth::federation {

// Something for the user to know, in a status and an event.
struct Notice {
  std::string reason;
  std::string message;
  Symbol cluster;
};

struct Write {
  enum class Verb : uint8_t {
    kCreate,  // By server-side apply, unless the name is taken.
    kApply,
    kPatch,
    kStatus,
    kDelete,
    kMakeNamespace,  // As kCreate, but any namespace of that name will do.
  };

  Verb verb = Verb::kApply;
  ObjectId id;
  std::string body;
  bool adopt = false;  // Takes over an object that is in the way of kCreate.
  // Why it may scale down or delete in a member, which only ScaleDownOrDelete() says. Such a write
  // depends on what was ready when it was decided, so it expires in the queue.
  std::optional<Notice> removal;
  std::vector<std::string> events;  // Posted once it has succeeded.
  std::string base_version;         // Of the object that it was decided on; set by Store.
  ServedKindPtr kind;               // Unless FindHubKind has it; set by Store.
  bool dry_run = false;             // The API server judges it, and stores nothing.
};

struct WriteOutcome {
  enum class Result : uint8_t {
    kChanged,
    kUnchanged,
    kStale,    // The object was not as we had seen it.
    kRefused,  // The write was not stored.
    kUnknown,  // It may have been stored.
  };

  Result result = Result::kChanged;
  Notice fault;
  bool adopted = false;  // A kCreate found an existing object, and adopted it.
  std::string object;    // After a dry run, as the API server would have stored it.

  bool failed() const { return result == Result::kRefused || result == Result::kUnknown; }
};

// One API server as the reconciler sees it: the objects that its watches have shown, and the writes
// that they have not shown yet. An object has at most one of those, so no decision is made twice.
class Store {
 public:
  using Objects = std::map<ObjectId, UnstructuredPtr>;

  const Objects& objects() const { return objects_; }
  std::ranges::subrange<Objects::const_iterator> In(const Symbol& ns) const;
  UnstructuredPtr Find(const ObjectId& id) const;
  UnstructuredPtr FindByUid(const Symbol& ns, const Symbol& uid) const;
  // Null deletes. Returns what was there.
  UnstructuredPtr Set(const ObjectId& id, UnstructuredPtr object);
  // Compares a new list of one kind with the store. Null means deleted.
  Objects ChangesTo(const Symbol& kind, std::span<const ObjectPtr> objects) const;

  // Makes known a kind that discovery has found.
  void AddKind(const Symbol& name, ServedKindPtr kind) { kinds_[name] = std::move(kind); }
  // For any kind of which it has an object. It points into the store.
  ApiKind KindNamed(const Symbol& name) const;
  void MarkListed(const Symbol& kind) { listed_.insert(kind); }
  bool HasListed(const Symbol& kind) const { return listed_.contains(kind); }

  // Queues it, unless an earlier write of the object is still to be seen, or the same one has just
  // failed. Returns whether it did.
  bool Send(Write write, absl::Time now);
  std::vector<Write> TakeWrites() { return std::exchange(queued_, {}); }
  void Finish(const ObjectId& id, WriteOutcome outcome, absl::Time now);
  // For a connection that has been replaced.
  void AbandonWrites();
  // The objects whose wait has just ended, or whose write is now taken not to have happened.
  std::vector<ObjectId> TakeDue(absl::Time now);

  // Why the last write of it failed. Null if it did not.
  const Notice* LastFailure(const ObjectId& id) const;
  size_t writes_in_flight() const { return in_flight_; }
  bool IsWriting(const ObjectId& id) const;
  // One that may have happened, though the watch has not shown it.
  bool HasUnseenWrite(const ObjectId& id) const;
  bool HasUnseenWorkloadWriteIn(const Symbol& ns) const;
  bool MayBeScalingDown(const ObjectId& id) const;

  // Whether the object, as it is now, is known to need no apply of the manifest that it last got.
  bool IsKnownUpToDate(const ObjectId& id) const { return up_to_date_.contains(id); }
  void MarkUpToDate(const ObjectId& id) { up_to_date_.insert(id); }

 private:
  struct Attempt {
    Write::Verb verb = Write::Verb::kApply;
    uint64_t body_hash = 0;
    std::string base_version;
    bool scales_down = false;
    bool in_flight = false;
    bool due = false;
    int failures = 0;
    absl::Time until;
    WriteOutcome outcome;
  };

  std::string VersionOf(const ObjectId& id) const;

  Objects objects_;
  std::map<Symbol, ServedKindPtr> kinds_;
  std::set<Symbol> listed_;
  std::map<ObjectId, Attempt> attempts_;
  std::set<ObjectId> up_to_date_;
  std::vector<Write> queued_;
  size_t in_flight_ = 0;
};

}  // namespace berth::federation
