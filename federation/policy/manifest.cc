#include "federation/policy/manifest.h"

#include "federation/policy/hub_kinds.h"
#include "federation/policy/json.h"

namespace berth::federation {
namespace {

void SupplySelector(Json& spec, const Resource& resource) {
  if (!spec.is_object() || !spec.contains("template") || !spec["template"].is_object() ||
      resource.kind == "Job")
    return;
  Json& metadata = spec["template"]["metadata"];
  if (!metadata.is_null() && !metadata.is_object()) return;
  Json& labels = metadata["labels"];
  if (labels.empty()) {
    const bool selects = spec.contains("selector") && spec["selector"].contains("matchLabels");
    labels = selects ? spec["selector"]["matchLabels"] : Json{{"app", resource.key.name.view()}};
  }
  if (spec.contains("selector")) return;
  const Json selector = {{"matchLabels", labels}};
  spec["selector"] = selector;
}

}  // namespace

std::string WithIdentity(std::string_view json, const Resource& resource, bool supply_selector) {
  Json given = Json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!given.is_object()) given = Json::object();
  Json object = {
      {"apiVersion", resource.api_version},
      {"kind", NameOfKind(resource.kind)},
      {"metadata", {{"name", resource.key.name.view()}, {"namespace", resource.key.ns.view()}}}};
  if (given["metadata"].is_object()) {
    for (const auto& member : given["metadata"].items())
      object["metadata"].emplace(member.key(), Json(member.value()));
  }
  if (resource.key.ns.empty()) object["metadata"].erase("namespace");
  for (const auto& member : given.items()) object.emplace(member.key(), Json(member.value()));
  if (supply_selector && object.contains("spec")) SupplySelector(object["spec"], resource);
  return Dump(object);
}

Json PatchOfCount(const std::string& count_path, Json replicas) {
  Json patch;
  patch[Json::json_pointer(count_path)] = std::move(replicas);
  return patch;
}

std::string WithCount(std::string_view json, const std::string& count_path, int64_t replicas,
                      std::optional<int64_t> completions) {
  Json object = Json::parse(json);
  if (!object["spec"].is_object()) object["spec"] = Json::object();
  object.merge_patch(PatchOfCount(count_path, replicas));
  if (completions) object["spec"]["completions"] = *completions;
  return object.dump();
}

}  // namespace berth::federation
