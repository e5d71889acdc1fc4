#pragma once

#include <CLI/App.hpp>

#include <string>

#include "federation/members/member_query.h"

// The flags that tell join, unjoin and get how to reach the hub and a member.
namespace berth::cli {

struct HubAccessFlags {
  std::string kubeconfig;
  std::string context;

  void AddTo(CLI::App& app);
  absl::StatusOr<Connection> Find() const;
  absl::StatusOr<Client> Open() const;
  // The context's, unless one is given.
  absl::StatusOr<Symbol> NamespaceOr(const std::string& given) const;
};

// For the commands that read the members through the hub.
struct MemberQueryFlags {
  HubAccessFlags hub;
  std::string ns;
  bool all_namespaces = false;
  federation::MemberQuery query;

  void AddTo(CLI::App& app, bool with_all_namespaces = true);
  // With its namespace.
  absl::StatusOr<federation::MemberQuery> Resolve() const;
};

struct MemberAccessFlags {
  std::string kubeconfig;
  std::string context;

  void AddTo(CLI::App& app);
  absl::StatusOr<Connection> Load() const;
};

}  // namespace berth::cli
