#include "engine/profile_extension.h"

#include <algorithm>

#include "base/text.h"
#include "engine/profile.h"
#include "proto/config.pb.h"

namespace berth {
namespace {

// Each argument that is written replaces the inherited one whole, be it a list or a map.
void InheritArgs(const v1::PluginConfig& base, const Field& written, v1::PluginConfig& plugin) {
  const google::protobuf::Message& type = (*FindPluginType(base.name()))->default_args();
  const std::unique_ptr<google::protobuf::Message> args(type.New());
  base.args().UnpackTo(args.get());
  const google::protobuf::Descriptor& descriptor = *type.GetDescriptor();
  for (int i = 0; i < descriptor.field_count(); ++i) {
    if (written.Has(descriptor.field(i)->json_name()))
      args->GetReflection()->ClearField(args.get(), descriptor.field(i));
  }
  args->MergeFromString(plugin.args().value());
  plugin.mutable_args()->PackFrom(*args);
}

void InheritPlugin(const v1::PluginConfig& base, const Field& written, v1::PluginConfig& plugin) {
  // Such an entry is refused later, and its arguments are of another type.
  if (plugin.has_grpc() || !plugin.library().empty()) return;
  if (base.has_args()) InheritArgs(base, written["args"], plugin);
  v1::PluginConfig merged = base;
  merged.MergeFrom(plugin);
  plugin = std::move(merged);
}

template <typename Items, typename Name>
std::vector<std::string> NamesIn(const Items& items, Name name) {
  std::vector<std::string> names(items.size());
  std::ranges::transform(items, names.begin(), name);
  return names;
}

}  // namespace

absl::Status ExtendProfile(const v1::Configuration& shipped, const Field& written,
                           v1::ProfileConfig& profile) {
  constexpr auto kProfileName = &v1::ProfileConfig::scheduler_name;
  const auto base = std::ranges::find(shipped.profiles(), profile.extends(), kProfileName);
  if (base == shipped.profiles().end()) {
    return Invalid("extends: {}", UnknownName("shipped profile", profile.extends(),
                                              NamesIn(shipped.profiles(), kProfileName)));
  }
  const std::vector<Field> entries = written["plugins"].Items();
  for (int i = 0; i < profile.plugins_size(); ++i) {
    v1::PluginConfig& plugin = *profile.mutable_plugins(i);
    const auto inherited =
        std::ranges::find(base->plugins(), plugin.name(), &v1::PluginConfig::name);
    if (inherited != base->plugins().end()) {
      InheritPlugin(*inherited, entries[i], plugin);
    } else if (plugin.disabled()) {
      return Invalid("plugins[{}].name: {}", i,
                     UnknownName("plugin of " + profile.extends(), plugin.name(),
                                 NamesIn(base->plugins(), &v1::PluginConfig::name)));
    }
  }
  for (const v1::PluginConfig& plugin : base->plugins()) {
    if (std::ranges::count(profile.plugins(), plugin.name(), &v1::PluginConfig::name) == 0)
      *profile.add_plugins() = plugin;
  }
  v1::ProfileConfig merged = *base;
  merged.clear_plugins();
  merged.MergeFrom(profile);
  profile = std::move(merged);
  return absl::OkStatus();
}

}  // namespace berth
