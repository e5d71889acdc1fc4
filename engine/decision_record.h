#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/cycle.h"
#include "engine/local_results.h"

namespace berth {

// Why a pod went to its node, as things stood then. It is an annotation of the Binding, and so
// costs no write of its own.
struct DecisionRecord {
  enum class Basis : uint8_t {
    kScores,      // The node had the highest score, or no other passed the filters.
    kScheduler,   // kube-scheduler chose, with its own scores added to these.
    kGroup,       // It was planned with the rest of its group.
    kPreemption,  // Pods were evicted from the node for it.
    kMove,        // `berth rebalance` chose the node.
  };
  // The winner and the runners-up.
  static constexpr size_t kMaxNodes = 3;

  static absl::StatusOr<DecisionRecord> Parse(std::string_view json);
  std::string ToJson() const;
  std::string_view BasisName() const;

  Symbol profile;
  Basis basis = Basis::kScores;
  int32_t candidates = 0;  // The nodes that were looked at; 0 if that is not known.
  int32_t feasible = 0;
  std::vector<Symbol> nodes;  // The winner first.
  // Weighted, for each of `nodes`. Empty if there was no choice.
  std::vector<std::pair<Symbol, std::vector<int32_t>>> scores;
};

using DecisionRecordPtr = std::shared_ptr<const DecisionRecord>;

// Each plugin's score for each of the nodes that passed.
class ScoreTable {
 public:
  static absl::StatusOr<ScoreTable> Of(Cycle& cycle, NodeSpan nodes);
  // Chooses the node, and fills the record's nodes and scores. The local scores are computed again,
  // for those nodes alone.
  static absl::StatusOr<const NodeInfo*> ChooseAndRecord(Cycle& cycle, NodeSpan nodes,
                                                         const LocalResults& local,
                                                         DecisionRecord& record);

  const std::vector<int64_t>& totals() const { return totals_; }
  // Fills the record's nodes and scores. Nodes are known by their positions.
  void Summarize(size_t winner, absl::FunctionRef<const Symbol&(size_t)> name_of,
                 DecisionRecord& record) const;

 private:
  struct Row {
    Symbol plugin;
    int64_t weight = 0;
    std::vector<uint8_t> scores;
  };

  absl::Status AddRows(Cycle& cycle, NodeSpan nodes, Cycle::Part part);
  std::vector<size_t> WithRunnersUp(size_t winner) const;
  void AddScores(std::span<const size_t> positions, DecisionRecord& record) const;

  std::vector<Row> rows_;
  std::vector<int64_t> totals_;
};

}  // namespace berth
