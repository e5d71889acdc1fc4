#include "plugins/testing/run.h"

#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <stdexcept>

#include "base/text.h"
#include "plugins/api/registry.h"

namespace berth {
namespace {

void ThrowIfFailed(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

}  // namespace

absl::StatusOr<std::unique_ptr<Plugin>> MakePlugin(std::string_view name, std::string_view args) {
  const auto found = PluginTypes().find(name);
  if (found == PluginTypes().end()) return Invalid("no plugin is named {}", name);
  const PluginType& type = found->second;
  if (args.empty()) return type.create(nullptr);
  if (type.default_args == nullptr) return Invalid("{} takes no arguments", name);
  const std::unique_ptr<google::protobuf::Message> message(type.default_args().New());
  if (!google::protobuf::TextFormat::ParseFromString(std::string(args), message.get())) {
    return Invalid("not arguments of {}: {}", name, args);
  }
  return type.create(message.get());
}

std::string PluginResult::Fitting() const {
  std::string text;
  for (const auto& [node, score] : scores) text += node + " ";
  return std::string(Trim(text));
}

std::string PluginResult::Scores() const {
  std::string text;
  for (const auto& [node, score] : scores) text += fmt::format("{}={} ", node, score);
  return std::string(Trim(text));
}

std::string PluginResult::Best() const {
  const auto best = std::ranges::max_element(scores, {}, [](const auto& e) { return e.second; });
  return best == scores.end() ? "" : best->first;
}

PluginResult RunPlugin(const Plugin& plugin, const CycleInput& input) {
  const Stages stages = plugin.Prepare(input).value();
  PluginResult result{.annotations = stages.annotations};

  const NodeSpan nodes = input.cluster.nodes();
  std::vector<Verdict> verdicts(nodes.size());
  if (stages.filter) ThrowIfFailed(stages.filter(nodes, verdicts));
  std::vector<const NodeInfo*> fitting;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (verdicts[i].fits()) {
      fitting.push_back(nodes[i]);
    } else {
      result.refused[nodes[i]->name().str()] = verdicts[i].reason;
      result.resolvable[nodes[i]->name().str()] = verdicts[i].resolvable;
    }
  }

  std::vector<int64_t> scores(fitting.size());
  if (stages.score && !fitting.empty()) ThrowIfFailed(stages.score(fitting, scores));
  for (size_t i = 0; i < fitting.size(); ++i) {
    if (scores[i] < 0 || scores[i] > kMaxScore) ThrowIfFailed(Invalid("a score of {}", scores[i]));
    result.scores[fitting[i]->name().str()] = scores[i];
  }
  return result;
}

std::string BookBest(const Plugin& plugin, const PodPtr& pod, ClusterState& cluster) {
  std::string best = RunPlugin(plugin, *pod, cluster).Best();
  if (!best.empty()) cluster.AddPod(pod, Symbol(best));
  return best;
}

}  // namespace berth
