#include "cli/report/rebalance.h"

#include "base/text.h"
#include "cli/apply_moves.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/terminal.h"
#include "doctor/queries.h"
#include "engine/offline/outages.h"

namespace berth::cli {
namespace {

constexpr std::string_view kRoomFor = "room-for=";

struct RebalanceFlags {
  OfflineFlags offline;
  std::string goal;
  std::string nodes;
  int64_t max_moves = -1;
  bool delete_emptydir_data = false;
  bool apply = false;
  absl::Duration timeout = absl::Minutes(5);
  std::string output;
};

std::string IsGoal(const std::string& goal) {
  const std::vector<std::string> valid = {"spread", "free-nodes", "room-for=POD"};
  const bool names_pod = goal.starts_with(kRoomFor) && goal.size() > kRoomFor.size();
  return names_pod || std::ranges::count(valid, goal) > 0 ? "" : UnknownName("goal", goal, valid);
}

// Only the API server can tell. A dump is taken at its word.
bool LabelWorks(const RebalanceFlags& flags, const OfflineCluster& offline) {
  const auto is_labelled = [](const auto& entry) {
    return entry.second->labels.Has(names::kProfile);
  };
  if (!offline.is_live() ||
      std::ranges::none_of(offline.cluster().objects(Kind::kNamespace), is_labelled))
    return true;
  const absl::StatusOr<Client> client = flags.offline.input.source.Connect();
  const auto webhook = client.ok() ? doctor::ReadProfileWebhook(*client) : client.status();
  if (!webhook.ok())
    Warn("cannot look for the webhook of namespaces' labels: " + Message(webhook.status()));
  return webhook.ok() && webhook->has_value();
}

absl::StatusOr<rebalance::Request> RequestOf(const RebalanceFlags& flags,
                                             const OfflineInput& loaded) {
  const OfflineCluster& offline = *loaded.offline;
  rebalance::Request request{
      .goal = flags.goal == "spread" ? rebalance::Goal::kSpread : rebalance::Goal::kFreeNodes,
      .rules = {.delete_emptydir_data = flags.delete_emptydir_data,
                .label_works = LabelWorks(flags, offline),
                .as_if_switched = !flags.apply && (!flags.offline.profile.empty() ||
                                                   !rebalance::AnyPodIsBerths(offline))}};
  if (flags.max_moves >= 0) request.max_moves = flags.max_moves;
  if (!flags.nodes.empty()) {
    if (flags.goal != "free-nodes") return Invalid("--nodes: it is for --goal free-nodes");
    BERTH_ASSIGN_OR_RETURN(request.nodes,
                           Within("--nodes", SelectNodes(flags.nodes, offline.cluster())));
  }
  if (!flags.goal.starts_with(kRoomFor)) {
    request.rules.ns = Symbol(flags.offline.input.ns);
    const auto is_in_it = [&](const auto& entry) { return entry.first.ns == request.rules.ns; };
    if (!request.rules.ns.empty() &&
        std::ranges::none_of(offline.cluster().objects(Kind::kPod), is_in_it))
      Warn(fmt::format("the namespace {} has no pods", Quoted(request.rules.ns.view())));
    return request;
  }
  BERTH_ASSIGN_OR_RETURN(const ObjectPtr object,
                         Within("--goal", FindNamed(Kind::kPod, flags.goal.substr(kRoomFor.size()),
                                                    flags.offline, loaded)));
  request.goal = rebalance::Goal::kRoomFor;
  request.pod = std::static_pointer_cast<const Pod>(object);
  if (request.pod->finished || request.pod->deleting)
    return Invalid("--goal: pod {} has finished or is being deleted", object->key.ToString());
  return request;
}

report::Applied Apply(const rebalance::MovePlan& plan, MoveApplier& applier, bool print) {
  report::Applied applied;
  for (const rebalance::Move& move : plan.moves) {
    const absl::StatusOr<PodPtr> replacement = applier.Apply(move);
    if (!replacement.ok()) {
      applied.stopped =
          fmt::format("{}: {}", move.pod->key.ToString(), Message(replacement.status()));
      break;
    }
    applied.replacements.push_back((*replacement)->key);
    if (!print) continue;
    Print(report::Text(move, (*replacement)->key));
    FinishOutput().IgnoreError();  // It flushes. A failure shows again at the end.
  }
  return applied;
}

absl::StatusOr<Answer> RunRebalance(const RebalanceFlags& flags) {
  BERTH_ASSIGN_OR_RETURN(const OfflineInput loaded, LoadOffline(flags.offline));
  BERTH_ASSIGN_OR_RETURN(const rebalance::Request request, RequestOf(flags, loaded));
  ProgressLine progress("moves planned:");
  rebalance::MovePlan plan = PlanMoves(*loaded.offline, request, std::ref(progress));
  progress.Clear();
  if (request.rules.as_if_switched && !plan.moves.empty()) {
    plan.notes.emplace_back(
        "This is as if Berth scheduled these pods. --apply moves only those of its profiles, or of "
        "namespaces labelled berth.dev/profile.");
  }
  const bool as_text = flags.output.empty();
  if (as_text) Print(report::Text(request, plan));
  std::optional<report::Applied> applied;
  if (flags.apply) {
    BERTH_ASSIGN_OR_RETURN(const Client client, flags.offline.input.source.Connect());
    if (as_text && !plan.moves.empty()) Print("\n");
    // Nothing is evicted that could not be reported.
    BERTH_RETURN_IF_ERROR(FinishOutput());
    MoveApplier applier(client, loaded.offline->cluster(), request, flags.timeout);
    applied = Apply(plan, applier, as_text);
    if (as_text && !plan.moves.empty()) Print(report::Text(plan, *applied));
  }
  if (!as_text) Print(report::Json(plan, applied) + '\n');
  return plan.lacks_room || (applied && !applied->stopped.empty()) ? Answer::kNo : Answer::kYes;
}

}  // namespace

Command AddRebalance(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand(
      "rebalance", "Plan the moves that spread pods, free nodes or make room, and make them");
  app.footer(
      "Changes nothing without --apply. Exits with 1 if no moves make room for the pod, or if\n"
      "--apply stops early.\n\n"
      "Examples:\n"
      "  berth rebalance --goal spread\n"
      "  berth rebalance --goal free-nodes --nodes pool=gpu --max-moves 20 --apply\n"
      "  berth rebalance --goal room-for=ml/train-0");
  const auto flags = std::make_shared<RebalanceFlags>();
  app.add_option("--goal", flags->goal, "What the moves are for")
      ->type_name("spread|free-nodes|room-for=POD")
      ->required()
      ->check(IsGoal);
  flags->offline.AddTo(app);
  app.get_option("--namespace")
      ->description("Moves only its pods; for room-for, the namespace of POD");
  app.add_option("--max-moves", flags->max_moves, "Default: no limit")
      ->type_name("N")
      ->check(CLI::Range(0, std::numeric_limits<int32_t>::max()).description(""));
  app.add_option("--nodes", flags->nodes, "Frees only these nodes, by label or name")
      ->type_name("SELECTOR")
      ->check(NotEmpty);
  app.add_flag("--delete-emptydir-data", flags->delete_emptydir_data,
               "Moves pods with an emptyDir too, whose contents are lost");
  app.add_flag("--apply", flags->apply, "Evicts the pods, one at a time")
      ->excludes("--filename", "--profile");
  AddDurationFlag(app, "--timeout", flags->timeout, "How long a replacement may take to be ready");
  AddOutputFlag(app, flags->output, {"json"});
  return {&app, [flags] { return RunRebalance(*flags); }};
}

}  // namespace berth::cli
