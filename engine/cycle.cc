#include "engine/cycle.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <chrono>
#include <ranges>
#include <utility>

#include "engine/catching.h"
#include "engine/unreadable.h"

namespace berth {
namespace {

template <typename Run>
auto Timed(const Profile& profile, PluginWork& work, Run run) {
  if (!profile.timed) return Catching(run);
  const absl::Cleanup stop = [&work, start = std::chrono::steady_clock::now()] {
    work.time += absl::FromChrono(std::chrono::steady_clock::now() - start);
  };
  return Catching(run);
}

bool IsIn(Cycle::Part part, bool local) {
  return part == Cycle::Part::kAll || (part == Cycle::Part::kNodeLocal) == local;
}

// From the back, since a what-if undoes its last change first.
bool EraseLast(std::vector<PlacedPod>& pods, const PlacedPod& placed) {
  const auto found = std::ranges::find(std::views::reverse(pods), placed.pod, &PlacedPod::pod);
  if (found == pods.rend()) return false;
  pods.erase(std::next(found).base());
  return true;
}

absl::Status CheckRange(std::span<const int64_t> scores) {
  const auto stray =
      std::ranges::find_if(scores, [](int64_t score) { return score < 0 || score > kMaxScore; });
  return stray == scores.end() ? absl::OkStatus()
                               : Invalid("score {} is not from 0 to {}", *stray, kMaxScore);
}

absl::StatusOr<Stages> StagesOf(const Profile& profile, const ProfilePlugin& plugin,
                                const CycleInput& input, const RemoteResults* remote_results,
                                PluginWork& work) {
  if (remote_results == nullptr || plugin.remote() == nullptr)
    return Timed(profile, work, [&] { return plugin.plugin->Prepare(input); });
  const auto answer = remote_results->by_plugin.find(plugin.name);
  if (answer == remote_results->by_plugin.end()) return Stages{};
  work.time = answer->second.time;
  return RemotePlugin::StagesFrom(answer->second.results);
}

}  // namespace

Cycle Cycle::Prepare(const Profile& profile, const CycleInput& input,
                     const RemoteResults* remote_results) {
  Cycle cycle;
  cycle.profile_ = &profile;
  cycle.pod_ = &input.pod;
  cycle.cluster_ = &input.cluster;
  cycle.remote_results_ = remote_results;
  cycle.evicted_.assign(input.evicted.begin(), input.evicted.end());
  cycle.whole_group_ = input.whole_group;
  cycle.wants_hints_ = input.wants_hints;
  cycle.PrepareAll();
  return cycle;
}

void Cycle::PrepareAll() {
  steps_.clear();
  steps_.reserve(profile_->plugins.size() + 1);
  const std::optional<std::string> why = WhyNotJudged(*pod_, *cluster_);
  Stages guard = why ? RefuseEverywhere({{*why, *why}}) : RefuseUnreadableNodes(*pod_, *cluster_);
  if (guard.filter) {
    const ProfilePlugin& plugin = UnreadablePlugin();
    steps_.push_back(
        {.plugin = &plugin, .stages = WithoutPodState(std::move(guard)), .work = {plugin.name}});
  }
  // The plugins' answers about a pod that could not be read would mislead.
  if (why) return;
  for (const ProfilePlugin& plugin : profile_->plugins)
    PrepareStep(steps_.emplace_back(Step{.plugin = &plugin, .work = {plugin.name}}));
}

void Cycle::PrepareStep(Step& step) const {
  const ProfilePlugin& plugin = *step.plugin;
  absl::StatusOr<Stages> stages =
      StagesOf(*profile_, plugin,
               {*pod_, *cluster_, evicted_, profile_->group_room_filters, whole_group_,
                profile_->allocated_by, wants_hints_},
               remote_results_, step.work);
  if (!stages.ok()) {
    Fail(step, stages.status());
    return;
  }
  const bool scheduler_scores = profile_->mode == Mode::kAdvise && plugin.origin == Origin::kStock;
  if (plugin.weight == 0 || scheduler_scores) stages->score = nullptr;
  if (!plugin.filters) stages->filter = nullptr;
  // What was prepared inside a what-if may point to trackers that end with it.
  if (!evicted_.empty() || !added_.empty()) stages->add_pod = stages->remove_pod = nullptr;
  step.stages = *std::move(stages);
}

void Cycle::AddPod(const PlacedPod& placed) {
  if (!EraseLast(evicted_, placed)) added_.push_back(placed);
  // It may need the step that refuses unreadable nodes, which is left out when there are none.
  stale_ |= placed.pod->requests_unreadable;
  UpdateSteps(&Stages::add_pod, placed);
}

void Cycle::RemovePod(const PlacedPod& placed) {
  if (!EraseLast(added_, placed)) evicted_.push_back(placed);
  UpdateSteps(&Stages::remove_pod, placed);
}

void Cycle::UpdateSteps(PodUpdate Stages::* hook, const PlacedPod& placed) {
  for (Step& step : steps_) {
    if (step.stale || !step.plugin->filters) continue;
    const PodUpdate& update = step.stages.*hook;
    bool updated = false;
    if (update) profile_->Try(*step.plugin, [&] { updated = update(*placed.pod, *placed.node); });
    step.stale = !updated;
  }
}

void Cycle::Fail(Step& step, const absl::Status& fault) const {
  profile_->Report(*step.plugin, fault);
  step.failed = std::make_unique<Stages>(std::exchange(step.stages, {}));
  if (!step.plugin->skipped_on_failure)
    step.stages = RefuseEverywhere({{"the plugin failed", "the plugin failed: " + Message(fault)}});
}

void Cycle::RunFilter(Step& step, NodeSpan nodes, std::vector<Verdict>& verdicts) const {
  verdicts.assign(nodes.size(), Verdict::Fits());
  if (!step.stages.filter) return;
  const absl::Status status =
      Timed(*profile_, step.work, [&] { return step.stages.filter(nodes, verdicts); });
  if (status.ok()) return;
  Fail(step, status);
  RunFilter(step, nodes, verdicts);
}

void Cycle::Narrow(std::vector<const NodeInfo*>& nodes, Part part, std::vector<Refusal>* refused) {
  if (std::exchange(stale_, false)) PrepareAll();
  std::vector<Verdict> verdicts;
  for (Step& step : steps_) {
    if (nodes.empty()) break;
    if (std::exchange(step.stale, false)) PrepareStep(step);
    if (!step.stages.filter || !IsIn(part, step.stages.filter_is_local)) continue;
    RunFilter(step, nodes, verdicts);
    size_t kept = 0;
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (refused != nullptr && !verdicts[i].fits())
        refused->push_back({nodes[i], step.plugin, verdicts[i]});
      nodes[kept] = nodes[i];
      kept += verdicts[i].fits() ? 1 : 0;
    }
    step.work.refused += nodes.size() - kept;
    nodes.resize(kept);
  }
}

Cycle::Filtered Cycle::Filter(NodeSpan nodes, Part part) {
  Filtered result{.passed = {nodes.begin(), nodes.end()}};
  Narrow(result.passed, part, &result.refused);
  return result;
}

Cycle::Filtered Cycle::FilterAfter(Filtered local) {
  for (Step& step : steps_) {
    if (step.stages.filter && step.stages.filter_is_local)
      step.work.refused = std::ranges::count(local.refused, step.plugin, &Refusal::by);
  }
  Narrow(local.passed, Part::kCrossNode, &local.refused);
  return local;
}

void Cycle::FilterInPlace(std::vector<const NodeInfo*>& nodes, Part part) {
  Narrow(nodes, part, nullptr);
}

bool Cycle::RefusalsAreLocal() const {
  return std::ranges::all_of(
      steps_, [](const Step& s) { return s.work.refused == 0 || s.stages.filter_is_local; });
}

std::vector<bool> Cycle::LocalStages() const {
  std::vector<bool> local;
  local.reserve(2 * steps_.size());
  for (const Step& step : steps_) {
    local.push_back(step.stages.filter_is_local);
    local.push_back(step.stages.score_is_local);
  }
  return local;
}

bool Cycle::HasOnlyStockLocalStages() const {
  bool after_cross_node = false;
  for (const Step& step : steps_) {
    const Stages& s = step.stages;
    if ((s.filter_is_local || s.score_is_local) && step.plugin->origin != Origin::kStock)
      return false;
    if (s.filter && s.filter_is_local && after_cross_node) return false;
    after_cross_node |= s.filter && !s.filter_is_local;
  }
  return true;
}

bool Cycle::HasFailedPlugin() const {
  return std::ranges::any_of(steps_, [](const Step& step) { return step.failed != nullptr; });
}

bool Cycle::HasClasses() const {
  return std::ranges::all_of(steps_, [](const Step& step) {
    const Stages& s = step.stages;
    return s.classify || ((!s.filter || s.filter_is_local) && (!s.score || s.score_is_local));
  });
}

void Cycle::Classify(const NodeInfo& node, NodeClass& node_class) const {
  for (const Step& step : steps_) {
    const Stages& s = step.stages;
    if ((s.filter && !s.filter_is_local) || (s.score && !s.score_is_local))
      profile_->Try(*step.plugin, [&] { s.classify(node, node_class); });
  }
}

std::function<bool(const Pod&)> Cycle::DependsOn() const {
  std::vector<std::function<bool(const Pod&)>> hints;
  for (const Step& step : steps_) {
    if (!step.plugin->filters) continue;
    if (step.stages.depends_on) {
      hints.push_back(step.stages.depends_on);
    } else if (!step.plugin->built_in() || (step.stages.filter && !step.stages.filter_is_local)) {
      return [](const Pod&) { return true; };
    }
  }
  return [hints = std::move(hints)](const Pod& other) {
    return std::ranges::any_of(hints, [&](const auto& hint) { return hint(other); });
  };
}

std::vector<std::vector<Cycle::FailedCheck>> Cycle::Explain(NodeSpan nodes) {
  std::vector<std::vector<FailedCheck>> failures(nodes.size());
  std::vector<Verdict> verdicts;
  for (Step& step : steps_) {
    if (!step.stages.filter) continue;
    // A remote plugin is promised feasible nodes.
    std::vector<size_t> positions;
    std::vector<const NodeInfo*> asked;
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (step.plugin->remote() != nullptr && !failures[i].empty()) continue;
      positions.push_back(i);
      asked.push_back(nodes[i]);
    }
    RunFilter(step, asked, verdicts);
    for (size_t i = 0; i < asked.size(); ++i) {
      if (verdicts[i].fits()) continue;
      Findings findings;
      if (step.stages.explain)
        profile_->Try(*step.plugin, [&] { findings = step.stages.explain(*asked[i]); });
      if (findings.empty())
        findings.push_back({std::string(verdicts[i].reason), std::string(verdicts[i].reason)});
      for (Finding& finding : findings)
        failures[positions[i]].push_back({step.plugin, verdicts[i].resolvable, std::move(finding)});
    }
  }
  return failures;
}

std::vector<std::string> Cycle::Notes() const {
  std::vector<std::string> notes;
  for (const Step& step : steps_) {
    if (step.stages.filter && step.stages.notes)
      profile_->Try(*step.plugin,
                    [&] { std::ranges::move(step.stages.notes(), std::back_inserter(notes)); });
  }
  return notes;
}

bool Cycle::KnowsRoom() const {
  return std::ranges::all_of(steps_,
                             [](const Step& s) { return !s.stages.filter || s.stages.room; });
}

size_t Cycle::CountCrossNodeFilters() const {
  return std::ranges::count_if(steps_, [](const Step& s) {
    return s.stages.filter && !s.stages.room && !s.stages.filter_is_local;
  });
}

std::optional<std::vector<int64_t>> Cycle::Room(NodeSpan nodes) const {
  std::vector<int64_t> rooms(nodes.size(), kMaxAmount);
  for (const Step& step : steps_) {
    const auto lower = [&] {
      for (size_t i = 0; i < nodes.size(); ++i)
        rooms[i] = std::min(rooms[i], step.stages.room(*nodes[i]));
    };
    if (step.stages.filter && (!step.stages.room || !profile_->Try(*step.plugin, lower)))
      return std::nullopt;
  }
  // A node that passed has room for one.
  if (std::ranges::any_of(rooms, [](int64_t room) { return room < 1; })) return std::nullopt;
  return rooms;
}

std::optional<int64_t> Cycle::TotalRoom(NodeSpan nodes) {
  const auto across =
      std::ranges::find_if(steps_, [](const Step& s) { return s.stages.filter && !s.stages.room; });
  if (across == steps_.end() || !across->stages.total_room) return std::nullopt;
  // A node that it refuses now may pass later.
  FilterStage filter = std::exchange(across->stages.filter, nullptr);
  std::vector<const NodeInfo*> passed(nodes.begin(), nodes.end());
  FilterInPlace(passed);
  const std::optional<std::vector<int64_t>> rooms = Room(passed);
  across->stages.filter = std::move(filter);
  std::optional<int64_t> total;
  if (rooms)
    profile_->Try(*across->plugin, [&] { total = across->stages.total_room(passed, *rooms); });
  return total;
}

absl::Status Cycle::Score(
    NodeSpan nodes, absl::FunctionRef<void(const ProfilePlugin&, std::span<const int64_t>)> visit,
    Part part, std::span<const int32_t> sizes) {
  std::vector<int64_t> scores;
  for (Step& step : steps_) {
    if (!step.stages.score || nodes.empty() || !IsIn(part, step.stages.score_is_local)) continue;
    scores.assign(nodes.size(), 0);
    absl::Status status = Timed(*profile_, step.work, [&] {
      return sizes.empty() || !step.stages.score_classes
                 ? step.stages.score(nodes, scores)
                 : step.stages.score_classes(nodes, sizes, scores);
    });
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

absl::StatusOr<std::vector<int64_t>> Cycle::Score(NodeSpan nodes, Part part,
                                                  std::span<const int32_t> sizes) {
  std::vector<int64_t> totals(nodes.size());
  BERTH_RETURN_IF_ERROR(Score(
      nodes,
      [&](const ProfilePlugin& plugin, std::span<const int64_t> scores) {
        const int64_t weight = plugin.weight;
        for (size_t i = 0; i < scores.size(); ++i) totals[i] += scores[i] * weight;
      },
      part, sizes));
  return totals;
}

int64_t Cycle::max_total_score() const {
  int64_t top = 0;
  for (const Step& step : steps_) {
    if (step.stages.score) top += kMaxScore * step.plugin->weight;
  }
  return top;
}

Labels Cycle::annotations() const {
  Labels all;
  for (const Step& step : steps_) {
    for (const auto& [key, value] : step.stages.annotations) all.Set(key, value);
  }
  return all;
}

dra::PodDevicesPtr Cycle::Allocate(const NodeInfo& node) const {
  dra::PodDevicesPtr devices;
  // Berth's own plugins come before DynamicResources.
  for (const Step& step : steps_) {
    if (!devices && step.stages.allocate)
      profile_->Try(*step.plugin, [&] { devices = step.stages.allocate(node); });
  }
  return devices;
}

std::vector<PluginWork> Cycle::work() const {
  std::vector<PluginWork> all;
  all.reserve(steps_.size());
  for (const Step& step : steps_) all.push_back(step.work);
  return all;
}

}  // namespace berth
