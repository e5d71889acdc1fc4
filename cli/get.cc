#include <absl/time/clock.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/member_flags.h"
#include "cli/prune.h"
#include "cli/report/members.h"
#include "cli/terminal.h"

// get, events and logs.
namespace berth::cli {
namespace {

struct GetFlags : MemberQueryFlags {
  std::string what;
  std::string output;
  federation::LogOptions log;
};

absl::StatusOr<Answer> GetClusters(const GetFlags& flags) {
  const federation::MemberQuery& query = flags.query;
  if (!flags.ns.empty() || !query.selector.empty() || !query.cluster.empty() || !query.name.empty())
    return Invalid("a name, -n, -l and --cluster are for `get pods` and the other kinds");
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

absl::StatusOr<Answer> GetOrphans(const GetFlags& flags) {
  if (!flags.query.selector.empty() || !flags.query.name.empty())
    return Invalid("a name and -l are for `get pods` and the other kinds");
  return RunPrune(
      {.hub = flags.hub, .ns = flags.ns, .cluster = flags.query.cluster, .output = flags.output});
}

template <typename Item>
absl::StatusOr<Answer> ShowFound(const absl::StatusOr<federation::FromMembers<Item>>& found,
                                 const Symbol& ns, const GetFlags& flags) {
  BERTH_RETURN_IF_ERROR(found.status());
  for (const auto& [cluster, failure] : found->missing) Warn(Message(failure));
  Print(flags.output.empty() ? report::Text(*found, ns, absl::Now()) : report::Json(*found));
  return found->missing.empty() ? Answer::kYes : Answer::kNo;
}

absl::StatusOr<Answer> RunGet(GetFlags flags) {
  if (flags.what == "orphans") return GetOrphans(flags);
  if (flags.what == "clusters") return GetClusters(flags);
  if (const size_t slash = flags.what.find('/'); slash != std::string::npos) {
    flags.query.name = flags.what.substr(slash + 1);
    flags.what.resize(slash);
  }
  BERTH_ASSIGN_OR_RETURN(const federation::MemberQuery query, flags.Resolve());
  BERTH_ASSIGN_OR_RETURN(const Client hub, flags.hub.Open());
  const auto is = [&](std::initializer_list<std::string_view> spellings) {
    return std::ranges::count(spellings, flags.what) > 0;
  };
  if (is({"pods", "pod", "po"})) return ShowFound(ListMemberPods(hub, query), query.ns, flags);
  if (is({"events", "event", "ev"}))
    return ShowFound(ListMemberEvents(hub, query), query.ns, flags);
  return ShowFound(ListMemberObjects(hub, flags.what, query), query.ns, flags);
}

absl::StatusOr<Answer> ShowLogs(const GetFlags& flags) {
  if (flags.what.empty() && flags.query.selector.empty())
    return Invalid("name a pod or a workload, or give -l");
  BERTH_ASSIGN_OR_RETURN(federation::MemberQuery query, flags.Resolve());
  const size_t slash = flags.what.find('/');
  query.name = flags.what.substr(slash + 1);
  std::string workload = slash == std::string::npos ? "" : flags.what.substr(0, slash);
  if (workload == "pod" || workload == "pods" || workload == "po") workload.clear();
  BERTH_ASSIGN_OR_RETURN(const Client hub, flags.hub.Open());
  BERTH_ASSIGN_OR_RETURN(const auto logs, ReadMemberLogs(hub, query, workload, flags.log));
  for (const auto& [cluster, failure] : logs.missing) Warn(Message(failure));
  if (logs.items.empty() && logs.missing.empty())
    return Invalid("no member has such a pod in namespace {}", query.ns);
  bool whole = logs.missing.empty();
  for (const auto& [cluster, pod, text] : logs.items) {
    whole &= text.ok();
    if (!text.ok()) {
      Warn(fmt::format("pod {}: {}", pod, Message(text.status())));
      continue;
    }
    const std::string prefix = logs.items.size() > 1 ? fmt::format("[{}/{}] ", cluster, pod) : "";
    std::vector<std::string_view> lines = Split(*text, "\n");
    if (!lines.empty() && lines.back().empty()) lines.pop_back();
    for (const std::string_view line : lines) Print(fmt::format("{}{}\n", prefix, Printable(line)));
  }
  return whole ? Answer::kYes : Answer::kNo;
}

}  // namespace

Command AddGet(CLI::App& berth) {
  CLI::App& app =
      *berth.add_subcommand("get", "List a hub's member clusters, or their objects or orphans");
  app.footer(
      "A member that does not answer is a warning, and the exit status is 1.\n\n"
      "Examples:\n"
      "  berth get clusters\n"
      "  berth get orphans\n"
      "  berth get pods -n shop -l app=web\n"
      "  berth get cronjob backup --cluster east -o json");
  const auto flags = std::make_shared<GetFlags>();
  app.add_option("what", flags->what, "clusters, orphans, or a kind as kubectl spells it")
      ->type_name("{clusters,orphans,pods}|KIND")
      ->required()
      ->check(NotEmpty);
  app.add_option("name", flags->query.name, "Only the object of this name")->type_name("NAME");
  flags->AddTo(app);
  AddOutputFlag(app, flags->output, {"json"});
  return {&app, [flags] { return RunGet(*flags); }};
}

Command AddEvents(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand("events", "List the members' events, the oldest first");
  app.footer(
      "Examples:\n  berth events -n shop --cluster east\n  berth events --for deployment/web");
  const auto flags = std::make_shared<GetFlags>();
  flags->what = "events";
  app.add_option("--for", flags->query.name, "Only those about objects of this name")
      ->type_name("NAME")
      ->transform([](const std::string& name) { return name.substr(name.find('/') + 1); });
  flags->AddTo(app);
  AddOutputFlag(app, flags->output, {"json"});
  return {&app, [flags] { return RunGet(*flags); }};
}

Command AddLogs(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand("logs", "Print the logs of pods in the members");
  app.footer(
      "With several pods, each line starts with its cluster and pod.\n\n"
      "Examples:\n"
      "  berth logs web-7d4b9-x2x4f --cluster east --previous\n"
      "  berth logs deployment/web -n shop --tail 20");
  const auto flags = std::make_shared<GetFlags>();
  app.add_option("POD", flags->what, "NAME, or a workload as KIND/NAME");
  app.add_option("-c,--container", flags->log.container, "Default: as kubectl chooses")
      ->type_name("NAME");
  app.add_option("--tail", flags->log.tail, "Only so many of each pod's last lines")
      ->type_name("N");
  app.add_flag("-p,--previous", flags->log.previous, "Of the container's last run");
  flags->AddTo(app, /*with_all_namespaces=*/false);
  return {&app, [flags] { return ShowLogs(*flags); }};
}

}  // namespace berth::cli
