#include "federation/controller/feeds.h"

#include "federation/policy/hub_kinds.h"
#include "federation/reconcile/needs.h"

namespace berth::federation {
namespace {

class WholeObjectSink final : public ObjectSink {
 public:
  WholeObjectSink(Symbol site, Symbol kind, const Feeds::Post& post)
      : site_(std::move(site)), kind_(std::move(kind)), post_(post) {}

  void Apply(ObjectPtr object) override {
    const ObjectKey key = object->key;
    Tell(key, std::static_pointer_cast<const Stored>(std::move(object)));
  }
  void Remove(const Object& object) override { Tell(object.key, nullptr); }
  void Replace(Kind /*kind*/, std::vector<ObjectPtr> objects, absl::Time /*as_of*/) override {
    post_([site = site_, kind = kind_, objects = std::move(objects)](Reconciler& reconciler) {
      reconciler.SawAll(site, kind, objects);
    });
  }

 private:
  void Tell(const ObjectKey& key, StoredPtr object) const {
    post_([site = site_, id = ObjectId{key, kind_}, object = std::move(object)](
              Reconciler& reconciler) { reconciler.Saw(site, id, object); });
  }

  const Symbol site_;
  const Symbol kind_;
  const Feeds::Post& post_;
};

class WorldSink final : public ObjectSink {
 public:
  WorldSink(Symbol member, const Feeds::Post& post) : member_(std::move(member)), post_(post) {}

  void Apply(ObjectPtr object) override {
    post_([member = member_, object = std::move(object)](Reconciler& reconciler) {
      reconciler.SawInWorld(member, object->kind, object->key, object);
    });
  }
  void Remove(const Object& object) override {
    post_([member = member_, kind = object.kind, key = object.key](Reconciler& reconciler) {
      reconciler.SawInWorld(member, kind, key, nullptr);
    });
  }
  void Replace(Kind kind, std::vector<ObjectPtr> objects, absl::Time /*as_of*/) override {
    post_([member = member_, kind, objects = std::move(objects)](Reconciler& reconciler) {
      reconciler.SawAllInWorld(member, kind, objects);
    });
  }

 private:
  const Symbol member_;
  const Feeds::Post& post_;
};

}  // namespace

std::vector<Symbol> UnlistedResources(std::span<const ApiKind* const> kinds) {
  std::set<Symbol> resources;
  for (const ApiKind* kind : kinds) {
    if (kind->name != "Secret") resources.emplace(kind->FullResource());
  }
  return {resources.begin(), resources.end()};
}

void Feeds::Add(const ApiKind& kind) {
  if (kind.kind == Kind::kCount) {
    sinks_.push_back(std::make_unique<WholeObjectSink>(site_, Symbol(kind.name), post_));
  } else {
    sinks_.push_back(std::make_unique<WorldSink>(site_, post_));
  }
  feeds_.push_back({&kinds_.emplace_back(kind), sinks_.back().get()});
}

// None is optional: a kind that could not be listed would look deleted, and so its copies would be.
std::unique_ptr<Feeds> Feeds::OfHub(Post post) {
  std::unique_ptr<Feeds> feeds(new Feeds({}, std::move(post)));
  for (const std::span<const ApiKind> kinds : {OwnKinds(), SentKinds()}) {
    for (const ApiKind& kind : kinds) feeds->Add(KeptWhole(kind));
  }
  return feeds;
}

// A kind that the member lacks or withholds is reported by the write that needs it. But to be blind
// to the copies that run is to be blind to the member.
std::unique_ptr<Feeds> Feeds::OfMember(const Symbol& name, const Symbol& hub_id, Post post) {
  std::unique_ptr<Feeds> feeds(new Feeds(name, std::move(post)));
  for (ApiKind kind : ApiKinds()) {
    kind.optional =
        kind.kind != Kind::kNode && kind.kind != Kind::kPod && kind.kind != Kind::kNamespace;
    feeds->Add(kind.kind == Kind::kPod ? WithNeeds(kind) : kind);
  }
  feeds->selector_ = fmt::format("{}={}", kHubLabel, hub_id);
  for (ApiKind kind : SentKinds()) {
    kind.optional = kind.group != "apps";
    kind.selector = feeds->selector_;
    feeds->Add(KeptWhole(kind));
  }
  return feeds;
}

}  // namespace berth::federation
