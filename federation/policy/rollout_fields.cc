#include "base/text.h"
#include "federation/policy/fields.h"

namespace berth::federation {
namespace {

constexpr absl::Duration kDefaultSoak = absl::Seconds(10);
constexpr absl::Duration kDefaultTimeout = absl::Minutes(10);
constexpr int64_t kDefaultTolerationSeconds = 300;

absl::Duration ReadDuration(const LintField& at, absl::Duration absent) {
  if (!at.present()) return absent;
  absl::Duration value;
  if (absl::ParseDuration(at.Text(), &value) && value >= absl::ZeroDuration() &&
      value != absl::InfiniteDuration())
    return value;
  at.Reject(fmt::format("{} is not a duration, such as 90s or 5m", Quoted(at.Text())));
  return absent;
}

RolloutSpec ReadRollout(const LintField& at) {
  at.Expect("stages soak timeout onFailure paused");
  const absl::Duration soak = ReadDuration(at["soak"], kDefaultSoak);
  RolloutSpec rollout{.timeout = ReadDuration(at["timeout"], kDefaultTimeout),
                      .rolls_back = at["onFailure"].OneOf("Stop Rollback") == "Rollback",
                      .paused = at["paused"].Bool(false)};
  if (rollout.timeout == absl::ZeroDuration()) at["timeout"].Reject("must be above 0");
  for (const LintField& stage : at["stages"].Items()) {
    stage.Expect(fmt::format("{} soak", kMatchKeys));
    rollout.stages.push_back({ReadClusterMatch(stage), ReadDuration(stage["soak"], soak)});
  }
  rollout.stages.push_back({.soak = soak});
  return rollout;
}

std::optional<ClusterMatch> ReadSuspend(const LintField& at) {
  if (!at.IsMap()) return at.Bool(false) ? std::optional(ClusterMatch()) : std::nullopt;
  at.Expect(kMatchKeys);
  return ReadClusterMatch(at);
}

}  // namespace

absl::Duration ReadTolerationSeconds(const LintField& seconds) {
  return absl::Seconds(seconds.Int().value_or(kDefaultTolerationSeconds));
}

void ReadRolloutOptions(const LintField& spec, PropagationOptions& options) {
  if (spec["rollout"].present()) options.rollout = ReadRollout(spec["rollout"]);
  options.suspended = ReadSuspend(spec["suspend"]);
  spec["failover"].Expect("application");
  if (const LintField application = spec["failover"]["application"]; application.present()) {
    application.Expect("tolerationSeconds");
    options.move_unready_after = ReadTolerationSeconds(application["tolerationSeconds"]);
  }
}

}  // namespace berth::federation
