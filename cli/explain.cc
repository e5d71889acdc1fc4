#include "base/text.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/report/federation.h"
#include "cli/report/html.h"
#include "cli/report/json.h"
#include "cli/report/text.h"
#include "cli/terminal.h"
#include "engine/offline/dump_gaps.h"
#include "engine/offline/simulate.h"
#include "engine/rebalance/rebalance.h"
#include "federation/policy/hub_kinds.h"

namespace berth::cli {
namespace {

// Each search for moves reads all the pods.
constexpr int kMaxMoveSearches = 10;

struct ExplainFlags {
  OfflineFlags offline;
  std::string pod;
  bool all_namespaces = false;
  std::string output;
};

absl::StatusOr<std::vector<PodPtr>> PodsToExplain(const ExplainFlags& flags,
                                                  const OfflineInput& loaded) {
  if (flags.pod.empty()) {
    std::vector<PodPtr> pods = PendingPods(*loaded.offline);
    if (flags.all_namespaces || flags.offline.input.ns.empty()) return pods;
    std::erase_if(pods, [&](const PodPtr& pod) { return pod->key.ns != loaded.ns; });
    return pods;
  }
  absl::StatusOr<ObjectPtr> pod = FindNamed(Kind::kPod, flags.pod, flags.offline, loaded);
  if (pod.ok()) return std::vector{std::static_pointer_cast<const Pod>(*pod)};
  const size_t slash = flags.pod.find('/');
  const absl::StatusOr<Kind> kind = KindWithPods(flags.pod.substr(0, slash));
  if (slash == std::string::npos || !kind.ok()) return pod.status();
  BERTH_ASSIGN_OR_RETURN(const ObjectPtr object,
                         FindNamed(*kind, flags.pod.substr(slash + 1), flags.offline, loaded));
  if (*kind == Kind::kPod) return std::vector{std::static_pointer_cast<const Pod>(object)};
  const WorkloadId workload = WorkloadId::Of(static_cast<const Workload&>(*object));
  std::vector<PodPtr> pods = PendingPods(*loaded.offline);
  std::erase_if(pods, [&](const PodPtr& each) {
    return WorkloadId::Of(*each) != workload &&
           WorkloadId{each->owner.kind, {each->key.ns, each->owner.name}} != workload;
  });
  // From a hub, there is no kubectl at hand to show those that have a node and cannot start.
  if (!flags.offline.input.source.member.empty()) {
    std::ranges::copy_if(PodsOf(workload, loaded.offline->cluster()), std::back_inserter(pods),
                         [&](const PodPtr& each) {
                           return !each->start_error.empty() && std::ranges::count(pods, each) == 0;
                         });
  }
  return pods;
}

// Prints the items of the JSON's `pods`. Returns whether all fit.
absl::StatusOr<bool> PrintAsJson(std::span<const PodPtr> pods, OfflineCluster& offline,
                                 const std::string& member, bool& first) {
  bool all_fit = true;
  absl::Status rollouts;
  int searches = 0;
  BERTH_RETURN_IF_ERROR(
      Explainer(offline).ExplainEach(pods, [&](const Pod& pod, Explanation& explanation) {
        if (explanation.pod->key == pod.key) {
          rollouts.Update(ExplainRollout(offline, explanation));
          if (searches++ < kMaxMoveSearches) rebalance::OfferMoves(offline, explanation);
        }
        all_fit = all_fit && explanation.schedulable();
        std::string item = report::Json(pod.key, explanation);
        if (!member.empty()) item.insert(1, fmt::format(R"("cluster":{},)", JsonString(member)));
        Print((std::exchange(first, false) ? "\n" : ",\n") + item);
      }));
  BERTH_RETURN_IF_ERROR(rollouts);
  return all_fit;
}

absl::StatusOr<bool> PrintByCause(std::span<const PodPtr> pods, OfflineCluster& offline,
                                  const std::string& output) {
  Explainer explainer(offline);
  ProgressLine progress("explaining");
  BERTH_ASSIGN_OR_RETURN(std::vector<PodsByCause> groups,
                         explainer.GroupByCause(pods, std::ref(progress)));
  for (PodsByCause& group : groups) {
    if (!group.explanation) continue;
    BERTH_RETURN_IF_ERROR(ExplainRollout(offline, *group.explanation));
    rebalance::OfferMoves(offline, *group.explanation);
  }
  progress.Clear();
  const auto is_manifest = [](const ObjectPtr& object) {
    return IsWorkload(object->kind) && !object->stored;
  };
  if (groups.empty() && std::ranges::any_of(offline.to_schedule(), is_manifest))
    Warn("explain looks only at pods; `berth simulate` tries the workloads of the manifests");
  Print(output == "html" ? report::Html(groups) : report::Text(groups));
  return std::ranges::all_of(groups, &PodsByCause::schedulable);
}

// The Federated object of the workload that the flags name, if the cluster is a hub that has one.
std::optional<Document> FindRecord(const ExplainFlags& flags) {
  const SourceFlags& source = flags.offline.input.source;
  const size_t slash = flags.pod.find('/');
  const absl::StatusOr<Kind> kind = KindWithPods(flags.pod.substr(0, slash));
  if (!source.files.empty() || !source.member.empty() || slash == std::string::npos || !kind.ok() ||
      flags.output == "html")
    return std::nullopt;
  const ApiKind* record =
      federation::FindHubKind(fmt::format("Federated{}", ApiKindOf(*kind).name));
  const absl::StatusOr<Client> hub = source.Connect();
  if (record == nullptr || !hub.ok()) return std::nullopt;
  absl::StatusOr<Document> found =
      hub->Get(*record, {flags.offline.input.Namespace(), Symbol(flags.pod.substr(slash + 1))});
  return found.ok() ? std::optional(*std::move(found)) : std::nullopt;
}

absl::StatusOr<bool> ExplainIn(const ExplainFlags& flags, bool& first) {
  BERTH_ASSIGN_OR_RETURN(const OfflineInput loaded, LoadOffline(flags.offline));
  BERTH_ASSIGN_OR_RETURN(const std::vector<PodPtr> pods, PodsToExplain(flags, loaded));
  const std::string& member = flags.offline.input.source.member;
  if (flags.output == "json") return PrintAsJson(pods, *loaded.offline, member, first);
  if (pods.empty()) return true;
  Print(fmt::format("\nIn {}:\n", Printable(member)));
  return PrintByCause(pods, *loaded.offline, flags.output);
}

absl::StatusOr<Answer> ExplainInMembers(ExplainFlags flags, const Field& record) {
  const Field status = record["status"];
  const bool as_json = flags.output == "json";
  Print(as_json ? fmt::format(R"({{"federation":{},"pods":[)", status.ToJson())
                : report::TextOfRecord(record));
  bool all_run = status["phase"].String() == "Scheduled" && status["problems"].ListSize() == 0;
  bool first = true;
  flags.offline.input.ns = record["metadata"]["namespace"].Text();
  for (const Field& cluster : status["clusters"].Items()) {
    if (cluster["replicas"].Int() == 0) continue;
    flags.offline.input.source.member = cluster["name"].Text();
    const absl::StatusOr<bool> fit = ExplainIn(flags, first);
    if (!fit.ok()) Warn(Message(fit.status()));
    all_run &= fit.value_or(false);
  }
  if (as_json) Print("]}\n");
  return all_run ? Answer::kYes : Answer::kNo;
}

absl::StatusOr<Answer> RunExplain(const ExplainFlags& flags) {
  if (const std::optional<Document> record = FindRecord(flags))
    return ExplainInMembers(flags, record->root());
  BERTH_ASSIGN_OR_RETURN(const OfflineInput loaded, LoadOffline(flags.offline));
  BERTH_ASSIGN_OR_RETURN(const std::vector<PodPtr> pods, PodsToExplain(flags, loaded));
  if (const auto note = NoteOnMissingPods(*loaded.offline)) Warn(*note);
  const bool as_json = flags.output == "json";
  if (as_json) Print(R"({"pods":[)");
  bool first = true;
  const absl::StatusOr<bool> all_fit =
      as_json ? PrintAsJson(pods, *loaded.offline, flags.offline.input.source.member, first)
              : PrintByCause(pods, *loaded.offline, flags.output);
  if (as_json) Print("]}\n");
  BERTH_RETURN_IF_ERROR(all_fit.status());
  return *all_fit ? Answer::kYes : Answer::kNo;
}

}  // namespace

Command AddExplain(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand(
      "explain", "Say why a pod is Pending and what would let it run, or why it is on its node");
  app.footer(
      "Exits with 1 if a pod fits nowhere.\n\n"
      "Examples:\n"
      "  berth explain shop/web-7d4b9-x2x4f\n"
      "  berth explain -f dump.yaml          # every Pending pod, by cause\n"
      "  berth explain web -o html > web.html");
  const auto flags = std::make_shared<ExplainFlags>();
  app.add_option("POD", flags->pod,
                 "NAME, NAMESPACE/NAME, or a workload as KIND/NAME. Default: every Pending pod");
  flags->offline.AddTo(app);
  app.add_option("--cluster", flags->offline.input.source.member,
                 "Reads this member of the hub. Default: for a federated workload, all of them")
      ->type_name("NAME")
      ->check(NotEmpty);
  app.add_flag("-A,--all-namespaces", flags->all_namespaces,
               "With no POD: look beyond the namespace of -n");
  AddOutputFlag(app, flags->output, {"json", "html"});
  return {&app, [flags] { return RunExplain(*flags); }};
}

}  // namespace berth::cli
