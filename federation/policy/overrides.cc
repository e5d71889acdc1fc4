#include "federation/policy/overrides.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <tuple>

#include "base/text.h"
#include "federation/policy/hub_fields.h"
#include "federation/policy/to_yaml.h"
#include "kube/decode/yaml.h"

namespace berth::federation {
namespace {

using Pointer = Json::json_pointer;

// What an API server takes in one request.
constexpr size_t kLargestManifest = size_t{3} << 20;

// Null if any step of the path is absent.
Json* At(Json& root, const std::string& path) {
  const Pointer pointer(path);
  return root.contains(pointer) && !root[pointer].is_null() ? &root[pointer] : nullptr;
}

std::vector<Json*> ItemsAt(Json& root, const std::string& path) {
  std::vector<Json*> items;
  if (Json* list = At(root, path); list != nullptr && list->is_array()) {
    for (Json& item : *list) items.push_back(&item);
  }
  return items;
}

// Wherever the kind keeps its pod specs. A Pod has its own, and a LeaderWorkerSet two.
void FindContainers(Json& value, std::vector<Json*>& containers) {
  if (!value.is_structured()) return;
  for (const char* key : {"/initContainers", "/containers"}) {
    if (value.is_object()) std::ranges::copy(ItemsAt(value, key), std::back_inserter(containers));
  }
  for (Json& inner : value) FindContainers(inner, containers);
}

std::vector<Json*> ContainersOf(Json& manifest) {
  std::vector<Json*> containers;
  if (Json* spec = At(manifest, "/spec")) FindContainers(*spec, containers);
  return containers;
}

// `add` appends to the part.
std::string EditImage(std::string_view image, const Override& change, const std::string& value) {
  const std::string_view head = image.substr(0, image.find('/'));
  const bool has_registry =
      head.size() < image.size() &&
      (head.find_first_of(".:") != std::string_view::npos || head == "localhost");
  std::string registry(has_registry ? head : "");
  image.remove_prefix(has_registry ? head.size() + 1 : 0);
  std::string repository(image.substr(0, image.find_first_of(":@")));
  std::string version(image.substr(repository.size()));  // With its : or @.
  std::string* part = change.target == "Registry" ? &registry : &repository;
  std::string text = value;
  if (change.target == "Tag") {
    part = &version;
    const bool appends = change.op == "add" && !version.empty();
    if (!appends)
      text.insert(0, value.find(':') != std::string::npos && value.starts_with("sha") ? "@" : ":");
  }
  if (change.op != "add") part->clear();
  if (change.op != "remove") *part += text;
  return fmt::format("{}{}{}{}", registry, registry.empty() ? "" : "/", repository, version);
}

void OverrideImages(Json& manifest, const Override& change, const Json& value) {
  std::vector<Json*> images;
  if (!change.scope.empty()) images.push_back(&manifest.at(Pointer(change.scope)));
  for (Json* container : change.scope.empty() ? ContainersOf(manifest) : std::vector<Json*>()) {
    if (container->contains("image")) images.push_back(&(*container)["image"]);
  }
  for (Json* image : images) *image = EditImage(image->get<std::string>(), change, value);
}

void OverrideWords(Json& manifest, const Override& change, const Json& words) {
  for (Json* container : ContainersOf(manifest)) {
    if (container->value("name", "") != change.target) continue;
    Json& list = (*container)[change.what == Override::What::kCommand ? "command" : "args"];
    if (list.is_null()) list = Json::array();
    for (const Json& word : words) {
      if (change.op == "add") list.push_back(word);
      if (change.op == "remove") std::erase(list.get_ref<Json::array_t&>(), word);
    }
  }
}

void OverrideEntries(Json& manifest, const Override& change, const Json& entries) {
  Json& map =
      manifest["metadata"][change.what == Override::What::kLabels ? "labels" : "annotations"];
  if (map.is_null()) map = Json::object();
  for (const auto& entry : entries.items()) {
    if (change.op == "remove") {
      map.erase(entry.key());
    } else if (change.op == "add" || map.contains(entry.key())) {
      map[entry.key()] = entry.value();
    }
  }
}

void OverrideStorageClass(Json& manifest, const Override& change, const Json& name) {
  std::vector<Json*> claims = ItemsAt(manifest, "/spec/volumeClaimTemplates");
  if (manifest.value("kind", "") == "PersistentVolumeClaim") claims.push_back(&manifest);
  for (Json* volume : ItemsAt(manifest, "/spec/template/spec/volumes")) {
    if (Json* claim = At(*volume, "/ephemeral/volumeClaimTemplate")) claims.push_back(claim);
  }
  for (Json* claim : claims) {
    const Json* old = At(*claim, "/spec/storageClassName");
    if (change.target.empty() || (old != nullptr && *old == change.target))
      (*claim)["spec"]["storageClassName"] = name;
  }
}

// Items of a list replace those of the same name; a map is merged as JSON Merge Patch has it.
void MergeByName(Json& into, const Json& from) {
  if (!from.is_array()) {
    into.merge_patch(from);
    return;
  }
  if (into.is_null()) into = Json::array();
  auto& items = into.get_ref<Json::array_t&>();
  for (const Json& item : from) {
    const auto same = std::ranges::find_if(items, [&](const Json& old) {
      return item.contains("name") ? old.contains("name") && old["name"] == item["name"]
                                   : old == item;
    });
    if (same == items.end()) {
      items.push_back(item);
    } else {
      *same = item;
    }
  }
}

size_t DepthOf(const Json& value) {
  if (!value.is_structured()) return 0;
  size_t deepest = 0;
  for (const Json& inner : value) deepest = std::max(deepest, DepthOf(inner));
  return deepest + 1;
}

// A copy into itself doubles a value, so a few dozen would fill any memory.
void RefuseGrowth(const Json& manifest, const Override& change, const Json& value) {
  if (change.op == "remove" || change.op == "test") return;
  const bool takes_from = change.op == "copy" || change.op == "move";
  const Json& placed = takes_from ? manifest.at(Pointer(change.scope)) : value;
  if (std::ranges::count(change.target, '/') + DepthOf(placed) > kMaxNesting)
    throw std::length_error(fmt::format("the object would nest more than {} deep", kMaxNesting));
  if (change.op == "copy" && Dump(manifest).size() + Dump(placed).size() > kLargestManifest)
    throw std::length_error(fmt::format("the object would be over {} MiB", kLargestManifest >> 20));
}

void ApplyPatch(Json& manifest, const Override& change, const Json& value, Problems& problems) {
  const Pointer path(change.target);
  const Json& parent = manifest.at(path.parent_pointer());
  if (!parent.is_structured())
    throw std::invalid_argument("what holds it is neither a map nor a list");
  RefuseGrowth(manifest, change, value);
  if (change.op == "merge") {
    MergeByName(parent.is_array() ? manifest.at(path) : manifest[path], value);
    return;
  }
  const Json* old = parent.is_object() ? At(manifest, change.target) : nullptr;
  if (change.op == "add" && old != nullptr && old->is_array() && !old->empty()) {
    problems.push_back({change.location, "add-replaces-list", Severity::kWarning,
                        fmt::format("add at {0} replaces the list that is there; use the operator "
                                    "merge to merge by name, or {0}/- to append",
                                    change.target)});
  }
  manifest.patch_inplace(Json::array(
      {{{"op", change.op}, {"path", change.target}, {"from", change.scope}, {"value", value}}}));
}

void OverrideField(Json& manifest, const Override& change, const Json& value) {
  Json& field = manifest.at(Pointer(change.target));
  const absl::StatusOr<Document> file = ParseYamlFile(change.target, field.get<std::string>());
  if (!file.ok()) throw std::invalid_argument(Message(file.status()));
  Json content = Json::parse(file->root().ToJson());
  content.patch_inplace(
      Json::array({{{"op", change.op}, {"path", change.scope}, {"value", value}}}));
  field = change.format == "yaml" ? ToYaml(Dump(content)) : Dump(content);
}

void ApplyOverride(Json& manifest, const Override& change, Problems& problems) {
  const Json value = Json::parse(change.value);
  switch (change.what) {
    case Override::What::kPatch:
      ApplyPatch(manifest, change, value, problems);
      break;
    case Override::What::kImage:
      OverrideImages(manifest, change, value);
      break;
    case Override::What::kCommand:
    case Override::What::kArgs:
      OverrideWords(manifest, change, value);
      break;
    case Override::What::kField:
      OverrideField(manifest, change, value);
      break;
    case Override::What::kStorageClass:
      OverrideStorageClass(manifest, change, value);
      break;
    default:
      OverrideEntries(manifest, change, value);
  }
}

Json ProtectedPartsOf(Json& manifest) {
  Json parts;
  for (const std::string_view path : kProtectedPaths) {
    const Json* value = At(manifest, std::string(path));
    parts[std::string(path)] = value != nullptr ? *value : Json();
  }
  return parts;
}

absl::Status ApplyChecked(Json& manifest, const Override& change, Problems& problems) {
  try {
    const Json before = ProtectedPartsOf(manifest);
    ApplyOverride(manifest, change, problems);
    const Json after = ProtectedPartsOf(manifest);
    for (const auto& part : before.items()) {
      if (after[part.key()] != part.value())
        return Invalid("no override may change {}", part.key());
    }
  } catch (const std::exception& error) {
    const std::string_view what = error.what();  // The library's start with its own "[id] ".
    return Invalid("{}", what.starts_with('[') ? what.substr(what.find("] ") + 2) : what);
  }
  return absl::OkStatus();
}

absl::Status CheckShape(Json& manifest, const Member& member, const Resource& resource,
                        Problems& problems) {
  for (const char* path : {"/metadata", "/metadata/labels", "/metadata/annotations", "/spec"}) {
    if (const Json* part = At(manifest, path); part == nullptr || part->is_object()) continue;
    const std::string message =
        fmt::format("cluster {}: {} {}: with its overrides, {} is not a map", member.name,
                    resource.kind, resource.key.ToString(), path);
    problems.push_back(
        {resource.location, "override-fails", Severity::kUnusable, message + "; mend it"});
    return Invalid("{}: {}", resource.location.ToString(), message);
  }
  return absl::OkStatus();
}

// The last write wins: a namespace's policies over the cluster's, a closer match, a later name.
std::vector<const OverridePolicy*> PoliciesFor(const Resource& resource,
                                               std::span<const OverridePolicy> policies) {
  std::vector<const OverridePolicy*> matching;
  for (const OverridePolicy& policy : policies) {
    if (policy.AppliesTo(resource)) matching.push_back(&policy);
  }
  std::ranges::sort(matching, {}, [&](const OverridePolicy* p) {
    return std::tuple(!p->key.ns.empty(), p->Strength(resource), p->key.name, p->dialect);
  });
  return matching;
}

absl::Status ReportFailed(const Override& change, const absl::Status& failure, const Member& member,
                          const Resource& resource, Problems& problems) {
  const bool is_patch = change.what == Override::What::kPatch;
  const std::string message = fmt::format(
      "cluster {}: {} {}: {} {} fails: {}", member.name, resource.kind, resource.key.ToString(),
      is_patch ? change.op : OverriderName(change.what),
      change.scope.empty() || is_patch ? change.target : change.scope, Message(failure));
  problems.push_back({change.location, "override-fails", Severity::kUnusable,
                      message + "; mend the path, or narrow the rule"});
  return Invalid("{}: {}", change.location.ToString(), message);
}

}  // namespace

std::string_view OverriderName(Override::What what) {
  constexpr std::array<std::string_view, 8> kNames = {
      "plaintext",       "imageOverrider",       "commandOverrider",      "argsOverrider",
      "labelsOverrider", "annotationsOverrider", "storageClassOverrider", "fieldOverrider"};
  return kNames[static_cast<size_t>(what)];
}

absl::StatusOr<std::string> ManifestFor(const Member& member, const Resource& resource,
                                        std::span<const OverridePolicy> policies,
                                        Problems& problems) {
  Json manifest = Json::parse(resource.json);
  // It stays until the overrides have been made, which may map it to a member's class.
  Json hub_class = DefaultedClassOf(manifest);
  StripHubFields(manifest);
  for (const OverridePolicy* policy : PoliciesFor(resource, policies)) {
    if (!policy->usable) return Invalid("{} is invalid", policy->Describe());
    for (const auto& [clusters, changes] : policy->rules) {
      for (const Override& change :
           clusters.Matches(member) ? changes : std::span<const Override>()) {
        const absl::Status applied = ApplyChecked(manifest, change, problems);
        if (!hub_class.is_null() && change.value == Dump(hub_class)) hub_class = nullptr;
        if (!applied.ok()) return ReportFailed(change, applied, member, resource, problems);
      }
    }
  }
  BERTH_RETURN_IF_ERROR(CheckShape(manifest, member, resource, problems));
  if (const std::string key(ClassKeyOf(resource.kind.view()));
      !hub_class.is_null() &&
      manifest.value("spec", Json::object()).value(key, Json()) == hub_class)
    manifest["spec"].erase(key);
  return Dump(manifest);
}

bool AreOverriddenAlike(const Member& a, const Member& b,
                        std::span<const OverridePolicy> policies) {
  for (const OverridePolicy& policy : policies) {
    for (const auto& [clusters, changes] : policy.rules) {
      if (clusters.Matches(a) != clusters.Matches(b)) return false;
    }
  }
  return true;
}

}  // namespace berth::federation
