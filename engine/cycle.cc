#include "engine/cycle.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <chrono>

namespace berth {
namespace {

// A plugin from outside the tree may throw.
template <typename Run>
auto Timed(PluginWork& work, Run run) -> decltype(run()) {
  const auto start = std::chrono::steady_clock::now();
  const absl::Cleanup count = [&] {
    work.time += absl::FromChrono(std::chrono::steady_clock::now() - start);
  };
  try {
    return run();
  } catch (const std::exception& error) {
    return absl::InternalError(fmt::format("it threw: {}", error.what()));
  } catch (...) {
    return absl::InternalError("it threw");
  }
}

absl::Status CheckRange(std::span<const int64_t> scores) {
  const auto stray =
      std::ranges::find_if(scores, [](int64_t score) { return score < 0 || score > kMaxScore; });
  return stray == scores.end() ? absl::OkStatus()
                               : Invalid("score {} is not from 0 to {}", *stray, kMaxScore);
}

absl::StatusOr<Stages> StagesOf(const ProfilePlugin& plugin, const CycleInput& input,
                                const Advice* advice, PluginWork& work) {
  if (advice == nullptr || plugin.adviser() == nullptr)
    return Timed(work, [&] { return plugin.plugin->Prepare(input); });
  const auto answer = advice->by_plugin.find(plugin.name);
  if (answer == advice->by_plugin.end()) return Stages{};
  work.time = answer->second.time;
  return Adviser::StagesFrom(answer->second.opinions);
}

}  // namespace

Cycle Cycle::Prepare(const Profile& profile, const CycleInput& input, const Advice* advice) {
  Cycle cycle;
  cycle.profile_ = &profile;
  cycle.steps_.reserve(profile.plugins.size());
  for (const ProfilePlugin& plugin : profile.plugins) {
    Step& step = cycle.steps_.emplace_back(Step{.plugin = &plugin, .work = {plugin.name}});
    absl::StatusOr<Stages> stages = StagesOf(plugin, input, advice, step.work);
    if (!stages.ok()) {
      cycle.Fail(step, stages.status());
      continue;
    }
    const bool scheduler_scores = profile.mode == Mode::kAdvise && plugin.origin == Origin::kStock;
    if (plugin.weight == 0 || scheduler_scores) stages->score = nullptr;
    if (!plugin.filters) stages->filter = nullptr;
    step.stages = *std::move(stages);
  }
  return cycle;
}

void Cycle::Fail(Step& step, const absl::Status& fault) const {
  if (profile_->report_fault) profile_->report_fault(step.plugin->name, fault);
  step.failed = std::exchange(step.stages, {});
  if (!step.plugin->skipped_on_failure)
    step.stages = RefuseEverywhere({{"the plugin failed", "the plugin failed: " + Message(fault)}});
}

void Cycle::RunFilter(Step& step, NodeSpan nodes, std::vector<Verdict>& verdicts) const {
  verdicts.assign(nodes.size(), Verdict::Fits());
  if (!step.stages.filter) return;
  const absl::Status status = Timed(step.work, [&] { return step.stages.filter(nodes, verdicts); });
  if (status.ok()) return;
  Fail(step, status);
  RunFilter(step, nodes, verdicts);
}

Cycle::Filtered Cycle::Filter(NodeSpan nodes) {
  Filtered result{.passed = {nodes.begin(), nodes.end()}};
  std::vector<const NodeInfo*>& left = result.passed;
  std::vector<Verdict> verdicts;
  for (Step& step : steps_) {
    if (!step.stages.filter || left.empty()) continue;
    RunFilter(step, left, verdicts);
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

std::vector<std::vector<Cycle::Objection>> Cycle::Examine(NodeSpan nodes) {
  std::vector<std::vector<Objection>> objections(nodes.size());
  std::vector<Verdict> verdicts;
  for (Step& step : steps_) {
    if (!step.stages.filter) continue;
    RunFilter(step, nodes, verdicts);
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
    absl::Status status = Timed(step.work, [&] { return step.stages.score(nodes, scores); });
    if (status.ok()) status = CheckRange(scores);
    if (status.ok()) {
      visit(*step.plugin, scores);
      continue;
    }
    Fail(step, status);
    if (!step.plugin->skipped_on_failure)
      return absl::InternalError(
          fmt::format("plugin {} failed: {}", step.plugin->name, Message(status)));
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
