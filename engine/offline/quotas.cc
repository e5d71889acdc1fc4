#include "engine/offline/quotas.h"

#include <algorithm>

#include "engine/offline/admission.h"
#include "kube/decode/kinds.h"
#include "kube/model/describe.h"
#include "kube/model/pod_claims.h"
#include "kube/model/pod_volumes.h"
#include "kube/model/workload.h"

namespace berth {
namespace {

struct Metered {
  Symbol resource;
  bool limit = false;
};

// What a quota's entry, such as limits.cpu, measures of a pod.
Metered MeteredBy(std::string_view name) {
  if (name == "count/pods") return {names::kPods};
  if (name.starts_with("limits.")) return {Symbol(name.substr(7)), true};
  if (name.starts_with("requests.")) return {Symbol(name.substr(9))};
  return {name.find('/') == std::string_view::npos ? Symbol(name) : Symbol()};
}

int64_t AmountOf(const Symbol& name, Quantity quantity) {
  return MeteredBy(name.view()).resource == names::kCpu ? quantity.Milli() : quantity.Units();
}

bool IsInScope(const Pod& pod, const Requirement& scope) {
  const PodRequest& request = pod.request;
  const bool best_effort = request.total.cpu == 0 && request.total.memory == 0 &&
                           request.limits.cpu == 0 && request.limits.memory == 0;
  if (scope.key == "BestEffort" || scope.key == "NotBestEffort")
    return best_effort == (scope.key == "BestEffort");
  if (scope.key == "Terminating" || scope.key == "NotTerminating")
    return pod.has_deadline == (scope.key == "Terminating");
  if (scope.key == "PriorityClass")
    return scope.Accepts(pod.priority_class.empty() ? nullptr : &pod.priority_class);
  return scope.key == "CrossNamespacePodAffinity" &&
         std::ranges::any_of(pod.pod_affinity, [&](const PodAffinityTerm& term) {
           return term.namespace_selector || term.namespaces != std::vector{pod.key.ns};
         });
}

bool Covers(const Quota& quota, const Pod& pod) {
  return std::ranges::all_of(quota.scopes,
                             [&](const Requirement& scope) { return IsInScope(pod, scope); });
}

// A quota on CPU or memory rejects a pod with a container that does not set it.
bool LeavesUnset(const Pod& pod, const Metered& metered) {
  if (!pod.unadmitted || (metered.resource != names::kCpu && metered.resource != names::kMemory))
    return false;
  const RequestSpec& spec = pod.unadmitted->resources;
  if (!spec.pod_level.empty() || !spec.pod_level_limits.empty()) return false;
  return std::ranges::any_of(spec.containers, [&](const ContainerRequest& container) {
    return FindQuantity(metered.limit ? container.limits : container.requests, metered.resource) ==
           nullptr;
  });
}

int64_t UsageOfClaim(std::string_view name, const Claim& claim, const ClusterView& cluster) {
  const StorageClass* found = cluster.Track<VolumeAssumptions>().ClassOf(claim);
  const std::string prefix =
      fmt::format("{}.storageclass.storage.k8s.io/",
                  found != nullptr ? found->key.name : claim.storage_class.value_or(Symbol()));
  if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  if (name == "persistentvolumeclaims" || name == "count/persistentvolumeclaims") return 1;
  return name == "requests.storage" ? claim.bytes : 0;
}

// As the API server counts: the most that a request's alternatives may take of the class.
int64_t UsageOfSpec(std::string_view name, const dra::ClaimSpec& spec) {
  if (name == "count/resourceclaims.resource.k8s.io") return 1;
  int64_t usage = 0;
  for (const std::vector<dra::Request>& alternatives : spec.requests) {
    int64_t most = 0;
    for (const dra::Request& request : alternatives) {
      if (name == fmt::format("{}.deviceclass.resource.k8s.io/devices", request.device_class))
        most =
            std::max(most, request.all ? int64_t{dra::ResourceClaim::kMaxDevices} : request.count);
    }
    usage += most;
  }
  return usage;
}

// Of the claims that are made for it, which go when it does: from its templates, and for the
// extended resources that a class backs.
int64_t UsageOfGeneratedClaims(std::string_view name, const Pod& pod, const ClusterView& cluster) {
  int64_t usage = 0;
  for (const ResourceClaimRef& ref : pod.resource_claims) {
    if (const auto* from =
            cluster.Find<dra::ResourceClaimTemplate>({pod.key.ns, ref.claim_template}))
      usage += UsageOfSpec(name, *from->spec);
  }
  dra::ClaimSpec extended;
  for (const DeviceRequest& request : pod.request.devices) {
    if (const dra::DeviceClass* backing = dra::ClassBacking(request.resource, cluster))
      extended.requests.push_back({{.device_class = backing->key.name, .count = request.count}});
  }
  return extended.requests.empty() ? usage : usage + UsageOfSpec(name, extended);
}

}  // namespace

Quotas::Quotas(const ClusterView& cluster) : cluster_(&cluster) {
  absl::flat_hash_map<Symbol, std::vector<Entry*>> to_count;
  cluster.ForEach<Quota>([&](const Quota& quota) {
    for (const auto& [name, hard] : quota.hard)
      by_namespace_[quota.key.ns].push_back({&quota, name, AmountOf(name, hard)});
  });
  for (auto& [ns, entries] : by_namespace_) {
    std::ranges::sort(entries, {},
                      [](const Entry& entry) { return std::pair(entry.quota->key, entry.name); });
    for (Entry& entry : entries) {
      if (const Quantity* used = FindQuantity(entry.quota->used, entry.name)) {
        entry.used = AmountOf(entry.name, *used);
      } else {
        to_count[ns].push_back(&entry);
      }
    }
  }
  if (to_count.empty()) return;
  const auto count = [&](const Object& object) {
    for (Entry* entry : to_count[object.key.ns])
      entry->used = SaturatingAdd(entry->used, UsageOf(*entry, object));
  };
  cluster.ForEach<Claim>([&](const Claim& claim) {
    if (!claim.IsNew()) count(claim);
  });
  cluster.ForEach<dra::ResourceClaim>([&](const dra::ResourceClaim& claim) {
    if (claim.stored && claim.owner.kind != "Pod") count(claim);
  });
  cluster.ForEach<Pod>([&](const Pod& pod) {
    if (!pod.finished && (!pod.unadmitted || !pod.node_name.empty())) count(pod);
  });
}

int64_t Quotas::UsageOf(const Entry& entry, const Object& object) const {
  if (const auto* claim = object.As<Claim>()) {
    return entry.quota->scopes.empty() ? UsageOfClaim(entry.name.view(), *claim, *cluster_) : 0;
  }
  if (const auto* claim = object.As<dra::ResourceClaim>())
    return entry.quota->scopes.empty() ? UsageOfSpec(entry.name.view(), *claim->spec) : 0;
  if (IsWorkload(object.kind))
    return entry.name.view() == "count/" + ApiKindOf(object.kind).FullResource() ? 1 : 0;
  const auto& pod = static_cast<const Pod&>(object);
  if (entry.name.view().find(".resource.k8s.io") != std::string_view::npos)
    return entry.quota->scopes.empty() ? UsageOfGeneratedClaims(entry.name.view(), pod, *cluster_)
                                       : 0;
  if (!Covers(*entry.quota, pod)) return 0;
  const auto [resource, limit] = MeteredBy(entry.name.view());
  return (limit ? pod.request.limits : pod.request.total)[resource];
}

std::optional<Reason> Quotas::Charge(const Object& object, int64_t copies) {
  const auto entries = by_namespace_.find(object.key.ns);
  if (entries == by_namespace_.end()) return std::nullopt;
  const Pod* pod = object.As<Pod>();
  for (const Entry& entry : entries->second) {
    const auto& [quota, name, hard, used] = entry;
    if (pod != nullptr && Covers(*quota, *pod) && LeavesUnset(*pod, MeteredBy(name.view()))) {
      return Rejection(kQuotaPlugin, fmt::format("ResourceQuota {} needs every container to set {}",
                                                 quota->key.name, name));
    }
    const int64_t usage = UsageOf(entry, object);
    if (usage == 0 || absl::int128{usage} * copies + used <= hard) continue;
    return Rejection(kQuotaPlugin,
                     fmt::format("it would exceed ResourceQuota {} in {}", quota->key.name, name),
                     fmt::format("asks {}, {} used of {}", FormatAmount(name, usage),
                                 FormatAmount(name, used), FormatAmount(name, hard)));
  }
  for (Entry& entry : entries->second) entry.used += UsageOf(entry, object) * copies;
  return std::nullopt;
}

void Quotas::Refund(const Object& object) {
  const auto entries = by_namespace_.find(object.key.ns);
  if (entries == by_namespace_.end()) return;
  for (Entry& entry : entries->second)
    entry.used = std::max<int64_t>(entry.used - UsageOf(entry, object), 0);
}

int64_t Quotas::Room(const Pod& pod) const {
  int64_t room = kMaxAmount;
  const auto entries = by_namespace_.find(pod.key.ns);
  for (const Entry& entry :
       entries != by_namespace_.end() ? entries->second : std::span<const Entry>()) {
    if (Covers(*entry.quota, pod) && LeavesUnset(pod, MeteredBy(entry.name.view()))) return 0;
    const int64_t usage = UsageOf(entry, pod);
    if (usage > 0) room = std::min(room, std::max<int64_t>(entry.hard - entry.used, 0) / usage);
  }
  return room;
}

bool Quotas::WouldReplace(const Pod& pod) const {
  const auto entries = by_namespace_.find(pod.key.ns);
  return entries == by_namespace_.end() ||
         std::ranges::none_of(entries->second, [&](const Entry& entry) {
           return (Covers(*entry.quota, pod) && LeavesUnset(pod, MeteredBy(entry.name.view()))) ||
                  (entry.used > entry.hard && UsageOf(entry, pod) > 0);
         });
}

std::optional<Reason> Quotas::RejectionOfClaims(const Pod& pod) const {
  const auto entries = by_namespace_.find(pod.key.ns);
  if (entries == by_namespace_.end() || !dra::MayUseDevices(pod, *cluster_)) return std::nullopt;
  Pod lacking = pod;
  std::erase_if(lacking.resource_claims,
                [&](auto& ref) { return pod.generated_claims.Has(ref.name); });
  for (const Entry& entry : entries->second) {
    const int64_t usage = entry.quota->scopes.empty()
                              ? UsageOfGeneratedClaims(entry.name.view(), lacking, *cluster_)
                              : 0;
    if (usage == 0 || usage <= entry.hard - entry.used) continue;
    return Rejection(kQuotaPlugin,
                     fmt::format("its claim would exceed ResourceQuota {} in {}",
                                 entry.quota->key.name, entry.name),
                     fmt::format("asks {}, {} used of {}", usage, entry.used, entry.hard));
  }
  return std::nullopt;
}

std::optional<Reason> DryRunAdmission(Pod& pod, Quotas& quotas, const ClusterState& cluster) {
  std::optional<Reason> rejection = Admit(pod, cluster);
  std::vector<const Object*> objects;
  for (const PodClaim& use : pod.claims) {
    if (!use.ephemeral || cluster.Get(Kind::kClaim, use.ephemeral->key)) continue;
    if (!rejection) rejection = Admit(*use.ephemeral, cluster);
    objects.push_back(use.ephemeral.get());
  }
  objects.push_back(&pod);
  std::vector<const Object*> charged;
  for (const Object* object : objects) {
    if (!rejection) rejection = quotas.Charge(*object);
    if (!rejection) charged.push_back(object);
  }
  for (const Object* object : charged) quotas.Refund(*object);
  return rejection;
}

}  // namespace berth
