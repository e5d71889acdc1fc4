#include "kube/decode/snapshot.h"

#include <set>

#include "cli/command.h"
#include "cli/input.h"
#include "cli/terminal.h"
#include "host/offline_inputs.h"
#include "host/watched_objects.h"
#include "kube/decode/group_kinds.h"
#include "kube/decode/served_kind.h"
#include "kube/model/group_object.h"

namespace berth::cli {
namespace {

struct SnapshotFlags {
  InputFlags input;
  ConfigFlags config;
};

// The items of a snapshot, each cut to what Berth and the configured plugins read.
class SnapshotItems {
 public:
  explicit SnapshotItems(const ConfiguredInputs& inputs)
      : inputs_(inputs), extras_{inputs.annotations, inputs.pod_fields} {
    if (!inputs.undeclared.empty()) extras_.annotations = {"*"};
  }

  void AddOfModel(const Object& object, const Field& source) {
    const auto* group = object.As<GroupObject>();
    if (group != nullptr && !group->stored) return;  // Without its templates it would make no pods.
    const ApiKind& kind = group != nullptr ? *FindGroupKind(group->api_version, group->api_kind)
                                           : ApiKindOf(object.kind);
    SnapshotExtras extras = ExtrasFor(kind.ApiVersion(), kind.name, source).value_or(extras_);
    // A series may name its node by address.
    if (object.kind == Kind::kNode && !inputs_.queries.empty())
      extras.fields.emplace_back("status.addresses.address");
    Add(SnapshotOf(kind, source, extras));
  }

  // For a kind that is not in the model. It is kept only if a plugin watches it.
  void AddIfWatched(std::string_view api_version, std::string_view kind, const Field& source) {
    if (const std::optional<SnapshotExtras> extras = ExtrasFor(api_version, kind, source)) {
      Add(SnapshotOf({.kind = Kind::kPluginInput,
                      .name = kind,
                      .group = GroupOfVersion(api_version),
                      .version = VersionWithoutGroup(api_version)},
                     source, *extras));
    }
  }

  void Add(const std::string& json) { (text_ += text_.empty() ? "\n" : ",\n") += json; }
  const std::string& text() const { return text_; }

 private:
  // Unset unless some watch has the object.
  std::optional<SnapshotExtras> ExtrasFor(std::string_view api_version, std::string_view kind,
                                          const Field& source) const {
    std::optional<SnapshotExtras> extras;
    for (const auto& [key, watch] : inputs_.watches) {
      // An object without a namespace gets one only when the snapshot is read.
      if (!WatchesKind(watch, api_version, kind) || !DecodeWatched(watch, source, watch.ns))
        continue;
      if (!extras) extras = extras_;
      std::ranges::copy(watch.fields, std::back_inserter(extras->fields));
    }
    return extras;
  }

  const ConfiguredInputs& inputs_;
  SnapshotExtras extras_;
  std::string text_;
};

absl::Status AddFiles(const InputFlags& flags, OfflineInputs& inputs, SnapshotItems& items) {
  return VisitFiles(
      flags,
      [&](const ObjectPtr& object, const Field& source) { items.AddOfModel(*object, source); },
      "default",
      [&](const Manifest& manifest) {
        inputs.Read(manifest.api_version, manifest.kind, manifest.object);
        if (FindGroupKind(manifest.api_version, manifest.kind) == nullptr ||
            !HasUid(manifest.object))
          items.AddIfWatched(manifest.api_version, manifest.kind, manifest.object);
      });
}

absl::Status AddCluster(const InputFlags& flags, OfflineInputs& inputs, SnapshotItems& items) {
  // An object may be in the model and in several watches.
  std::set<Symbol> saved;
  BERTH_RETURN_IF_ERROR(VisitCluster(flags, [&](const ObjectPtr& object, const Field& source) {
    saved.insert(object->uid);
    items.AddOfModel(*object, source);
  }));
  BERTH_ASSIGN_OR_RETURN(const Client client, flags.source.Connect());
  inputs.Fetch(client, [&](const Watch& watch, const Field& source) {
    if (HasUid(source) && !saved.insert(source["metadata"]["uid"].Name()).second) return;
    if (const ApiKind* kind = FindApiKind(watch.api_version, watch.kind)) {
      items.AddOfModel(*DecodeFromServer(*kind, source), source);
    } else {
      items.AddIfWatched(watch.api_version, watch.kind, source);
    }
  });
  return absl::OkStatus();
}

absl::StatusOr<Answer> RunSnapshot(const SnapshotFlags& flags) {
  BERTH_ASSIGN_OR_RETURN(const Config config, flags.config.Load());
  const ConfiguredInputs configured = ConfiguredInputs::Of(config);
  for (const Symbol& plugin : configured.undeclared) {
    Warn(
        fmt::format("{} does not say what it reads, so all annotations are kept; list those that "
                    "it needs under `reads`",
                    plugin));
  }
  // Nothing is printed until all is read, so that a failure cannot leave what looks like a cluster.
  SnapshotItems items(configured);
  OfflineInputs inputs(configured);
  BERTH_RETURN_IF_ERROR(flags.input.source.files.empty() ? AddCluster(flags.input, inputs, items)
                                                         : AddFiles(flags.input, inputs, items));
  for (const std::string& json : inputs.Save()) items.Add(json);
  for (const std::string& failure : inputs.Failures())
    Warn("the snapshot lacks an input of a plugin: " + failure);
  Print(R"({"apiVersion":"v1","kind":"List","items":[)");
  Print(items.text());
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
      "  berth snapshot --config berth.yaml > cluster.json\n"
      "  berth snapshot -f dump.yaml > to-share.json");
  const auto flags = std::make_shared<SnapshotFlags>();
  flags->input.source.AddTo(app);
  app.add_option("--config", flags->config.path, "Also keeps what its plugins read")
      ->type_name("FILE");
  app.get_option("--filename")->excludes("--kubeconfig", "--context");
  return {&app, [flags] { return RunSnapshot(*flags); }};
}

}  // namespace berth::cli
