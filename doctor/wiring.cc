#include "doctor/wiring.h"

#include <algorithm>

#include "base/text.h"
#include "engine/config_file.h"
#include "engine/scheduler_config.h"
#include "kube/decode/json.h"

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

absl::Status FailureIn(const JsonDocument& document, std::string_view name, const YamlNode& yaml) {
  return Within(fmt::format("{}:{}", name, yaml.LineOf(document.error_path())), document.status());
}

}  // namespace

std::string Wiring::Place(const std::vector<std::string>& path) const {
  return fmt::format("{}:{}", source, yaml.LineOf(path));
}

bool IsSchedulerConfig(std::string_view text) {
  constexpr std::string_view kKind = "KubeSchedulerConfiguration";
  if (text.find(kKind) == std::string_view::npos) return false;
  const absl::StatusOr<YamlNode> yaml = ParseYamlFile("", text);
  return yaml.ok() && yaml->Find("kind") != nullptr && yaml->Find("kind")->text == kKind;
}

absl::StatusOr<Wiring> ParseWiring(std::string_view name, std::string_view text) {
  ASSIGN_OR_RETURN(const SchedulerConfig config, ParseSchedulerConfig(name, text, Config()));
  Wiring wiring{.source = std::string(name), .profiles = NamesOf(config.profiles)};
  ASSIGN_OR_RETURN(wiring.yaml, ParseYamlFile(name, text));
  JsonDocument document;
  ASSIGN_OR_RETURN(const Field root, Within(name, document.Parse(wiring.yaml.ToJson())));
  root["extenders"].ForEach([&](Field each) { wiring.extenders.push_back(ReadExtender(each)); });
  wiring.lease = ReadLease(root["leaderElection"]);
  RETURN_IF_ERROR(FailureIn(document, name, wiring.yaml));
  return wiring;
}

absl::StatusOr<std::vector<std::string>> ParseProfileNames(std::string_view name,
                                                           std::string_view text) {
  ASSIGN_OR_RETURN(const YamlNode yaml, ParseYamlFile(name, text));
  JsonDocument document;
  ASSIGN_OR_RETURN(const Field root, Within(name, document.Parse(yaml.ToJson())));
  std::vector<std::string> names;
  bool has_outside_plugins = false;
  root["profiles"].ForEach([&](Field profile) {
    names.push_back(profile.Require("schedulerName").Text());
    profile["plugins"].ForEach([&](Field plugin) {
      has_outside_plugins |= plugin["library"].present() || plugin["grpc"].present();
    });
  });
  if (!has_outside_plugins) RETURN_IF_ERROR(ParseConfig(name, text).status());
  RETURN_IF_ERROR(FailureIn(document, name, yaml));
  return names;
}

absl::StatusOr<std::vector<std::string>> DefaultProfileNames() {
  ASSIGN_OR_RETURN(const Config config, DefaultConfig());
  return NamesOf(config.profiles);
}

}  // namespace berth::doctor
