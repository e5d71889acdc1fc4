#include "federation/members/unjoin.h"

#include "cli/command.h"
#include "cli/flags.h"
#include "cli/member_flags.h"
#include "cli/report/members.h"
#include "cli/terminal.h"

namespace berth::cli {
namespace {

struct UnjoinFlags {
  HubAccessFlags hub;
  MemberAccessFlags member;
  federation::UnjoinRequest request;
};

absl::StatusOr<Answer> RunUnjoin(const UnjoinFlags& flags) {
  federation::UnjoinRequest request = flags.request;
  if (!flags.member.kubeconfig.empty()) {
    BERTH_ASSIGN_OR_RETURN(request.member_admin, flags.member.Load());
  }
  BERTH_ASSIGN_OR_RETURN(const Client hub, flags.hub.Open());
  BERTH_ASSIGN_OR_RETURN(const federation::Unjoined result, federation::UnjoinMember(hub, request));
  if (!result.revoke_failure.ok()) Warn(Message(result.revoke_failure));
  Print(report::Text(request, result));
  return result.obstacles.empty() && result.revoke_failure.ok() ? Answer::kYes : Answer::kNo;
}

}  // namespace

Command AddUnjoin(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand("unjoin", "Drain a member, and undo its join");
  app.footer(
      "`berth federate` does the draining. Exits with 1 if that is not done in time, or if the\n"
      "member cannot be cleaned; running it again goes on.\n\n"
      "Examples:\n"
      "  berth unjoin east --member-kubeconfig east.yaml\n"
      "  berth unjoin lost --force");
  const auto flags = std::make_shared<UnjoinFlags>();
  app.add_option("name", flags->request.name, "The member")
      ->type_name("NAME")
      ->required()
      ->check(NotEmpty);
  flags->member.AddTo(app);
  AddDurationFlag(app, "--timeout", flags->request.timeout, "How long to wait for the drain");
  app.add_flag("--force", flags->request.force, "Does not drain: what runs there is left running");
  flags->hub.AddTo(app);
  return {&app, [flags] { return RunUnjoin(*flags); }};
}

}  // namespace berth::cli
