#include "federation/controller/hub_cache.h"

#include "federation/controller/watch_set.h"
#include "federation/reconcile/namespace_state.h"

namespace berth::federation {

void HubCache::Sink::Apply(ObjectPtr object) {
  const MutexLock lock(cache_.mutex_);
  cache_.store_.Set({object->key, name_}, std::static_pointer_cast<const Unstructured>(object));
}

void HubCache::Sink::Remove(const Object& object) {
  const MutexLock lock(cache_.mutex_);
  cache_.store_.Set({object.key, name_}, nullptr);
}

void HubCache::Sink::Replace(Kind /*kind*/, std::vector<ObjectPtr> objects, absl::Time /*as_of*/) {
  const MutexLock lock(cache_.mutex_);
  for (auto& [id, object] : cache_.store_.ChangesTo(name_, objects))
    cache_.store_.Set(id, std::move(object));
}

HubCache::HubCache(const Client& hub) {
  std::vector<Informers::Feed> watches;
  for (const std::span<const ApiKind> kinds : {OwnKinds(), SentKinds()}) {
    for (const ApiKind& kind : kinds) {
      if (kind.name == "Secret") continue;
      Sink& sink = sinks_.emplace_back(*this, kind);
      watches.push_back({&sink.kind(), &sink});
    }
  }
  for (ApiKind kind : ClusterPolicyKinds()) {
    kind.optional = true;
    Sink& sink = sinks_.emplace_back(*this, kind);
    watches.push_back({&sink.kind(), &sink});
  }
  informers_.emplace(hub, watches, kMaxDataAge);
}

absl::StatusOr<InputObjects> HubCache::Read(const Symbol& ns) {
  BERTH_RETURN_IF_ERROR(Check());
  std::vector<std::pair<ObjectId, UnstructuredPtr>> sources;
  {
    const MutexLock lock(mutex_);
    if (ns != kSystemNamespace) sources = SourcesIn(store_, ns);
    for (const auto& entry : store_.In(Symbol(kSystemNamespace))) {
      if (entry.first.kind == "KubeFedCluster") sources.emplace_back(entry);
    }
  }
  InputObjects documents;
  for (const auto& [id, object] : sources)
    documents.push_back(object->AsInput(*FindHubKind(id.kind.view())));
  return documents;
}

}  // namespace berth::federation
