#include "engine/cycle.h"

#include <algorithm>
#include <chrono>

namespace berth {
namespace {

template <typename Run>
auto Timed(PluginWork& work, Run run) {
  const auto start = std::chrono::steady_clock::now();
  auto result = run();
  work.time += absl::FromChrono(std::chrono::steady_clock::now() - start);
  return result;
}

absl::Status FaultOf(const ProfilePlugin& plugin, const absl::Status& status) {
  if (status.ok()) return status;
  return absl::InternalError(fmt::format("plugin {} failed: {}", plugin.name, Message(status)));
}

}  // namespace

absl::StatusOr<Cycle> Cycle::Prepare(const Profile& profile, const CycleInput& input) {
  Cycle cycle;
  cycle.steps_.reserve(profile.plugins.size());
  for (const ProfilePlugin& plugin : profile.plugins) {
    PluginWork work{plugin.name};
    absl::StatusOr<Stages> stages = Timed(work, [&] { return plugin.plugin->Prepare(input); });
    RETURN_IF_ERROR(FaultOf(plugin, stages.status()));
    const bool scheduler_scores = profile.mode == Mode::kAdvise && plugin.origin == Origin::kStock;
    if (plugin.weight == 0 || scheduler_scores) stages->score = nullptr;
    if (!plugin.filters) stages->filter = nullptr;
    cycle.steps_.push_back({&plugin, *std::move(stages), std::move(work)});
  }
  return cycle;
}

absl::StatusOr<Cycle::Filtered> Cycle::Filter(NodeSpan nodes) {
  Filtered result{.passed = {nodes.begin(), nodes.end()}};
  std::vector<const NodeInfo*>& left = result.passed;
  std::vector<Verdict> verdicts;
  for (Step& step : steps_) {
    if (!step.stages.filter || left.empty()) continue;
    verdicts.assign(left.size(), Verdict::Fits());
    RETURN_IF_ERROR(FaultOf(*step.plugin,
                            Timed(step.work, [&] { return step.stages.filter(left, verdicts); })));
    size_t kept = 0;
    for (size_t i = 0; i < left.size(); ++i) {
      if (verdicts[i].fits()) {
        left[kept++] = left[i];
      } else {
        result.refused.push_back({left[i], step.plugin, verdicts[i]});
      }
    }
    step.work.refused += left.size() - kept;
    left.resize(kept);
  }
  return result;
}

absl::StatusOr<std::vector<std::vector<Cycle::Objection>>> Cycle::Examine(NodeSpan nodes) {
  std::vector<std::vector<Objection>> objections(nodes.size());
  std::vector<Verdict> verdicts;
  for (Step& step : steps_) {
    if (!step.stages.filter) continue;
    verdicts.assign(nodes.size(), Verdict::Fits());
    RETURN_IF_ERROR(FaultOf(*step.plugin, step.stages.filter(nodes, verdicts)));
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (verdicts[i].fits()) continue;
      Findings findings = step.stages.explain ? step.stages.explain(*nodes[i]) : Findings();
      if (findings.empty())
        findings.push_back({std::string(verdicts[i].reason), std::string(verdicts[i].reason)});
      for (Finding& finding : findings)
        objections[i].push_back({step.plugin, verdicts[i].resolvable, std::move(finding)});
    }
  }
  return objections;
}

std::vector<std::string> Cycle::Notes() const {
  std::vector<std::string> notes;
  for (const Step& step : steps_) {
    if (step.stages.filter && step.stages.notes)
      std::ranges::move(step.stages.notes(), std::back_inserter(notes));
  }
  return notes;
}

bool Cycle::KnowsRoom() const {
  return std::ranges::all_of(steps_,
                             [](const Step& s) { return !s.stages.filter || s.stages.room; });
}

int64_t Cycle::Room(const NodeInfo& node) const {
  int64_t room = kMaxAmount;
  for (const Step& step : steps_) {
    if (step.stages.filter) room = std::min(room, step.stages.room(node));
  }
  return room;
}

absl::Status Cycle::Score(
    NodeSpan nodes, absl::FunctionRef<void(const ProfilePlugin&, std::span<const int64_t>)> visit) {
  std::vector<int64_t> scores;
  for (Step& step : steps_) {
    if (!step.stages.score || nodes.empty()) continue;
    scores.assign(nodes.size(), 0);
    RETURN_IF_ERROR(
        FaultOf(*step.plugin, Timed(step.work, [&] { return step.stages.score(nodes, scores); })));
    for (const int64_t score : scores) {
      if (score >= 0 && score <= kMaxScore) continue;
      return FaultOf(*step.plugin, Invalid("score {} is not from 0 to {}", score, kMaxScore));
    }
    visit(*step.plugin, scores);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int64_t>> Cycle::Score(NodeSpan nodes) {
  std::vector<int64_t> totals(nodes.size());
  RETURN_IF_ERROR(Score(nodes, [&](const ProfilePlugin& plugin, std::span<const int64_t> scores) {
    for (size_t i = 0; i < scores.size(); ++i) totals[i] += scores[i] * plugin.weight;
  }));
  return totals;
}

int64_t Cycle::top_score() const {
  int64_t top = 0;
  for (const Step& step : steps_) {
    if (step.stages.score) top += kMaxScore * step.plugin->weight;
  }
  return top;
}

absl::StatusOr<const NodeInfo*> Cycle::Best(NodeSpan nodes) {
  if (nodes.size() == 1) return nodes.front();
  ASSIGN_OR_RETURN(const std::vector<int64_t> totals, Score(nodes));
  size_t best = 0;
  for (size_t i = 1; i < nodes.size(); ++i) {
    if (totals[i] > totals[best] ||
        (totals[i] == totals[best] && nodes[i]->name() < nodes[best]->name())) {
      best = i;
    }
  }
  return nodes[best];
}

Labels Cycle::annotations() const {
  Labels all;
  for (const Step& step : steps_) {
    for (const auto& [key, value] : step.stages.annotations) all.Set(key, value);
  }
  return all;
}

std::vector<PluginWork> Cycle::work() const {
  std::vector<PluginWork> all;
  all.reserve(steps_.size());
  for (const Step& step : steps_) all.push_back(step.work);
  return all;
}

}  // namespace berth
