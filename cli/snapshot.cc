#include "kube/decode/snapshot.h"

#include "cli/command.h"
#include "cli/input.h"
#include "cli/terminal.h"
#include "kube/decode/group_kinds.h"
#include "kube/model/group_object.h"

namespace berth::cli {
namespace {

absl::StatusOr<Answer> RunSnapshot(const InputFlags& flags) {
  // Nothing is printed until all is read, so that a failure cannot leave what looks like a cluster.
  std::string items;
  const auto add = [&](const ObjectPtr& object, const Field& source) {
    const auto* group = object->As<GroupObject>();
    if (group != nullptr && !group->stored) return;  // Without its templates it would make no pods.
    const ApiKind& kind = group != nullptr ? *FindGroupKind(group->api_version, group->api_kind)
                                           : ApiKindOf(object->kind);
    (items += items.empty() ? "\n" : ",\n") += SnapshotOf(kind, source);
  };
  BERTH_RETURN_IF_ERROR(flags.source.files.empty() ? VisitCluster(flags, add)
                                                   : VisitFiles(flags, add));
  Print(R"({"apiVersion":"v1","kind":"List","items":[)");
  Print(items);
  Print("\n]}\n");
  return Answer::kYes;
}

}  // namespace

Command AddSnapshot(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand(
      "snapshot", "Print what the offline commands need of a cluster, and no more");
  app.footer(
      "Secrets, environment values, commands and most annotations are left out.\n\n"
      "Examples:\n"
      "  berth snapshot > cluster.json\n"
      "  berth snapshot -f dump.yaml > to-share.json");
  const auto flags = std::make_shared<InputFlags>();
  flags->source.AddTo(app);
  app.get_option("--filename")->excludes("--kubeconfig", "--context");
  return {&app, [flags] { return RunSnapshot(*flags); }};
}

}  // namespace berth::cli
