#pragma once

#include <string>
#include <vector>

#include "engine/profile.h"

namespace berth {

struct PluginInfo {
  struct Argument {
    std::string name;  // As a profile spells it: "resources[].name".
    std::string type;
  };

  std::string name;
  std::string kind;    // berth, stock, library, grpc or strategy.
  std::string source;  // A library's path, or a service's address.
  std::vector<std::string> profiles;
  std::vector<Argument> arguments;
};

// The plugins that are built in or that the configuration brings, in name order; then the
// strategies.
std::vector<PluginInfo> ListPlugins(const Config& config);

}  // namespace berth
