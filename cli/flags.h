#pragma once

#include <CLI/App.hpp>

#include <string>
#include <vector>

#include "engine/scheduler_config.h"
#include "kube/client/client.h"

// Flags that several commands share.
namespace berth::cli {

// Where the cluster is read from.
struct SourceFlags {
  std::vector<std::string> files;
  std::string kubeconfig;
  std::string context;
  std::string member;  // If set, the cluster is a hub, and this member of it is read.

  void AddTo(CLI::App& app);
  // For a command that takes no files.
  void AddClusterTo(CLI::App& app);
  absl::StatusOr<Client> Connect() const;
};

struct ConfigFlags {
  std::string path;
  std::string scheduler_path;

  void AddTo(CLI::App& app);
  // The first fault of each plugin is a warning.
  absl::StatusOr<Config> Load() const;
  // Empty without the flag.
  absl::StatusOr<SchedulerConfig> LoadScheduler(const Config& ours) const;
};

// A check for a flag. An unset shell variable must not turn a gate into one that always passes.
std::string NotEmpty(const std::string& value);

// `value` stays empty for output meant for people.
void AddOutputFlag(CLI::App& app, std::string& value, const std::vector<std::string>& formats);

void AddDurationFlag(CLI::App& app, const std::string& name, absl::Duration& value,
                     const std::string& help);

}  // namespace berth::cli
