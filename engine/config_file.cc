#include "engine/config_file.h"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/struct.pb.h>

#include "base/text.h"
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

}  // namespace

absl::StatusOr<Config> ParseConfig(std::string_view name, std::string_view text,
                                   const PluginFinder& find) {
  BERTH_ASSIGN_OR_RETURN(const Document file, ParseYamlFile(name, text));
  const Field& yaml = file.root();
  if (!yaml.present()) return Invalid("{}: the file is empty", name);
  v1::Configuration message;
  const auto args_type_of = [&](const Field& plugin) { return ArgsTypeOf(plugin, find); };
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
