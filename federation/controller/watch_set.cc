#include "federation/controller/watch_set.h"

#include "federation/policy/hub_kinds.h"
#include "federation/reconcile/needs.h"

namespace berth::federation {
namespace {

class UnstructuredSink final : public ObjectSink {
 public:
  UnstructuredSink(Symbol server_name, Symbol kind, const WatchSet::Post& post)
      : server_name_(std::move(server_name)), kind_(std::move(kind)), post_(post) {}

  void Apply(ObjectPtr object) override {
    const ObjectKey key = object->key;
    Deliver(key, std::static_pointer_cast<const Unstructured>(std::move(object)));
  }
  void Remove(const Object& object) override { Deliver(object.key, nullptr); }
  void Replace(Kind /*kind*/, std::vector<ObjectPtr> objects, absl::Time /*as_of*/) override {
    post_([server_name = server_name_, kind = kind_, objects = std::move(objects)](
              Reconciler& reconciler) { reconciler.OnList(server_name, kind, objects); });
  }

 private:
  void Deliver(const ObjectKey& key, UnstructuredPtr object) const {
    post_([server_name = server_name_, id = ObjectId{key, kind_}, object = std::move(object)](
              Reconciler& reconciler) { reconciler.OnObject(server_name, id, object); });
  }

  const Symbol server_name_;
  const Symbol kind_;
  const WatchSet::Post& post_;
};

class SchedulingSink final : public ObjectSink {
 public:
  SchedulingSink(Symbol member, const WatchSet::Post& post)
      : member_(std::move(member)), post_(post) {}

  void Apply(ObjectPtr object) override {
    post_([member = member_, object = std::move(object)](Reconciler& reconciler) {
      reconciler.OnSchedulingObject(member, object->kind, object->key, object);
    });
  }
  void Remove(const Object& object) override {
    post_([member = member_, kind = object.kind, key = object.key](Reconciler& reconciler) {
      reconciler.OnSchedulingObject(member, kind, key, nullptr);
    });
  }
  void Replace(Kind kind, std::vector<ObjectPtr> objects, absl::Time /*as_of*/) override {
    post_([member = member_, kind, objects = std::move(objects)](Reconciler& reconciler) {
      reconciler.OnSchedulingList(member, kind, objects);
    });
  }

 private:
  const Symbol member_;
  const WatchSet::Post& post_;
};

}  // namespace

std::vector<Symbol> UnlistedResources(std::span<const ApiKind* const> kinds) {
  std::set<Symbol> resources;
  for (const ApiKind* kind : kinds) {
    if (kind->name != "Secret") resources.emplace(kind->FullResource());
  }
  return {resources.begin(), resources.end()};
}

std::vector<ApiKind> NewerHubKinds() {
  std::vector<ApiKind> kinds(ClusterPolicyKinds().begin(), ClusterPolicyKinds().end());
  kinds.push_back(*FindHubKind("Namespace"));
  return kinds;
}

absl::StatusOr<std::set<std::string_view>> FindAbsentKinds(const Client& hub) {
  std::set<std::string_view> absent;
  for (const ApiKind& kind : NewerHubKinds()) {
    const absl::Status listed = hub.GetText(kind.ListPath() + "?limit=1").status();
    if (absl::IsNotFound(listed) || absl::IsPermissionDenied(listed)) {
      absent.insert(kind.name);
    } else {
      BERTH_RETURN_IF_ERROR(listed);
    }
  }
  return absent;
}

void WatchSet::Add(const ApiKind& kind) {
  if (kind.kind == Kind::kCount) {
    sinks_.push_back(std::make_unique<UnstructuredSink>(
        server_name_, QualifiedKind(kind.ApiVersion(), kind.name), post_));
  } else {
    sinks_.push_back(std::make_unique<SchedulingSink>(server_name_, post_));
  }
  watches_.push_back({&kinds_.emplace_back(kind), sinks_.back().get()});
}

// No other is optional: a kind that could not be listed would look deleted.
std::unique_ptr<WatchSet> WatchSet::OfHub(const std::set<std::string_view>& absent, Post post) {
  std::unique_ptr<WatchSet> watches(new WatchSet({}, std::move(post)));
  for (const std::span<const ApiKind> kinds : {OwnKinds(), SentKinds()}) {
    for (const ApiKind& kind : kinds) watches->Add(AsUnstructured(kind));
  }
  for (ApiKind kind : NewerHubKinds()) {
    kind.optional = absent.contains(kind.name);
    watches->Add(AsUnstructured(kind));
  }
  return watches;
}

std::unique_ptr<WatchSet> WatchSet::OfKinds(const Symbol& server_name, const Symbol& hub_id,
                                            std::span<const ServedKindPtr> kinds, Post post) {
  std::unique_ptr<WatchSet> watches(new WatchSet(server_name, std::move(post)));
  watches->served_.assign(kinds.begin(), kinds.end());
  if (!server_name.empty()) watches->selector_ = fmt::format("{}={}", kHubLabel, hub_id);
  for (const ServedKindPtr& served : kinds) {
    ApiKind kind = served->api();
    kind.optional = !server_name.empty();
    kind.selector = watches->selector_;
    watches->Add(AsUnstructured(kind));
  }
  return watches;
}

std::unique_ptr<WatchSet> WatchSet::OfRegistrations(Post post) {
  std::unique_ptr<WatchSet> watches(new WatchSet({}, std::move(post)));
  for (const char* kind : {"KubeFedCluster", "Secret"})
    watches->Add(AsUnstructured(*FindHubKind(kind)));
  return watches;
}

// A kind that the member lacks or withholds is reported by the write that needs it. But a member
// whose workloads cannot be listed is not ready.
std::unique_ptr<WatchSet> WatchSet::OfMember(const Symbol& name, const Symbol& hub_id, Post post) {
  std::unique_ptr<WatchSet> watches(new WatchSet(name, std::move(post)));
  for (ApiKind kind : MemberKinds()) {
    kind.optional =
        kind.kind != Kind::kNode && kind.kind != Kind::kPod && kind.kind != Kind::kNamespace;
    watches->Add(kind.kind == Kind::kPod ? WithDependencyDecoding(kind) : kind);
  }
  watches->selector_ = fmt::format("{}={}", kHubLabel, hub_id);
  std::vector<ApiKind> sent(SentKinds().begin(), SentKinds().end());
  sent.push_back(*FindHubKind("Namespace"));
  for (ApiKind kind : sent) {
    kind.optional = kind.group != "apps";
    kind.selector = watches->selector_;
    watches->Add(AsUnstructured(kind));
  }
  return watches;
}

}  // namespace berth::federation
