#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "kube/decode/document.h"

// Berth's programs and kube-scheduler, recognised in the workloads that run them.
namespace berth::doctor {

enum class Program : uint8_t { kServe, kFederate, kAgent, kKubeScheduler };

// "berth serve"
std::string_view NameOf(Program program);

// One file of a ConfigMap.
struct ConfigKey {
  std::string ns;
  std::string name;
  std::string key;

  std::string ToString() const;
  auto operator<=>(const ConfigKey&) const = default;
};

struct Container {
  Program program = Program::kServe;
  std::string image;
  std::vector<std::string> arguments;
  std::optional<ConfigKey> config;  // Where its --config comes from, if from a ConfigMap.

  // The last value given, as --name=value or --name value.
  std::optional<std::string> Flag(std::string_view name) const;
};

struct Deployed {
  std::string subject;  // "Deployment berth-system/berth-scheduler"
  std::string logs;     // The kubectl command that shows them.
  std::string ns;
  std::string account;
  std::string scheduler_name;  // Empty for a static pod, which needs none.
  int32_t wanted = 0;
  int32_t ready = 0;
  bool may_be_idle = false;  // A DaemonSet, which may match no node.
  std::vector<Container> containers;

  // Null if it does not run that.
  const Container* Find(Program program) const;
  bool RunsBerth() const;
};

// Takes a Deployment, a StatefulSet, a DaemonSet or a Pod. Empty if it runs none of the programs.
std::optional<Deployed> Recognise(std::string_view kind, const Field& object);

}  // namespace berth::doctor
