#include "cli/prune.h"

#include <algorithm>

#include "base/text.h"
#include "cli/flags.h"
#include "cli/input.h"
#include "cli/report/preview.h"
#include "cli/terminal.h"
#include "federation/controller/preview.h"
#include "federation/members/registration.h"

namespace berth::cli {
namespace {

using federation::Orphan;

absl::StatusOr<std::vector<Orphan>> ChooseOrphans(std::vector<Orphan> orphans,
                                                  const PruneFlags& flags) {
  std::erase_if(orphans, [&](const Orphan& orphan) {
    return (!flags.ns.empty() && orphan.id.key.ns != flags.ns) ||
           (!flags.cluster.empty() && orphan.cluster != flags.cluster);
  });
  if (flags.names.empty()) return orphans;
  const auto is_named = [](const Orphan& orphan, const std::string& name) {
    return EqualsIgnoringCase(orphan.id.InNamespace(), name);
  };
  for (const std::string& name : flags.names) {
    if (std::ranges::none_of(orphans, [&](const Orphan& orphan) { return is_named(orphan, name); }))
      return Invalid("{} is not an orphan's KIND/NAME; `berth prune` lists them", Quoted(name));
  }
  std::erase_if(orphans, [&](const Orphan& orphan) {
    return std::ranges::none_of(flags.names,
                                [&](const auto& name) { return is_named(orphan, name); });
  });
  return orphans;
}

absl::Status PruneOne(federation::Preview& preview, const Orphan& orphan, bool force) {
  if (orphan.in_use) return absl::FailedPreconditionError("pods there need it");
  if (orphan.has_data && !force)
    return absl::FailedPreconditionError("it has a bound claim; --force deletes it all the same");
  return preview.Prune(orphan);
}

}  // namespace

absl::StatusOr<Answer> RunPrune(const PruneFlags& flags) {
  if (!flags.cluster.empty()) {
    BERTH_ASSIGN_OR_RETURN(const Client server, flags.hub.Open());
    BERTH_RETURN_IF_ERROR(federation::ReadRegistration(server, flags.cluster).status());
  }
  BERTH_ASSIGN_OR_RETURN(Connection connection, flags.hub.Find());
  BERTH_ASSIGN_OR_RETURN(const Client hub, Client::Open(std::move(connection)));
  federation::Settings settings;
  BERTH_ASSIGN_OR_RETURN(settings.profiles, LoadProfiles({flags.config}));
  BERTH_ASSIGN_OR_RETURN(const auto preview, federation::Preview::Load(hub, std::move(settings)));
  report::Pruning pruning{.missing = preview->Missing()};
  if (!flags.cluster.empty())
    std::erase_if(pruning.missing,
                  [&](const auto& member) { return member.first != flags.cluster; });
  for (const auto& [name, why] : pruning.missing)
    Warn(fmt::format("cluster {}: its orphans are not listed: {}", name, why));
  BERTH_ASSIGN_OR_RETURN(pruning.orphans, ChooseOrphans(preview->FindOrphans(), flags));
  for (const Orphan& orphan : flags.remove ? pruning.orphans : std::span<const Orphan>())
    pruning.results.push_back(PruneOne(*preview, orphan, flags.force));
  Print(flags.output.empty() ? report::Text(pruning) : report::Json(pruning));
  const bool whole =
      pruning.missing.empty() && std::ranges::all_of(pruning.results, &absl::Status::ok);
  return whole ? Answer::kYes : Answer::kNo;
}

Command AddPrune(CLI::App& berth) {
  CLI::App& app =
      *berth.add_subcommand("prune", "List the members' orphaned copies, or delete them");
  app.footer(
      "An orphan is a copy that the hub no longer asks for, though no user deleted it. Without\n"
      "--delete nothing is changed. Exits with 1 if a member does not answer, or an orphan is "
      "kept.\n\n"
      "Examples:\n"
      "  berth prune\n"
      "  berth prune -n shop --cluster east deployment/web --delete");
  const auto flags = std::make_shared<PruneFlags>();
  app.add_option("name", flags->names, "Only these objects")->type_name("KIND/NAME");
  CLI::Option* ns = app.add_option("-n,--namespace", flags->ns, "Only this namespace's")
                        ->type_name("NAME")
                        ->check(NotEmpty);
  app.add_flag("-A,--all-namespaces")
      ->description("Those of every namespace, which is the default")
      ->excludes(ns);
  app.add_option("--cluster", flags->cluster, "Only this member's")
      ->type_name("NAME")
      ->check(NotEmpty);
  CLI::Option* remove = app.add_flag("--delete", flags->remove, "Deletes them");
  app.add_flag("--force", flags->force, "Also those with a bound claim")->needs(remove);
  app.add_option("--config", flags->config, "The controller's, if policies use its strategies")
      ->type_name("FILE");
  AddOutputFlag(app, flags->output, {"json"});
  flags->hub.AddTo(app);
  return {&app, [flags] { return RunPrune(*flags); }};
}

}  // namespace berth::cli
