#include "federation/members/join.h"

#include "cli/command.h"
#include "cli/flags.h"
#include "cli/member_flags.h"
#include "cli/terminal.h"
#include "kube/model/describe.h"

namespace berth::cli {
namespace {

struct JoinFlags {
  HubAccessFlags hub;
  MemberAccessFlags member;
  federation::JoinRequest request;
};

absl::StatusOr<Answer> RunJoin(const JoinFlags& flags) {
  BERTH_ASSIGN_OR_RETURN(const Connection member, flags.member.Load());
  BERTH_ASSIGN_OR_RETURN(const Client hub, flags.hub.Open());
  BERTH_ASSIGN_OR_RETURN(const federation::Joined joined,
                         federation::JoinMember(hub, member, flags.request));
  for (const std::string& warning : joined.warnings) Warn(warning);
  Print(fmt::format("{} has joined, at {}\n", flags.request.name, joined.endpoint));
  if (!flags.request.adopt_from.empty())
    Print(fmt::format("adopted {}\n", Count(joined.adopted, "object")));
  return Answer::kYes;
}

}  // namespace

Command AddJoin(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand("join", "Make a cluster a member of a hub");
  app.footer(
      "The hub gets an account of its own in the member; your credentials are not stored.\n"
      "Run again, it leaves the member as the new flags describe it.\n\n"
      "Examples:\n"
      "  berth join east --member-kubeconfig east.yaml --label region=us-east\n"
      "  berth join gpu --context hub --member-kubeconfig ~/.kube/config --member-context gpu \\\n"
      "    --taint dedicated=gpu:NoSchedule --allow-secrets");
  const auto flags = std::make_shared<JoinFlags>();
  federation::JoinRequest& request = flags->request;
  app.add_option("name", request.name, "What policies call the member")
      ->type_name("NAME")
      ->required();
  flags->member.AddTo(app);
  app.get_option("--member-kubeconfig")->required();
  app.add_option("--label", request.labels, "For policies to select it by; repeatable")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  app.add_option("--taint", request.taints, "Keeps away what does not tolerate it; repeatable")
      ->type_name("KEY=VALUE:EFFECT")
      ->allow_extra_args(false);
  app.add_flag("--allow-secrets", request.allow_secrets,
               "Lets the hub read and write the member's Secrets");
  app.add_option("--allow-kind", request.allow_kinds,
                 "Lets the hub send further kinds, such as roles,certificates.cert-manager.io")
      ->type_name("KIND,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--api-endpoint", request.api_endpoint,
                 "The member's address as the hub sees it. Default: that in its kubeconfig")
      ->type_name("URL")
      ->check(NotEmpty);
  app.add_option(
         "--adopt-from", request.adopt_from,
         "Takes over the copies of a hub that this one replaces, by its berth.dev/hub label")
      ->type_name("HUB-ID")
      ->check(NotEmpty);
  flags->hub.AddTo(app);
  return {&app, [flags] { return RunJoin(*flags); }};
}

}  // namespace berth::cli
