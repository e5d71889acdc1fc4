#include "cli/hub_input.h"

#include <absl/time/clock.h>

#include "base/text.h"
#include "cli/terminal.h"
#include "federation/policy/hub_kinds.h"
#include "kube/client/client.h"
#include "kube/decode/manifests.h"

namespace berth::cli {
namespace {

using federation::InputObject;
using federation::InputObjects;

// An object of the hub, or of a dump of it, that is left out because it cannot be read.
struct LeftOut {
  federation::Resource resource;
  std::string why;
};

std::optional<LeftOut> IfUnreadable(std::string_view api_version, std::string_view kind,
                                    const Field& object, const Symbol& default_namespace) {
  if (!HasUid(object)) return std::nullopt;
  const ApiKind* known = FindApiKind(api_version, kind);
  const bool decoded_whole =
      known != nullptr && std::ranges::count(federation::SentKinds(), kind, &ApiKind::name) > 0;
  const ApiKind metadata_only{.kind = Kind::kCount,
                              .namespaced = !kind.starts_with("Cluster"),
                              .decode = [](const Field&, Object metadata) {
                                return std::make_shared<Object>(std::move(metadata));
                              }};
  const ObjectPtr decoded =
      DecodeFromServer(decoded_whole ? *known : metadata_only, object, default_namespace.view());
  if (decoded->unreadable.empty()) return std::nullopt;
  LeftOut left_out{.why = CannotRead(kind, decoded->key, decoded->unreadable.view())};
  left_out.resource.api_version = api_version;
  left_out.resource.kind = Symbol(kind);
  left_out.resource.key = decoded->key;
  left_out.resource.labels = decoded->labels;
  return left_out;
}

bool IsAmong(std::span<const ApiKind> kinds, std::string_view api_version, std::string_view name) {
  return std::ranges::any_of(kinds, [&](const ApiKind& kind) {
    return kind.name == name && kind.ApiVersion() == api_version;
  });
}

// It is a problem of the hub if it is a policy or a member, or if a policy selects it.
void ReportLeftOut(const LeftOut& left_out, federation::Hub& hub) {
  const federation::Resource& resource = left_out.resource;
  const auto selects = [&](const federation::Policy& policy) {
    return policy.Strength(resource) > 0;
  };
  if (IsAmong(federation::OwnKinds(), resource.api_version, resource.kind.view()) ||
      IsAmong(federation::PeerKinds(), resource.api_version, resource.kind.view()) ||
      std::ranges::any_of(hub.policies, selects)) {
    hub.problems.push_back({resource.location, "unreadable", federation::Severity::kError,
                            "not judged: " + left_out.why});
    hub.unreadable.push_back(resource);
  } else {
    Warn(left_out.why);
  }
}

// Of a workload's dependencies it lists only claims, since no other affects a plan.
absl::Status ListHub(const InputFlags& flags, InputObjects& documents,
                     std::vector<LeftOut>& left_out) {
  BERTH_ASSIGN_OR_RETURN(const Client client, flags.source.Connect());
  std::vector<ApiKind> kinds;
  std::ranges::copy(federation::OwnKinds(), std::back_inserter(kinds));
  std::ranges::copy(federation::ClusterPolicyKinds(), std::back_inserter(kinds));
  std::ranges::copy(federation::PeerKinds(), std::back_inserter(kinds));
  for (const Kind kind : {Kind::kDeployment, Kind::kStatefulSet, Kind::kReplicaSet, Kind::kJob,
                          Kind::kClaim, Kind::kNamespace})
    kinds.push_back(ApiKindOf(kind));
  for (const ApiKind& kind : kinds) {
    const auto add = [&](const Field& object) {
      const Symbol ns = object["metadata"]["namespace"].Name();
      if (!flags.ns.empty() && !ns.empty() && ns != flags.ns && kind.name != "KubeFedCluster")
        return;
      if (auto unreadable = IfUnreadable(kind.ApiVersion(), kind.name, object, ns)) {
        const std::string key = unreadable->resource.key.ToString();
        unreadable->resource.location = {fmt::format("{} {}", kind.name, key), 1,
                                         /*from_server=*/true};
        left_out.push_back(*std::move(unreadable));
      } else {
        documents.push_back(InputObject::FromServer(kind.name, kind.ApiVersion(), object));
      }
    };
    const absl::Status listed = client.List(kind, ListOptions::Watched(kind), add);
    if (listed.ok() || absl::IsNotFound(listed)) continue;
    if (kind.namespaced && !IsAmong(federation::PeerKinds(), kind.ApiVersion(), kind.name))
      return Within(fmt::format("listing {}", kind.resource), listed);
    WarnOfUnlisted(kind, listed);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::pair<Symbol, std::string_view>> NameAndValue(std::string_view text,
                                                                 std::string_view form) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos || equals + 1 == text.size())
    return Invalid("{} is not {}", Quoted(text), form);
  return std::pair(Symbol(Trim(text.substr(0, equals))), text.substr(equals + 1));
}

absl::StatusOr<std::map<Symbol, int64_t>> ParseCounts(std::span<const std::string> flags) {
  std::map<Symbol, int64_t> counts;
  for (const std::string& flag : flags) {
    for (const std::string_view part : Split(flag, ",")) {
      BERTH_ASSIGN_OR_RETURN(const auto entry, NameAndValue(part, "CLUSTER=COUNT"));
      const int64_t count = ParseInt(Trim(entry.second)).value_or(-1);
      if (count < 0 || count > federation::kMaxReplicas)
        return Invalid("{} is not a count from 0 to {}", Quoted(entry.second),
                       federation::kMaxReplicas);
      if (!counts.emplace(entry.first, count).second)
        return Invalid("{} is given twice", Quoted(entry.first.view()));
    }
  }
  return counts;
}

absl::Status RequireMember(const Symbol& name, const federation::Hub& hub) {
  if (hub.FindMember(name) != nullptr) return absl::OkStatus();
  std::vector<std::string> valid(hub.members.size());
  std::ranges::transform(hub.members, valid.begin(),
                         [](const federation::Member& member) { return member.name.str(); });
  return Invalid("{}", UnknownName("cluster", name.view(), valid));
}

absl::StatusOr<std::unique_ptr<federation::MemberModel>> LoadMember(
    const federation::Member& member, std::vector<std::string> paths, const Profiles& profiles) {
  auto offline = std::make_unique<OfflineCluster>(federation::ForEstimates(profiles), absl::Now());
  BERTH_RETURN_IF_ERROR(
      VisitFiles({.source = {.files = std::move(paths)}},
                 [&](ObjectPtr object, const Field&) { offline->Add(std::move(object)); }));
  offline->Finish();
  return federation::MemberModel::Open(std::move(offline), member);
}

}  // namespace

absl::StatusOr<federation::Hub> LoadHub(const InputFlags& flags, const ConfigFlags& config) {
  BERTH_ASSIGN_OR_RETURN(const Profiles profiles, LoadProfiles(config));
  InputObjects documents;
  std::vector<LeftOut> left_out;
  const Symbol ns = flags.Namespace();
  if (flags.NamesCluster()) BERTH_RETURN_IF_ERROR(ListHub(flags, documents, left_out));
  BERTH_RETURN_IF_ERROR(VisitManifests(flags, [&](const Manifest& manifest) {
    auto object = InputObject::From(manifest);
    if (auto unreadable = IfUnreadable(manifest.api_version, manifest.kind, manifest.object, ns)) {
      unreadable->resource.location = {object->file, object->document.root().line()};
      left_out.push_back(*std::move(unreadable));
    } else {
      documents.push_back(std::move(object));
    }
  }));
  federation::Hub hub = federation::Hub::Read(documents, ns, profiles.pod_kinds());
  for (const LeftOut& each : left_out) ReportLeftOut(each, hub);
  return hub;
}

absl::Status ReportProblems(federation::Problems problems) {
  SortAndDeduplicate(problems);
  for (const auto& [location, rule, severity, message, misspelt] : problems) {
    if (severity != federation::Severity::kUnusable)
      Warn(fmt::format("{}: {}", location.ToString(), message));
  }
  return UnusableAsError(std::move(problems));
}

void MemberFlags::AddTo(CLI::App& app) {
  const auto add = [&](const char* name, std::vector<std::string>& values, const char* type,
                       const char* help) {
    app.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
  };
  add("--cluster", dumps, "NAME=FILE",
      "A member's dump or snapshot, to count its room and replicas; repeatable");
  add("--capacity", capacity, "NAME=N,...",
      "How many replicas members can run, their present ones included");
  add("--current", current, "NAME=N,...", "How many replicas members run now");
  add("--lose-cluster", lost, "NAME", "Plans as if this member were gone; repeatable");
  AddExtendedResourceTolerationFlag(app, extended_resource_toleration);
  config.AddTo(app);
}

absl::StatusOr<federation::Observations> Observe(const MemberFlags& flags, federation::Hub& hub) {
  federation::Observations seen;
  BERTH_ASSIGN_OR_RETURN(seen.capacity, Within("--capacity", ParseCounts(flags.capacity)));
  BERTH_ASSIGN_OR_RETURN(seen.current, Within("--current", ParseCounts(flags.current)));
  std::map<Symbol, std::vector<std::string>> dumps;
  for (const std::string& flag : flags.dumps) {
    BERTH_ASSIGN_OR_RETURN(const auto entry, Within("--cluster", NameAndValue(flag, "NAME=FILE")));
    dumps[entry.first].emplace_back(entry.second);
  }
  std::map<Symbol, std::string_view> flag_of;
  for (const auto& [name, paths] : dumps) flag_of[name] = "--cluster";
  for (const auto& [name, count] : seen.capacity) flag_of[name] = "--capacity";
  for (const auto& [name, count] : seen.current) flag_of[name] = "--current";
  if (hub.members.empty()) {
    for (const Symbol& name : ClustersNamedIn(hub)) flag_of.try_emplace(name);
    for (const auto& [name, flag] : flag_of) hub.members.push_back(federation::Member::Named(name));
  }
  for (const std::string& flag : flags.lost) {
    for (const std::string_view name : Split(flag, ","))
      flag_of[*seen.lost.emplace(name).first] = "--lose-cluster";
  }
  for (const auto& [name, flag] : flag_of)
    BERTH_RETURN_IF_ERROR(Within(flag, RequireMember(name, hub)));

  BERTH_ASSIGN_OR_RETURN(const Profiles profiles, LoadProfiles(flags.config));
  for (auto& [name, paths] : dumps) {
    federation::Member member = *hub.FindMember(name);
    if (!member.extended_resource_toleration.has_value())
      member.extended_resource_toleration = flags.extended_resource_toleration;
    BERTH_ASSIGN_OR_RETURN(seen.models[name], LoadMember(member, std::move(paths), profiles));
  }
  return seen;
}

}  // namespace berth::cli
