#pragma once

#include <functional>
#include <optional>
#include <string>

#include "federation/policy/json.h"
#include "federation/policy/policy.h"

// The steps of a staged rollout. Members are only ever sent what the stored status allows, so a new
// leader carries on from it.
namespace berth::federation {

// A policy's status.rollout.
struct RolloutStatus {
  enum class Phase : uint8_t { kProgressing, kBlocked, kPaused, kFailed, kRolledBack, kComplete };

  // From the whole status.
  static RolloutStatus Parse(std::string_view json);
  Json ToJson() const;
  std::string_view PhaseName() const;

  bool has_failed() const { return phase == Phase::kFailed || phase == Phase::kRolledBack; }
  // Whether a member of that stage may be sent `revision`.
  bool HasReached(int index) const {
    return phase == Phase::kComplete || index < stage || (index == stage && started);
  }
  // Changes whenever a member may be due something else.
  std::string Position() const;

  Phase phase = Phase::kProgressing;
  std::string revision;
  std::string good;      // The last that every stage ran, and that the hub keeps.
  std::string previous;  // The good one before that.
  int stage = 0;
  bool started = false;
  absl::Time since = absl::InfinitePast();  // When the stage came up, and then when it started.
  std::optional<absl::Time> ready_since;
  std::string message;
  std::string request;  // The last that was heeded.
};

// What the members show of a stage, together with those before it.
struct StageReport {
  enum class State : uint8_t {
    kEmpty,      // Its members have nothing to run.
    kSuspended,  // All of them are.
    kNoMember,   // None could show whether the revision works.
    kNotReady,
    kFailed,
    kReady,
  };

  State state = State::kEmpty;
  std::string why;
};

struct RolloutInput {
  enum class Stored : uint8_t { kYes, kNotYet, kRefused };

  const RolloutSpec& spec;
  std::string revision;  // Of what the hub has now.
  std::string request;
  bool has_good = false;  // The good revision can be read.
  bool all_sent = false;  // Every member has the revision.
  absl::Time now;
  // Failures from before `since` are not the stage's.
  std::function<StageReport(int stage, absl::Time since)> report;
  // Why the stage's rollout would not finish in some member. Empty if it would.
  std::function<std::string(int stage)> check;
  // Has the hub keep the revision.
  std::function<Stored()> store;
};

struct RolloutStep {
  RolloutStatus status;
  absl::Time wake_at = absl::InfiniteFuture();
};

RolloutStep AdvanceRollout(RolloutStatus stored, const RolloutInput& input);

}  // namespace berth::federation
