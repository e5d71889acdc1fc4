#include "host/kind_watch.h"

#include "base/clock.h"
#include "base/mutex.h"
#include "host/watched_objects.h"
#include "kube/client/discovery.h"
#include "kube/client/informers.h"

namespace berth {
namespace {

constexpr absl::Duration kPublishInterval = absl::Milliseconds(100);
// How long the last objects are used while the watch is broken.
constexpr absl::Duration kMaxWatchAge = absl::Seconds(30);

absl::StatusOr<ServedKindPtr> FindWatchedKind(const Client& client, const Watch& watch) {
  const std::string version(VersionWithoutGroup(watch.api_version));
  BERTH_ASSIGN_OR_RETURN(ServedKindPtr kind, DiscoverKind(client, GroupOfVersion(watch.api_version),
                                                          version, watch.kind));
  // Its fields may be elsewhere in another version.
  if (kind->version != version)
    return Invalid("the API server has it as {}, not {}", kind->version, version);
  if (!kind->namespaced && !watch.ns.empty())
    return Invalid("it has no namespaces, and the plugin asks for those in {}", watch.ns);
  return kind;
}

// A role that lists resourceNames allows only a request that selects the name.
ListOptions ListOptionsOf(const Watch& watch) {
  return {Symbol(watch.ns), watch.label_selector,
          watch.name.empty() ? "" : "metadata.name=" + watch.name};
}

// A kind's decoder cannot know the watch, so the sink cuts the object to its fields.
struct UncutObject : Object {
  std::string json;
};

std::shared_ptr<Object> DecodeUncut(const Field& object, Object metadata) {
  return std::make_shared<UncutObject>(UncutObject{std::move(metadata), object.ToJson()});
}

class WatchedSink final : public ObjectSink {
 public:
  explicit WatchedSink(const Watch& watch) : watch_(watch) { objects_.key = watch.key(); }

  void Apply(ObjectPtr object) override {
    std::shared_ptr<const WatchedObject> watched = Cut(*object);
    const MutexLock lock(mutex_);
    if (watched) objects_.by_key[object->key] = std::move(watched);
    changed_ = true;
  }
  void Remove(const Object& object) override {
    const MutexLock lock(mutex_);
    objects_.by_key.erase(object.key);
    changed_ = true;
  }
  void Replace(Kind /*kind*/, std::vector<ObjectPtr> objects, absl::Time /*as_of*/) override {
    decltype(WatchedObjects::by_key) by_key;
    for (const ObjectPtr& object : objects) {
      if (auto watched = Cut(*object)) by_key[object->key] = std::move(watched);
    }
    const MutexLock lock(mutex_);
    objects_.by_key.swap(by_key);
    changed_ = true;
  }
  void Clear(Kind /*kind*/, absl::Time /*as_of*/) override { refused_ = true; }

  bool refused() const { return refused_; }
  // Null if nothing has changed since the last call.
  ObjectPtr TakeChanged() {
    const MutexLock lock(mutex_);
    return std::exchange(changed_, false) ? std::make_shared<WatchedObjects>(objects_) : nullptr;
  }

 private:
  std::shared_ptr<const WatchedObject> Cut(const Object& object) {
    const auto root = document_.ParseAnyDepth(static_cast<const UncutObject&>(object).json);
    return root.ok() ? DecodeWatched(watch_, *root) : nullptr;
  }

  const Watch& watch_;
  Document document_;
  std::atomic<bool> refused_ = false;
  Mutex mutex_;
  WatchedObjects objects_ ABSL_GUARDED_BY(mutex_);
  bool changed_ ABSL_GUARDED_BY(mutex_) = false;
};

absl::Status FollowKind(const Client& client, const Watch& watch, const std::stop_token& stop,
                        const std::function<void(ObjectPtr)>& changed) {
  BERTH_ASSIGN_OR_RETURN(const ServedKindPtr served, FindWatchedKind(client, watch));
  ApiKind kind = served->api();
  kind.optional = true;
  kind.decode = DecodeUncut;
  const ListOptions options = ListOptionsOf(watch);
  // An informer would log the API server's reason, but not return it.
  BERTH_RETURN_IF_ERROR(client.GetText(options.PathOf(kind) + "&limit=1").status());

  WatchedSink sink(watch);
  const Informers::Feed feed{&kind, &sink, options};
  const Informers informers(client, {&feed, 1}, kMaxWatchAge);
  absl::Time working_at = SteadyNow();
  while (SleepFor(kPublishInterval, stop)) {
    if (sink.refused())
      return absl::UnavailableError("the API server has dropped it, or forbids a watch of it");
    if (ObjectPtr objects = sink.TakeChanged()) changed(std::move(objects));
    if (informers.Unavailable().empty()) working_at = SteadyNow();
    if (SteadyNow() - working_at > kMaxWatchAge)
      return absl::UnavailableError("the watch keeps failing");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ListWatched(const Client& client, const Watch& watch, ListPager::Visitor visit) {
  const absl::StatusOr<ServedKindPtr> kind = FindWatchedKind(client, watch);
  return Within(
      "cannot list " + NameOfKind(watch),
      kind.ok() ? client.List((*kind)->api(), ListOptionsOf(watch), visit) : kind.status());
}

absl::Status FollowWatched(const Client& client, const Watch& watch, const std::stop_token& stop,
                           const std::function<void(ObjectPtr)>& changed) {
  return Within("cannot watch " + NameOfKind(watch),
                FollowKind(client.WithStop(stop), watch, stop, changed));
}

}  // namespace berth
