#include "base/text.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/report/json.h"
#include "cli/report/text.h"
#include "cli/terminal.h"
#include "engine/offline/dump_gaps.h"

namespace berth::cli {
namespace {

struct CapacityFlags {
  OfflineFlags offline;
  std::string target;
  std::string output;
};

absl::StatusOr<Capacity> CapacityOf(const ObjectPtr& object, OfflineCluster& offline) {
  ProgressLine progress("placed");
  if (const Pod* pod = object->As<Pod>())
    return CountCapacity(offline, *pod, {.progress = std::ref(progress)});
  const auto workload = std::static_pointer_cast<const Workload>(object);
  if (!workload->pod_template)
    return Invalid("{} has no pod template, or is a past revision", object->key.ToString());
  return CountCapacity(offline, workload, {.progress = std::ref(progress)});
}

absl::StatusOr<Answer> RunCapacity(const CapacityFlags& flags) {
  const std::string_view target = flags.target;
  const size_t slash = target.find('/');
  if (slash == std::string_view::npos)
    return Invalid("{} is not KIND/NAME, such as deployment/web", Quoted(target));
  BERTH_ASSIGN_OR_RETURN(const Kind kind, KindWithPods(target.substr(0, slash)));
  if (kind == Kind::kDaemonSet)
    return Invalid("a DaemonSet is no kind with replicas: it runs one pod on each node");
  BERTH_ASSIGN_OR_RETURN(const OfflineInput loaded, LoadOffline(flags.offline));
  BERTH_ASSIGN_OR_RETURN(const ObjectPtr object,
                         FindNamed(kind, target.substr(slash + 1), flags.offline, loaded));
  if (const auto note = NoteOnMissingClaims(*loaded.offline)) Warn(*note);
  if (const auto note = NoteOnMissingPods(*loaded.offline)) Warn(*note);
  BERTH_ASSIGN_OR_RETURN(const Capacity capacity, CapacityOf(object, *loaded.offline));
  Print(flags.output == "json"
            ? report::Json(capacity) + '\n'
            : report::Text(fmt::format("{} {}", ApiKindOf(kind).name, object->key.ToString()),
                           capacity));
  return capacity.replicas > 0 ? Answer::kYes : Answer::kNo;
}

}  // namespace

Command AddCapacity(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand(
      "capacity", "Count how many more replicas fit, and say what stops the next");
  app.footer(
      "Exits with 1 if none fits.\n\n"
      "Examples:\n"
      "  berth capacity deployment/web -n shop\n"
      "  berth capacity sts/db -f dump.json -f db.yaml");
  const auto flags = std::make_shared<CapacityFlags>();
  app.add_option("KIND/NAME", flags->target, "A Deployment, StatefulSet, ReplicaSet, Job or Pod")
      ->required();
  flags->offline.AddTo(app);
  AddOutputFlag(app, flags->output, {"json"});
  return {&app, [flags] { return RunCapacity(*flags); }};
}

}  // namespace berth::cli
