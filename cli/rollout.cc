#include <absl/time/clock.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/member_flags.h"
#include "cli/terminal.h"
#include "federation/members/registration.h"
#include "federation/members/rollouts.h"

namespace berth::cli {
namespace {

using federation::PolicyRollout;

struct RolloutFlags {
  std::string verb;
  std::string target;
  HubAccessFlags hub;
  std::string ns;
  bool watch = true;
  absl::Duration timeout = absl::Hours(1);
};

// A ConfigMap has no generation to show that the controller has seen an edit, so an end counts only
// once it has lasted this long.
constexpr absl::Duration kConfirmAfter = absl::Seconds(1);

absl::StatusOr<Answer> ShowRolloutStatus(const PolicyRollout& rollout, const Client& hub,
                                         const RolloutFlags& flags) {
  using State = PolicyRollout::Progress::State;
  const absl::Time deadline = SteadyNow() + flags.timeout;
  std::optional<PolicyRollout::Progress> last;
  for (absl::Time since;; absl::SleepFor(absl::Milliseconds(250))) {
    BERTH_ASSIGN_OR_RETURN(PolicyRollout::Progress progress, rollout.Read());
    if (std::string missing = federation::MissingController(hub); !missing.empty())
      progress = {.message = std::move(missing)};
    if (std::exchange(last, progress) != progress) {
      since = SteadyNow();
      if (progress.state == State::kUnderWay)
        Print(fmt::format("Waiting for {}: {}\n", rollout.Name(), Printable(progress.message)));
      BERTH_RETURN_IF_ERROR(FinishOutput());
    }
    if (progress.state == State::kUnderWay) {
      if (!flags.watch || SteadyNow() >= deadline) return Answer::kNo;
    } else if (SteadyNow() - since >= kConfirmAfter) {
      const bool done = progress.state == State::kDone;
      Print(done ? fmt::format("{} successfully rolled out\n", rollout.Name())
                 : fmt::format("{} did not roll out: {}\n", rollout.Name(),
                               Printable(progress.message)));
      return done ? Answer::kYes : Answer::kNo;
    }
  }
}

absl::StatusOr<Answer> RunRollout(const RolloutFlags& flags) {
  BERTH_ASSIGN_OR_RETURN(const Symbol ns, flags.hub.NamespaceOr(flags.ns));
  BERTH_ASSIGN_OR_RETURN(const Client hub, flags.hub.Open());
  BERTH_ASSIGN_OR_RETURN(const PolicyRollout rollout, PolicyRollout::Find(hub, ns, flags.target));
  if (flags.verb == "status") return ShowRolloutStatus(rollout, hub, flags);
  const auto act = flags.verb == "pause" ? &PolicyRollout::Pause : &PolicyRollout::Resume;
  BERTH_ASSIGN_OR_RETURN(const std::string done,
                         flags.verb == "undo" ? rollout.Undo() : (rollout.*act)());
  Print(fmt::format("{} {}\n", rollout.Name(), done));
  if (const std::string missing = federation::MissingController(hub); !missing.empty())
    Warn(missing + ", and nothing changes until one does");
  return Answer::kYes;
}

}  // namespace

Command AddRollout(CLI::App& berth) {
  CLI::App& app =
      *berth.add_subcommand("rollout", "Follow, pause, resume or undo a policy's rollout");
  app.footer(
      "`status` exits with 1 if the rollout fails, or has not finished in time.\n\n"
      "Examples:\n"
      "  berth rollout status deployment/web -n shop\n"
      "  berth rollout pause propagationpolicy/web\n"
      "  berth rollout undo web");
  const auto flags = std::make_shared<RolloutFlags>();
  app.add_option("verb", flags->verb, "What to do")
      ->type_name("VERB")
      ->required()
      ->check(CLI::IsMember({"status", "pause", "resume", "undo"}));
  app.add_option("target", flags->target,
                 "A policy's NAME, or KIND/NAME of a policy or its workload")
      ->type_name("NAME")
      ->required()
      ->check(NotEmpty);
  app.add_option("-n,--namespace", flags->ns, "Default: the hub's context's")->type_name("NAME");
  app.add_flag("-w,--watch", flags->watch, "With =false, `status` does not wait");
  AddDurationFlag(app, "--timeout", flags->timeout, "How long `status` waits");
  flags->hub.AddTo(app);
  return {&app, [flags] { return RunRollout(*flags); }};
}

}  // namespace berth::cli
