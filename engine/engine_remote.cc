// The part of Engine that calls remote plugins.
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "engine/catching.h"
#include "engine/engine.h"

namespace berth {
namespace {

using RemoteCalls = std::vector<std::pair<ProfilePlugin, RemotePlugin::PreparedCall>>;

// A plan changes what the filters say as it places each member, so only the checks that no other
// pod can change rule a node out.
std::vector<const NodeInfo*> NodesForGroup(const SchedulingUnit& unit, Cycle::Filtered filtered) {
  for (const Cycle::Refusal& refusal : filtered.refused) {
    const auto may_use = [&](const SchedulingUnit::Member& member) {
      return member.pod->MayUse(refusal.node->node());
    };
    if (std::ranges::any_of(unit.members, may_use)) filtered.passed.push_back(refusal.node);
  }
  return std::move(filtered.passed);
}

// Those that hold a pod of lower priority or a booking. None if nothing could give way to the pod.
std::vector<const NodeInfo*> NodesAfterEvictions(const Pod& pod, Cycle::Filtered filtered) {
  std::vector<const NodeInfo*> nodes = std::move(filtered.passed);
  for (const Cycle::Refusal& refusal : filtered.refused) {
    if (refusal.verdict.resolvable) nodes.push_back(refusal.node);
  }
  // A member of a group that has started in part outranks some reservations of its own priority.
  bool may_displace = group::HasPodGroupSpec(pod);
  std::erase_if(nodes, [&](const NodeInfo* node) {
    const bool has_victim = std::ranges::any_of(
        node->pods(), [&](const PodPtr& other) { return other->priority < pod.priority; });
    may_displace |= has_victim;
    return !has_victim && std::ranges::none_of(node->pods(), [](const PodPtr& other) {
      return other->node_name.empty();
    });
  });
  if (!may_displace) nodes.clear();
  return nodes;
}

// Each is asked about the nodes that the ones before it left, unless it has answered for them.
// Removes the nodes that are refused from `left`.
void RunRemoteCalls(const RemoteCalls& calls, const Clock& clock, bool after_evictions,
                    absl::flat_hash_set<Symbol>& left, RemoteResults& results) {
  for (const auto& each : calls) {
    const ProfilePlugin& plugin = each.first;
    RemoteResults::Answer& answer = results.by_plugin[plugin.name];
    if (!answer.results.ok()) continue;
    const absl::Time start = clock();
    const auto wanted = [&](const Symbol& node) {
      return left.contains(node) && !answer.results->contains(node);
    };
    AddResults(Catching([&] { return each.second(wanted); }), answer.results);
    answer.time += clock() - start;
    if (!answer.results.ok() || !plugin.filters) continue;
    for (const auto& [node, result] : *answer.results) {
      if (!result.refusal.empty() && !(after_evictions && result.resolvable)) left.erase(node);
    }
  }
}

}  // namespace

std::shared_ptr<const RemoteResults> Engine::CallRemotePlugins(const ExtenderArgs& args,
                                                               bool preempting) {
  auto results = std::make_shared<RemoteResults>();
  if (!AskRemotePlugins(args, /*after_evictions=*/false, *results) || preempting)
    AskRemotePlugins(args, /*after_evictions=*/true, *results);
  return results;
}

bool Engine::AskRemotePlugins(const ExtenderArgs& args, bool after_evictions,
                              RemoteResults& results) {
  const Profile* profile = config_.Find(args.pod->scheduler_name);
  if (profile == nullptr || !profile->HasRemotePlugins()) return true;
  // The copy of each ProfilePlugin keeps the plugin alive through a reload.
  RemoteCalls calls;
  absl::flat_hash_set<Symbol> left;
  {
    const Pod& pod = *args.pod;
    const Reservation* own = reservations_.OfPod(pod.uid);
    const PlacedPod* placed = own != nullptr ? cluster_.FindPlacement(pod.uid) : nullptr;
    const NodeInfo* reserved =
        placed != nullptr ? cluster_.FindNode(placed->node->name().view()) : nullptr;
    WhatIf what_if(cluster_);
    what_if.RemovePod(pod.uid);
    // The cycle that decides will report the same faults.
    Profile quiet = *profile;
    quiet.report_fault = nullptr;
    const RemoteResults none;
    const CandidateNodes candidates = FindNodes(args, what_if);
    Cycle::Filtered filtered =
        Cycle::Prepare(quiet, {pod, cluster_}, &none).Filter(candidates.known);
    const SchedulingUnit unit = planner_.UnitOf(args.pod, *profile);
    std::vector<const NodeInfo*> nodes;
    if (unit.is_group() || (own != nullptr && own->is_group)) {
      nodes = NodesForGroup(unit, std::move(filtered));
    } else {
      nodes = after_evictions ? NodesAfterEvictions(pod, std::move(filtered)) : filtered.passed;
    }
    // That one is checked with the departed victims in view, which the filters above were not.
    if (reserved != nullptr) nodes.push_back(reserved);
    std::erase_if(nodes, [&](const NodeInfo* node) { return !left.insert(node->name()).second; });
    for (const ProfilePlugin& plugin : profile->plugins) {
      if (const RemotePlugin* remote = plugin.remote())
        calls.emplace_back(plugin, remote->PrepareCall(pod, nodes, cluster_));
    }
  }
  mutex_.unlock();
  RunRemoteCalls(std::exchange(calls, {}), clock_, after_evictions, left, results);
  mutex_.lock();
  AdvanceTime();
  return !left.empty();
}

void Engine::TellRemotePlugins(const Pod& bound) {
  const Profile* profile = config_.Find(bound.scheduler_name);
  if (profile == nullptr || !profile->HasRemotePlugins()) return;
  PodPtr scheduled;
  if (const auto attempt = attempts_.find(bound.uid); attempt != attempts_.end()) {
    scheduled = attempt->second.pod;
  } else if (const Booking* booking = bookings_.Find(bound.uid);
             booking != nullptr && !booking->can_move()) {
    scheduled = booking->pod;
  }
  for (const ProfilePlugin& plugin : profile->plugins) {
    if (scheduled && plugin.remote() != nullptr)
      plugin.remote()->OnBound(scheduled, bound.node_name);
  }
}

}  // namespace berth
