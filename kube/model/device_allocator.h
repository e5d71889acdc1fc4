#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kube/model/pod_claims.h"

namespace berth::dra {

// Finds devices on one node for the claims of a pod that have no errors, as kube-scheduler's
// allocator does: request by request, taking the first device that will do, and going back when
// one is left without. It is valid until the cluster changes.
class Allocator {
 public:
  // Selectors and searches may take so many steps in one cycle, of some nanoseconds each.
  static constexpr int64_t kBudget = 30'000'000;

  enum class Outcome : uint8_t {
    kAllocated,
    kUnavailable,
    kError,  // kube-scheduler then gives up on the pod, whatever other nodes have.
    kTooCostly,
  };
  // Why a device will not do for a request, in the order of the checks.
  enum class Obstacle : uint8_t {
    kClass,
    kSelector,
    kCapacity,
    kTaint,
    kConditions,
    kInUse,
    kNone
  };
  // One alternative of one request.
  struct Slot {
    const PodClaims::Use* use = nullptr;
    const Request* request = nullptr;
    const DeviceClass* device_class = nullptr;
    size_t rank = 0;
    std::vector<std::optional<Obstacle>> selection;  // By device, once the selectors have run.
  };
  struct Pick {
    Slot* slot = nullptr;
    size_t device = 0;
  };

  // It takes its steps from `budget`.
  Allocator(const PodClaims& claims, const NodeInfo& node, const ClusterView& cluster,
            int64_t& budget);
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;

  Outcome FirstFit();
  // After FirstFit has succeeded: the same alternatives from only these devices, in this order.
  // Requests for all devices or for admin access may still have any. If it fails, picks() stay.
  bool FitWithin(std::span<const size_t> order);
  // Whether these requests can be met without that constraint.
  bool FitsWithout(const Constraint& constraint);
  // How many copies of the pod the first fit would serve, once it has served one.
  int64_t CountCopies();

  // For a caller's own work on the choice.
  void Charge(int64_t steps) { budget_ -= steps; }

  const std::vector<Pick>& picks() const { return found_; }
  const std::string& error() const { return error_; }
  // With the claims that were allocated already. Null if the pod has no claim on this node.
  PodDevicesPtr Result() const;

  const NodeDevices& devices() const { return devices_; }
  // Each request, with its alternatives.
  std::span<std::vector<Slot>> requests() { return requests_; }
  Obstacle ObstacleTo(Slot& slot, size_t device);

 private:
  void AddRequests(const PodClaims::Use& use, const ClusterView& cluster);
  bool Search();
  bool Serve(size_t request);
  bool ServeAll(size_t request, Slot& slot);
  bool Fill(size_t request, Slot& slot, int64_t needed, std::span<const size_t> order);
  void LeakCounters(Slot& slot, size_t device);
  bool IsHopeless();
  bool IsWithinLimits();

  Obstacle Select(Slot& slot, size_t device);
  bool HasCapacity(const Slot& slot, size_t device) const;
  bool MeetsConstraints(const Slot& slot, size_t device) const;
  void Count(const Pick& pick, int32_t sign);
  void Push(const Pick& pick);
  void Pop();
  bool Spend(int64_t steps);
  void Fail(std::string error);
  Allocation AllocationFor(const PodClaims::Use& use) const;

  const PodClaims& claims_;
  const Node& node_;
  const std::optional<PodClaims::Use> extended_;
  const bool leaks_counters_;
  int64_t& budget_;
  int64_t steps_ = 0;  // Of the current search.
  NodeDevices devices_;
  std::vector<std::vector<Slot>> requests_;
  std::vector<size_t> every_device_;
  std::optional<std::span<const size_t>> within_;
  const Constraint* ignored_ = nullptr;
  std::vector<Pick> path_;
  std::vector<Pick> found_;
  std::optional<bool> hopeless_;
  std::optional<Outcome> stopped_;
  std::string error_;
};

// What a plugin has worked out about the devices of each node, for the last few questions. An
// answer lasts until the node's DeviceState::VersionOf changes.
template <typename Question, typename Answer>
class NodeAnswers final : public HistoryTracker {
 public:
  class Table {
   public:
    Table(Question question, const DeviceState& state)
        : question_(std::move(question)), state_(state) {}

    // Null if it is not known.
    const Answer* Find(const NodeInfo& node) const {
      if (node.index() >= entries_.size()) return nullptr;
      const auto& [version, answer] = entries_[node.index()];
      return version == state_.VersionOf(node) ? &answer : nullptr;
    }
    const Answer& Set(const NodeInfo& node, Answer answer) {
      if (node.index() >= entries_.size()) entries_.resize(node.index() + 1);
      return (entries_[node.index()] = {state_.VersionOf(node), std::move(answer)}).second;
    }

   private:
    friend NodeAnswers;

    const Question question_;
    const DeviceState& state_;
    std::vector<std::pair<uint64_t, Answer>> entries_;
  };

  explicit NodeAnswers(const ClusterView& cluster) : state_(cluster.Track<DeviceState>()) {}

  std::shared_ptr<Table> For(const Question& question) const {
    constexpr size_t kMaxTables = 128;
    const auto known =
        std::ranges::find_if(tables_, [&](auto& table) { return table->question_ == question; });
    if (known != tables_.end()) {
      std::rotate(tables_.begin(), known, known + 1);
    } else {
      tables_.push_front(std::make_shared<Table>(question, state_));
      if (tables_.size() > kMaxTables) tables_.pop_back();
    }
    return tables_.front();
  }

 private:
  const DeviceState& state_;
  mutable std::deque<std::shared_ptr<Table>> tables_;  // The latest first.
};

}  // namespace berth::dra
