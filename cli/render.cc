#include "cli/render.h"

#include <absl/strings/ascii.h>

#include <filesystem>
#include <set>

#include "base/file.h"
#include "federation/policy/to_yaml.h"
#include "kube/client/paths.h"

namespace berth::cli {
namespace {

// Escaped, so that no name leads out of the folder.
std::string FileNameOf(const federation::Resource& resource) {
  return UrlEscape(fmt::format("{}.{}.{}.yaml", resource.key.ns,
                               absl::AsciiStrToLower(resource.kind.str()), resource.key.name));
}

}  // namespace

absl::Status WriteRendered(const std::string& folder,
                           std::span<const federation::RenderedObject> rendered_objects) {
  std::set<std::filesystem::path> written;
  std::set<std::string> workloads;
  for (const auto& [cluster, resource, json] : rendered_objects) {
    if (resource->IsWorkload()) workloads.insert(FileNameOf(*resource));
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
