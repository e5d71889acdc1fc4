#pragma once

#include <CLI/App.hpp>

#include <string>
#include <vector>

#include "engine/profile.h"

// Flags that several commands share.
namespace berth::cli {

// Where the cluster is read from.
struct SourceFlags {
  std::vector<std::string> files;
  std::string kubeconfig;
  std::string context;

  void AddTo(CLI::App& app);
};

struct ConfigFlag {
  std::string path;

  void AddTo(CLI::App& app);
  absl::StatusOr<Config> Load() const;
};

void AddDurationFlag(CLI::App& app, const std::string& name, absl::Duration& value,
                     const std::string& help);

}  // namespace berth::cli
