#include "cli/render.h"

#include <absl/strings/ascii.h>

#include <filesystem>
#include <set>

#include "base/file.h"
#include "federation/policy/hub_fields.h"
#include "federation/policy/to_yaml.h"
#include "kube/client/paths.h"

namespace berth::cli {
namespace {

// Escaped, so that no name leads out of the folder.
std::string FileNameOf(const federation::Resource& resource) {
  return UrlEscape(fmt::format("{}{}{}.{}.yaml", resource.key.ns,
                               resource.key.ns.empty() ? "" : ".",
                               absl::AsciiStrToLower(resource.kind.str()), resource.key.name));
}

// With the labels that the input gives them, unless a policy sends them.
std::vector<federation::RenderedObject> NamespacesFor(
    std::span<const federation::RenderedObject> rendered_objects, const federation::Hub& hub) {
  std::set<std::pair<Symbol, Symbol>> used;
  for (const auto& [cluster, resource, json] : rendered_objects) {
    if (!json.empty()) used.emplace(cluster, resource->key.ns);
  }
  for (const auto& [cluster, resource, json] : rendered_objects) {
    if (resource->kind == "Namespace") used.erase({cluster, resource->key.name});
  }
  std::vector<federation::RenderedObject> namespaces;
  for (const auto& [cluster, name] : used) {
    if (const federation::Resource* ns = hub.FindResource(Symbol("Namespace"), {.name = name})) {
      namespaces.push_back(
          {cluster, ns, federation::Dump(federation::NamespaceManifest(name, ns->json))});
    }
  }
  return namespaces;
}

}  // namespace

absl::Status WriteRendered(const std::string& folder,
                           std::vector<federation::RenderedObject> rendered_objects,
                           const federation::Hub& hub) {
  std::ranges::move(NamespacesFor(rendered_objects, hub), std::back_inserter(rendered_objects));
  std::set<std::filesystem::path> written;
  std::set<std::string> workloads;
  for (const auto& [cluster, resource, json] : rendered_objects) {
    if (json.empty() || resource->IsWorkload()) workloads.insert(FileNameOf(*resource));
    if (json.empty()) continue;
    const std::filesystem::path path =
        std::filesystem::path(folder) / UrlEscape(cluster.view()) / FileNameOf(*resource);
    BERTH_RETURN_IF_ERROR(WriteFile(path, federation::ToYaml(json)));
    written.insert(path);
  }
  // Also from a cluster that the policy no longer names.
  std::error_code error;
  for (const auto& cluster : std::filesystem::directory_iterator(folder, error)) {
    for (const std::string& file : workloads) {
      const std::filesystem::path path = cluster.path() / file;
      if (written.contains(path) || !std::filesystem::is_regular_file(path, error)) continue;
      if (!std::filesystem::remove(path, error))
        return Invalid("{}: {}", path.string(), error.message());
    }
  }
  return absl::OkStatus();
}

}  // namespace berth::cli
