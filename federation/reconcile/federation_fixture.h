#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>

#include "engine/config_file.h"
#include "federation/reconcile/dry_run.h"
#include "federation/reconcile/needs.h"

// A hub and its members in memory, around the real reconciler. All is in the namespace "shop".
namespace berth::federation {

inline ObjectId InShop(std::string_view kind, std::string_view name) {
  return {{Symbol("shop"), Symbol(name)}, Symbol(kind)};
}

// An API server: objects with versions, and for each kind a watch that may lag.
class FakeServer {
 public:
  using Objects = std::map<ObjectId, Json>;
  using Events = std::deque<std::pair<ObjectId, Json>>;

  const Objects& objects() const { return objects_; }
  std::map<Symbol, Events>& events() { return events_; }
  int changes() const { return changes_; }
  Json Get(const ObjectId& id) const { return objects_.contains(id) ? objects_.at(id) : Json(); }

  // Null deletes.
  void Put(const ObjectId& id, Json object) {
    const Json before = Get(id);
    if (object == before) return;
    if (object.is_null()) {
      objects_.erase(id);
    } else {
      const bool edited =
          before.is_null() || before.value("spec", Json()) != object.value("spec", Json());
      Json& metadata = object["metadata"];
      metadata["name"] = id.key.name.view();
      metadata["namespace"] = id.key.ns.view();
      metadata["uid"] = before.is_null() ? Json(std::to_string(Next())) : before["metadata"]["uid"];
      metadata["resourceVersion"] = std::to_string(Next());
      metadata["generation"] =
          (before.is_null() ? 0 : before["metadata"]["generation"].get<int>()) + (edited ? 1 : 0);
      objects_[id] = object;
    }
    events_[id.kind].emplace_back(id, std::move(object));
    ++changes_;
  }

  void Patch(const ObjectId& id, const Json& change) {
    Json object = Get(id);
    object.merge_patch(change);
    Put(id, std::move(object));
  }

  void Delete(const ObjectId& id) {
    if (!objects_.contains(id)) return;
    if (Get(id)["metadata"].value("finalizers", Json()).empty()) {
      Put(id, nullptr);
    } else {
      Patch(id, {{"metadata", {{"deletionTimestamp", "2025-01-01T00:00:00Z"}}}});
    }
  }

  // `on_change` is called just before the write takes effect.
  WriteOutcome Perform(const Write& write, const std::function<void()>& on_change = [] {}) {
    const Json before = Get(write.id);
    const bool creates = write.verb == Write::Verb::kCreate;
    const bool conditional = write.body.find("resourceVersion") != std::string::npos;
    if (creates != before.is_null() ||
        (!creates && conditional && before["metadata"]["resourceVersion"] != write.base_version))
      return {WriteOutcome::Result::kStale};
    Json after = AfterWrite(before, write);
    if (after == before) return {WriteOutcome::Result::kUnchanged};
    on_change();
    Put(write.id, std::move(after));
    return {WriteOutcome::Result::kChanged};
  }

  // As etcd is restored; no watch tells of it.
  void Restore(Objects backup) {
    objects_ = std::move(backup);
    events_.clear();
  }

 private:
  static int Next() {
    static int last = 0;
    return ++last;
  }

  Objects objects_;
  std::map<Symbol, Events> events_;
  int changes_ = 0;
};

class FakeFederation {
 public:
  struct Member {
    FakeServer server;
    bool up = true;
    bool starts_pods = true;
    std::pair<int, bool> synced_at;  // changes() and starts_pods when its controllers last ran.
  };

  // Called just before a member carries out a write.
  std::function<void(const Symbol& member, const Write&)> on_write = [](auto&, auto&) {};
  // Whether a watch is to lag for this step.
  std::function<bool()> lags = [] { return false; };
  FakeServer hub;
  std::map<Symbol, Member> members;

  FakeFederation(std::initializer_list<const char*> names) {
    for (const char* name : names) {
      members.try_emplace(Symbol(name));
      hub.Put(MemberId(Symbol(name)),
              {{"metadata", {{"annotations", {{"berth.dev/estimate", "false"}}}}}});
    }
    Restart();
  }

  const Reconciler& reconciler() const { return *reconciler_; }
  Member& member(std::string_view name) { return members.at(Symbol(name)); }

  bool IsRunning() const { return reconciler_.has_value(); }
  void Stop() { reconciler_.reset(); }
  void Restart() {
    reconciler_.emplace(DefaultSettings(), Symbol("hub"));
    listed_.clear();
    RelistHub();
  }

  void RelistHub() {
    hub.events().clear();
    if (!reconciler_) return;
    for (const auto kinds : {OwnKinds(), SentKinds(), ClusterPolicyKinds(), FurtherKinds()}) {
      for (const ApiKind& kind : kinds) List({}, hub, kind.name);
    }
  }

  // Returns whether anything happened.
  bool Step(absl::Duration elapsed = absl::Seconds(2)) {
    now_ += elapsed;
    // A watch that lags for longer is known to be stale.
    may_lag_ = elapsed < absl::Seconds(30);
    bool active = false;
    for (auto& [name, each] : members) active |= RunControllers(each);
    if (!reconciler_) return active;
    active |= Deliver({}, hub);
    for (auto& [name, each] : members) active |= Watch(name, each);
    active |= !reconciler_->Decide(now_, /*first_batch=*/1).empty() || reconciler_->HasPlansDue();
    for (const auto& [server_name, writes] : reconciler_->Act(now_, /*hub_is_current=*/true)) {
      for (const Write& write : writes) {
        reconciler_->OnWriteDone(server_name, write.id, Perform(server_name, write), now_);
        active = true;
      }
    }
    return active;
  }

  // Returns whether it came to rest.
  bool Settle(absl::Duration elapsed = absl::Seconds(2)) {
    for (int steps = 0, quiet = 0; steps < 200; ++steps) {
      quiet = Step(elapsed) ? 0 : quiet + 1;
      if (quiet == 3) return true;
    }
    return false;
  }

  // For a failover, or a failback.
  void RunPastTimeouts() {
    Settle();
    Settle(absl::Minutes(6));
  }

  // "a=2 b=1": what the copies ask for.
  std::string Counts(const ObjectId& workload) const {
    std::string counts;
    for (const auto& [name, each] : members) {
      if (const Json copy = each.server.Get(workload); !copy.is_null())
        counts += fmt::format("{}{}={}", counts.empty() ? "" : " ", name, CountOf(copy));
    }
    return counts;
  }

  // "a=v2 b=v1"
  std::string Images(const ObjectId& workload) const {
    std::string images;
    for (const auto& [name, each] : members) {
      if (const Json copy = each.server.Get(workload); !copy.is_null())
        images += fmt::format("{}{}={}", images.empty() ? "" : " ", name, ImageOf(copy));
    }
    return images;
  }

  // Pods of one that starts with "bad" are never ready.
  static std::string ImageOf(const Json& workload) {
    return workload.value(Json::json_pointer("/spec/template/spec/containers/0/image"), "");
  }

  static int CountOf(const Json& copy) {
    return copy.is_null() ? 0
                          : copy["spec"].value("replicas", copy["spec"].value("parallelism", 0));
  }

 private:
  static const Settings& DefaultSettings() {
    static const Settings kSettings{.profiles = *Profiles::Make(*DefaultConfig())};
    return kSettings;
  }

  static ObjectPtr Decode(const ApiKind& kind, const Json& object) {
    static Document document;
    return object.is_null() ? nullptr : DecodeObject(kind, *document.Parse(Dump(object)));
  }

  static UnstructuredPtr Whole(const ObjectId& id, const Json& object) {
    return std::static_pointer_cast<const Unstructured>(
        Decode(AsUnstructured(*FindHubKind(id.kind.view())), object));
  }

  void List(const Symbol& server_name, const FakeServer& server, std::string_view kind) {
    std::vector<ObjectPtr> objects;
    for (const auto& [id, object] : server.objects()) {
      if (id.kind == kind) objects.push_back(Whole(id, object));
    }
    reconciler_->OnList(server_name, Symbol(kind), objects);
  }

  void Tell(const Symbol& server_name, const ObjectId& id, const Json& object) {
    if (FindHubKind(id.kind.view()) != nullptr) {
      const UnstructuredPtr stored = Whole(id, object);
      reconciler_->OnObject(
          server_name, id,
          server_name.empty() || (stored && stored->IsManagedByBerth()) ? stored : nullptr);
    }
    if (const ApiKind* kind = FindApiKind("", id.kind.view());
        kind != nullptr && !server_name.empty()) {
      reconciler_->OnSchedulingObject(
          server_name, kind->kind, id.key,
          Decode(kind->kind == Kind::kPod ? WithDependencyDecoding(*kind) : *kind, object));
    }
  }

  bool Deliver(const Symbol& server_name, FakeServer& server) {
    bool any = false;
    for (auto& [kind, events] : server.events()) {
      any |= !events.empty();
      if (events.empty() || (may_lag_ && lags())) continue;
      for (const auto& [id, object] : std::exchange(events, {})) Tell(server_name, id, object);
    }
    return any;
  }

  bool Watch(const Symbol& name, Member& each) {
    if (!reconciler_->members().contains(name)) {
      listed_.erase(name);
      return false;
    }
    if (!each.up) {
      reconciler_->OnProbe(name, {Probe::SyncState::kUnreachable, "down"});
      return false;
    }
    const bool first = listed_.insert(name).second;
    if (first) {
      each.server.events().clear();
      auto ns = std::make_shared<Namespace>();
      ns->key.name = Symbol("shop");
      reconciler_->OnSchedulingObject(name, Kind::kNamespace, ns->key, ns);
      auto node = std::make_shared<Node>();
      node->key.name = Symbol("node");
      reconciler_->OnSchedulingObject(name, Kind::kNode, node->key, node);
      for (const auto& [id, object] : each.server.objects()) Tell(name, id, object);
    }
    reconciler_->OnProbe(name, {Probe::SyncState::kSynced, "", "", now_});
    return Deliver(name, each.server) || first;
  }

  WriteOutcome Perform(const Symbol& server_name, const Write& write) {
    if (server_name.empty()) return hub.Perform(write);
    Member& target = members.at(server_name);
    if (!target.up) return {WriteOutcome::Result::kRefused, {"MemberUnreachable", "down"}};
    return target.server.Perform(write, [&] { on_write(server_name, write); });
  }

  // A pod binds the claims that it names, and keeps the template that it was made from.
  static void StartPod(FakeServer& server, const ObjectId& pod, const ObjectId& owner,
                       const Json& copy) {
    Json made = copy["spec"]["template"];
    made["metadata"]["ownerReferences"].push_back(
        {{"kind", owner.kind.view()}, {"name", owner.key.name.view()}, {"controller", true}});
    made["spec"]["nodeName"] = "node";
    for (const Json& from : copy["spec"].value("volumeClaimTemplates", Json::array())) {
      const std::string claim =
          fmt::format("{}-{}", from["metadata"]["name"].get<std::string>(), pod.key.name);
      made["spec"]["volumes"].push_back({{"persistentVolumeClaim", {{"claimName", claim}}}});
    }
    for (const Json& volume : made["spec"].value("volumes", Json::array())) {
      if (!volume.contains("persistentVolumeClaim")) continue;
      const std::string claim = volume["persistentVolumeClaim"]["claimName"];
      server.Patch(InShop("PersistentVolumeClaim", claim), {{"spec", {{"volumeName", claim}}}});
    }
    made["status"]["phase"] = "Running";
    server.Put(pod, std::move(made));
  }

  // The workload controllers, the garbage collector and the kubelet.
  static bool RunControllers(Member& each) {
    FakeServer& server = each.server;
    const std::pair state(server.changes(), each.starts_pods);
    if (std::exchange(each.synced_at, state) == state) return false;
    const FakeServer::Objects before = server.objects();
    std::set<ObjectId> wanted;
    for (const auto& [id, copy] : before) {
      if (!id.IsWorkload()) continue;
      int ready = 0;
      for (int i = 0; i < CountOf(copy); ++i) {
        const ObjectId pod = InShop("Pod", fmt::format("{}-{}", id.key.name, i));
        if (each.starts_pods) StartPodOnce(server, pod, id, copy);
        wanted.insert(pod);
        ready += server.objects().contains(pod) ? 1 : 0;
      }
      if (ImageOf(copy).starts_with("bad")) ready = 0;
      server.Patch(id, {{"status",
                         {{"observedGeneration", copy["metadata"]["generation"]},
                          {"replicas", CountOf(copy)},
                          {"updatedReplicas", CountOf(copy)},
                          {id.kind == "Job" ? "ready" : "readyReplicas", ready}}}});
    }
    for (const auto& [id, object] : before) {
      if (id.kind == "Pod" && object["metadata"].contains("ownerReferences") &&
          !wanted.contains(id))
        server.Put(id, nullptr);
    }
    return server.changes() != state.first;
  }

  // Again if its volumes have changed.
  static void StartPodOnce(FakeServer& server, const ObjectId& pod, const ObjectId& owner,
                           const Json& copy) {
    const Json volumes = copy["spec"]["template"]["spec"].value("volumes", Json());
    const Json running = server.Get(pod);
    if (running.is_null() ||
        (!volumes.is_null() && running["spec"].value("volumes", Json()) != volumes))
      StartPod(server, pod, owner, copy);
  }

  absl::Time now_ = absl::FromUnixSeconds(1000);
  bool may_lag_ = false;
  std::optional<Reconciler> reconciler_;
  std::set<Symbol> listed_;
};

// A workload of the hub, whose pods have the label app=NAME.
inline Json WorkloadJson(std::string_view name, int replicas, const Json& volumes = nullptr) {
  Json workload =
      Json::parse(R"({"spec": {"template": {"spec": {"containers": [{"name": "c"}]}}}})");
  workload["spec"]["replicas"] = replicas;
  workload["spec"]["template"]["metadata"]["labels"]["app"] = name;
  if (!volumes.is_null()) workload["spec"]["template"]["spec"]["volumes"] = volumes;
  return workload;
}

inline Json StatefulSetJson(std::string_view name, int replicas) {
  Json set = WorkloadJson(name, replicas);
  set["spec"]["volumeClaimTemplates"] = Json::parse(R"([{"metadata": {"name": "data"}}])");
  set["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] = "Delete";
  return set;
}

inline Json VolumeOf(std::string_view config_map) {
  return Json::array({{{"configMap", {{"name", config_map}}}}});
}

inline Json PolicyJson(const ObjectId& workload, std::string_view placement = "{}") {
  const Json selector = {{"kind", workload.kind.view()}, {"name", workload.key.name.view()}};
  return {
      {"spec",
       {{"resourceSelectors", Json::array({selector})}, {"placement", Json::parse(placement)}}}};
}

// A merge patch.
inline Json WithImage(std::string_view image) {
  Json patch;
  patch["spec"]["template"]["spec"]["containers"].push_back({{"name", "c"}, {"image", image}});
  return patch;
}

// A merge patch that limits a policy to these clusters.
inline Json OnlyIn(const Json& names) {
  return {
      {"spec",
       {{"placement",
         {{"clusterAffinity",
           {{"requiredDuringSchedulingIgnoredDuringExecution", {{"clusterNames", names}}}}}}}}}};
}

}  // namespace berth::federation
