#include "engine/config_file.h"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/struct.pb.h>

#include "base/text.h"
#include "engine/yaml_message.h"
#include "proto/config.pb.h"

namespace berth {
namespace {

absl::StatusOr<const google::protobuf::Message*> ArgsTypeOf(const YamlNode& plugin,
                                                            const PluginFinder& find) {
  const YamlNode* name = plugin.Find("name");
  if (name == nullptr) return Invalid("the plugin has no name");
  if (plugin.Find("grpc") != nullptr) return &google::protobuf::Struct::default_instance();
  v1::PluginConfig head;
  head.set_name(name->text);
  if (const YamlNode* library = plugin.Find("library")) head.set_library(library->text);
  const absl::StatusOr<PluginType> type = FindPluginType(head, find);
  // Its arguments cannot be read, and what is wrong with it is told when it is made.
  if (!type.ok()) return &google::protobuf::Struct::default_instance();
  if (type->default_args != nullptr) return &type->default_args();
  if (plugin.Find("args")->members.empty()) return &google::protobuf::Empty::default_instance();
  return Invalid("{} takes no arguments", name->text);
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

}  // namespace

absl::StatusOr<Config> ParseConfig(std::string_view name, std::string_view text,
                                   const PluginFinder& find) {
  ASSIGN_OR_RETURN(const YamlNode yaml, ParseYamlFile(name, text));
  if (yaml.type == YamlNode::Type::kNull) return Invalid("{}: the file is empty", name);
  v1::Configuration message;
  const auto args_type_of = [&](const YamlNode& plugin) { return ArgsTypeOf(plugin, find); };
  if (const absl::Status read = ReadMessage(yaml, message, args_type_of); !read.ok()) {
    return Invalid("{}:{}", name, Message(read));
  }
  absl::StatusOr<Config> config = Config::From(message, find);
  if (config.ok()) return config;
  const std::string error = Message(config.status());
  return Invalid("{}:{}: {}", name, yaml.LineOf(PathOfError(error)), error);
}

absl::StatusOr<Config> DefaultConfig() {
  return ParseConfig("profiles/berth.yaml",
#include "profiles/berth.yaml.inc"
  );
}

}  // namespace berth
