#include "federation/policy/hub.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/text.h"
#include "engine/offline/pod_kinds.h"
#include "federation/policy/dialects.h"
#include "federation/policy/fields.h"
#include "federation/policy/hub_kinds.h"
#include "federation/policy/input_kinds.h"
#include "federation/policy/manifest.h"
#include "kube/decode/bodies.h"
#include "kube/decode/common.h"
#include "kube/decode/kinds.h"

namespace berth::federation {
namespace {

struct KnownKind {
  std::string_view kind;
  std::string_view api_version;
  Dialect dialect = Dialect::kBerth;
};

constexpr std::string_view kKarmadaVersion = "policy.karmada.io/v1alpha1";
constexpr KnownKind kKnownKinds[] = {
    {"ReplicaSchedulingPreference", kPreferenceVersion},
    {"ReplicaSchedulingPreference", "scheduling.kubefed.io/v1alpha1", Dialect::kKubeFed},
    {"PropagationPolicy", kPolicyVersion},
    {"PropagationPolicy", kKarmadaVersion, Dialect::kKarmada},
    {"ClusterPropagationPolicy", kPolicyVersion},
    {"ClusterPropagationPolicy", kKarmadaVersion, Dialect::kKarmada},
    {"OverridePolicy", kPolicyVersion},
    {"OverridePolicy", kKarmadaVersion, Dialect::kKarmada},
    {"ClusterOverridePolicy", kPolicyVersion},
    {"ClusterOverridePolicy", kKarmadaVersion, Dialect::kKarmada},
    {"KubeFedCluster", "core.kubefed.io/v1beta1"},
    {"FederatedDeployment", "types.kubefed.io/v1beta1", Dialect::kKubeFed},
    {"FederatedReplicaSet", "types.kubefed.io/v1beta1", Dialect::kKubeFed},
    {"FederatedStatefulSet", "types.kubefed.io/v1beta1", Dialect::kKubeFed},
    {"FederatedJob", "types.kubefed.io/v1beta1", Dialect::kKubeFed},
};

// A typo in the kind or the version is reported, and the object is read as the nearest kind.
const KnownKind* Recognise(const LintField& object) {
  const std::string kind = object["kind"].Text();
  const std::string version = object["apiVersion"].Text();
  const auto distance = [&](const KnownKind& k) {
    return std::pair(EditDistance(kind, k.kind), EditDistance(version, k.api_version));
  };
  for (const KnownKind& known : kKnownKinds) {
    if (known.kind == kind && known.api_version == version) return &known;
  }
  if (kind.size() < 10 || kind.size() > 40 || version.size() > 100) return nullptr;
  const KnownKind& nearest = *std::ranges::min_element(kKnownKinds, {}, distance);
  if (distance(nearest).first > 2) return nullptr;
  if (nearest.kind != kind) {
    object["kind"].Report(
        "unknown-kind", Severity::kUnusable,
        fmt::format("{} is not a kind; did you mean {}?", Quoted(kind), nearest.kind));
  }
  if (nearest.api_version != version) {
    object["apiVersion"].Report("api-version", Severity::kUnusable,
                                fmt::format("{} is not an apiVersion of {}; did you mean {}?",
                                            Quoted(version), nearest.kind, nearest.api_version));
  }
  return &nearest;
}

void ReadCounts(const Field& spec, Resource& workload) {
  const bool is_job = workload.kind == "Job";
  if (is_job && spec["completions"].present())
    workload.completions = std::max(spec["completions"].Int(), 0);
  workload.indexed = is_job && spec["completionMode"].Text() == "Indexed";
  workload.replicas =
      std::min<int64_t>(spec[is_job ? "parallelism" : "replicas"].Int(1), workload.MostReplicas());
}

void ReadPodSelector(const Field& selector, Resource& resource) {
  if (!selector.IsObject()) return;
  LabelSelector wanted = resource.kind == "Service" ? LabelSelector::Exactly(DecodeLabels(selector))
                                                    : *DecodeLabelSelector(selector);
  if (!wanted.requirements.empty()) resource.pod_selector = std::move(wanted);
}

class HubReader {
 public:
  HubReader(Symbol default_namespace, InputKinds kinds, PodKinds pod_kinds)
      : default_namespace_(std::move(default_namespace)),
        kinds_(std::move(kinds)),
        hub_{.pod_kinds = std::move(pod_kinds)} {}

  void Add(const std::shared_ptr<const InputObject>& document) {
    const LintField object(*document, hub_.problems);
    if (!document->from_server) hub_.manifests.push_back(document);
    const size_t before = hub_.problems.size();
    const std::string kind = object["kind"].Text();
    const std::string version = object["apiVersion"].Text();
    const KnownKind other_federated{kind, version, Dialect::kKubeFed};
    const bool is_federated =
        kind.starts_with(kFederatedPrefix) && version.starts_with("types.kubefed.io/");
    const KnownKind* known =
        is_federated && !Resource::IsWorkloadKind(kind.substr(kFederatedPrefix.size())) &&
                !TemplateVersionOf(object).empty()
            ? &other_federated
            : Recognise(object);
    if ((known != nullptr && known->kind == "KubeFedCluster") ||
        (kind == "Cluster" && version.starts_with("cluster.karmada.io/"))) {
      Member member = Member::Read(object);
      members_[member.name] = std::move(member);
    } else if (known != nullptr) {
      const bool is_result =
          kind.starts_with(kFederatedPrefix) && object["metadata"]["labels"][kHubLabel].present();
      if (is_result) return;
      PolicyHead& policy = AddPolicy(document, object, *known, before);
      policy.usable = IsUsableSince(before);
    } else if (is_federated) {
      object["kind"].NoteUnhonoured(fmt::format(
          "Berth does not know what a {} holds; add its FederatedTypeConfig to the input", kind));
    } else if (object["metadata"]["name"].present()) {
      const ResourceSelector identity = ReadTarget(
          object, object["apiVersion"], kind, NamespaceOf(object, QualifiedKind(version, kind)),
          object["metadata"]["name"].Name());
      AddResource(document, {}, object, identity);
    }
  }

  Hub Finish() && {
    for (auto& [id, placed] : federated_) {
      const auto preference =
          policies_.find({Symbol("ReplicaSchedulingPreference"), Dialect::kKubeFed, placed.key});
      if (preference != policies_.end() &&
          preference->second.selectors[0].kind == placed.selectors[0].kind) {
        preference->second.propagation = placed.propagation;
        if (intersecting_.contains(placed.key))
          preference->second.placement.affinity = placed.placement.affinity;
        continue;
      }
      if (!placed.placement.tiers.empty()) placed.placement.affinity.clear();
      if (!IsClaimed(resources_.at({placed.selectors[0].kind, placed.key})))
        policies_[id] = std::move(placed);
    }
    for (auto& [name, member] : members_) hub_.members.push_back(std::move(member));
    for (auto& [id, resource] : resources_) hub_.resources.push_back(std::move(resource));
    for (auto& [id, policy] : policies_) hub_.policies.push_back(std::move(policy));
    for (auto& [id, policy] : overrides_) hub_.overrides.push_back(std::move(policy));
    return std::move(hub_);
  }

 private:
  using PolicyId = std::tuple<Symbol, Dialect, ObjectKey>;

  // `kind` is the object's, or that of the one that it holds.
  Symbol NamespaceOf(const LintField& object, const Symbol& kind) const {
    Symbol ns = object["metadata"]["namespace"].Name();
    if (FindHubKind(kind.view()) == nullptr && (!ns.empty() || HasUid(object.field()))) return ns;
    if (kinds_.IsClusterScoped(kind)) return {};
    return ns.empty() ? default_namespace_ : ns;
  }

  std::string TemplateVersionOf(const LintField& federated) const {
    const std::string known =
        kinds_.ApiVersionOf(federated["kind"].Text().substr(kFederatedPrefix.size()));
    return known.empty() ? federated["spec"]["template"]["apiVersion"].Text() : known;
  }

  void ReadCustomCount(const LintField& object, Resource& resource) const {
    const std::optional<ReplicasField> count =
        ReplicasFieldOf(resource.api_version, NameOfKind(resource.kind), hub_.pod_kinds);
    if (!count) return;
    LintField at = object;
    for (const std::string_view key : Split(std::string_view(count->pointer).substr(1), "/"))
      at = at[key];
    resource.custom_count_path = count->pointer;
    resource.replicas = at.Int().value_or(count->absent);
  }

  bool IsUsableSince(size_t problems_before) const {
    return std::ranges::count(std::span(hub_.problems).subspan(problems_before),
                              Severity::kUnusable, &Problem::severity) == 0;
  }

  bool IsClaimed(const Resource& resource) const {
    return std::ranges::any_of(
        policies_, [&](const auto& entry) { return entry.second.Strength(resource) > 0; });
  }

  void AddResource(const std::shared_ptr<const InputObject>& document,
                   std::vector<std::string> path, const LintField& object,
                   const ResourceSelector& identity) {
    Resource resource{identity.api_version,
                      identity.kind,
                      {identity.ns, identity.name},
                      {},
                      "",
                      object.location(),
                      document,
                      std::move(path)};
    const ApiKind* api = FindApiKind(resource.api_version, resource.kind.view());
    if (api == nullptr && resource.IsWorkload()) return;
    if (api != nullptr && resource.kind != "HorizontalPodAutoscaler")
      resource.api_version = api->ApiVersion();
    resource.has_controller =
        std::ranges::any_of(object["metadata"]["ownerReferences"].Items(),
                            [](const LintField& owner) { return owner["controller"].Bool(false); });
    object["metadata"]["labels"].Decode(
        [&](const Field& labels) { resource.labels = DecodeLabels(labels); });
    if (resource.IsWorkload()) {
      object.Decode([&](const Field& field) {
        Workload workload(api->kind);
        DecodeBody(field, workload);
        ReadCounts(field["spec"], resource);
      });
      // Its Deployment is what is placed.
      if (resource.kind == "ReplicaSet" && object["metadata"]["ownerReferences"].present()) return;
    } else if (resource.kind == "Service" || resource.kind == "PodDisruptionBudget") {
      object["spec"]["selector"].Decode(
          [&](const Field& field) { ReadPodSelector(field, resource); });
    } else if (!resource.has_controller) {
      ReadCustomCount(object, resource);
    }
    resource.json =
        WithIdentity(object.ToJson(), resource,
                     /*supply_selector=*/!resource.path.empty() && resource.IsWorkload());
    resources_[{resource.kind, resource.key}] = std::move(resource);
  }

  Policy& AddFederated(const std::shared_ptr<const InputObject>& document, const LintField& object,
                       Policy policy, size_t problems_before) {
    const std::string_view name = policy.kind.view().substr(kFederatedPrefix.size());
    const std::string version =
        Resource::IsWorkloadKind(name) ? kinds_.ApiVersionOf(name) : TemplateVersionOf(object);
    const Symbol kind = QualifiedKind(version, name);
    policy.key.ns = NamespaceOf(object, kind);
    policy.selectors = {
        {version, kind, policy.key.ns, policy.key.name, std::nullopt, policy.location}};
    const LintField spec = object["spec"];
    AddResource(document, {"spec", "template"},
                Resource::IsWorkloadKind(name) ? spec.Require("template") : spec["template"],
                policy.selectors[0]);
    ReadFederatedPlacement(spec, policy);
    OverridePolicy overrides{policy, {}, document};
    ReadFederatedOverrides(spec, policy, overrides);
    const PolicyId id{policy.kind, policy.dialect, policy.key};
    overrides.usable = IsUsableSince(problems_before);
    if (!overrides.rules.empty() || !overrides.usable) overrides_[id] = std::move(overrides);
    return federated_[id] = std::move(policy);
  }

  PolicyHead& AddPolicy(const std::shared_ptr<const InputObject>& document, const LintField& object,
                        const KnownKind& known, size_t problems_before) {
    object.Expect("apiVersion kind metadata spec status");
    const Symbol ns = known.kind.starts_with("Cluster")
                          ? Symbol()
                          : NamespaceOf(object, Symbol("PropagationPolicy"));
    const PolicyHead head{known.dialect,
                          Symbol(known.kind),
                          {ns, object.Require("metadata").Require("name").Name()},
                          object.location()};
    const PolicyId id{head.kind, head.dialect, head.key};
    const LintField spec = object.Require("spec");
    if (ns.view().starts_with("kube-")) {
      object["metadata"]["namespace"].Report(
          "system-namespace", Severity::kUnusable,
          fmt::format("nothing is sent to {} or any kube-* namespace; move the policy", ns));
    }
    if (known.kind.ends_with("OverridePolicy")) {
      ReadOverridePolicy(spec, overrides_[id] = {head, {}, document});
      return overrides_[id];
    }
    if (known.kind.starts_with(kFederatedPrefix))
      return AddFederated(document, object, {head}, problems_before);
    Policy& policy = policies_[id] = {head};
    if (known.kind.ends_with("PropagationPolicy")) {
      (known.dialect == Dialect::kKarmada ? ReadKarmadaPolicy : ReadPropagationPolicy)(spec,
                                                                                       policy);
    } else if (known.dialect == Dialect::kKubeFed) {
      if (ReadKubeFedPreference(spec, policy)) intersecting_.insert(policy.key);
    } else {
      ReadPreference(spec, policy);
      const LintField target = spec["targetTemplate"];
      if (!policy.selectors.empty() && target["spec"].present())
        AddResource(document, {"spec", "targetTemplate"}, target, policy.selectors[0]);
    }
    return policy;
  }

  const Symbol default_namespace_;
  const InputKinds kinds_;
  Hub hub_;
  std::map<Symbol, Member> members_;
  std::map<std::pair<Symbol, ObjectKey>, Resource> resources_;
  std::map<PolicyId, Policy> policies_;
  std::map<PolicyId, Policy> federated_;
  std::map<PolicyId, OverridePolicy> overrides_;
  std::set<ObjectKey> intersecting_;
};

}  // namespace

Hub Hub::Read(std::span<const std::shared_ptr<const InputObject>> documents,
              const Symbol& default_namespace, PodKinds pod_kinds) {
  HubReader reader(default_namespace, InputKinds(documents), std::move(pod_kinds));
  for (const auto& document : documents) reader.Add(document);
  return std::move(reader).Finish();
}

std::vector<Symbol> Hub::MissingOverrides(const Policy& policy) const {
  std::vector<Symbol> missing = policy.propagation.dependent_overrides;
  std::erase_if(missing, [&](const Symbol& name) {
    return std::ranges::any_of(overrides, [&](const OverridePolicy& other) {
      return other.kind.view().ends_with("OverridePolicy") && other.key.name == name &&
             (other.key.ns.empty() || other.key.ns == policy.key.ns);
    });
  });
  return missing;
}

const Resource* Hub::FindResource(const Symbol& kind, const ObjectKey& key) const {
  const auto found =
      std::ranges::lower_bound(resources, std::tie(kind, key), {},
                               [](const Resource& r) { return std::tie(r.kind, r.key); });
  return found != resources.end() && found->kind == kind && found->key == key ? &*found : nullptr;
}

const Member* Hub::FindMember(const Symbol& name) const {
  const auto found = std::ranges::lower_bound(members, name, {}, &Member::name);
  return found != members.end() && found->name == name ? &*found : nullptr;
}

}  // namespace berth::federation
