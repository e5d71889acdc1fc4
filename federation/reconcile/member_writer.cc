#include "federation/reconcile/member_writer.h"

#include "federation/policy/hub_fields.h"
#include "federation/reconcile/needs.h"

namespace berth::federation {

void MemberWriter::Expect(const ObjectId& id) {
  settled_ = false;
  if (const Notice* fault = view_.store.FaultAt(id); fault != nullptr && !fault_) fault_ = *fault;
}

bool MemberWriter::Send(Write write) {
  Expect(write.id);
  return view_.store.Send(std::move(write), context_.now);
}

Json MemberWriter::OriginPatch(const RemovalVerdict& verdict) const {
  Json change = Annotating(kOriginKey, verdict.origin.ToString());
  change.merge_patch(
      Annotating(kPolicyKey, ObjectId::Of(workload_.binding->policy()).InNamespace()));
  if (workload_.IsJob()) change.merge_patch(Annotating(kSourceKey, workload_.source->uid.view()));
  return change;
}

// On its own, so that neither a dependency nor a template that the member rejects holds it up.
bool MemberWriter::Shrink(const RemovalVerdict& verdict) {
  if (!verdict.removal) return false;
  Expect(workload_.id);
  std::optional<Json> change;
  if (!verdict.deletes) {
    change = ScalingTo(verdict.replicas);
    // Were the hub behind, the apply that follows would have to know it, for what the copy needs.
    if (verdict.descends) change->merge_patch(OriginPatch(verdict));
  }
  Remove(workload_.id, view_, *verdict.removal, context_, std::move(change));
  return true;
}

// Its count is not known, so any write might lower it.
bool MemberWriter::IsUnreadable() {
  if (!here_.copy || here_.copy->unreadable.empty()) return false;
  settled_ = false;
  fault_ = {"Rejected", fmt::format("its copy cannot be read: {}", here_.copy->unreadable)};
  return true;
}

void MemberWriter::Maintain(const RemovalVerdict& verdict) {
  const StoredPtr& copy = here_.copy;
  if (!copy) view_.promised.erase(workload_.id);
  if (!copy || copy->deleting || IsUnreadable() || Shrink(verdict) || verdict.origin.IsOn(*copy))
    return;
  Send(Patching(workload_.id, *copy, OriginPatch(verdict)));
}

void MemberWriter::SendDependency(const DesiredObject& desired) {
  const StoredPtr live = view_.store.Find(desired.id);
  Json manifest = Json::parse(desired.json);
  // A class that the hub defaulted is not sent, but one that the member has must not be taken away.
  if (const std::string_view key = ClassKeyOf(desired.id.kind.view()); live && !key.empty()) {
    const Json::json_pointer path(fmt::format("/spec/{}", key));
    const StoredPtr original = context_.hub.Find(desired.id);
    const Json content = Json::parse(live->content);
    if (!manifest.contains(path) && content.contains(path) && original &&
        Json::parse(original->content).contains(path))
      manifest[path] = content[path];
  }
  Send(Applying(desired.id, std::move(manifest), live.get(), workload_.handling().adopt));
}

// Returns whether the workload may follow.
bool MemberWriter::SendDependencies(const MemberManifests& manifests) {
  const Symbol& ns = workload_.id.key.ns;
  if (!here_.copy && !view_.world->cluster().Get(Kind::kNamespace, {.name = ns})) {
    const Json body = {{"metadata", {{"name", ns.view()}}}};
    Send({Write::Verb::kMakeNamespace, {{.name = ns}, Symbol("Namespace")}, Dump(body)});
    return false;
  }
  bool clear = true;
  for (const DesiredObject& desired : manifests.dependencies) {
    if (!IsInPlace(desired, view_.store)) {
      SendDependency(desired);
      // What runs already must still be able to scale.
      clear &= here_.copy && view_.store.FaultAt(desired.id) != nullptr;
    } else if (const Stored& live = *view_.store.Find(desired.id);
               workload_.handling().preserve && live.Annotation(kKeepKey).empty()) {
      // Not in the manifest, which other workloads may share.
      Send(Patching(desired.id, live, Annotating(kKeepKey, kKeepIfDeleted)));
    }
  }
  return clear;
}

void MemberWriter::SendWorkload(const MemberManifests& manifests, const RemovalVerdict& verdict,
                                const std::string& zones) {
  const StoredPtr& copy = here_.copy;
  std::set<ObjectId> needs;
  for (const DesiredObject& dependency : manifests.dependencies) needs.insert(dependency.id);
  for (const Orphan& stranded : orphans_) needs.insert(stranded.id);
  const Symbol* told_zones = copy ? copy->annotations.Find(names::kOtherReplicas) : nullptr;
  const bool count_holds = copy && (workload_.IsJob() || copy->replicas == verdict.replicas);
  if (count_holds && (told_zones != nullptr ? told_zones->view() : "") == zones &&
      NeedsOf(*copy) == needs && verdict.origin.IsOn(*copy) &&
      IsInPlace(manifests.workload, view_.store))
    return;

  // A template that the member rejects must not hold up the count.
  if (const Notice* fault = view_.store.FaultAt(workload_.id);
      fault != nullptr && fault->reason == "Rejected" && copy && !count_holds) {
    Json change = OriginPatch(verdict);
    change.merge_patch(ScalingTo(verdict.replicas));
    Send(Patching(workload_.id, *copy, std::move(change)));
    return;
  }
  Json manifest = Json::parse(manifests.workload.json);
  if (!workload_.IsJob()) manifest["spec"]["replicas"] = verdict.replicas;
  Json& annotations = manifest["metadata"]["annotations"];
  annotations[std::string(kOriginKey)] = verdict.origin.ToString();
  if (!needs.empty()) annotations[std::string(kNeedsKey)] = DescribeNeeds(needs);
  // Once given it is emptied and not removed, which a ReplicaSet's copy of it would not follow.
  if (told_zones != nullptr || !zones.empty()) annotations[names::kOtherReplicas.str()] = zones;
  // Or it might lower a count that the watch has yet to show.
  if (copy) manifest["metadata"]["resourceVersion"] = copy->version;
  const bool sent =
      Send(Applying(workload_.id, std::move(manifest), copy.get(), workload_.handling().adopt));
  if (sent && !count_holds) view_.Promise(manifests.workload, verdict.replicas, context_.now);
}

void MemberWriter::Deliver(const MemberManifests& manifests, const RemovalVerdict& verdict,
                           const std::string& zones) {
  const StoredPtr& copy = here_.copy;
  if (view_.identity == context_.hub_id && workload_.binding->workload.path.empty()) {
    settled_ = false;
    fault_ = {"Conflict", "it is the hub, where the original has the name; use an inline template"};
    return;
  }
  if (IsUnreadable() || (copy && copy->deleting)) {
    settled_ = false;
    return;
  }
  if (copy)
    orphans_ = OrphanedDependencies(workload_, manifests, *copy, verdict.descends, view_, context_);
  const bool shrinks = Shrink(verdict);
  if (SendDependencies(manifests) && !shrinks) SendWorkload(manifests, verdict, zones);
}

}  // namespace berth::federation
