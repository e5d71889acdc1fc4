#include "federation/policy/input_kinds.h"

#include "federation/policy/hub_kinds.h"

namespace berth::federation {

InputKinds::InputKinds(std::span<const std::shared_ptr<const InputObject>> documents) {
  Problems for_lint;
  const auto add = [&](const LintField& type, const LintField& name, const std::string& version) {
    const std::string api_version = fmt::format("{}/{}", type["group"].Text(), version);
    custom_[QualifiedKind(api_version, name.Text())] = {api_version,
                                                        type["scope"].Text() == "Cluster"};
  };
  for (const auto& document : documents) {
    const LintField object(*document, for_lint);
    const std::string kind = object["kind"].Text();
    if (kind == "CustomResourceDefinition") {
      const std::vector<LintField> versions = object["spec"]["versions"].Items();
      add(object["spec"], object["spec"]["names"]["kind"],
          (versions.empty() ? object["spec"]["version"] : versions[0]["name"]).Text());
    } else if (kind == "FederatedTypeConfig") {
      const LintField type = object["spec"]["targetType"];
      add(type, type["kind"], type["version"].Text());
    }
  }
}

bool InputKinds::IsClusterScoped(const Symbol& kind) const {
  if (const ApiKind* known = FindHubKind(kind.view())) return !known->namespaced;
  if (const auto found = custom_.find(kind); found != custom_.end())
    return found->second.cluster_scoped;
  const std::string_view name = NameOfKind(kind);
  return (name.starts_with("Cluster") && name != "Cluster") || name.ends_with("Class");
}

std::string InputKinds::ApiVersionOf(std::string_view name) const {
  if (const ApiKind* known = FindHubKind(name)) return known->ApiVersion();
  for (const auto& [kind, custom] : custom_) {
    if (NameOfKind(kind) == name) return custom.api_version;
  }
  return "";
}

}  // namespace berth::federation
