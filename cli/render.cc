#include "cli/render.h"

#include <absl/strings/ascii.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <set>

#include "federation/policy/to_yaml.h"
#include "kube/client/api.h"

namespace berth::cli {
namespace {

absl::Status WriteWhole(const std::filesystem::path& path, const std::string& text) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  const std::filesystem::path draft = path.parent_path() / ".berth-draft";
  if (!error) {
    std::ofstream file(draft);
    file << text;
    file.close();
    if (!file) error = {errno, std::generic_category()};
  }
  if (!error) std::filesystem::rename(draft, path, error);
  return error ? Invalid("{}: {}", path.string(), error.message()) : absl::OkStatus();
}

// Escaped, so that no name leads out of the folder.
std::string FileNameOf(const federation::Resource& resource) {
  return UrlEscape(fmt::format("{}.{}.{}.yaml", resource.key.ns,
                               absl::AsciiStrToLower(resource.kind.str()), resource.key.name));
}

}  // namespace

absl::Status WriteParcels(const std::string& folder, std::span<const federation::Parcel> parcels) {
  std::set<std::filesystem::path> written;
  std::set<std::string> workloads;
  for (const auto& [cluster, resource, json] : parcels) {
    if (resource->IsWorkload()) workloads.insert(FileNameOf(*resource));
    if (json.empty()) continue;
    const std::filesystem::path path =
        std::filesystem::path(folder) / UrlEscape(cluster.view()) / FileNameOf(*resource);
    RETURN_IF_ERROR(WriteWhole(path, federation::ToYaml(json)));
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
