#pragma once

#include <CLI/App.hpp>

#include <string>

#include "kube/client/client.h"

// What join, unjoin and get are pointed at.
namespace berth::cli {

struct HubAccessFlags {
  std::string kubeconfig;
  std::string context;

  void AddTo(CLI::App& app);
  absl::StatusOr<Connection> Find() const;
  absl::StatusOr<Client> Open() const;
};

struct MemberAccessFlags {
  std::string kubeconfig;
  std::string context;

  void AddTo(CLI::App& app);
  absl::StatusOr<Connection> Load() const;
};

}  // namespace berth::cli
