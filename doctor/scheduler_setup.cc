#include "doctor/scheduler_setup.h"

#include <algorithm>

#include "base/text.h"
#include "engine/config_file.h"
#include "engine/scheduler_config.h"
#include "kube/decode/document.h"
#include "kube/decode/yaml.h"

namespace berth::doctor {
namespace {

// kube-scheduler refuses to start on an unknown field.
void AllowOnly(const Field& object, const std::vector<std::string>& valid) {
  object.ForEachMember([&](std::string_view key, Field value) {
    if (std::ranges::count(valid, key) == 0)
      (value.present() ? value : object).Fail(UnknownName("field", key, valid));
  });
}

void ReadUrl(const Field& field, Extender& extender) {
  std::string_view rest = field.String();
  const std::string_view scheme = rest.substr(0, rest.find("://"));
  extender.is_https = EqualsIgnoringCase(scheme, "https");
  if (scheme == rest || (!extender.is_https && !EqualsIgnoringCase(scheme, "http"))) {
    field.Fail("must start with http:// or https://");
    return;
  }
  rest.remove_prefix(scheme.size() + std::string_view("://").size());
  std::string_view authority = rest.substr(0, rest.find('/'));
  const std::string_view path = rest.substr(authority.size());
  extender.path = path.substr(0, path.find_last_not_of('/') + 1);
  authority.remove_prefix(authority.rfind('@') + 1);  // A password must not reach a message.
  const bool has_port = authority.find(':') != std::string_view::npos && !authority.ends_with(']');
  const std::string_view usual_port = extender.is_https ? ":443" : ":80";
  const absl::StatusOr<Address> address =
      Address::Parse(fmt::format("{}{}", authority, has_port ? "" : usual_port));
  if (!address.ok()) field.Fail(Message(address.status()));
  extender.address = address.value_or(Address());
}

Extender ReadExtender(const Field& field) {
  const Field tls = field["tlsConfig"];
  AllowOnly(field, {"urlPrefix", "filterVerb", "preemptVerb", "prioritizeVerb", "weight",
                    "bindVerb", "enableHTTPS", "tlsConfig", "httpTimeout", "nodeCacheCapable",
                    "managedResources", "ignorable"});
  AllowOnly(tls, {"insecure", "serverName", "certFile", "keyFile", "caFile", "certData", "keyData",
                  "caData"});
  const auto has = [&](std::string_view key) { return !tls[key].String().empty(); };
  Extender extender{.filter_verb = std::string(field["filterVerb"].String()),
                    .prioritize_verb = std::string(field["prioritizeVerb"].String()),
                    .bind_verb = std::string(field["bindVerb"].String()),
                    .preempt_verb = std::string(field["preemptVerb"].String()),
                    .weight = field["weight"].Int(),
                    .node_cache_capable = field["nodeCacheCapable"].Bool(),
                    .ignorable = field["ignorable"].Bool(),
                    .has_managed_resources = field["managedResources"].ListSize() > 0,
                    .enable_https = field["enableHTTPS"].Bool(),
                    .insecure = tls["insecure"].Bool(),
                    .has_authority = has("caFile") || has("caData"),
                    .has_client_certificate = has("certFile") || has("certData")};
  ReadUrl(field.Require("urlPrefix"), extender);
  return extender;
}

std::optional<ObjectKey> ReadLease(const Field& election) {
  AllowOnly(election, {"leaderElect", "leaseDuration", "renewDeadline", "retryPeriod",
                       "resourceLock", "resourceName", "resourceNamespace"});
  if (election["leaderElect"].present() && !election["leaderElect"].Bool()) return std::nullopt;
  const auto read = [&](std::string_view key, std::string_view absent) {
    return Symbol(election[key].String().empty() ? absent : election[key].String());
  };
  return ObjectKey{read("resourceNamespace", "kube-system"),
                   read("resourceName", "kube-scheduler")};
}

std::vector<std::string> NamesOf(std::span<const Profile> profiles) {
  std::vector<std::string> names;
  for (const Profile& profile : profiles) names.emplace_back(profile.scheduler_name.view());
  return names;
}

}  // namespace

std::string SchedulerSetup::Place(const std::vector<std::string>& path) const {
  return fmt::format("{}:{}", source, yaml->root().LineOf(path));
}

bool IsSchedulerConfig(std::string_view text) {
  constexpr std::string_view kKind = "KubeSchedulerConfiguration";
  if (text.find(kKind) == std::string_view::npos) return false;
  const absl::StatusOr<Document> yaml = ParseYamlFile("", text);
  return yaml.ok() && (*yaml)["kind"].String() == kKind;
}

absl::StatusOr<SchedulerSetup> ParseSchedulerSetup(std::string_view name, std::string_view text) {
  BERTH_ASSIGN_OR_RETURN(const SchedulerConfig config, ParseSchedulerConfig(name, text, Config()));
  SchedulerSetup setup{.source = std::string(name), .profiles = NamesOf(config.profiles)};
  BERTH_ASSIGN_OR_RETURN(Document yaml, ParseYamlFile(name, text));
  setup.yaml = std::make_shared<Document>(std::move(yaml));
  const Field& root = setup.yaml->root();
  root["extenders"].ForEach([&](Field each) { setup.extenders.push_back(ReadExtender(each)); });
  for (const Profile& profile : config.profiles) {
    if (!AllocatesDevices(profile)) setup.without_dra.push_back(profile.scheduler_name.str());
  }
  root["profiles"].ForEach([&](Field profile) {
    profile["plugins"]["preEnqueue"]["enabled"].ForEach([&](Field plugin) {
      if (plugin["name"].String() == kDynamicResources)
        setup.awaiting_claims.push_back(profile["schedulerName"].Text());
    });
  });
  setup.lease = ReadLease(root["leaderElection"]);
  BERTH_RETURN_IF_ERROR(setup.yaml->StatusIn(name));
  return setup;
}

absl::StatusOr<BerthSide> ParseBerthSide(std::string_view name, std::string_view text) {
  BERTH_ASSIGN_OR_RETURN(const Document yaml, ParseYamlFile(name, text));
  BERTH_ASSIGN_OR_RETURN(const BerthSide shipped, DefaultBerthSide());
  BerthSide side{std::string(name)};
  bool has_outside_plugins = yaml["strategies"].ListSize() > 0;
  if (has_outside_plugins && yaml["profiles"].ListSize() == 0)
    side = {side.source, shipped.profiles, shipped.allocating};
  yaml["profiles"].ForEach([&](Field profile) {
    const std::string base = profile["extends"].Text();
    const bool has_own_name = base.empty() || !profile["schedulerName"].Text().empty();
    side.profiles.push_back(has_own_name ? profile.Require("schedulerName").Text() : base);
    const Field allocates = profile["allocateDevices"];
    if (allocates.present() ? allocates.Bool() : std::ranges::count(shipped.allocating, base) > 0)
      side.allocating.push_back(side.profiles.back());
    profile["plugins"].ForEach([&](Field plugin) {
      has_outside_plugins |= plugin["library"].present() || plugin["grpc"].present();
    });
  });
  if (!has_outside_plugins) BERTH_RETURN_IF_ERROR(ParseConfig(name, text).status());
  BERTH_RETURN_IF_ERROR(yaml.StatusIn(name));
  return side;
}

absl::StatusOr<BerthSide> DefaultBerthSide() {
  BERTH_ASSIGN_OR_RETURN(const Config config, DefaultConfig());
  BerthSide side{"Berth's default configuration (see --config)", NamesOf(config.profiles)};
  for (const Profile& profile : config.profiles) {
    if (profile.allocates_devices()) side.allocating.push_back(profile.scheduler_name.str());
  }
  return side;
}

}  // namespace berth::doctor
