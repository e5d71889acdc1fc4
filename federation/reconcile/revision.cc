#include "federation/reconcile/revision.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "federation/planner/rendering.h"
#include "federation/policy/manifest.h"
#include "federation/reconcile/desired_object.h"
#include "federation/reconcile/rollout.h"

namespace berth::federation {
namespace {

constexpr const char* kRevisionType = "berth.dev/revision.v1";
constexpr const char* kRevisionKey = "objects";

// With sorted keys, so that it does not depend on who wrote the object.
std::string Canonical(const Json& value) {
  return nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string HashedFormOf(const Resource& resource) {
  Json manifest = Json::parse(resource.json);
  StripHubFields(manifest);
  if (resource.IsWorkload()) manifest.merge_patch(PatchOfCount(resource.CountPath(), nullptr));
  // `kubectl apply` leaves an empty map where it had its annotation.
  for (const char* key : {"labels", "annotations"}) {
    if (manifest["metadata"][key].empty()) manifest["metadata"].erase(key);
  }
  return Canonical(manifest);
}

// An override may have a member's pods name another ConfigMap.
bool IsNamedBy(const Resource& resource, const OverridePolicy& policy) {
  const std::string name = JsonString(resource.key.name.view());
  return std::ranges::any_of(policy.rules, [&](const OverrideRule& rule) {
    return std::ranges::any_of(rule.changes, [&](const Override& change) {
      return change.value.find(name) != std::string::npos;
    });
  });
}

std::vector<const OverridePolicy*> OverridesOf(const std::set<const Resource*>& resources,
                                               const Hub& hub) {
  std::vector<const OverridePolicy*> overrides;
  for (const OverridePolicy& policy : hub.overrides) {
    if (std::ranges::any_of(resources, [&](const Resource* r) { return policy.AppliesTo(*r); }))
      overrides.push_back(&policy);
  }
  return overrides;
}

}  // namespace

Revision Revision::Of(const Policy& policy, std::span<const PolicyBinding> bindings,
                      const ObjectBinding& objects, const Hub& hub) {
  std::set<const Resource*> sent;  // Their addresses are in name order.
  const auto add = [&](const std::vector<const Resource*>& more) {
    sent.insert(more.begin(), more.end());
  };
  for (const PolicyBinding& binding : bindings) {
    if (&binding.policy() != &policy || !binding.exists()) continue;
    sent.insert(hub.FindResource(binding.workload.kind, binding.workload.key));
    add(DependenciesOf(binding.workload.json, binding, hub));
  }
  // Or whoever may undo or pause a rollout could keep a right that the hub has taken away.
  std::ranges::copy_if(objects.objects, std::inserter(sent, sent.end()),
                       [](const Resource* object) { return !GovernsAccess(object->kind); });
  for (const Resource* object : objects.objects)
    add(CompanionsNamedBy(object->json, objects.ns, policy, hub));
  for (const OverridePolicy* changes : OverridesOf(sent, hub)) {
    for (const Resource& resource : hub.resources) {
      if (IsCompanionKind(resource.kind) && IsNamedBy(resource, *changes)) sent.insert(&resource);
    }
  }

  Revision revision{.resources = {sent.begin(), sent.end()}, .overrides = OverridesOf(sent, hub)};
  std::string text;
  for (const Resource* resource : revision.resources) text += HashedFormOf(*resource);
  for (const OverridePolicy* changes : revision.overrides)
    text +=
        changes->Describe() + Canonical(Json::parse(changes->document->document["spec"].ToJson()));
  revision.hash = fmt::format("{:016x}", StableHash(text));
  return revision;
}

ObjectId Revision::IdOf(const Unstructured& policy, const std::string& hash) {
  return {{Symbol(kSystemNamespace), Symbol(fmt::format("revision-{}-{}", policy.uid, hash))},
          Symbol("Secret")};
}

Write Revision::CreateWrite(const Unstructured& policy) const {
  std::vector<std::string> items;
  items.reserve(resources.size() + overrides.size());
  for (const Resource* resource : resources) items.push_back(resource->json);
  for (const OverridePolicy* changes : overrides)
    items.push_back(changes->document->document.root().ToJson());
  const ObjectId id = IdOf(policy, hash);
  const Json secret = {
      {"apiVersion", "v1"},
      {"kind", "Secret"},
      {"metadata",
       {{"name", id.key.name.view()},
        {"namespace", kSystemNamespace},
        {"labels", {{kRevisionOfLabel, policy.uid.view()}}},
        {"annotations", {{kRevisionNamespaceKey, policy.key.ns.view()}}}}},
      {"type", kRevisionType},
      {"data", {{kRevisionKey, absl::Base64Escape('[' + Join(items, ",") + ']')}}}};
  return ApplyWrite(id, secret, nullptr, /*adopt=*/false);
}

std::shared_ptr<const Hub> Revision::Load(const Unstructured& policy, const std::string& hash,
                                          const Store& hub, const PodKinds& pod_kinds) {
  const UnstructuredPtr secret = hub.Find(IdOf(policy, hash));
  if (!secret) return nullptr;
  Document document;
  std::string text;
  if (!absl::Base64Unescape((*document.Parse(secret->content))["data"][kRevisionKey].Text(), &text))
    return nullptr;
  const absl::StatusOr<Field> items = document.Parse(text);
  if (!items.ok() || !items->IsList()) return nullptr;
  InputObjects documents;
  items->ForEach([&](Field item) {
    documents.push_back(
        InputObject::FromServer(item["kind"].String(), item["apiVersion"].String(), item));
  });
  return std::make_shared<const Hub>(Hub::Read(documents, policy.key.ns, pod_kinds));
}

void DeleteUnusedRevisions(Store& hub, absl::Time now) {
  for (const auto& entry : hub.In(Symbol(kSystemNamespace))) {
    const ObjectId& id = entry.first;
    const UnstructuredPtr& secret = entry.second;
    const Symbol& uid = secret->labels[Symbol(kRevisionOfLabel)];
    if (uid.empty() || id.kind != "Secret" || secret->deleting) continue;
    if (const UnstructuredPtr policy =
            hub.FindByUid(secret->Annotation(kRevisionNamespaceKey), uid)) {
      const RolloutStatus status = RolloutStatus::Parse(policy->status);
      const auto is_it = [&](const std::string& hash) {
        return Revision::IdOf(*policy, hash) == id;
      };
      if (is_it(status.revision) || is_it(status.good) || is_it(status.previous)) continue;
    }
    hub.Send(DeleteWrite(id, *secret), now);
  }
}

}  // namespace berth::federation
