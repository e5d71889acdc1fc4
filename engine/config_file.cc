#include "engine/config_file.h"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/struct.pb.h>

#include <algorithm>

#include "base/text.h"
#include "engine/profile_extension.h"
#include "engine/yaml_message.h"
#include "kube/decode/yaml.h"
#include "proto/config.pb.h"

namespace berth {
namespace {

absl::StatusOr<const google::protobuf::Message*> ArgsTypeOf(const Field& plugin,
                                                            const PluginFinder& find) {
  if (!plugin.Has("name")) return Invalid("the plugin has no name");
  if (plugin.Has("grpc")) return &google::protobuf::Struct::default_instance();
  v1::PluginConfig head;
  head.set_name(plugin["name"].Text());
  if (plugin.Has("library")) head.set_library(plugin["library"].Text());
  const absl::StatusOr<PluginType> type = FindPluginType(head, find);
  // Its arguments cannot be read, and what is wrong with it is told when it is made.
  if (!type.ok()) return &google::protobuf::Struct::default_instance();
  if (type->default_args != nullptr) return &type->default_args();
  if (plugin["args"].Members().empty()) return &google::protobuf::Empty::default_instance();
  return Invalid("{} takes no arguments", head.name());
}

// "a[1].b: cause" gives a, [1] and b.
std::vector<std::string> PathOfError(std::string_view message) {
  std::vector<std::string> path;
  for (const std::string_view part : Split(message.substr(0, message.find(':')), ".")) {
    const size_t bracket = part.find('[');
    path.emplace_back(part.substr(0, bracket));
    if (bracket != std::string_view::npos) path.emplace_back(part.substr(bracket));
  }
  return path;
}

constexpr std::string_view kShippedName = "profiles/berth.yaml";
constexpr std::string_view kShippedText =
#include "profiles/berth.yaml.inc"
    ;

absl::Status ReadConfiguration(const Field& yaml, const PluginFinder& find,
                               v1::Configuration& message) {
  return ReadMessage(yaml, message, [&](const Field& plugin) { return ArgsTypeOf(plugin, find); });
}

absl::Status InheritShipped(const Field& yaml, v1::Configuration& message) {
  const bool only_strategies = message.profiles().empty() && !message.strategies().empty();
  const auto extends = [](const v1::ProfileConfig& profile) { return !profile.extends().empty(); };
  if (!only_strategies && std::ranges::none_of(message.profiles(), extends))
    return absl::OkStatus();
  BERTH_ASSIGN_OR_RETURN(const Document file, ParseYamlFile(kShippedName, kShippedText));
  v1::Configuration shipped;
  BERTH_RETURN_IF_ERROR(ReadConfiguration(file.root(), {}, shipped));
  const std::vector<Field> written = yaml["profiles"].Items();
  for (int i = 0; i < message.profiles_size(); ++i) {
    if (!extends(message.profiles(i))) continue;
    const absl::Status extended = ExtendProfile(shipped, written[i], *message.mutable_profiles(i));
    if (!extended.ok()) return Invalid("profiles[{}].{}", i, Message(extended));
  }
  // Adding a strategy must not change how a member's room is counted.
  if (only_strategies) *message.mutable_profiles() = shipped.profiles();
  return absl::OkStatus();
}

absl::Status AddStrategy(const v1::StrategyConfig& strategy, const StrategyLoader& load,
                         Config& config) {
  if (!IsLabelKey(strategy.name()) || strategy.name().find_first_of("./-_") != std::string::npos)
    return Invalid("name: must be letters and digits, not {}", Quoted(strategy.name()));
  if (strategy.library().empty()) return Invalid("library: must be set");
  if (!config.strategy_libraries.emplace(strategy.name(), strategy.library()).second)
    return Invalid("name: {} is listed twice", Quoted(strategy.name()));
  if (!load) return Invalid("library: nothing can be loaded here");
  return load(strategy.name(), strategy.library());
}

// Errors start with the field's path.
absl::StatusOr<Config> MakeConfig(const Field& yaml, v1::Configuration message,
                                  const PluginFinder& find, const StrategyLoader& load_strategy) {
  BERTH_RETURN_IF_ERROR(InheritShipped(yaml, message));
  BERTH_ASSIGN_OR_RETURN(Config config, Config::From(message, find));
  for (int i = 0; i < message.strategies_size(); ++i) {
    const absl::Status added = AddStrategy(message.strategies(i), load_strategy, config);
    if (!added.ok()) return Invalid("strategies[{}].{}", i, Message(added));
  }
  return config;
}

}  // namespace

absl::StatusOr<Config> ParseConfig(std::string_view name, std::string_view text,
                                   const PluginFinder& find, const StrategyLoader& load_strategy) {
  BERTH_ASSIGN_OR_RETURN(const Document file, ParseYamlFile(name, text));
  const Field& yaml = file.root();
  if (!yaml.present()) return Invalid("{}: the file is empty", name);
  v1::Configuration message;
  if (const absl::Status read = ReadConfiguration(yaml, find, message); !read.ok()) {
    return Invalid("{}:{}", name, Message(read));
  }
  absl::StatusOr<Config> config = MakeConfig(yaml, std::move(message), find, load_strategy);
  if (config.ok()) return config;
  const std::string error = Message(config.status());
  return Invalid("{}:{}: {}", name, yaml.LineOf(PathOfError(error)), error);
}

absl::StatusOr<Config> DefaultConfig() { return ParseConfig(kShippedName, kShippedText); }

}  // namespace berth
