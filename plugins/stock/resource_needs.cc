#include "plugins/stock/resource_needs.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "kube/model/describe.h"
#include "kube/model/policies.h"

namespace berth {
namespace {

void SetRequest(Pod& pod, const Symbol& resource, int64_t amount) {
  pod.request.total.Slot(resource) = amount;
  std::erase_if(pod.request.devices,
                [&](const DeviceRequest& d) { return d.resource == resource; });
  if (amount > 0 && IsExtendedResource(resource)) pod.request.devices.push_back({resource, amount});
}

// By the namespace's LimitRanges.
int64_t LeastAdmitted(const Symbol& resource, const CycleInput& input) {
  int64_t least = 0;
  input.cluster.ForEach<LimitRange>([&](const LimitRange& range) {
    for (const LimitRange::Limit& limit : range.limits) {
      const int64_t times =
          limit.type == LimitRange::Type::kContainer ? std::ssize(input.pod.images) : 1;
      if (range.key.ns == input.pod.key.ns)
        least = std::max(least, std::min(Resources::From(limit.min)[resource],
                                         kMaxAmount / std::max<int64_t>(times, 1)) *
                                    times);
    }
  });
  return least;
}

bool HasRoomElsewhere(const Pod& pod, const NodeInfo& from, const ClusterView& cluster) {
  return std::ranges::any_of(cluster.nodes(), [&](const NodeInfo* node) {
    bool fits = node != &from;
    pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
      fits = fits && (amount <= node->Free(resource) || dra::Serves(*node, resource, cluster));
    });
    return fits && pod.MayUse(node->node());
  });
}

// The smallest pods that free `lacking` alone, and then the largest, after which more must move.
Remedies MovesToFree(const Symbol& resource, int64_t lacking, const NodeInfo& node,
                     const CycleInput& input) {
  constexpr size_t kMaxTried = 12;
  constexpr size_t kMaxProposed = 2;
  std::vector<std::tuple<bool, int64_t, bool, ObjectKey, const Pod*>> ranked;
  for (const PodPtr& pod : node.pods()) {
    const int64_t held = pod->Request(resource);
    if (held == 0 || !MayMove(*pod, input.pod)) continue;
    ranked.emplace_back(held < lacking, held < lacking ? -held : held, pod->owner.empty(), pod->key,
                        pod.get());
  }
  std::ranges::sort(ranked);
  Remedies moves;
  for (const auto& entry : std::span(ranked).first(std::min(ranked.size(), kMaxTried))) {
    const Pod& pod = *std::get<const Pod*>(entry);
    if (HasRoomElsewhere(pod, node, input.cluster)) moves.push_back(MoveAway(pod, node));
    if (moves.size() == kMaxProposed) break;
  }
  return moves;
}

// "cpu: 500", a round number of cores that is far beyond every node.
bool LacksMilliSuffix(int64_t millicores, const ClusterView& cluster) {
  return millicores >= 100'000 && millicores % 50'000 == 0 &&
         std::ranges::all_of(cluster.nodes(), [&](const NodeInfo* node) {
           return node->allocatable().cpu <= millicores / 4;
         });
}

std::string NoteOnMissing(const Symbol& resource, const ClusterView& cluster) {
  if (IsAccountedByHami(resource)) {
    return fmt::format(
        "No node offers {}: it belongs to HAMi, whose own scheduler accounts for it. The pod needs "
        "the schedulerName that HAMi's webhook sets, and Berth needs its --scheduler-config.",
        resource);
  }
  std::set<std::string> offered;
  for (const NodeInfo* node : cluster.nodes()) {
    for (const auto& [name, amount] : node->allocatable().others) {
      if (amount > 0 && IsExtendedResource(name) == IsExtendedResource(resource))
        offered.insert(name.str());
    }
  }
  return fmt::format("No node offers {}{}.{}", resource,
                     offered.empty() ? "" : fmt::format("; on offer: {}", fmt::join(offered, ", ")),
                     IsExtendedResource(resource)
                         ? " Check its device plugin; or if an extender manages it as "
                           "ignoredByScheduler, pass --scheduler-config."
                         : "");
}

}  // namespace

ResourceNeeds::ResourceNeeds(const CycleInput& input,
                             absl::FunctionRef<bool(const Symbol&)> ignored)
    : input_(input) {
  input.pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
    if (ignored(resource)) return;
    needs_.push_back({resource, amount,
                      resource == names::kPods ? "too many pods" : "insufficient " + resource.str(),
                      dra::ClassBacking(resource, input.cluster) != nullptr});
  });
}

Verdict ResourceNeeds::Refuse(const NodeInfo& node) const {
  Verdict verdict;
  for (const Need& need : needs_) {
    if (need.amount <= node.Free(need.resource) || need.IsLeftToDra(node)) continue;
    if (need.amount > node.Allocatable(need.resource)) return Verdict::Unresolvable(need.reason);
    if (verdict.fits()) verdict = Verdict::Refused(need.reason);
  }
  return verdict;
}

int64_t ResourceNeeds::Room(const NodeInfo& node) const {
  int64_t copies = kMaxAmount;
  for (const Need& need : needs_) {
    if (!need.IsLeftToDra(node)) copies = std::min(copies, node.Free(need.resource) / need.amount);
  }
  return copies;
}

Findings ResourceNeeds::Explain(const NodeInfo& node) const {
  Findings findings;
  for (const Need& need : needs_) {
    const Symbol& resource = need.resource;
    const int64_t free = std::max<int64_t>(node.Free(resource), 0);
    if (need.amount <= free || need.IsLeftToDra(node)) continue;
    findings.push_back(
        {need.reason,
         node.Allocatable(resource) == 0
             ? fmt::format("{}: asks {}, and the node has none", resource,
                           FormatAmount(resource, need.amount))
             : fmt::format("{}: asks {}, {} free of {} allocatable", resource,
                           FormatAmount(resource, need.amount), FormatAmount(resource, free),
                           FormatAmount(resource, node.Allocatable(resource))),
         1 - static_cast<double>(free) / static_cast<double>(need.amount),
         [this, &need, &node] { return Propose(need, node); }});
  }
  return findings;
}

ResourceNeeds::Supply ResourceNeeds::SupplyOf(const Need& need) const {
  const Pod& pod = input_.pod;
  Supply supply;
  for (const NodeInfo* info : input_.cluster.nodes()) {
    const Node& node = info->node();
    if (!pod.MayUse(node)) continue;
    const int64_t free = std::max<int64_t>(info->Free(need.resource), 0);
    ++supply.nodes;
    supply.free = SaturatingAdd(supply.free, free);
    supply.most_free = std::max(supply.most_free, free);
    supply.most_allocatable = std::max(supply.most_allocatable, info->Allocatable(need.resource));
  }
  return supply;
}

Remedies ResourceNeeds::Propose(const Need& need, const NodeInfo& node) const {
  const Symbol& resource = need.resource;
  Remedies remedies;
  if (need.amount <= node.Allocatable(resource))
    remedies = MovesToFree(resource, need.amount - node.Free(resource), node, input_);
  if (resource == names::kPods) return remedies;
  for (const auto& entry : node.allocatable().others) {
    const Symbol& offered = entry.first;
    if (node.Allocatable(resource) > 0 || !IsNearMiss(resource.view(), offered.view())) continue;
    remedies.push_back(EditPod(fmt::format("ask for {} in place of {}", offered, resource),
                               Effort::kTypo, [need, offered](Pod& pod) {
                                 SetRequest(pod, need.resource, 0);
                                 SetRequest(pod, offered, need.amount);
                               }));
  }
  if (resource == names::kCpu && LacksMilliSuffix(need.amount, input_.cluster)) {
    remedies.push_back(EditPod(
        fmt::format("change the cpu request from {0} to {0}m", need.amount / 1000), Effort::kTypo,
        [meant = need.amount / 1000](Pod& pod) { SetRequest(pod, names::kCpu, meant); }));
  }
  const int64_t fits = node.Free(resource) - node.Free(resource) % SmallestUsefulAmount(resource);
  if (fits < std::max<int64_t>(LeastAdmitted(resource, input_), 1)) return remedies;
  std::string message =
      fmt::format("lower the {} request from {} to {}", resource,
                  FormatAmount(resource, need.amount), FormatAmount(resource, fits));
  if (const Supply supply = SupplyOf(need); supply.IsFragmentedFor(need)) {
    message += fmt::format(" ({} is free in total, but on no single node)",
                           FormatAmount(resource, supply.free));
  }
  // A model that is split over so many devices does not run on fewer.
  const bool slight = fits >= need.amount / 2 && !IsExtendedResource(resource);
  remedies.push_back(EditPod(std::move(message), slight ? Effort::kRelax : Effort::kGiveUp,
                             [resource, fits](Pod& pod) {
                               SetRequest(pod, resource, std::min(fits, pod.Request(resource)));
                             }));
  return remedies;
}

std::vector<std::string> ResourceNeeds::Notes() const {
  std::vector<std::string> notes;
  for (const Need& need : needs_) {
    if (need.has_class) continue;
    const Supply supply = SupplyOf(need);
    const auto amount = [&](int64_t value) { return FormatAmount(need.resource, value); };
    if (!input_.cluster.Offers(need.resource)) {
      notes.push_back(NoteOnMissing(need.resource, input_.cluster));
    } else if (supply.IsFragmentedFor(need)) {
      notes.push_back(
          fmt::format("There is enough {} in total, but on no single node: {} is free over {}, and "
                      "at most {} on one.",
                      need.resource, amount(supply.free), Count(supply.nodes, "node"),
                      amount(supply.most_free)));
    } else if (supply.most_allocatable > 0 && supply.most_allocatable < need.amount) {
      notes.push_back(fmt::format(
          "No node that the pod may use is large enough, even empty: the largest has {} of {}.",
          amount(supply.most_allocatable), need.resource));
    }
  }
  return notes;
}

}  // namespace berth
