#include "host/plugin_list.h"

#include <google/protobuf/message.h>

#include <map>

#include "plugins/api/strategy.h"

namespace berth {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

std::string TypeOf(const FieldDescriptor& field) {
  if (field.message_type() != nullptr)
    return field.message_type()->name() == "Duration" ? "duration" : "map";
  if (field.enum_type() == nullptr) return field.type_name();
  std::string choices;
  for (int i = 0; i < field.enum_type()->value_count(); ++i)
    choices += (i > 0 ? " | " : "") + field.enum_type()->value(i)->name();
  return choices;
}

void AddArguments(const Descriptor& type, const std::string& path, int depth, PluginInfo& entry) {
  constexpr int kDeepest = 4;  // A message may hold itself.
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    const std::string name =
        path + field.json_name() + (field.is_repeated() && !field.is_map() ? "[]" : "");
    const Descriptor* inner = field.is_map() ? nullptr : field.message_type();
    if (inner != nullptr && inner->file()->package() != "google.protobuf" && depth < kDeepest) {
      AddArguments(*inner, name + '.', depth + 1, entry);
    } else {
      entry.arguments.push_back({name, TypeOf(field)});
    }
  }
}

PluginInfo EntryOf(std::string name, std::string kind,
                   const google::protobuf::Message& (*default_args)()) {
  PluginInfo entry{std::move(name), std::move(kind)};
  if (default_args != nullptr) AddArguments(*default_args().GetDescriptor(), "", 0, entry);
  return entry;
}

}  // namespace

std::vector<PluginInfo> ListPlugins(const Config& config) {
  std::map<std::string, PluginInfo> by_name;
  for (const auto& [name, type] : PluginTypes())
    by_name[name] =
        EntryOf(name, type.origin == Origin::kStock ? "stock" : "berth", type.default_args);
  for (const Profile& profile : config.profiles) {
    for (const ProfilePlugin& plugin : profile.plugins) {
      const std::string name = plugin.name.str();
      // A service's arguments have no schema.
      if (!by_name.contains(name))
        by_name[name] = plugin.remote() != nullptr ? EntryOf(name, "grpc", nullptr)
                                                   : EntryOf(name, "library", plugin.default_args);
      by_name[name].source = plugin.source;
      by_name[name].profiles.push_back(profile.scheduler_name.str());
    }
  }
  std::vector<PluginInfo> entries;
  entries.reserve(by_name.size() + StrategyTypes().size());
  for (auto& [name, entry] : by_name) entries.push_back(std::move(entry));
  for (const auto& [name, type] : StrategyTypes()) {
    entries.push_back(EntryOf(name, "strategy", type.default_args));
    if (config.strategy_libraries.contains(name))
      entries.back().source = config.strategy_libraries.at(name);
  }
  return entries;
}

}  // namespace berth
