#include "federation/reconcile/rollout.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "federation/reconcile/conditions.h"

namespace berth::federation {
namespace {

using RolloutPhase = RolloutStatus::Phase;
using StageState = StageReport::State;

constexpr std::array<std::string_view, 6> kRolloutPhases = {
    "Progressing", "Blocked", "Paused", "Failed", "RolledBack", "Complete"};

class RolloutStepper {
 public:
  RolloutStepper(RolloutStatus stored, const RolloutInput& input)
      : input_(input), spec_(input.spec), status_(std::move(stored)) {}

  RolloutStep Run() && {
    if (status_.revision != input_.revision) Begin();
    if (status_.request != input_.request) Heed(input_.request);
    // With nothing to go back to and nothing left to send, there is nothing to stop.
    if (status_.phase == RolloutPhase::kFailed && status_.good.empty() && input_.all_sent &&
        input_.report(status_.stage, status_.since).state == StageState::kReady)
      status_.phase = RolloutPhase::kProgressing;
    while (!status_.has_failed() && status_.phase != RolloutPhase::kComplete && StageHasPassed())
      EnterStage(status_.stage + 1);
    return {std::move(status_), wake_at_};
  }

 private:
  void Begin() {
    status_.revision = input_.revision;
    EnterStage(0);
    if (status_.revision == status_.good) Complete();
  }

  void EnterStage(int stage) {
    status_.phase = RolloutPhase::kProgressing;
    status_.stage = stage;
    status_.started = false;
    status_.since = input_.now;
    status_.ready_since.reset();
  }

  void Complete() {
    status_.phase = RolloutPhase::kComplete;
    status_.stage = static_cast<int>(spec_.stages.size()) - 1;
    status_.message = "every stage has passed";
  }

  void Heed(const std::string& request) {
    status_.request = request;
    const std::vector<std::string_view> parts = Split(request, ":");
    if (parts.size() < 2 || parts[1] != status_.revision) return;
    if (parts[0] == "retry" && status_.has_failed())
      EnterStage(status_.phase == RolloutPhase::kRolledBack ? 0 : status_.stage);
    if (parts[0] != "undo") return;
    if (status_.good == status_.revision && !status_.previous.empty())
      status_.good = std::exchange(status_.previous, "");
    if (status_.good.empty() || status_.good == status_.revision) return;
    status_.phase = RolloutPhase::kRolledBack;
    status_.message = "a user undid it";
  }

  void Say(RolloutPhase phase, std::string_view why) {
    status_.phase = phase;
    status_.message = fmt::format("stage {}: {}", status_.stage + 1, why);
  }

  void Fail(std::string_view why) {
    Say(spec_.rolls_back && input_.has_good ? RolloutPhase::kRolledBack : RolloutPhase::kFailed,
        why);
  }

  void Wait(RolloutPhase phase, const std::string& why, absl::Time deadline) {
    if (input_.now >= deadline) {
      Fail(fmt::format("not ready within {}: {}", absl::FormatDuration(spec_.timeout), why));
      return;
    }
    Say(phase, why);
    wake_at_ = deadline;
  }

  void Finish() {
    const RolloutInput::Stored stored = input_.store();
    status_.message = "the revision is being stored";
    if (stored == RolloutInput::Stored::kNotYet) return;
    status_.previous =
        std::exchange(status_.good, stored == RolloutInput::Stored::kYes ? status_.revision : "");
    Complete();
  }

  void Start(const StageReport& report) {
    const std::string why =
        report.state == StageState::kNoMember ? report.why : input_.check(status_.stage);
    if (!why.empty()) {
      Wait(RolloutPhase::kBlocked, why, status_.since + spec_.timeout);
      return;
    }
    status_.started = true;
    status_.since = input_.now;
    Say(RolloutPhase::kProgressing, "it has started");
  }

  bool HasSoaked(absl::Duration soak) {
    if (status_.good.empty() && input_.all_sent) return true;
    // A status keeps whole seconds.
    if (!status_.ready_since)
      status_.ready_since = absl::FromUnixSeconds(absl::ToUnixSeconds(input_.now) + 1);
    if (soak == absl::ZeroDuration() || input_.now >= *status_.ready_since + soak) return true;
    Say(RolloutPhase::kProgressing,
        fmt::format("it is ready, and must stay so for {}", absl::FormatDuration(soak)));
    wake_at_ = *status_.ready_since + soak;
    return false;
  }

  bool StageHasPassed() {
    if (status_.stage >= std::ssize(spec_.stages)) {
      Finish();
      return false;
    }
    const StageReport report = input_.report(status_.stage, status_.since);
    if (spec_.paused || report.state == StageState::kSuspended) {
      Say(RolloutPhase::kPaused, spec_.paused ? "it is paused" : report.why);
      return false;
    }
    if (status_.phase == RolloutPhase::kPaused) status_.since = input_.now;
    if (report.state == StageState::kEmpty) return true;
    const absl::Duration soak = spec_.stages[status_.stage].soak;
    if (!status_.started) {
      Start(report);
    } else if (report.state == StageState::kFailed) {
      Fail(report.why);
    } else if (report.state == StageState::kReady) {
      return HasSoaked(soak);
    } else {
      status_.ready_since.reset();
      Wait(RolloutPhase::kProgressing, report.why, status_.since + spec_.timeout);
    }
    return false;
  }

  const RolloutInput& input_;
  const RolloutSpec& spec_;
  RolloutStatus status_;
  absl::Time wake_at_ = absl::InfiniteFuture();
};

}  // namespace

RolloutStatus RolloutStatus::Parse(std::string_view json) {
  if (json.find(R"("rollout")") == std::string_view::npos) return {};
  Document document;
  const Field at = (*document.Parse(json))["rollout"];
  const auto* const phase = std::ranges::find(kRolloutPhases, at["phase"].String());
  RolloutStatus status{.phase = phase != kRolloutPhases.end()
                                    ? static_cast<Phase>(phase - kRolloutPhases.begin())
                                    : Phase::kProgressing,
                       .revision = at["revision"].Text(),
                       .good = at["goodRevision"].Text(),
                       .previous = at["previousRevision"].Text(),
                       .stage = std::max(at["stage"].Int(1), 1) - 1,
                       .started = at["started"].Bool(),
                       .since = at["since"].Time(),
                       .message = at["message"].Text(),
                       .request = at["request"].Text()};
  if (at["readySince"].present()) status.ready_since = at["readySince"].Time();
  return status;
}

std::string_view RolloutStatus::PhaseName() const {
  return kRolloutPhases[static_cast<size_t>(phase)];
}

Json RolloutStatus::ToJson() const {
  Json json = {{"phase", PhaseName()}, {"message", message}, {"revision", revision},
               {"stage", stage + 1},   {"started", started}, {"since", Timestamp(since)}};
  if (!good.empty()) json["goodRevision"] = good;
  if (!previous.empty()) json["previousRevision"] = previous;
  if (ready_since) json["readySince"] = Timestamp(*ready_since);
  if (!request.empty()) json["request"] = request;
  return json;
}

std::string RolloutStatus::Position() const {
  return fmt::format("{} {} {} {} {}", PhaseName(), revision, good, stage, started);
}

RolloutStep AdvanceRollout(RolloutStatus stored, const RolloutInput& input) {
  return RolloutStepper(std::move(stored), input).Run();
}

}  // namespace berth::federation
