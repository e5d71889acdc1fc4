#include "engine/configured_inputs.h"

#include <algorithm>

#include "base/text.h"
#include "engine/catching.h"
#include "engine/yaml_message.h"
#include "kube/model/selector.h"
#include "proto/config.pb.h"

namespace berth {
namespace {

absl::Status CheckFieldPath(std::string_view path) {
  const bool valid = !path.empty() && !path.starts_with('.') && !path.ends_with('.') &&
                     path.find("..") == std::string_view::npos &&
                     path.find_first_of("[]*{} ") == std::string_view::npos;
  return valid ? absl::OkStatus()
               : Invalid("{} is not a path such as spec.containers.image", Quoted(path));
}

absl::Status CheckAnnotationPattern(std::string_view key) {
  const bool valid = key.ends_with('*') ? key.find('*') == key.size() - 1 : IsLabelKey(key);
  return valid ? absl::OkStatus()
               : Invalid("{} is not an annotation's key, or the start of one with * after it",
                         Quoted(key));
}

absl::Status CheckWatch(const Watch& watch) {
  if (watch.kind.empty()) return Invalid("it names no kind");
  if (!IsLabelKey(watch.api_version))
    return Invalid("{} is not an apiVersion", Quoted(watch.api_version));
  if (watch.api_version == "v1" && watch.kind == "Secret")
    return Invalid("a plugin may not read Secrets, since a snapshot would hold them");
  if (!watch.label_selector.empty())
    BERTH_RETURN_IF_ERROR(LabelSelector::Parse(watch.label_selector).status());
  for (const std::string& path : watch.fields) BERTH_RETURN_IF_ERROR(CheckFieldPath(path));
  return absl::OkStatus();
}

absl::StatusOr<PluginInputs> CheckedInputsOf(const Plugin& plugin) {
  PluginInputs inputs = plugin.Inputs();
  for (const Watch& watch : inputs.watches)
    BERTH_RETURN_IF_ERROR(Within("its watch of " + Quoted(watch.kind), CheckWatch(watch)));
  for (const Query& query : inputs.queries) {
    if (Trim(query.promql).empty()) return Invalid("it has an empty query");
  }
  for (const std::string& key : inputs.annotations)
    BERTH_RETURN_IF_ERROR(CheckAnnotationPattern(key));
  return inputs;
}

void AddInputs(const ProfilePlugin& plugin, ConfiguredInputs& all) {
  all.has_services |= plugin.remote() != nullptr;
  if (!plugin.inputs) {
    if (!plugin.built_in()) all.undeclared.insert(plugin.name);
    return;
  }
  for (const Watch& watch : plugin.inputs->watches) all.watches.emplace(watch.key(), watch);
  for (const Query& query : plugin.inputs->queries) all.queries.emplace(query.key(), query);
  std::ranges::copy(plugin.inputs->annotations, std::back_inserter(all.annotations));
  std::ranges::copy(plugin.pod_fields, std::back_inserter(all.pod_fields));
}

}  // namespace

absl::StatusOr<PrometheusSettings> PrometheusSettings::From(const v1::PrometheusConfig& config) {
  std::string url = config.url();
  // It is not quoted, as it would show the password.
  if (url.find('@') != std::string::npos)
    return Invalid("url: must not hold a user or a password; use bearerTokenFile");
  const size_t host = url.starts_with("http://") ? 7 : 8;
  if ((host == 8 && !url.starts_with("https://")) || url.size() == host || url[host] == '/' ||
      url.find_first_of("?# \t\n") != std::string::npos)
    return Invalid("url: must be like http://HOST:9090, not {}", Quoted(url));
  while (url.ends_with('/')) url.pop_back();
  if (url.ends_with("/api/v1") || url.ends_with("/api/v1/query"))
    return Invalid("url: must end before /api/v1");

  PrometheusSettings settings{
      .url = std::move(url),
      .interval = config.has_interval() ? DurationOf(config.interval()) : absl::Seconds(15),
      .timeout = config.has_timeout() ? DurationOf(config.timeout()) : absl::Seconds(5),
      .bearer_token_file = config.bearer_token_file(),
      .ca_file = config.ca_file()};
  settings.max_age = config.has_max_age() ? DurationOf(config.max_age()) : 4 * settings.interval;
  if (settings.interval < absl::Milliseconds(100))
    return Invalid("interval: must be at least 100ms");
  if (settings.timeout <= absl::ZeroDuration()) return Invalid("timeout: must be above 0");
  if (settings.max_age < settings.interval) {
    return Invalid("maxAge: must be at least the interval, {}",
                   absl::FormatDuration(settings.interval));
  }
  return settings;
}

absl::Status DeclareInputs(const v1::PluginConfig& entry, ProfilePlugin& plugin) {
  BERTH_ASSIGN_OR_RETURN(PluginInputs inputs,
                         Within("args", Catching([&] { return CheckedInputsOf(*plugin.plugin); })));
  for (const std::string& key : entry.reads().annotations()) {
    BERTH_RETURN_IF_ERROR(Within("reads.annotations", CheckAnnotationPattern(key)));
    inputs.annotations.push_back(key);
  }
  for (const std::string& path : entry.reads().pod_fields()) {
    BERTH_RETURN_IF_ERROR(Within("reads.podFields", CheckFieldPath(path)));
    plugin.pod_fields.push_back(path);
  }
  const bool fetches = !inputs.watches.empty() || !inputs.queries.empty();
  // As with a service, an outage elsewhere must not stop scheduling unless the profile says so.
  if (fetches && !entry.has_on_failure()) plugin.skipped_on_failure = true;
  if (fetches || !inputs.annotations.empty() || entry.has_reads())
    plugin.inputs = std::make_shared<PluginInputs>(std::move(inputs));
  return absl::OkStatus();
}

ConfiguredInputs ConfiguredInputs::Of(const Config& config) {
  ConfiguredInputs all;
  if (config.prometheus) all.prometheus = *config.prometheus;
  for (const Profile& profile : config.profiles) {
    for (const ProfilePlugin& plugin : profile.plugins) AddInputs(plugin, all);
  }
  return all;
}

}  // namespace berth
