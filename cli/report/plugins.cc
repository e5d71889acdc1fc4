#include "cli/report/plugins.h"

#include "cli/report/screen.h"
#include "cli/report/value.h"

namespace berth::report {

std::string Text(std::span<const PluginInfo> plugins) {
  Screen screen;
  for (const PluginInfo& plugin : plugins) {
    screen.Line(0, fmt::format("{} ({}{}{}){}{}", plugin.name, plugin.kind,
                               plugin.source.empty() ? "" : " ", plugin.source,
                               plugin.profiles.empty() ? "" : " in ", Join(plugin.profiles, ", ")));
    size_t width = 0;
    for (const auto& [name, type] : plugin.arguments) width = std::max(width, name.size());
    for (const auto& [name, type] : plugin.arguments)
      screen.Line(2, fmt::format("{:<{}}  {}", name, width, type));
  }
  return screen.Take();
}

std::string Json(std::span<const PluginInfo> plugins, std::string_view sdk_version) {
  const auto argument = [](const PluginInfo::Argument& each) {
    return Value{{"name", each.name}, {"type", each.type}};
  };
  const auto entry = [&](const PluginInfo& plugin) {
    return Value{{"name", plugin.name},
                 {"kind", plugin.kind},
                 {"source", plugin.source},
                 {"profiles", plugin.profiles},
                 {"arguments", ListOf(plugin.arguments, argument)}};
  };
  return Dump({{"sdk", sdk_version}, {"plugins", ListOf(plugins, entry)}});
}

}  // namespace berth::report
