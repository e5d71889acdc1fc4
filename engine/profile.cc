#include "engine/profile.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "engine/catching.h"
#include "engine/configured_inputs.h"
#include "engine/yaml_message.h"
#include "kube/decode/yaml.h"
#include "proto/config.pb.h"

namespace berth {
namespace {

constexpr int32_t kMaxWeight = 1000;

// Prefixes `field` to the path with which the error starts.
template <typename T>
absl::StatusOr<T> Under(std::string_view field, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return Invalid("{}.{}", field, Message(result.status()));
}

absl::StatusOr<ProfilePlugin> MakeProfilePlugin(const v1::PluginConfig& config,
                                                const PluginFinder& find) {
  BERTH_ASSIGN_OR_RETURN(const PluginType type, FindPluginType(config, find));
  const int32_t weight = config.has_weight() ? config.weight() : 1;
  if (weight < 0 || weight > kMaxWeight) {
    return Invalid("weight: must be from 0 to {}, not {}", kMaxWeight, weight);
  }
  std::unique_ptr<google::protobuf::Message> args;
  if (config.has_args() && type.default_args != nullptr) {
    args.reset(type.default_args().New());
    if (!config.args().UnpackTo(args.get())) return Invalid("args: not {}'s", config.name());
  }
  absl::StatusOr<std::unique_ptr<Plugin>> made = Catching([&] { return type.create(args.get()); });
  if (absl::IsInternal(made.status())) return Within("args", made.status());
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Plugin> plugin, Under("args", std::move(made)));
  if (!plugin) return Invalid("name: {} made no plugin", config.name());
  ProfilePlugin listed{
      Symbol(config.name()),
      type.origin,
      weight,
      std::move(plugin),
      !config.has_filter() || config.filter(),
      config.has_on_failure() ? config.on_failure() == v1::PluginConfig::skip : config.has_grpc(),
      config.has_grpc() ? config.grpc().address() : config.library(),
      type.default_args};
  BERTH_RETURN_IF_ERROR(DeclareInputs(config, listed));
  return listed;
}

bool Lists(const Profile& profile, std::string_view name) {
  return std::ranges::any_of(profile.plugins, [&](const auto& p) { return p.name == name; });
}

absl::Status CheckIfSet(std::string_view field, const std::string& value, std::string_view valid) {
  if (value.empty() || value == valid) return absl::OkStatus();
  return Invalid("{}: must be {}, not {}", field, valid, Quoted(value));
}

absl::StatusOr<bool> CheckPodKind(const v1::PodKind& kind) {
  if (kind.kinds().empty()) return Invalid("kinds: must list at least one");
  for (int i = 0; i < kind.pod_sets_size(); ++i) {
    const v1::PodSet& set = kind.pod_sets(i);
    if (set.template_().empty() && set.patches().empty())
      return Invalid("podSets[{}]: needs a template or patches", i);
    for (int j = 0; j < set.patches_size(); ++j) {
      const auto patch = ParseYamlFile("spec", set.patches(j).spec());
      if (!patch.ok()) return Invalid("podSets[{}].patches[{}].{}", i, j, Message(patch.status()));
    }
  }
  return true;
}

// For a configuration without `prometheus`.
absl::Status CheckNoQueries(const v1::ProfileConfig& entry, const Profile& profile) {
  for (const ProfilePlugin& plugin : profile.plugins) {
    if (!plugin.inputs || plugin.inputs->queries.empty()) continue;
    const auto listed =
        std::ranges::find(entry.plugins(), plugin.name.str(), &v1::PluginConfig::name);
    return Invalid("plugins[{}].name: {} queries Prometheus, so prometheus.url must be set",
                   listed - entry.plugins().begin(), plugin.name);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<const PluginType*> FindPluginType(std::string_view name) {
  if (const auto found = PluginTypes().find(name); found != PluginTypes().end()) {
    return &found->second;
  }
  std::vector<std::string> valid;
  for (const auto& [known, type] : PluginTypes()) valid.push_back(known);
  return Invalid("{}", UnknownName("plugin", name, valid));
}

absl::StatusOr<PluginType> FindPluginType(const v1::PluginConfig& config,
                                          const PluginFinder& find) {
  if (config.library().empty() && !config.has_grpc()) {
    BERTH_ASSIGN_OR_RETURN(const PluginType* type, Within("name", FindPluginType(config.name())));
    return *type;
  }
  if (!config.library().empty() && config.has_grpc())
    return Invalid("grpc: give library or grpc, not both");
  if (!IsLabelKey(config.name()) || config.name().find_first_of("./") != std::string::npos)
    return Invalid("name: must be letters and digits, not {}", Quoted(config.name()));
  if (PluginTypes().contains(config.name()))
    return Invalid("name: {} is built in; give yours another name", config.name());
  if (!find)
    return Invalid("name: {} is not built in, and nothing can be loaded here", config.name());
  return find(config);
}

std::span<const std::pair<std::string_view, int32_t>> StockPlugins() {
  static constexpr std::pair<std::string_view, int32_t> kStock[] = {
      {"SchedulingGates", 0},  {"NodeUnschedulable", 0},  {"NodeName", 0},
      {"TaintToleration", 3},  {"NodeAffinity", 2},       {"NodePorts", 0},
      {"NodeResourcesFit", 1}, {"VolumeRestrictions", 0}, {"NodeVolumeLimits", 0},
      {"VolumeBinding", 1},    {"VolumeZone", 0},         {"PodTopologySpread", 2},
      {"InterPodAffinity", 2}, {kDynamicResources, 2},    {"NodeResourcesBalancedAllocation", 1},
      {"ImageLocality", 1}};
  return kStock;
}

absl::StatusOr<Profile> Profile::From(const v1::ProfileConfig& config, const PluginFinder& find) {
  if (config.scheduler_name().empty()) return Invalid("schedulerName: must be set");
  Profile profile{Symbol(config.scheduler_name()),
                  config.mode() == v1::ProfileConfig::advise ? Mode::kAdvise : Mode::kDecide};
  profile.evicts = config.preemption();
  if (config.allocate_devices()) profile.allocated_by = dra::AllocatedBy::kBerth;
  std::set<std::string_view> listed;
  for (const v1::PluginConfig& plugin : config.plugins()) {
    const std::string place = fmt::format("plugins[{}]", listed.size());
    if (!listed.insert(plugin.name()).second) {
      return Invalid("{}.name: {} is listed twice", place, Quoted(plugin.name()));
    }
    if (plugin.disabled() && config.extends().empty())
      return Invalid("{}.disabled: the profile extends no other, so leave the plugin out", place);
    if (plugin.disabled()) continue;
    BERTH_ASSIGN_OR_RETURN(ProfilePlugin made, Under(place, MakeProfilePlugin(plugin, find)));
    if (config.allocate_devices() && made.name == kDynamicResources && !made.filters)
      return Invalid("{}.filter: must be true with allocateDevices", place);
    profile.plugins.push_back(std::move(made));
  }
  for (const auto& [name, weight] : StockPlugins()) {
    if (Lists(profile, name)) continue;
    BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Plugin> plugin,
                           (*FindPluginType(name))->create(nullptr));
    profile.plugins.push_back({Symbol(name), Origin::kStock, 0, std::move(plugin)});
  }
  profile.Arrange();
  return profile;
}

void Profile::Arrange() {
  std::erase_if(plugins, [](const ProfilePlugin& p) { return !p.filters && p.weight == 0; });
  // Berth's own come after the checks of one node, which are cheap and leave them fewer nodes.
  // Remote plugins come last, so that they are sent only feasible nodes.
  std::ranges::sort(plugins, {}, [](const ProfilePlugin& p) {
    const std::string_view after = p.origin == Origin::kStock ? p.name.view() : "NodeResourcesFit";
    const auto stock =
        std::ranges::find(StockPlugins(), after, [](const auto& entry) { return entry.first; });
    return std::tuple(p.remote() != nullptr, stock - StockPlugins().begin(),
                      p.origin != Origin::kStock, p.name, p.weight);
  });
  group_room_filters.clear();
  group_plugin = nullptr;
  for (const ProfilePlugin& p : plugins) {
    if (p.filters && p.plugin->LimitsGroupRoom()) group_room_filters.push_back(p.plugin);
    const auto* groups = dynamic_cast<const group::GroupPlugin*>(p.plugin.get());
    if (p.filters && groups != nullptr) group_plugin = groups;
  }
}

Profile Profile::StockFilters() const {
  Profile stock = *this;
  std::erase_if(stock.plugins,
                [](const ProfilePlugin& p) { return p.origin != Origin::kStock || !p.filters; });
  for (ProfilePlugin& plugin : stock.plugins) plugin.weight = 0;
  stock.group_plugin = nullptr;
  if (allocates_devices()) stock.allocated_by = dra::AllocatedBy::kSimulation;
  return stock;
}

bool Profile::HasRemotePlugins() const {
  return std::ranges::any_of(plugins, [](const ProfilePlugin& p) { return p.remote() != nullptr; });
}

bool Profile::HasOnlyBuiltInPlugins() const {
  return std::ranges::all_of(plugins, &ProfilePlugin::built_in);
}

void Profile::Report(const ProfilePlugin& plugin, const absl::Status& fault) const {
  if (report_fault) report_fault(plugin.name, fault);
}

bool Profile::Try(const ProfilePlugin& plugin, absl::FunctionRef<void()> run) const {
  const absl::Status status = Catching([&] {
    run();
    return absl::OkStatus();
  });
  if (!status.ok()) Report(plugin, status);
  return status.ok();
}

absl::StatusOr<Config> Config::From(const v1::Configuration& message, const PluginFinder& find) {
  BERTH_RETURN_IF_ERROR(CheckIfSet("apiVersion", message.api_version(), "berth.dev/v1"));
  BERTH_RETURN_IF_ERROR(CheckIfSet("kind", message.kind(), "Configuration"));
  Config config;
  if (message.has_booking_ttl()) {
    config.booking_ttl = DurationOf(message.booking_ttl());
    if (config.booking_ttl <= absl::ZeroDuration()) return Invalid("bookingTtl: must be above 0");
  }
  for (const v1::PodKind& kind : message.pod_kinds()) {
    BERTH_RETURN_IF_ERROR(
        Under(fmt::format("podKinds[{}]", config.pod_kinds.size()), CheckPodKind(kind)).status());
    config.pod_kinds.push_back(std::make_shared<v1::PodKind>(kind));
  }
  if (message.has_prometheus()) {
    BERTH_ASSIGN_OR_RETURN(PrometheusSettings settings,
                           Under("prometheus", PrometheusSettings::From(message.prometheus())));
    config.prometheus = std::make_shared<PrometheusSettings>(std::move(settings));
  }
  if (message.profiles().empty() && config.pod_kinds.empty())
    return Invalid("profiles: must list at least one");
  for (const v1::ProfileConfig& entry : message.profiles()) {
    const std::string place = fmt::format("profiles[{}]", config.profiles.size());
    BERTH_ASSIGN_OR_RETURN(Profile profile, Under(place, Profile::From(entry, find)));
    if (config.Find(profile.scheduler_name) != nullptr) {
      return Invalid("{}.schedulerName: {} is used twice", place, Quoted(entry.scheduler_name()));
    }
    const absl::Status queries =
        config.prometheus ? absl::OkStatus() : CheckNoQueries(entry, profile);
    if (!queries.ok()) return Invalid("{}.{}", place, Message(queries));
    config.profiles.push_back(std::move(profile));
  }
  return config;
}

const Profile* Config::Find(const Symbol& scheduler_name) const {
  const auto found = std::ranges::find(profiles, scheduler_name, &Profile::scheduler_name);
  return found != profiles.end() ? &*found : nullptr;
}

}  // namespace berth
