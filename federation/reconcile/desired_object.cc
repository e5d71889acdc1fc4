#include "federation/reconcile/desired_object.h"

#include <algorithm>

#include "base/text.h"
#include "federation/policy/hub_kinds.h"
#include "kube/model/quantity.h"

namespace berth::federation {
namespace {

bool IsBlank(const Json& value) {
  if (value.is_object()) return std::ranges::all_of(value, IsBlank);
  return value.empty() || value == false || value == 0 ||
         (value.is_string() && value.get_ref<const std::string&>().empty());
}

// The API server respells 0.5 as 500m.
bool HasAmounts(const Json& live, const Json& wanted) {
  const auto amount = [](const Json& value) {
    return Quantity::Parse(value.is_string() ? value.get<std::string>() : Dump(value))
        .value_or(Quantity());
  };
  return std::ranges::all_of(wanted.items(), [&](const auto& member) {
    return live.contains(member.key()) && amount(live[member.key()]) == amount(member.value());
  });
}

bool ContainsMembers(const Json& live, const Json& wanted) {
  for (auto member = wanted.begin(); member != wanted.end(); ++member) {
    const auto found = live.find(member.key());
    const bool amounts =
        (member.key() == "requests" || member.key() == "limits" || member.key() == "hard") &&
        member->is_object();
    const bool holds = found == live.end()
                           ? IsBlank(*member)
                           : Contains(*found, *member) || (amounts && HasAmounts(*found, *member));
    if (!holds) return false;
  }
  return true;
}

bool ContainsItems(const Json& live, const Json& wanted) {
  if (wanted.empty() || !wanted[0].is_object()) return live == wanted;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const auto holds = [&](const Json& item) { return Contains(item, wanted[i]); };
    if ((i >= live.size() || !holds(live[i])) && std::ranges::none_of(live, holds)) return false;
  }
  return true;
}

}  // namespace

DesiredObject DesiredObject::Of(ObjectId id, Json manifest, const Symbol& hub) {
  manifest["metadata"]["labels"][std::string(kHubLabel)] = hub.view();
  Symbol hash(fmt::format("{:016x}", StableHash(Dump(manifest))));
  manifest["metadata"]["annotations"][std::string(kAppliedKey)] = hash.view();
  return {std::move(id), Dump(manifest), std::move(hash)};
}

bool Contains(const Json& live, const Json& wanted) {
  if (wanted.is_object()) return live.is_object() ? ContainsMembers(live, wanted) : IsBlank(wanted);
  if (wanted.is_array() && live.is_array()) return ContainsItems(live, wanted);
  return wanted.is_null() || live == wanted;
}

bool IsUpToDate(const DesiredObject& desired, Store& store) {
  const UnstructuredPtr live = store.Find(desired.id);
  if (!live || live->Annotation(kAppliedKey) != desired.hash) return false;
  if (store.IsKnownUpToDate(desired.id)) return true;
  Json wanted = Json::parse(desired.json);
  wanted.erase("apiVersion");
  wanted.erase("kind");
  if (!Contains(Json::parse(live->content), wanted)) return false;
  store.MarkUpToDate(desired.id);
  return true;
}

Write ApplyWrite(const ObjectId& id, Json manifest, const Unstructured* live, bool adopt) {
  if (live != nullptr) {
    manifest["metadata"]["uid"] = live->uid.view();
    return {Write::Verb::kApply, id, Dump(manifest)};
  }
  // No object has this version, so the apply can only create.
  manifest["metadata"]["resourceVersion"] = "1";
  return {Write::Verb::kCreate, id, Dump(manifest), adopt};
}

Write PatchWrite(const ObjectId& id, const Unstructured& live, Json change) {
  change["metadata"]["resourceVersion"] = live.version;
  return {Write::Verb::kPatch, id, Dump(change)};
}

Write DeleteWrite(const ObjectId& id, const Unstructured& live) {
  const Json options = {
      {"propagationPolicy", "Background"},
      {"preconditions", {{"uid", live.uid.view()}, {"resourceVersion", live.version}}}};
  return {.verb = Write::Verb::kDelete, .id = id, .body = Dump(options)};
}

Write ReleaseWrite(const ObjectId& id, const Unstructured& live) {
  Json change;
  change["metadata"]["labels"][std::string(kHubLabel)] = nullptr;
  for (const std::string_view key : {kAppliedKey, kPolicyKey, kNeedsKey, kKeepKey, kSourceKey,
                                     kOriginKey, names::kOtherReplicas.view()})
    change["metadata"]["annotations"][std::string(key)] = nullptr;
  return PatchWrite(id, live, std::move(change));
}

Write FinalizerWrite(const ObjectId& id, const Unstructured& live, bool wanted) {
  Json change;
  Json& finalizers = change["metadata"]["finalizers"] = Json::array();
  for (const Symbol& finalizer : live.finalizers) {
    if (finalizer != kFinalizer) finalizers.push_back(finalizer.view());
  }
  if (wanted) finalizers.push_back(kFinalizer);
  return PatchWrite(id, live, std::move(change));
}

Write StatusWrite(const ObjectId& id, const Unstructured& live, const Json& status) {
  return {Write::Verb::kStatus, id,
          fmt::format(R"([{{"op":"replace","path":"/metadata/resourceVersion","value":{}}},)"
                      R"({{"op":"add","path":"/status","value":{}}}])",
                      JsonString(live.version), Dump(status))};
}

Json PatchOfAnnotation(std::string_view key, Json value) {
  Json change;
  change["metadata"]["annotations"][std::string(key)] = std::move(value);
  return change;
}

}  // namespace berth::federation
