#include "host/host.h"

#include <filesystem>

#include "base/file.h"
#include "engine/config_file.h"
#include "host/library.h"
#include "host/service.h"
#include "proto/config.pb.h"

namespace berth {

absl::StatusOr<Config> LoadConfig(const std::string& path) {
  BERTH_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  return ParseConfig(path, text, [&](const v1::PluginConfig& plugin) {
    if (plugin.has_grpc()) return ServiceType(plugin);
    return Within("library", LoadLibrary(plugin.name(), std::filesystem::path(path).parent_path() /
                                                            plugin.library()));
  });
}

std::string_view SdkVersion() { return BERTH_SDK_VERSION; }

}  // namespace berth
