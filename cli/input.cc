#include "cli/input.h"

#include <absl/debugging/leak_check.h>
#include <absl/time/clock.h>

#include "base/text.h"
#include "cli/terminal.h"
#include "engine/offline/extended_resource_toleration.h"
#include "host/offline_inputs.h"
#include "kube/client/client.h"
#include "kube/client/kubeconfig.h"
#include "kube/decode/bodies.h"
#include "kube/decode/group_kinds.h"
#include "kube/decode/manifests.h"

namespace berth::cli {
namespace {

void WarnIfAdmissionDecides(OfflineCluster& offline) {
  const auto [object, taint] = FindTaintLeftToAdmission(offline.to_schedule(), offline.cluster());
  if (!object) return;
  Warn(fmt::format(
      "{} {} does not tolerate the taint {}, and no pod shows whether admission adds that "
      "toleration; if it does, as on GKE and EKS, pass --extended-resource-toleration",
      ApiKindOf(object->kind).name, object->key.ToString(), taint));
}

struct CustomObjectName {
  std::string api_version;
  std::string kind;
  ObjectKey key;
};

absl::StatusOr<Document> GetCustomObject(const Client& client, const CustomObjectName& name) {
  const std::vector<std::string_view> parts = Split(name.api_version, "/");
  if (parts.size() != 2 || !IsLabelKey(name.api_version)) return absl::NotFoundError("no such API");
  BERTH_ASSIGN_OR_RETURN(const Document served, client.GetJson("/apis/" + name.api_version));
  for (const Field& each : served.root()["resources"].Items()) {
    const std::string_view resource = each["name"].String();
    if (each["kind"].String() != name.kind || resource.find('/') != std::string_view::npos)
      continue;
    const bool namespaced = each["namespaced"].Bool();
    return client.Get(
        {.group = parts[0], .version = parts[1], .resource = resource, .namespaced = namespaced},
        {namespaced ? name.key.ns : Symbol(), name.key.name});
  }
  return absl::NotFoundError("no such kind");
}

// So that a custom resource which the release leaves as it is replaces no pods.
absl::Status AddStoredVersions(std::span<const CustomObjectName> names, const InputFlags& flags,
                               OfflineCluster& offline) {
  if (names.empty()) return absl::OkStatus();
  BERTH_ASSIGN_OR_RETURN(const Client client, flags.source.Connect());
  for (const CustomObjectName& name : names) {
    const absl::StatusOr<Document> stored = GetCustomObject(client, name);
    if (stored.ok()) {
      offline.Add(PodsOfCustomKind({name.api_version, name.kind, stored->root()},
                                   offline.profiles().pod_kinds(), name.key.ns));
    } else if (!absl::IsNotFound(stored.status())) {
      Warn(CannotRead(name.kind, name.key, Message(stored.status())) + "; it counts as changed");
    }
  }
  return absl::OkStatus();
}

// A drain or a preemption schedules a bound pod again, and a service is then sent all of it.
ObjectPtr ForServices(ObjectPtr object, const Field& source, const Profiles& profiles) {
  const Pod* pod = object->As<Pod>();
  if (pod == nullptr || pod->json || !profiles.inputs().has_services) return object;
  auto whole = std::make_shared<Pod>(*pod);
  whole->json = JsonOfPod(source);
  return whole;
}

absl::Status FetchPluginInputs(const InputFlags& flags, const ConfiguredInputs& configured,
                               OfflineInputs& inputs) {
  // The configuration's Prometheus is not a member's.
  if ((configured.watches.empty() && configured.queries.empty()) || !flags.source.member.empty())
    return absl::OkStatus();
  BERTH_ASSIGN_OR_RETURN(const Client client, flags.source.Connect());
  inputs.Fetch(client);
  return absl::OkStatus();
}

}  // namespace

Symbol InputFlags::Namespace() const {
  if (!ns.empty()) return Symbol(ns);
  const absl::StatusOr<Connection> connection = FindConnection(source.kubeconfig, source.context);
  return Symbol(connection.ok() ? connection->default_namespace : "default");
}

absl::StatusOr<Profiles> LoadProfiles(const ConfigFlags& flags, std::string_view only) {
  BERTH_ASSIGN_OR_RETURN(Config config, flags.Load());
  BERTH_ASSIGN_OR_RETURN(const SchedulerConfig scheduler, flags.LoadScheduler(config));
  for (const std::string& note : scheduler.unmodelled) Warn(note);
  return Within("--profile", Profiles::Make(std::move(config), scheduler, only));
}

void InputFlags::AddTo(CLI::App& app) {
  source.AddTo(app);
  app.add_option("-n,--namespace", ns, "For names and manifests that give none")->type_name("NAME");
}

void AddExtendedResourceTolerationFlag(CLI::App& app, std::optional<bool>& value) {
  // CLI11's flags with a callback abort on a value that is not a boolean.
  app.add_flag("--extended-resource-toleration")
      ->description(
          "The API server has that admission plugin, or with =false, lacks it; by default, "
          "inferred from the pods")
      ->check([&value](const std::string& given) {
        value = given == "true";
        return *value || given == "false" ? std::string() : "must be true or false";
      });
}

void OfflineFlags::AddTo(CLI::App& app) {
  input.AddTo(app);
  config.AddTo(app);
  app.add_option("--profile", profile,
                 "Schedules every pod with this profile, whatever its schedulerName")
      ->type_name("NAME");
  AddExtendedResourceTolerationFlag(app, extended_resource_toleration);
}

absl::Status VisitManifests(const InputFlags& flags, ManifestVisitor visit,
                            const std::function<void()>& path_ended) {
  ProgressLine progress("objects read:");
  size_t count = 0;
  for (const std::string& path : flags.source.files) {
    const size_t before = count;
    BERTH_RETURN_IF_ERROR(ReadManifestPaths({&path, 1}, [&](const Manifest& manifest) {
      progress(++count, 0);
      visit(manifest);
    }));
    if (path_ended) path_ended();
    // A failed `helm template` prints nothing, which must not look like a release that fits.
    if (count > before) continue;
    const std::string empty =
        fmt::format("{} holds no objects", path == "-" ? "standard input" : path);
    if (flags.refuse_empty) return Invalid("{}", empty);
    Warn(empty);
  }
  return absl::OkStatus();
}

std::string CannotRead(std::string_view kind, const ObjectKey& key, std::string_view why) {
  return Printable(fmt::format("cannot read {} {}: {}", kind, key.ToString(), why));
}

void WarnOfUnlisted(const ApiKind& kind, const absl::Status& failure) {
  Warn(fmt::format("{} cannot be listed, so the answer takes no account of them: {}",
                   kind.FullResource(), Message(failure)));
}

absl::Status VisitFiles(const InputFlags& flags, ObjectVisitor visit,
                        std::string_view default_namespace,
                        const std::function<void(const Manifest&)>& visit_other,
                        const std::function<void()>& path_ended) {
  absl::flat_hash_map<std::pair<Kind, ObjectKey>, std::string> manifest_files;
  const auto decode = [&](const Manifest& manifest) {
    const ApiKind* kind = KindOf(manifest);
    if (kind == nullptr) {
      if (visit_other) visit_other(manifest);
      if (const ApiKind* group = FindGroupKind(manifest.api_version, manifest.kind))
        visit(DecodeFromFile(*group, manifest.object, default_namespace), manifest.object);
      return;
    }
    ObjectPtr object = DecodeFromFile(*kind, manifest.object, default_namespace);
    if (!object->unreadable.empty()) {
      Warn(fmt::format("{}: {}", manifest.file,
                       CannotRead(kind->name, object->key, object->unreadable.view())));
    }
    if (!object->stored) {
      const std::string earlier =
          std::exchange(manifest_files[{kind->kind, object->key}], manifest.file);
      if (!earlier.empty()) {
        Warn(fmt::format("{}: {} {} replaces the one in {}", manifest.file, kind->name,
                         object->key.ToString(), earlier));
      }
    }
    visit(std::move(object), manifest.object);
  };
  return VisitManifests(flags, decode, path_ended);
}

absl::Status VisitCluster(const InputFlags& flags, ObjectVisitor visit) {
  BERTH_ASSIGN_OR_RETURN(const Client client, flags.source.Connect());
  std::vector<ApiKind> kinds(ApiKinds().begin(), ApiKinds().end());
  std::ranges::copy_if(GroupKinds(), std::back_inserter(kinds), &ApiKind::scheduling);
  // The hub's account there may list no others.
  if (!flags.source.member.empty()) kinds.assign(MemberKinds().begin(), MemberKinds().end());
  for (const ApiKind& kind : kinds) {
    const absl::Status listed =
        client.List(kind, ListOptions::Watched(kind), [&](const Field& source) {
          ObjectPtr object = DecodeFromServer(kind, source);
          if (!object->unreadable.empty())
            Warn(CannotRead(kind.name, object->key, object->unreadable.view()));
          if (!object->key.name.empty()) visit(std::move(object), source);
        });
    if (listed.ok() || (kind.optional && absl::IsNotFound(listed))) continue;
    // RBAC refuses a kind whether or not the cluster has it.
    if ((kind.kind == Kind::kPodGroup || IsOfDra(kind.kind)) &&
        !client.Discover(kind)
             .value_or(std::set<std::string>())
             .contains(std::string(kind.resource)))
      continue;
    if (kind.optional) {
      WarnOfUnlisted(kind, listed);
      continue;
    }
    const bool needed = kind.kind == Kind::kNode || kind.kind == Kind::kPod;
    if (needed || !absl::IsPermissionDenied(listed))
      return Within(fmt::format("listing {}", kind.resource), listed);
    Warn(
        fmt::format("{} may not be listed, so the answer takes no account of them", kind.resource));
  }
  return absl::OkStatus();
}

absl::StatusOr<OfflineInput> LoadOffline(const OfflineFlags& flags) {
  const InputFlags& input = flags.input;
  BERTH_ASSIGN_OR_RETURN(Profiles profiles, LoadProfiles(flags.config, flags.profile));
  OfflineInput loaded{absl::IgnoreLeak(new OfflineCluster(std::move(profiles), absl::Now())),
                      input.Namespace()};
  std::vector<ObjectPtr> from_files;
  OfflineCluster& offline = *loaded.offline;
  OfflineInputs plugin_inputs(offline.profiles().inputs());
  const auto keep = [&](ObjectPtr object, const Field& source) {
    const ApiKind& kind = ApiKindOf(object->kind);
    // The kinds of groups also come to keep_custom, under their own names.
    if (object->kind != Kind::kPodGroup)
      plugin_inputs.Read(kind.ApiVersion(), kind.name, source, loaded.ns.view());
    from_files.push_back(ForServices(std::move(object), source, offline.profiles()));
  };
  std::vector<CustomObjectName> custom_manifests;
  const auto keep_custom = [&](const Manifest& manifest) {
    plugin_inputs.Read(manifest.api_version, manifest.kind, manifest.object, loaded.ns.view());
    CustomPods pods = PodsOfCustomKind(manifest, offline.profiles().pod_kinds(), loaded.ns);
    if (!pods.stored && !pods.workloads.empty() && !pods.workloads[0]->runs_alone)
      custom_manifests.push_back(
          {std::string(manifest.api_version), std::string(manifest.kind), pods.key});
    offline.Add(std::move(pods));
  };
  size_t seen = 0;
  // A path that has Nodes describes the cluster.
  const auto mark_release = [&] {
    const auto objects = std::span(from_files).subspan(std::exchange(seen, from_files.size()));
    if (std::ranges::none_of(objects, [](auto& o) { return o->stored || o->kind == Kind::kNode; }))
      offline.MarkRelease({objects.begin(), objects.end()});
  };
  BERTH_RETURN_IF_ERROR(VisitFiles(input, keep, loaded.ns.view(), keep_custom, mark_release));
  const bool named = input.NamesCluster();
  if (named || std::ranges::count(from_files, Kind::kNode, &Object::kind) == 0) {
    loaded.offline->MarkLive();
    const absl::Status read = VisitCluster(input, [&](ObjectPtr object, const Field& source) {
      offline.Add(ForServices(std::move(object), source, offline.profiles()));
    });
    BERTH_RETURN_IF_ERROR(named ? read
                                : Within(Join(input.source.files, ", ") +
                                             ": there is no Node, and no cluster to read them from",
                                         read));
    BERTH_RETURN_IF_ERROR(AddStoredVersions(custom_manifests, input, offline));
    BERTH_RETURN_IF_ERROR(FetchPluginInputs(input, offline.profiles().inputs(), plugin_inputs));
  }
  for (ObjectPtr& result : plugin_inputs.Results()) offline.cluster().Apply(std::move(result));
  for (ObjectPtr& object : from_files) loaded.offline->Add(std::move(object));
  loaded.offline->Finish();
  if (!loaded.offline->ResolveExtendedResourceToleration(flags.extended_resource_toleration))
    WarnIfAdmissionDecides(*loaded.offline);
  return loaded;
}

absl::StatusOr<Kind> KindWithPods(std::string_view written) {
  constexpr std::pair<Kind, std::string_view> kKinds[] = {{Kind::kDeployment, "deploy"},
                                                          {Kind::kStatefulSet, "sts"},
                                                          {Kind::kReplicaSet, "rs"},
                                                          {Kind::kReplicationController, "rc"},
                                                          {Kind::kDaemonSet, "ds"},
                                                          {Kind::kJob, "job"},
                                                          {Kind::kPod, "po"}};
  const std::string_view name = written.substr(0, written.find('.'));
  std::vector<std::string> valid;
  for (const auto& [kind, short_name] : kKinds) {
    const ApiKind& api = ApiKindOf(kind);
    if (EqualsIgnoringCase(name, api.name) || EqualsIgnoringCase(name, api.resource) ||
        name == short_name)
      return kind;
    valid.emplace_back(api.name);
  }
  return Invalid("{}", UnknownName("kind with replicas", written, valid));
}

absl::StatusOr<ObjectPtr> FindNamed(Kind kind, std::string_view name, const OfflineFlags& flags,
                                    const OfflineInput& loaded) {
  const ClusterState& cluster = loaded.offline->cluster();
  const size_t slash = name.find('/');
  const bool bare = slash == std::string_view::npos;
  const ObjectKey key{bare ? loaded.ns : Symbol(name.substr(0, slash)),
                      Symbol(name.substr(slash + 1))};
  if (ObjectPtr object = cluster.Get(kind, key)) return object;

  std::vector<std::string> namesakes;
  ObjectPtr namesake;
  for (const auto& [other, object] : cluster.objects(kind)) {
    if (other.name != key.name) continue;
    namesakes.push_back(other.ToString());
    namesake = object;
  }
  if (bare && flags.input.ns.empty() && namesakes.size() == 1) return namesake;
  if (namesakes.empty()) {
    for (const auto& [other, object] : cluster.objects(kind)) namesakes.push_back(other.ToString());
  }
  std::ranges::sort(namesakes);
  return Invalid("{}", UnknownName(ApiKindOf(kind).name, key.ToString(), namesakes));
}

}  // namespace berth::cli
