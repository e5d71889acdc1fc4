#include "host/host.h"

#include <filesystem>

#include "base/file.h"
#include "engine/config_file.h"
#include "engine/configured_inputs.h"
#include "host/library.h"
#include "host/service.h"
#include "proto/config.pb.h"

namespace berth {

absl::StatusOr<Config> LoadConfig(const std::string& path) {
  BERTH_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  const auto find = [&](const v1::PluginConfig& plugin) {
    if (plugin.has_grpc()) return ServiceType(plugin);
    return Within("library", LoadLibrary(plugin.name(), folder / plugin.library()));
  };
  const auto load_strategy = [&](const std::string& name, const std::string& library) {
    return LoadStrategy(name, folder / library);
  };
  BERTH_ASSIGN_OR_RETURN(Config config, ParseConfig(path, text, find, load_strategy));
  if (!config.prometheus) return config;
  auto prometheus = std::make_shared<PrometheusSettings>(*config.prometheus);
  for (std::string* file : {&prometheus->bearer_token_file, &prometheus->ca_file}) {
    if (!file->empty()) *file = folder / *file;
  }
  config.prometheus = std::move(prometheus);
  return config;
}

std::string_view SdkVersion() { return BERTH_SDK_VERSION; }

}  // namespace berth
