#include <filesystem>

#include "base/text.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/report/html.h"
#include "cli/report/json.h"
#include "cli/report/text.h"
#include "cli/terminal.h"
#include "kube/model/names.h"

namespace berth::cli {
namespace {

constexpr int kMaxAddedNodes = 100'000;

struct SimulateFlags {
  OfflineFlags offline;
  Scenario scenario;
  std::string add_nodes;
  std::string scope;
  std::string autoscalers;
  std::string output;
};

absl::Status ReadNode(const std::string& path, Scenario& scenario) {
  std::vector<NodePtr> nodes;
  BERTH_RETURN_IF_ERROR(
      VisitFiles({.source = {.files = {path}}}, [&](ObjectPtr object, const Field&) {
        if (object->kind == Kind::kResourceSlice) scenario.like_slices.push_back(object);
        if (object->kind == Kind::kNode)
          nodes.push_back(std::static_pointer_cast<const Node>(std::move(object)));
      }));
  if (nodes.size() != 1) return Invalid("{} must hold one Node, not {}", path, nodes.size());
  if (nodes[0]->allocatable[names::kPods] == 0)
    return Invalid("{}: the Node needs status.allocatable, with cpu, memory and pods", path);
  scenario.like_node = nodes[0];
  return absl::OkStatus();
}

absl::StatusOr<Scenario> ScenarioOf(const SimulateFlags& flags, const ClusterView& cluster) {
  Scenario scenario = flags.scenario;
  scenario.only_manifests = flags.scope == "manifests";
  scenario.release.at_max_replicas = flags.autoscalers == "max";
  scenario.add_fewest_nodes = flags.add_nodes == "auto";
  scenario.add_nodes = static_cast<int>(ParseInt(flags.add_nodes).value_or(0));
  std::error_code ignored;
  if (cluster.FindNode(scenario.like) == nullptr &&
      std::filesystem::exists(scenario.like, ignored)) {
    BERTH_RETURN_IF_ERROR(Within("--like", ReadNode(scenario.like, scenario)));
  }
  return scenario;
}

std::string IsCountOrAuto(const std::string& value) {
  const int64_t count = ParseInt(value).value_or(-1);
  return value == "auto" || (count >= 0 && count <= kMaxAddedNodes)
             ? ""
             : fmt::format("{} is not auto, or in the range 0 to {}", Quoted(value),
                           kMaxAddedNodes);
}

absl::StatusOr<Answer> RunSimulate(const SimulateFlags& flags) {
  BERTH_ASSIGN_OR_RETURN(const OfflineInput loaded, LoadOffline(flags.offline));
  BERTH_ASSIGN_OR_RETURN(Scenario scenario, ScenarioOf(flags, loaded.offline->cluster()));
  ProgressLine progress("placing");
  BERTH_ASSIGN_OR_RETURN(const SimulationReport result,
                         Simulate(*loaded.offline, std::move(scenario), std::ref(progress)));
  progress.Clear();
  if (flags.output == "json") {
    Print(report::Json(result) + '\n');
  } else {
    Print(flags.output == "html" ? report::Html(result) : report::Text(result));
  }
  return result.passes() ? Answer::kYes : Answer::kNo;
}

}  // namespace

Command AddSimulate(CLI::App& berth) {
  CLI::App& app =
      *berth.add_subcommand("simulate", "Rehearse a release or an outage, changing nothing");
  app.footer(
      "Exits with 1 if a pod stays Pending, a rollout or a drain would not finish, an outage would "
      "not\n"
      "be survived, or an object that makes pods cannot be judged.\n\n"
      "Examples:\n"
      "  helm template shop ./chart | berth simulate -f -\n"
      "  berth simulate -f dump.json -f web.yaml --survive topology.kubernetes.io/zone\n"
      "  berth simulate --drain node-3");
  const auto flags = std::make_shared<SimulateFlags>();
  Scenario& scenario = flags->scenario;
  flags->offline.AddTo(app);
  flags->offline.input.refuse_empty = true;
  const auto add_text = [&](const char* name, std::string& value, const char* type,
                            const char* help) {
    return app.add_option(name, value, help)->type_name(type)->check(NotEmpty);
  };
  add_text("--lose-nodes", scenario.lose_nodes, "SELECTOR",
           "Drops these nodes, by label or name, and places their pods again");
  add_text("--drain", scenario.drain, "SELECTOR",
           "Says whether a drain of these nodes, by label or name, would finish");
  add_text("--survive", scenario.survive, "LABEL",
           "Tries an outage of each domain of this node label in turn");
  CLI::Option* count = add_text("--add-nodes", flags->add_nodes, "N|auto",
                                "Adds so many copies of a node, or the fewest that make all fit")
                           ->check(IsCountOrAuto);
  count->needs(add_text("--like", scenario.like, "NODE|FILE", "The node to copy")->needs(count));
  app.add_option("--scope", flags->scope,
                 "With manifests, judges only their pods and the harm that they do. Default: all")
      ->check(CLI::IsMember({"all", "manifests"}));
  app.add_option("--hpa", flags->autoscalers,
                 "With max, runs each HorizontalPodAutoscaler's maxReplicas. Default: min")
      ->check(CLI::IsMember({"min", "max"}));
  app.add_flag("--allow-unjudged", scenario.allow_unjudged,
               "Passes even if an object that makes pods cannot be judged");
  AddOutputFlag(app, flags->output, {"json", "html"});
  return {&app, [flags] { return RunSimulate(*flags); }};
}

}  // namespace berth::cli
