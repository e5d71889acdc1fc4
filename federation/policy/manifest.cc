#include "federation/policy/manifest.h"

#include <nlohmann/json.hpp>

namespace berth::federation {
namespace {

using Tree = nlohmann::ordered_json;

void SupplySelector(Tree& spec, const Resource& resource) {
  if (!spec.is_object() || !spec.contains("template") || !spec["template"].is_object() ||
      resource.kind == "Job")
    return;
  Tree& metadata = spec["template"]["metadata"];
  if (!metadata.is_null() && !metadata.is_object()) return;
  Tree& labels = metadata["labels"];
  if (labels.empty()) {
    const bool selects = spec.contains("selector") && spec["selector"].contains("matchLabels");
    labels = selects ? spec["selector"]["matchLabels"] : Tree{{"app", resource.key.name.view()}};
  }
  if (spec.contains("selector")) return;
  const Tree selector = {{"matchLabels", labels}};
  spec["selector"] = selector;
}

// Our YAML reader keeps 0644 as text, since a label may be such; kubectl reads a file mode as
// octal.
void ReadModesAsOctal(Tree& value) {
  if (!value.is_structured()) return;
  for (const auto& member : value.items()) {
    Tree& inner = member.value();
    const std::string text = inner.is_string() ? inner.get<std::string>() : "";
    const bool octal = text.size() > 1 && text.size() <= 5 && text[0] == '0' &&
                       text.find_first_not_of("01234567") == std::string::npos;
    if (octal && (member.key() == "defaultMode" || member.key() == "mode"))
      inner = std::stoi(text, nullptr, 8);
    ReadModesAsOctal(inner);
  }
}

}  // namespace

std::string WithIdentity(std::string_view json, const Resource& resource, bool supply_selector) {
  Tree given = Tree::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!given.is_object()) given = Tree::object();
  Tree object = {
      {"apiVersion", resource.api_version},
      {"kind", resource.kind.view()},
      {"metadata", {{"name", resource.key.name.view()}, {"namespace", resource.key.ns.view()}}}};
  if (given["metadata"].is_object()) {
    for (const auto& member : given["metadata"].items())
      object["metadata"].emplace(member.key(), Tree(member.value()));
  }
  for (const auto& member : given.items()) object.emplace(member.key(), Tree(member.value()));
  if (supply_selector && object.contains("spec")) SupplySelector(object["spec"], resource);
  if (const Tree::json_pointer volumes("/spec/template/spec/volumes"); object.contains(volumes))
    ReadModesAsOctal(object[volumes]);
  return object.dump(-1, ' ', false, Tree::error_handler_t::replace);
}

std::string WithCount(std::string_view json, int64_t replicas, std::optional<int64_t> completions) {
  Tree object = Tree::parse(json);
  if (!object["spec"].is_object()) object["spec"] = Tree::object();
  const bool is_job = object["kind"] == "Job";
  object["spec"][is_job ? "parallelism" : "replicas"] = replicas;
  if (completions) object["spec"]["completions"] = *completions;
  return object.dump();
}

}  // namespace berth::federation
