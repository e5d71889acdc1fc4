#include "kube/model/pod_claims.h"

#include <algorithm>

#include "base/text.h"
#include "kube/model/version.h"

namespace berth::dra {
namespace {

using Fault = PodClaims::Error::Fault;

class Resolver {
 public:
  Resolver(const Pod& pod, const ClusterView& cluster, PodClaims& claims)
      : pod_(pod), cluster_(cluster), state_(cluster.Track<DeviceState>()), claims_(claims) {}

  void AddNamed(const ResourceClaimRef& ref) {
    const ObjectKey key{pod_.key.ns, ref.claim};
    const auto claim = cluster_.Get<ResourceClaim>(key);
    if (std::ranges::count(claims_.uses, key, &PodClaims::Use::key) > 0) return;
    const bool joins = claim && !claim->IsReservedFor(pod_.uid);
    if (!claim) {
      Fail(Fault::kNoClaim, ref.claim);
    } else if (joins && claim->deleting) {
      Fail(Fault::kDeleting, ref.claim);
    } else if (joins && state_.CountConsumers(key) >= ResourceClaim::kMaxConsumers) {
      Fail(Fault::kFull, ref.claim);
    } else {
      Add({.name = ref.name, .key = key, .source = claim, .spec = claim->spec, .is_shared = true});
    }
  }

  void AddGenerated(const ResourceClaimRef& ref) {
    const Symbol* generated = pod_.generated_claims.Find(ref.name);
    if (generated != nullptr && generated->empty()) return;  // The pod needs none.
    ObjectKey key{pod_.key.ns, generated != nullptr ? *generated : Symbol()};
    const auto claim = cluster_.Get<ResourceClaim>(key);
    if (claim && (claim->owner.empty() || claim->owner.uid == pod_.uid)) {
      Add({.name = ref.name, .key = key, .source = claim, .spec = claim->spec});
      return;
    }
    // A copy of a pod gets a claim of its own.
    if (generated == nullptr || claim) key.name = Symbol(fmt::format("{}/{}", pod_.uid, ref.name));
    const auto from = cluster_.Get<ResourceClaimTemplate>({pod_.key.ns, ref.claim_template});
    if (!from) {
      Fail(Fault::kNoTemplate, ref.claim_template);
      return;
    }
    Add({.name = ref.name, .key = key, .source = from, .spec = from->spec});
  }

  void AddExtended() {
    for (const DeviceRequest& request : pod_.request.devices) {
      const DeviceClass* backing = ClassBacking(request.resource, cluster_);
      if (backing == nullptr) continue;
      claims_.extended.push_back(request);
      CheckClass(*backing);
    }
    if (claims_.extended.empty()) return;
    claims_.extended_key = ExtendedClaimKey(pod_.key.ns, pod_.uid);
    AllocationPtr earlier = state_.AllocationOf(claims_.extended_key);
    if (!earlier) return;
    if (claims_.by_berth) {
      Fail(Fault::kStale, {});
      return;
    }
    claims_.extended.clear();
    claims_.uses.push_back({.key = claims_.extended_key,
                            .spec = std::make_shared<ClaimSpec>(),
                            .allocation = std::move(earlier)});
  }

 private:
  void Fail(Fault fault, const Symbol& name) { claims_.errors.push_back({fault, name}); }

  void Add(PodClaims::Use use) {
    use.allocation = state_.AllocationOf(use.key);
    CheckReadable(*use.source, {});
    for (const std::vector<Request>& alternatives :
         use.allocation ? std::span<const std::vector<Request>>() : use.spec->requests) {
      for (const Request& request : alternatives) CheckRequest(request, *use.source);
    }
    claims_.uses.push_back(std::move(use));
  }

  void CheckRequest(const Request& request, const Object& source) {
    CheckReadable(source, request.selectors);
    if (const auto* found = cluster_.Find<DeviceClass>({.name = request.device_class})) {
      CheckClass(*found);
    } else {
      Fail(Fault::kNoClass, request.device_class);
    }
    if (!request.admin_access || source.stored) return;
    const ObjectPtr ns = cluster_.Get(Kind::kNamespace, {.name = pod_.key.ns});
    if (ns && ns->labels[names::kAdminAccess] != "true") Fail(Fault::kNoAdmin, source.key.name);
  }

  void CheckClass(const DeviceClass& found) { CheckReadable(found, found.selectors); }

  void CheckReadable(const Object& source, const Selectors& selectors) {
    if (!source.unreadable.empty())
      claims_.unjudged = fmt::format("{} cannot be read: {}", source.key.name, source.unreadable);
    for (const auto& selector : selectors.all) {
      if (selector->unsupported().empty()) continue;
      claims_.unjudged =
          fmt::format("the selector `{}` of {} cannot be evaluated: {}", selector->Abridged(),
                      source.key.name, selector->unsupported());
    }
  }

  const Pod& pod_;
  const ClusterView& cluster_;
  const DeviceState& state_;
  PodClaims& claims_;
};

}  // namespace

bool MayUseDevices(const Pod& pod, const ClusterView& cluster) {
  return !pod.resource_claims.empty() ||
         std::ranges::any_of(pod.request.devices, [&](const DeviceRequest& request) {
           return ClassBacking(request.resource, cluster) != nullptr;
         });
}

std::string PodClaims::Error::Describe() const {
  const std::string quoted = Quoted(name.view());
  switch (fault) {
    case Fault::kNoClaim:
      return fmt::format("ResourceClaim {} does not exist", quoted);
    case Fault::kNoTemplate:
      return fmt::format("ResourceClaimTemplate {} does not exist", quoted);
    case Fault::kNoClass:
      return fmt::format("DeviceClass {} does not exist", quoted);
    case Fault::kDeleting:
      return fmt::format("ResourceClaim {} is being deleted", quoted);
    case Fault::kFull:
      return fmt::format("ResourceClaim {} has all the consumers that it may", quoted);
    case Fault::kNoAdmin:
      return fmt::format("{} asks for admin access, and its namespace lacks the label {}=true",
                         quoted, names::kAdminAccess);
    default:
      return "the claim of an earlier attempt has yet to be released";
  }
}

PodClaims PodClaims::Of(const Pod& pod, const ClusterView& cluster, AllocatedBy by) {
  if (!MayUseDevices(pod, cluster)) return {};
  const int32_t minor = KubernetesMinor(cluster);
  PodClaims claims{
      .pod = pod.uid, .by_berth = by == AllocatedBy::kBerth, .up_to_134 = minor > 0 && minor <= 34};
  Resolver resolver(pod, cluster, claims);
  for (const ResourceClaimRef& ref : pod.resource_claims)
    ref.claim.empty() ? resolver.AddGenerated(ref) : resolver.AddNamed(ref);
  resolver.AddExtended();
  return claims;
}

const PodClaims::Use* PodClaims::UnavailableOn(const Node& node) const {
  for (const Use& use : uses) {
    if (use.allocation && !use.allocation->IsAvailableOn(node)) return &use;
  }
  return nullptr;
}

std::optional<PodClaims::Use> PodClaims::ExtendedOn(const NodeInfo& node,
                                                    const ClusterView& cluster) const {
  if (extended.empty()) return std::nullopt;
  auto spec = std::make_shared<ClaimSpec>();
  Use use{.key = extended_key, .spec = spec};
  // From the last container, since from 1.35 an init container borrows the devices of later ones.
  for (size_t i = extended.size(); i-- > 0;) {
    const DeviceRequest& asked = extended[i];
    if (node.Allocatable(asked.resource) > 0) continue;
    const Symbol& class_name = ClassBacking(asked.resource, cluster)->key.name;
    int64_t lacking = asked.count;
    for (const std::vector<Request>& later : spec->requests) {
      if (asked.role != ContainerRole::kInit || up_to_134 || lacking <= 0) break;
      if (later[0].device_class != class_name) continue;
      use.mappings.push_back({asked.container, asked.resource, later[0].name});
      lacking -= later[0].count;
    }
    if (lacking <= 0) continue;
    const Symbol name(fmt::format("container-{}-request-{}", asked.container,
                                  std::ranges::count(std::span(extended).first(i), asked.container,
                                                     &DeviceRequest::container)));
    spec->requests.insert(spec->requests.begin(), {{name, name, class_name, {}, lacking}});
    use.mappings.push_back({asked.container, asked.resource, name});
  }
  return spec->requests.empty() ? std::nullopt : std::optional(std::move(use));
}

bool PodClaims::operator==(const PodClaims& other) const {
  return by_berth == other.by_berth && up_to_134 == other.up_to_134 && extended == other.extended &&
         std::ranges::equal(uses, other.uses, [](const Use& a, const Use& b) {
           return a.allocation == b.allocation && a.is_shared == b.is_shared && *a.spec == *b.spec;
         });
}

}  // namespace berth::dra
