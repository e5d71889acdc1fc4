#pragma once

#include <string>

#include "kube/client/client.h"

// What `berth rollout` reads and writes in the hub.
namespace berth::federation {

class PolicyRollout {
 public:
  // `target` is a policy's NAME, or KIND/NAME of a policy or of a workload that one places.
  static absl::StatusOr<PolicyRollout> Find(Client hub, const Symbol& ns, std::string_view target);

  struct Progress {
    enum class State : uint8_t { kUnderWay, kFailed, kDone };

    State state = State::kUnderWay;
    std::string message;
    bool operator==(const Progress&) const = default;
  };
  absl::StatusOr<Progress> Read() const;

  // Each returns what was done, such as "paused".
  absl::StatusOr<std::string> Pause() const;
  absl::StatusOr<std::string> Resume() const;
  absl::StatusOr<std::string> Undo() const;

  // "PropagationPolicy/web"
  std::string Name() const { return fmt::format("{}/{}", kind_->name, key_.name); }

 private:
  PolicyRollout(Client hub, const ApiKind& kind, ObjectKey key)
      : hub_(std::move(hub)), kind_(&kind), key_(std::move(key)) {}

  absl::StatusOr<bool> IsCurrent(const Field& policy) const;
  absl::Status Request(std::string_view verb, const Field& policy) const;

  Client hub_;
  const ApiKind* kind_;
  ObjectKey key_;
};

}  // namespace berth::federation
