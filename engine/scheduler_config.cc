#include "engine/scheduler_config.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "engine/yaml_message.h"
#include "kube/decode/yaml.h"
#include "proto/config.pb.h"
#include "proto/stock_args.pb.h"

namespace berth {
namespace {

constexpr std::string_view kPreemption = "DefaultPreemption";
constexpr std::string_view kFit = "NodeResourcesFit";

// In every kube-scheduler, and with no filter or score for us to run.
bool IsBuiltIn(std::string_view name) {
  return name == "PrioritySort" || name == "DefaultBinder" || name == kPreemption;
}

void CheckKeys(const Field& object, const std::vector<std::string>& valid) {
  object.ForEachMember([&](std::string_view key, Field value) {
    if (std::ranges::count(valid, key) == 0)
      (value.present() ? value : object).Fail(UnknownName("field", key, valid));
  });
}

// Our arguments are upstream's, less the type and with the scoring strategy's fields at the top.
void Flatten(const Field& map, std::vector<Field::Member>& flat) {
  for (const auto& [key, value] : map.Members()) {
    if (key == "scoringStrategy" || key == "requestedToCapacityRatio") {
      Flatten(value, flat);
    } else if (key != "apiVersion" && key != "kind") {
      flat.emplace_back(key == "type" ? "strategy" : key, value);
    }
  }
}

class SchedulerConfigReader {
 public:
  SchedulerConfigReader(std::string_view name, Document document)
      : name_(name), document_(std::move(document)) {}

  absl::StatusOr<SchedulerConfig> Read(const Config& ours) {
    const Field& root = document_.root();
    if (root["kind"].String() != "KubeSchedulerConfiguration")
      root.Fail("kind must be KubeSchedulerConfiguration");
    CheckKeys(root, {"apiVersion", "kind", "parallelism", "leaderElection", "clientConnection",
                     "enableProfiling", "enableContentionProfiling", "percentageOfNodesToScore",
                     "podInitialBackoffSeconds", "podMaxBackoffSeconds", "profiles", "extenders",
                     "delayCacheUntilActive"});
    NoteSampling(root);
    root["extenders"].ForEach([&](Field extender) {
      extender["managedResources"].ForEach([&](Field resource) {
        if (resource["ignoredByScheduler"].Bool())
          managed_.emplace_back(resource.Require("name").String());
      });
    });
    std::vector<Field> profiles = root["profiles"].Items();
    if (profiles.empty()) profiles.emplace_back();
    for (const Field& profile : profiles) BERTH_RETURN_IF_ERROR(ReadProfile(profile));

    const bool calls_berth = std::ranges::any_of(
        result_.profiles, [&](const Profile& p) { return ours.Find(p.scheduler_name) != nullptr; });
    if (root["extenders"].ListSize() > (calls_berth ? 1 : 0)) {
      Note(root["extenders"], "the answers of extenders other than Berth are not modelled");
    }
    BERTH_RETURN_IF_ERROR(document_.StatusIn(name_));
    return std::move(result_);
  }

 private:
  using Plugins = std::map<std::string, v1::PluginConfig, std::less<>>;

  // The document finds a field's path only for a failure, so one is staged.
  void Note(const Field& where, std::string_view what) {
    if (!document_.status().ok()) return;
    where.Fail(what);
    result_.unmodelled.push_back(Message(document_.StatusIn(name_)));
    document_.ClearError();
  }

  void NoteSampling(const Field& holder) {
    const Field percentage = holder["percentageOfNodesToScore"];
    if (percentage.Int() > 0 && percentage.Int() < 100)
      Note(percentage, "sampling is not modelled; every node is considered");
  }

  // Turns one plugin, or with "*" all of them, on or off at one extension point.
  static void Turn(std::string_view point, std::string_view name, bool on, int32_t weight,
                   Plugins& plugins) {
    const bool all = point == "multiPoint";
    for (auto& [known, plugin] : plugins) {
      if (name != "*" && name != known) continue;
      const std::string_view filters_at = known == "SchedulingGates" ? "preEnqueue" : "filter";
      if (all || point == filters_at) plugin.set_filter(on);
      if (all || point == "score") plugin.set_weight(on ? std::max(weight, 1) : 0);
    }
  }

  void ReadPoint(std::string_view point, const Field& set, Plugins& plugins, bool& preempts) {
    const auto turn = [&](std::string_view name, bool on, int32_t weight) {
      if ((point == "multiPoint" || point == "postFilter") && (name == "*" || name == kPreemption))
        preempts = on;
      Turn(point, name, on, weight, plugins);
    };
    CheckKeys(set, {"enabled", "disabled"});
    set["disabled"].ForEach([&](Field entry) { turn(entry.Require("name").String(), false, 0); });
    set["enabled"].ForEach([&](Field entry) {
      const std::string_view name = entry.Require("name").String();
      if (!plugins.contains(name) && !IsBuiltIn(name))
        Note(entry, fmt::format("the plugin {} is not modelled", Quoted(name)));
      turn(name, true, entry["weight"].Int());
    });
  }

  // These refuse some pods in PreFilter, which goes on running when only Filter is disabled.
  void NoteHalfDisabled(const Field& points) {
    const auto disables = [&](std::string_view point, std::string_view name) {
      bool found = false;
      points[point]["disabled"].ForEach([&](Field entry) {
        found |= entry["name"].String() == name || entry["name"].String() == "*";
      });
      return found;
    };
    for (const std::string_view name :
         {"NodeAffinity", "VolumeBinding", "VolumeRestrictions", "VolumeZone"}) {
      if (disables("filter", name) == disables("preFilter", name)) continue;
      Note(points,
           fmt::format("{} disabled at only one of preFilter and filter is not modelled", name));
    }
  }

  absl::Status ReadArgs(const Field& entry, Plugins& plugins) {
    const std::string_view name = entry.Require("name").String();
    const auto plugin = plugins.find(name);
    if (!entry["args"].IsObject() || IsBuiltIn(name) || name == kDynamicResources)
      return absl::OkStatus();
    const PluginType* type = plugin != plugins.end() ? *FindPluginType(name) : nullptr;
    if (type == nullptr || type->default_args == nullptr) {
      if (name != "VolumeBinding" || entry["args"]["shape"].present()) {
        Note(entry, fmt::format("the arguments of {} are not modelled", Quoted(name)));
      }
      return absl::OkStatus();
    }
    std::vector<Field::Member> flat;
    Flatten(entry["args"], flat);
    const std::unique_ptr<google::protobuf::Message> message(type->default_args().New());
    const absl::Status read = ReadMessage(flat, *message);
    if (!read.ok()) return Invalid("{}:{}", name_, Message(read));
    if (const auto made = type->create(message.get()); !made.ok())
      entry["args"].Fail(Message(made.status()));
    plugin->second.mutable_args()->PackFrom(*message);
    return absl::OkStatus();
  }

  // kube-scheduler puts these in place of whatever the profile itself ignores.
  void LeaveManagedToExtender(Plugins& plugins) const {
    if (managed_.empty()) return;
    google::protobuf::Any& packed = *plugins.find(kFit)->second.mutable_args();
    v1::NodeResourcesFitArgs fit;
    packed.UnpackTo(&fit);
    fit.mutable_ignored_resources()->Assign(managed_.begin(), managed_.end());
    packed.PackFrom(fit);
    v1::ManagedResourcesArgs managed;
    *managed.mutable_resources() = fit.ignored_resources();
    plugins["ManagedResources"].mutable_args()->PackFrom(managed);
  }

  absl::Status ReadProfile(const Field& field) {
    CheckKeys(field, {"schedulerName", "percentageOfNodesToScore", "plugins", "pluginConfig"});
    CheckKeys(field["plugins"],
              {"multiPoint", "preEnqueue", "queueSort", "preFilter", "filter", "postFilter",
               "preScore", "score", "reserve", "permit", "preBind", "bind", "postBind"});
    NoteSampling(field);
    NoteHalfDisabled(field["plugins"]);
    Plugins plugins;
    for (const auto& [name, weight] : StockPlugins()) plugins[std::string(name)].set_weight(weight);
    bool preempts = true;
    ReadPoint("multiPoint", field["plugins"]["multiPoint"], plugins, preempts);
    field["plugins"].ForEachMember([&](std::string_view point, Field set) {
      if (point != "multiPoint") ReadPoint(point, set, plugins, preempts);
    });
    for (const Field& entry : field["pluginConfig"].Items())
      BERTH_RETURN_IF_ERROR(ReadArgs(entry, plugins));
    BERTH_RETURN_IF_ERROR(document_.StatusIn(name_));
    LeaveManagedToExtender(plugins);

    v1::ProfileConfig config;
    const std::string_view scheduler_name = field["schedulerName"].String();
    config.set_scheduler_name(
        std::string(scheduler_name.empty() ? names::kDefaultScheduler.view() : scheduler_name));
    for (auto& [name, plugin] : plugins) {
      plugin.set_name(name);
      *config.add_plugins() = std::move(plugin);
    }
    BERTH_ASSIGN_OR_RETURN(Profile profile, Within(name_, Profile::From(config)));
    profile.preempts = preempts;
    result_.profiles.push_back(std::move(profile));
    return absl::OkStatus();
  }

  const std::string_view name_;
  Document document_;
  std::vector<std::string> managed_;
  SchedulerConfig result_;
};

}  // namespace

absl::StatusOr<SchedulerConfig> ParseSchedulerConfig(std::string_view name, std::string_view text,
                                                     const Config& ours) {
  BERTH_ASSIGN_OR_RETURN(Document document, ParseYamlFile(name, text));
  return SchedulerConfigReader(name, std::move(document)).Read(ours);
}

bool AllocatesDevices(const Profile& of_scheduler) {
  return std::ranges::any_of(of_scheduler.plugins, [](const ProfilePlugin& plugin) {
    return plugin.name == kDynamicResources && plugin.filters;
  });
}

void FollowScheduler(const SchedulerConfig& scheduler, Profile& profile) {
  const auto theirs =
      std::ranges::find(scheduler.profiles, profile.scheduler_name, &Profile::scheduler_name);
  if (theirs == scheduler.profiles.end()) return;
  const bool they_score = profile.mode == Mode::kAdvise;
  // Whichever of the two allocates, a pod needs its devices. Only one of them can.
  if (AllocatesDevices(*theirs)) profile.allocated_by = dra::AllocatedBy::kScheduler;
  for (ProfilePlugin& plugin : profile.plugins) {
    if (plugin.origin != Origin::kStock) continue;
    plugin.filters = plugin.filters && plugin.name == kDynamicResources;
    if (they_score) plugin.weight = 0;
  }
  for (ProfilePlugin plugin : theirs->plugins) {
    if (!they_score) plugin.weight = 0;
    if (plugin.name != kDynamicResources) profile.plugins.push_back(std::move(plugin));
  }
  profile.preempts = theirs->preempts;
  profile.Arrange();
}

}  // namespace berth
