#include "federation/reconcile/object_dispatch.h"

#include <algorithm>

#include "federation/lint/kinds.h"
#include "federation/planner/rendering.h"
#include "federation/reconcile/copy_writer.h"
#include "federation/reconcile/origin.h"
#include "kube/model/describe.h"

namespace berth::federation {
namespace {

using MemberObjects = PolicyState::MemberObjects;

// Empty if its pods are all updated and available.
std::string WhyDaemonSetIsUnready(const Unstructured& copy) {
  Document content;
  Document document;
  const Field status = *document.Parse(copy.status);
  const int64_t desired = status["desiredNumberScheduled"].Int();
  const bool on_delete =
      (*content.Parse(copy.content))["spec"]["updateStrategy"]["type"].String() == "OnDelete";
  const int64_t updated = on_delete ? desired : status["updatedNumberScheduled"].Int();
  const int64_t available = status["numberAvailable"].Int();
  if (copy.observed && std::min(updated, available) >= desired) return "";
  return fmt::format("DaemonSet/{}: of {}, {} updated and {} available", copy.key.name,
                     Count(desired, "pod"), copy.observed ? updated : 0, available);
}

class ObjectDispatcher {
 public:
  ObjectDispatcher(PolicyState& policy, const NamespaceState& state, ReconcileContext& context)
      : policy_(policy), state_(state), context_(context) {}

  bool Run() && {
    policy_.objects_dispatched = true;
    policy_.object_problems.clear();
    const absl::Status rendered = policy_.errors.empty() ? Render() : absl::OkStatus();
    if (!rendered.ok()) policy_.object_problems.push_back({"Invalid", Message(rendered)});
    const bool invalid = !rendered.ok() || !policy_.errors.empty();
    bool changed = std::exchange(policy_.objects_invalid, invalid) != invalid;
    if (invalid) return changed;
    for (auto& [name, objects] : policy_.objects_by_member) {
      const std::pair before(objects.settings_sent, objects.settings_settled);
      MemberView& view = context_.members.at(name);
      if (view.IsWritable()) {
        SendTo(view, objects);
      } else {
        objects.progress = {.why_not = "it is not ready"};
        if (view.probe.sync == Probe::SyncState::kUnreachable)
          Note(name, {"MemberUnreachable", objects.progress.why_not});
      }
      changed |= before != std::pair(objects.settings_sent, objects.settings_settled);
    }
    return changed;
  }

 private:
  void Note(const Symbol& member, const Notice& notice) {
    policy_.object_problems.push_back(
        {notice.reason, fmt::format("{}: {}", member, notice.message), member});
  }

  bool HasCopies(const MemberView& view) const {
    return std::ranges::any_of(policy_.objects.objects, [&](const Resource* object) {
      const UnstructuredPtr copy = view.store.Find(ObjectId::Of(*object));
      return copy && !copy->Annotation(kPolicyKey).empty();
    });
  }

  // A member that has copies keeps them current, for as long as the policy selects it.
  std::set<Symbol> Clusters() const {
    std::set<Symbol> with_replicas;
    for (const ObjectId& id : policy_.workloads) {
      for (const auto& [name, manifests] : state_.workloads.at(id).manifests_by_member)
        with_replicas.insert(name);
    }
    std::vector<ClusterInfo> clusters;
    std::set<Symbol> keeping;
    for (const auto& [name, view] : context_.members) {
      const bool has = HasCopies(view);
      const bool lost = view.unjoining || view.health == ClusterHealth::kFailedOver;
      clusters.push_back({.member = &view.member, .current = has ? 1 : 0, .lost = lost});
      if (has && !lost && Selects(policy_.policy->placement, {}, view.member)) keeping.insert(name);
    }
    keeping.merge(
        ClustersOfObjects(policy_.objects, std::move(clusters), std::move(with_replicas)));
    // The hub has the originals.
    std::erase_if(keeping, [&](const Symbol& name) {
      const auto view = context_.members.find(name);
      return view == context_.members.end() || view->second.identity == context_.hub_id;
    });
    return keeping;
  }

  absl::StatusOr<std::vector<WholeObject>> RenderFor(const Member& member,
                                                     const ObjectBinding& binding,
                                                     const Hub& hub) const {
    Problems for_lint;
    BERTH_ASSIGN_OR_RETURN(const auto rendered, RenderObjects(binding, member, hub, for_lint));
    std::vector<WholeObject> objects;
    for (const auto& [cluster, resource, json] : rendered) {
      WholeObject& object = objects.emplace_back(WholeObject{
          DesiredObject::Of(ObjectId::Of(*resource), Json::parse(json), context_.hub_id),
          std::ranges::count(binding.objects, resource) > 0});
      if (const auto role = RoleToPrecede(*resource)) object.role = {role->second, role->first};
    }
    return objects;
  }

  // Those of today's objects that the good revision has too.
  ObjectBinding GoodObjects() const {
    ObjectBinding good{policy_.policy, policy_.objects.ns};
    for (const Resource* object : policy_.objects.objects) {
      if (const Resource* then = policy_.good->FindResource(object->kind, object->key))
        good.objects.push_back(then);
    }
    return good;
  }

  absl::Status Render() {
    BERTH_RETURN_IF_ERROR(CheckOverridesExist(*policy_.policy, state_.hub));
    const std::set<Symbol> clusters = Clusters();
    std::erase_if(policy_.objects_by_member,
                  [&](const auto& entry) { return !clusters.contains(entry.first); });
    if (clusters.empty())
      policy_.object_problems.push_back({"NoFeasibleCluster", "no cluster can take its objects"});
    for (const Symbol& name : clusters) {
      if (policy_.objects_by_member.contains(name)) continue;
      const Member& member = context_.members.at(name).member;
      MemberObjects objects;
      BERTH_ASSIGN_OR_RETURN(objects.current, RenderFor(member, policy_.objects, state_.hub));
      if (policy_.good) {
        BERTH_ASSIGN_OR_RETURN(objects.good, RenderFor(member, GoodObjects(), *policy_.good));
        std::ranges::copy_if(objects.current, std::back_inserter(objects.good),
                             [](const WholeObject& o) { return GovernsAccess(o.desired.id.kind); });
        std::ranges::sort(objects.good, {}, [](const WholeObject& o) {
          return std::pair(SendOrderOf(o.desired.id.kind), o.desired.id);
        });
      }
      policy_.objects_by_member[name] = std::move(objects);
    }
    return absl::OkStatus();
  }

  // They are the evidence for removing the copy.
  Json AnnotationsOf(const WholeObject& object) const {
    if (!object.selected) return Json::object();
    const UnstructuredPtr original = context_.hub.Find(object.desired.id);
    const OriginAnnotation origin{{original ? original->uid : Symbol()}, {policy_.object->uid}};
    Json annotations = {{kPolicyKey, ObjectId::Of(*policy_.policy).InNamespace()},
                        {kOriginKey, origin.ToString()}};
    if (policy_.policy->propagation.preserve) annotations[std::string(kKeepKey)] = kKeepIfDeleted;
    return annotations;
  }

  // Whether the member's role of that name is the hub's.
  bool HasRole(const ObjectId& role, const MemberView& view) const {
    const UnstructuredPtr copy = view.store.Find(role);
    const UnstructuredPtr original = context_.hub.Find(role);
    const auto origin = copy ? OriginAnnotation::Of(*copy) : std::nullopt;
    return origin && original && origin->workload.uid == original->uid && !copy->deleting;
  }

  void SendTo(MemberView& view, MemberObjects& objects) {
    const Delivery delivery = policy_.DeliveryTo(view.member);
    const bool from_good =
        policy_.good && (delivery == Delivery::kRollBack || delivery == Delivery::kWait);
    CopyWriter writer(policy_, state_, view, from_good, context_);
    const bool has_namespace = writer.SendNamespace(policy_.objects.ns);
    // Of the objects so far, and of those of an earlier order than the one in hand.
    struct {
      bool sent, settled;
    } so_far{has_namespace, has_namespace}, earlier = so_far;
    SendOrder order = SendOrder::kNamespace;
    objects.settings_sent = objects.settings_settled = has_namespace;
    for (const WholeObject& object : from_good ? objects.good : objects.current) {
      const ObjectId& id = object.desired.id;
      if (std::exchange(order, SendOrderOf(id.kind)) != SendOrderOf(id.kind)) earlier = so_far;
      CopyWriter::Result result = CopyWriter::Result::kUnderWay;
      if (!(view.store.Find(id) ? earlier.settled : earlier.sent)) {
        writer.MarkOutOfSync(id);
        if (earlier.settled) result = CopyWriter::Result::kRefused;
      } else if (object.role && !HasRole(*object.role, view) &&
                 (writer.may_create() || view.store.Find(id))) {
        writer.Fail({"Escalation", fmt::format("{} is sent only once a policy has sent the {}, as "
                                               "the member's own may allow more",
                                               id.ToString(), object.role->ToString())});
        result = CopyWriter::Result::kRefused;
      } else {
        result = writer.SendObject(object.desired, AnnotationsOf(object));
      }
      so_far.settled &= result != CopyWriter::Result::kUnderWay;
      so_far.sent &= so_far.settled && result != CopyWriter::Result::kRefused;
      if (order < SendOrder::kWorkload)
        std::tie(objects.settings_sent, objects.settings_settled) =
            std::pair(so_far.sent, so_far.settled);
    }
    Report(view, writer, objects);
  }

  void Report(MemberView& view, const CopyWriter& writer, MemberObjects& objects) {
    const bool current = std::ranges::all_of(objects.current, [&](const WholeObject& object) {
      return IsUpToDate(object.desired, view.store);
    });
    objects.progress = {current, current, current ? "" : "its objects are being sent"};
    for (const WholeObject& object : objects.current) {
      if (!objects.progress.ready || object.desired.id.kind != "DaemonSet") continue;
      objects.progress.why_not = WhyDaemonSetIsUnready(*view.store.Find(object.desired.id));
      objects.progress.ready = objects.progress.why_not.empty();
    }
    if (writer.is_suspended() && !current)
      Note(view.member.name, {"Suspended", "it is sent nothing"});
    if (!writer.fault()) return;
    Note(view.member.name, *writer.fault());
    objects.progress.why_not = writer.fault()->message;
  }

  PolicyState& policy_;
  const NamespaceState& state_;
  ReconcileContext& context_;
};

}  // namespace

bool DispatchObjects(PolicyState& policy, const NamespaceState& state, ReconcileContext& context) {
  return ObjectDispatcher(policy, state, context).Run();
}

}  // namespace berth::federation
