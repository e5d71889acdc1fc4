#include "federation/reconcile/member_writer.h"

#include "federation/policy/manifest.h"
#include "federation/reconcile/needs.h"

namespace berth::federation {
namespace {

const MemberManifests* GoodManifestsFor(const WorkloadState& workload,
                                        const MemberWorkload& member_copy) {
  const Delivery delivery = workload.policy_state->DeliveryTo(member_copy.view->member);
  const auto good = workload.good_by_member.find(member_copy.view->member.name);
  const bool is_due =
      delivery == Delivery::kRollBack || (delivery == Delivery::kWait && !member_copy.copy);
  return is_due && good != workload.good_by_member.end() ? &good->second : nullptr;
}

}  // namespace

MemberWriter::MemberWriter(const WorkloadState& workload, const MemberWorkload& member_copy,
                           const ReconcileContext& context)
    : workload_(workload),
      member_copy_(member_copy),
      view_(*member_copy.view),
      context_(context),
      good_(GoodManifestsFor(workload, member_copy)),
      writer_(*workload.policy_state, *workload.namespace_state, view_, good_ != nullptr, context) {
}

Json MemberWriter::OriginPatch(const RemovalVerdict& verdict) const {
  Json change = PatchOfAnnotation(kOriginKey, verdict.origin.ToString());
  change.merge_patch(
      PatchOfAnnotation(kPolicyKey, ObjectId::Of(workload_.binding->policy()).InNamespace()));
  if (workload_.IsJob())
    change.merge_patch(PatchOfAnnotation(kSourceKey, workload_.source->uid.view()));
  return change;
}

// A patch of its own, so that a rejected dependency or template does not block it.
bool MemberWriter::ScaleDown(const RemovalVerdict& verdict) {
  if (!verdict.removal) return false;
  writer_.MarkOutOfSync(workload_.id);
  if (writer_.is_suspended()) return true;
  std::optional<Json> change;
  if (!verdict.deletes) {
    change = PatchOfCount(workload_.binding->workload.CountPath(), verdict.replicas);
    // After a restore keep the old origin: the next apply needs it to keep the copy's dependencies.
    if (verdict.hub_is_same_or_newer) change->merge_patch(OriginPatch(verdict));
  }
  ScaleDownOrDelete(workload_.id, view_, *verdict.removal, context_, std::move(change));
  return true;
}

// Its count is not known, so any write might lower it.
bool MemberWriter::IsUnreadable() {
  if (!member_copy_.copy || member_copy_.copy->unreadable.empty()) return false;
  writer_.Fail(
      {"Rejected", fmt::format("its copy cannot be read: {}", member_copy_.copy->unreadable)});
  return true;
}

void MemberWriter::UpdateExisting(const RemovalVerdict& verdict) {
  const UnstructuredPtr& copy = member_copy_.copy;
  if (!copy) view_.assumed.erase(workload_.id);
  if (!copy || copy->deleting || IsUnreadable() || ScaleDown(verdict) || verdict.origin.IsOn(*copy))
    return;
  writer_.Send(PatchWrite(workload_.id, *copy, OriginPatch(verdict)));
}

// Returns whether the workload may follow. What runs already must still be able to scale.
bool MemberWriter::SendDependencies(const MemberManifests& manifests) {
  const bool runs = member_copy_.copy != nullptr;
  if (!writer_.SendNamespace(workload_.id.key.ns) && !runs) return false;
  bool clear = true;
  for (const DesiredObject& desired : manifests.dependencies) {
    const CopyWriter::Result result = writer_.SendObject(desired);
    clear &=
        result != CopyWriter::Result::kUnderWay && (runs || result != CopyWriter::Result::kRefused);
  }
  const PolicyState& policy = *workload_.policy_state;
  if (policy.objects.objects.empty() || (runs && policy.objects_invalid)) return clear;
  const auto objects = policy.objects_by_member.find(view_.member.name);
  if (objects != policy.objects_by_member.end() &&
      (runs ? objects->second.settings_settled : objects->second.settings_sent))
    return clear;
  writer_.MarkOutOfSync(workload_.id);
  return false;
}

bool MemberWriter::SendCount(const RemovalVerdict& verdict, Json change) {
  change.merge_patch(OriginPatch(verdict));
  if (!workload_.IsJob())
    change.merge_patch(PatchOfCount(workload_.binding->workload.CountPath(), verdict.replicas));
  return writer_.Send(PatchWrite(workload_.id, *member_copy_.copy, std::move(change)));
}

bool MemberWriter::SendWhole(const DesiredObject& desired, const RemovalVerdict& verdict,
                             const std::set<ObjectId>& needs, const Json& change) {
  const UnstructuredPtr& copy = member_copy_.copy;
  Json manifest = Json::parse(desired.json);
  if (!workload_.IsJob())
    manifest.merge_patch(PatchOfCount(workload_.binding->workload.CountPath(), verdict.replicas));
  Json& annotations = manifest["metadata"]["annotations"];
  annotations[std::string(kOriginKey)] = verdict.origin.ToString();
  if (!needs.empty()) annotations[std::string(kNeedsKey)] = DescribeNeeds(needs);
  manifest.merge_patch(change);
  // A precondition, or this might lower a count that the watch has not shown yet.
  if (copy) manifest["metadata"]["resourceVersion"] = copy->version;
  return writer_.Send(
      ApplyWrite(workload_.id, std::move(manifest), copy.get(), workload_.propagation().adopt));
}

void MemberWriter::SendWorkload(const MemberManifests& manifests, const RemovalVerdict& verdict,
                                const std::string& zones) {
  const UnstructuredPtr& copy = member_copy_.copy;
  std::set<ObjectId> needs;
  for (const DesiredObject& dependency : manifests.dependencies) needs.insert(dependency.id);
  for (const Orphan& orphaned : orphans_) needs.insert(orphaned.id);
  const Symbol* current_zones = copy ? copy->annotations.Find(names::kOtherReplicas) : nullptr;
  const bool count_holds = copy && (workload_.IsJob() || copy->replicas == verdict.replicas);
  const bool same_template = IsUpToDate(manifests.workload, view_.store);
  const bool same_manifest = same_template && ListedDependencies(*copy) == needs;
  if (same_manifest && count_holds && verdict.origin.IsOn(*copy) &&
      (current_zones != nullptr ? current_zones->view() : "") == zones)
    return;

  if (!(copy ? writer_.may_update() : writer_.may_create())) {
    if (!same_template) writer_.MarkOutOfSync(workload_.id);
    if (copy && !(count_holds && verdict.origin.IsOn(*copy))) SendCount(verdict);
    return;
  }
  // A patch costs the API server a third less. But only an apply undoes an addition to a field that
  // it sets whole, such as nodeSelector, which IsUpToDate takes for the work of admission.
  const bool patches = same_manifest && !copy->spec_has_other_author;
  // A template that the member rejects must not hold up the count.
  if (const Notice* fault = view_.store.LastFailure(workload_.id);
      !patches && fault != nullptr && fault->reason == "Rejected" && copy && !count_holds) {
    SendCount(verdict);
    return;
  }
  // Empty it instead of removing it: the Deployment controller does not remove a ReplicaSet's copy.
  Json new_zones = current_zones != nullptr || !zones.empty()
                       ? PatchOfAnnotation(names::kOtherReplicas.view(), zones)
                       : Json::object();
  const bool sent = patches ? SendCount(verdict, std::move(new_zones))
                            : SendWhole(manifests.workload, verdict, needs, new_zones);
  if (sent && !count_holds) view_.Assume(manifests.workload, verdict.replicas, context_.now);
}

void MemberWriter::Propagate(const RemovalVerdict& verdict, const std::string& zones) {
  const UnstructuredPtr& copy = member_copy_.copy;
  if (view_.identity == context_.hub_id && workload_.binding->workload.path.empty()) {
    writer_.Fail(
        {"Conflict", "it is the hub, where the original has the name; use an inline template"});
    return;
  }
  if (IsUnreadable() || (copy && copy->deleting)) {
    writer_.MarkOutOfSync(workload_.id);
    return;
  }
  const MemberManifests& manifests =
      good_ != nullptr ? *good_ : workload_.manifests_by_member.at(view_.member.name);
  if (copy && writer_.may_update())
    orphans_ = OrphanedDependencies(workload_, manifests, *copy, verdict.hub_is_same_or_newer,
                                    view_, context_);
  const bool scales_down = ScaleDown(verdict);
  if (SendDependencies(manifests) && !scales_down) SendWorkload(manifests, verdict, zones);
}

}  // namespace berth::federation
