#include "cli/render.h"

#include <absl/strings/ascii.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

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

}  // namespace

absl::Status WriteParcels(const std::string& folder, std::span<const federation::Parcel> parcels) {
  for (const auto& [cluster, resource, json] : parcels) {
    // Escaped, so that no name leads out of the folder.
    const std::string file =
        UrlEscape(fmt::format("{}.{}.{}.yaml", resource->key.ns,
                              absl::AsciiStrToLower(resource->kind.str()), resource->key.name));
    const std::filesystem::path path =
        std::filesystem::path(folder) / UrlEscape(cluster.view()) / file;
    std::error_code error;
    if (!json.empty()) {
      RETURN_IF_ERROR(WriteWhole(path, federation::ToYaml(json)));
    } else if (std::filesystem::remove(path, error); error) {
      return Invalid("{}: {}", path.string(), error.message());
    }
  }
  return absl::OkStatus();
}

}  // namespace berth::cli
