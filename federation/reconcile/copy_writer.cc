#include "federation/reconcile/copy_writer.h"

#include "federation/reconcile/namespace_state.h"

namespace berth::federation {
namespace {

DesiredObject NamespaceFor(const ObjectId& id, const ReconcileContext& context) {
  const UnstructuredPtr original = context.hub.Find(id);
  return DesiredObject::Of(id, NamespaceManifest(id.key.name, original ? original->content : "{}"),
                           context.hub_id);
}

}  // namespace

CopyWriter::CopyWriter(const PolicyState& policy, const NamespaceState& state, MemberView& view,
                       bool from_good, const ReconcileContext& context)
    : policy_(policy),
      state_(state),
      view_(view),
      context_(context),
      delivery_(policy.DeliveryTo(view.member)),
      may_update_(delivery_ == Delivery::kCurrent ||
                  (delivery_ == Delivery::kRollBack && from_good)),
      may_create_(may_update_ || (!is_suspended() && (from_good || !policy.good))) {}

void CopyWriter::Fail(Notice fault) {
  in_sync_ = false;
  if (!fault_) fault_ = std::move(fault);
}

void CopyWriter::MarkOutOfSync(const ObjectId& id) {
  in_sync_ = false;
  if (const Notice* fault = view_.store.LastFailure(id)) Fail(*fault);
}

bool CopyWriter::Send(Write write) {
  MarkOutOfSync(write.id);
  const bool is_held =
      is_suspended() && !(GovernsAccess(write.id.kind) && view_.store.Find(write.id));
  return !is_held && view_.store.Send(std::move(write), context_.now);
}

bool CopyWriter::SendNamespace(const Symbol& ns) {
  if (ns.empty()) return true;
  const ObjectId id{{.name = ns}, Symbol("Namespace")};
  const UnstructuredPtr live = view_.store.Find(id);
  if (!live && !view_.cache->cluster().Get(Kind::kNamespace, id.key)) {
    Write write = ApplyWrite(id, Json::parse(NamespaceFor(id, context_).json), nullptr, false);
    write.verb = Write::Verb::kMakeNamespace;
    Send(std::move(write));
    return false;
  }
  // One that a ClusterPropagationPolicy selects is that policy's.
  if (!live || live->deleting || !live->Annotation(kPolicyKey).empty() || !context_.hub.Find(id))
    return true;
  const DesiredObject desired = NamespaceFor(id, context_);
  if (IsUpToDate(desired, view_.store)) return true;
  Send(ApplyWrite(id, Json::parse(desired.json), live.get(), /*adopt=*/false));
  return true;
}

// A class that the hub defaulted is not sent, but one that the member has must not be taken away.
void CopyWriter::KeepClass(const ObjectId& id, const Unstructured& live, Json& manifest) const {
  const std::string_view key = ClassKeyOf(id.kind.view());
  if (key.empty()) return;
  const Json::json_pointer path(fmt::format("/spec/{}", key));
  const UnstructuredPtr original = context_.hub.Find(id);
  const Json content = Json::parse(live.content);
  if (!manifest.contains(path) && content.contains(path) && original &&
      Json::parse(original->content).contains(path))
    manifest[path] = content[path];
}

CopyWriter::Result CopyWriter::SendObject(const DesiredObject& desired, const Json& annotations) {
  const UnstructuredPtr live = view_.store.Find(desired.id);
  if (IsUpToDate(desired, view_.store)) {
    Json missing = annotations;
    if (policy_.policy->propagation.preserve && live->Annotation(kKeepKey).empty())
      missing.emplace(std::string(kKeepKey), kKeepIfDeleted);
    const auto is_there = [&](const auto& entry) {
      return Json(live->Annotation(entry.key()).view()) == entry.value();
    };
    if (!std::ranges::all_of(missing.items(), is_there))
      Send(PatchWrite(desired.id, *live, {{"metadata", {{"annotations", missing}}}}));
    return Result::kInSync;
  }
  const bool follows_hub = GovernsAccess(desired.id.kind);
  if (!(live ? may_update_ || follows_hub : may_create_)) {
    in_sync_ = false;
    return Result::kWithheld;
  }
  if (live && !follows_hub && state_.IsHeld(desired.id, view_, policy_)) {
    Fail(
        {"Withheld", fmt::format("{} waits for another policy that sends it, which is suspended or "
                                 "in a rollout",
                                 desired.id.ToString())});
    return Result::kWithheld;
  }
  Json manifest = Json::parse(desired.json);
  manifest["metadata"]["annotations"].update(annotations);
  if (live) KeepClass(desired.id, *live, manifest);
  Send(ApplyWrite(desired.id, std::move(manifest), live.get(), policy_.policy->propagation.adopt));
  return view_.store.LastFailure(desired.id) != nullptr ? Result::kRefused : Result::kUnderWay;
}

}  // namespace berth::federation
