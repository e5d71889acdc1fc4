#include "federation/controller/hub_cache.h"

#include "federation/controller/feeds.h"
#include "federation/reconcile/scope.h"

namespace berth::federation {

void HubCache::Sink::Apply(ObjectPtr object) {
  const std::lock_guard lock(cache_.mutex_);
  cache_.store_.Set({object->key, name_}, std::static_pointer_cast<const Stored>(object));
}

void HubCache::Sink::Remove(const Object& object) {
  const std::lock_guard lock(cache_.mutex_);
  cache_.store_.Set({object.key, name_}, nullptr);
}

void HubCache::Sink::Replace(Kind /*kind*/, std::vector<ObjectPtr> objects, absl::Time /*as_of*/) {
  const std::lock_guard lock(cache_.mutex_);
  for (auto& [id, object] : cache_.store_.ChangesTo(name_, objects))
    cache_.store_.Set(id, std::move(object));
}

HubCache::HubCache(Transport& hub) {
  std::vector<Informers::Feed> feeds;
  for (const std::span<const ApiKind> kinds : {OwnKinds(), SentKinds()}) {
    for (const ApiKind& kind : kinds) {
      if (kind.name == "Secret") continue;
      Sink& sink = sinks_.emplace_back(*this, kind);
      feeds.push_back({&sink.kind(), &sink});
    }
  }
  informers_.emplace(hub, feeds, kMaxDataAge);
}

absl::StatusOr<InputObjects> HubCache::Read(const Symbol& ns) {
  RETURN_IF_ERROR(Check());
  std::unique_lock lock(mutex_);
  auto sources = ns != kSystemNamespace ? SourcesIn(store_, ns) : decltype(SourcesIn(store_, ns))();
  for (const auto& entry : store_.In(Symbol(kSystemNamespace))) {
    if (entry.first.kind == "KubeFedCluster") sources.emplace_back(entry);
  }
  lock.unlock();
  InputObjects documents;
  for (const auto& [id, object] : sources) documents.push_back(object->AsInput(id.kind));
  return documents;
}

}  // namespace berth::federation
