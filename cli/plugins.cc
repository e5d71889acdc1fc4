#include "cli/report/plugins.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "host/host.h"
#include "host/new_project.h"

namespace berth::cli {
namespace {

struct PluginsFlags {
  ConfigFlags config;
  std::string output;
  std::string name;
  std::string folder;
};

absl::StatusOr<Answer> ListPlugins(const PluginsFlags& flags) {
  BERTH_ASSIGN_OR_RETURN(const Config config, flags.config.Load());
  const std::vector<PluginInfo> plugins = ListPlugins(config);
  Print(flags.output == "json" ? report::Json(plugins, SdkVersion()) + '\n'
                               : report::Text(plugins));
  return Answer::kYes;
}

absl::StatusOr<Answer> StartPlugin(const PluginsFlags& flags) {
  BERTH_ASSIGN_OR_RETURN(const NewProject project, NewProject::Named(flags.name));
  const std::filesystem::path folder = flags.folder.empty() ? flags.name : flags.folder;
  std::error_code absent;
  if (!std::filesystem::is_empty(folder, absent) && !absent)
    return Invalid("{} exists and is not empty; give another with --dir", folder.string());
  for (const auto& [name, text] : project.files)
    BERTH_RETURN_IF_ERROR(WriteFile(folder / name, text));
  Print(
      fmt::format("Wrote the plugin {} into {}. There, run:\n"
                  "  cmake -B build && cmake --build build && ctest --test-dir build\n"
                  "  berth explain web -f cluster.yaml --config berth.yaml\n",
                  project.plugin, Printable(folder.string())));
  return Answer::kYes;
}

}  // namespace

Command AddPlugins(CLI::App& berth) {
  CLI::App& app =
      *berth.add_subcommand("plugins", "List the plugins and their arguments, or start one");
  app.footer(
      "Examples:\n"
      "  berth plugins --config berth.yaml\n"
      "  berth plugins new NodePrice");
  const auto flags = std::make_shared<PluginsFlags>();
  app.add_option("--config", flags->config.path,
                 "Also lists the libraries and services that it names")
      ->type_name("FILE");
  AddOutputFlag(app, flags->output, {"json"});
  CLI::App* start =
      app.add_subcommand("new", "Write a C++ project that builds, with a passing test");
  start->footer("Examples:\n  berth plugins new NodePrice --dir plugins/node_price");
  start->add_option("NAME", flags->name, "As NodePrice or node-price")->required();
  start->add_option("--dir", flags->folder, "Default: NAME")->type_name("DIR")->check(NotEmpty);
  return {&app,
          [flags, start] { return start->parsed() ? StartPlugin(*flags) : ListPlugins(*flags); }};
}

}  // namespace berth::cli
