#include <absl/time/clock.h>

#include "cli/command.h"
#include "cli/flags.h"
#include "cli/member_flags.h"
#include "cli/prune.h"
#include "cli/report/members.h"
#include "cli/terminal.h"

namespace berth::cli {
namespace {

struct GetFlags {
  std::string what;
  HubAccessFlags hub;
  std::string ns;
  bool all_namespaces = false;
  federation::PodQuery query;
  std::string output;
};

absl::StatusOr<Answer> GetClusters(const GetFlags& flags) {
  if (!flags.ns.empty() || !flags.query.selector.empty() || !flags.query.cluster.empty())
    return Invalid("-n, -l and --cluster are for `get pods`");
  BERTH_ASSIGN_OR_RETURN(const Client hub, flags.hub.Open());
  BERTH_ASSIGN_OR_RETURN(const std::vector<federation::Registration> registrations,
                         federation::ListRegistrations(hub));
  if (const std::string missing = registrations.empty() ? "" : federation::MissingController(hub);
      !missing.empty()) {
    Warn(missing + ", so this may be out of date");
  }
  Print(flags.output.empty() ? report::Text(registrations, absl::Now())
                             : report::Json(registrations));
  return Answer::kYes;
}

absl::StatusOr<Answer> GetPods(const GetFlags& flags) {
  federation::PodQuery query = flags.query;
  BERTH_ASSIGN_OR_RETURN(const Connection connection, flags.hub.Find());
  if (!flags.all_namespaces)
    query.ns = Symbol(flags.ns.empty() ? connection.default_namespace : flags.ns);
  BERTH_ASSIGN_OR_RETURN(const Client hub, flags.hub.Open());
  BERTH_ASSIGN_OR_RETURN(const federation::MemberPods found,
                         federation::ListMemberPods(hub, query));
  for (const auto& [cluster, failure] : found.missing) Warn(Message(failure));
  Print(flags.output.empty() ? report::Text(found, query.ns, absl::Now()) : report::Json(found));
  return found.missing.empty() ? Answer::kYes : Answer::kNo;
}

absl::StatusOr<Answer> GetOrphans(const GetFlags& flags) {
  if (!flags.query.selector.empty()) return Invalid("-l is for `get pods`");
  return RunPrune(
      {.hub = flags.hub, .ns = flags.ns, .cluster = flags.query.cluster, .output = flags.output});
}

absl::StatusOr<Answer> RunGet(const GetFlags& flags) {
  if (flags.what == "orphans") return GetOrphans(flags);
  return flags.what == "pods" ? GetPods(flags) : GetClusters(flags);
}

}  // namespace

Command AddGet(CLI::App& berth) {
  CLI::App& app =
      *berth.add_subcommand("get", "List a hub's member clusters, or their pods or orphans");
  app.footer(
      "A member that does not answer for its pods is a warning, and the exit status is 1.\n\n"
      "Examples:\n"
      "  berth get clusters\n"
      "  berth get orphans\n"
      "  berth get pods -n shop -l app=web\n"
      "  berth get pods -A --cluster east -o json");
  const auto flags = std::make_shared<GetFlags>();
  app.add_option("what", flags->what, "What to list")
      ->type_name("KIND")
      ->required()
      ->check(CLI::IsMember({"clusters", "orphans", "pods"}));
  CLI::Option* ns =
      app.add_option("-n,--namespace", flags->ns, "Default: for pods, the hub's context's")
          ->type_name("NAME");
  app.add_flag("-A,--all-namespaces", flags->all_namespaces, "The pods of every namespace")
      ->excludes(ns);
  app.add_option("-l,--selector", flags->query.selector, "Only pods with these labels")
      ->type_name("SELECTOR");
  app.add_option("--cluster", flags->query.cluster, "Only this member's")
      ->type_name("NAME")
      ->check(NotEmpty);
  AddDurationFlag(app, "--timeout", flags->query.timeout, "How long to wait for a member's answer");
  AddOutputFlag(app, flags->output, {"json"});
  flags->hub.AddTo(app);
  return {&app, [flags] { return RunGet(*flags); }};
}

}  // namespace berth::cli
