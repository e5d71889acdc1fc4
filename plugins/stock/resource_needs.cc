#include "plugins/stock/resource_needs.h"

#include <algorithm>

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

}  // namespace

ResourceNeeds::ResourceNeeds(const CycleInput& input,
                             absl::FunctionRef<bool(const Symbol&)> ignored)
    : input_(input) {
  input.pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
    if (ignored(resource)) return;
    needs_.push_back(
        {resource, amount,
         resource == names::kPods ? "too many pods" : fmt::format("insufficient {}", resource)});
  });
}

Verdict ResourceNeeds::Refuse(const NodeInfo& node) const {
  Verdict verdict;
  for (const Need& need : needs_) {
    if (need.amount <= node.Free(need.resource)) continue;
    if (need.amount > node.Allocatable(need.resource)) return Verdict::Unresolvable(need.reason);
    if (verdict.fits()) verdict = Verdict::Refused(need.reason);
  }
  return verdict;
}

int64_t ResourceNeeds::Room(const NodeInfo& node) const {
  int64_t copies = kMaxAmount;
  for (const Need& need : needs_) copies = std::min(copies, node.Free(need.resource) / need.amount);
  return copies;
}

Findings ResourceNeeds::Explain(const NodeInfo& node) const {
  Findings findings;
  for (const Need& need : needs_) {
    const Symbol& resource = need.resource;
    const int64_t free = std::max<int64_t>(node.Free(resource), 0);
    if (need.amount <= free) continue;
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
  if (resource == names::kPods) return {};
  Remedies remedies;
  for (const auto& entry : node.allocatable().others) {
    const Symbol& offered = entry.first;
    if (node.Allocatable(resource) > 0 || !IsNearMiss(resource.view(), offered.view())) continue;
    remedies.push_back(EditPod(fmt::format("ask for {} in place of {}", offered, resource),
                               Effort::kTypo, [need, offered](Pod& pod) {
                                 SetRequest(pod, need.resource, 0);
                                 SetRequest(pod, offered, need.amount);
                               }));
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
  remedies.push_back(EditPod(std::move(message),
                             fits >= need.amount / 2 ? Effort::kEditPod : Effort::kGiveUp,
                             [resource, fits](Pod& pod) { SetRequest(pod, resource, fits); }));
  return remedies;
}

std::vector<std::string> ResourceNeeds::Notes() const {
  std::vector<std::string> notes;
  for (const Need& need : needs_) {
    const Supply supply = SupplyOf(need);
    const auto amount = [&](int64_t value) { return FormatAmount(need.resource, value); };
    if (!input_.cluster.Offers(need.resource)) {
      notes.push_back(fmt::format(
          "No node offers {}.{}", need.resource,
          IsExtendedResource(need.resource)
              ? " If an extender manages it as ignoredByScheduler, pass --scheduler-config."
              : ""));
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
