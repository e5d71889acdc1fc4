#include "plugins/group_locality/held_room.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "plugins/group_locality/network_topology.h"

namespace berth::group {
namespace {

constexpr double kLeastShare = 1e-9;

// Whether the nodes, if they were empty, would have the resources for `count` copies of the pod.
bool CouldEverTake(NodeSpan nodes, const Pod& pod, int64_t count, const ClusterTotals& totals) {
  for (const NodeInfo* node : nodes) {
    int64_t copies = count;
    pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
      if (totals.IsCounted(resource, *node))
        copies = std::min(copies, node->Allocatable(resource) / amount);
    });
    count -= copies;
  }
  return count == 0;
}

bool HasRequiredAffinity(const Pod& pod) {
  return std::ranges::any_of(pod.pod_affinity, &PodAffinityTerm::required);
}

}  // namespace

// Keeps the holds against pods that are in no group, which are alike for all of one priority and
// profile. It is a HistoryTracker so that it ends no later than the groups that it points to.
class HeldRoom::Cache final : public HistoryTracker {
 public:
  explicit Cache(const ClusterView& /*cluster*/) {}

  struct Entry {
    Settings settings;
    std::vector<std::shared_ptr<const Plugin>> filters;
    int32_t priority = 0;
    std::shared_ptr<HeldRoom> room;
    absl::flat_hash_set<const NodeInfo*> changed;
  };

  Entry& For(const CycleInput& input, const Settings& settings) const {
    constexpr size_t kMaxEntries = 16;
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.priority == input.pod.priority && entry.settings == settings &&
             std::ranges::equal(entry.filters, input.group_room_filters);
    });
    if (found != entries_.end()) return *found;
    if (entries_.size() == kMaxEntries) entries_.clear();
    return entries_.emplace_back(
        Entry{settings,
              {input.group_room_filters.begin(), input.group_room_filters.end()},
              input.pod.priority});
  }

  void PodPlaced(const Pod& pod, const NodeInfo& node) override { OnPod(pod, node); }
  void PodRemoved(const Pod& pod, const NodeInfo& node) override { OnPod(pod, node); }
  void Unreserve(const Pod& pod) override { ObjectChanged(Kind::kPod, &pod, nullptr); }
  void ObjectChanged(Kind kind, const Object* before, const Object* after) override {
    if (entries_.empty()) return;
    const auto* pod = (after != nullptr ? after : before)->As<Pod>();
    // A member that only waits is not counted anywhere.
    const bool waits =
        pod != nullptr && after != nullptr && pod->node_name.empty() && !pod->finished;
    if (kind == Kind::kNode || kind == Kind::kNamespace ||
        (pod != nullptr && !waits && HasPodGroupSpec(*pod)))
      entries_.clear();
  }

 private:
  void OnPod(const Pod& pod, const NodeInfo& node) {
    if (entries_.empty()) return;
    if (HasPodGroupSpec(pod) || HasRequiredAffinity(pod)) entries_.clear();
    for (Entry& entry : entries_) entry.changed.insert(&node);
  }

  mutable std::vector<Entry> entries_;
};

absl::StatusOr<std::shared_ptr<const HeldRoom>> HeldRoom::Against(const CycleInput& input,
                                                                  const PodGroupSpec& spec,
                                                                  const Settings& settings) {
  const absl::Time now = settings.GroupsOf(input.cluster).Now();
  Cache::Entry uncached;
  Cache::Entry& entry = spec.group.name.empty() && spec.within.empty() && input.evicted.empty()
                            ? input.cluster.Track<Cache>().For(input, settings)
                            : uncached;
  // It is taken out, so that a failure leaves nothing half done.
  std::shared_ptr<HeldRoom> room = std::move(entry.room);
  absl::flat_hash_set<const NodeInfo*> changed = std::exchange(entry.changed, {});
  if (room && now < room->next_expiry_ && (changed.empty() || room.use_count() == 1)) {
    BERTH_RETURN_IF_ERROR(room->Update(std::move(changed), input));
  } else {
    room = std::make_shared<HeldRoom>();
    room->SizeHolds(input, spec, settings);
    room->FindDomains(input.cluster, settings);
    for (const Hold& hold : room->holds_) BERTH_RETURN_IF_ERROR(room->AssignNodes(hold, input));
  }
  entry.room = room;
  return room;
}

void HeldRoom::SizeHolds(const CycleInput& input, const PodGroupSpec& spec,
                         const Settings& settings) {
  const PodGroupTracker& groups = settings.GroupsOf(input.cluster);
  const auto& totals = input.cluster.Track<ClusterTotals>();
  absl::flat_hash_map<Symbol, double> used;  // By namespace.
  for (const Group* group : groups.incomplete_required()) {
    const int64_t missing = groups.Missing(*group);
    const absl::Duration age = groups.Now() - group->since;
    const bool live = group->placed > 0 && age < settings.timeout;
    const bool unused = !group->was_complete && age < settings.retention();
    const ObjectKey& key = group->spec.group;
    if (missing == 0 || (!live && !unused) || (input.whole_group && key == spec.group)) continue;
    next_expiry_ =
        std::min(next_expiry_, group->since + (live ? settings.timeout : settings.retention()));
    const double share = static_cast<double>(missing) * totals.ShareOf(*group->largest_member);
    if (key.ns == input.pod.key.ns && key != spec.group) namespace_share_ += share;
    if (live) {
      holds_.push_back({group, missing, missing, missing});
    } else {
      used[key.ns] += share;
    }
  }
  // The pod could evict those members, so holding room for them would only cost an eviction.
  std::erase_if(holds_, [&](const Hold& hold) {
    return hold.group->largest_member->priority < input.pod.priority;
  });
  // By priority and then by start, so that each gets the room that it was checked against.
  std::ranges::sort(holds_, {}, [](const Hold& hold) {
    return std::tuple(-int64_t{hold.group->largest_member->priority},
                      absl::ToUnixSeconds(hold.group->since), hold.group->sequence);
  });
  for (Hold& hold : holds_) {
    double& spent = used[hold.group->spec.group.ns];
    const double each = std::max(totals.ShareOf(*hold.group->largest_member), kLeastShare);
    const double allowed = std::max(settings.max_held_share - spent, 0.0) / each + kLeastShare;
    hold.from_all = std::min(hold.from_all, static_cast<int64_t>(allowed));
    // Two large groups would deadlock if each could start in what the cap denies the other.
    if (spent > 0) hold.from_groups = hold.from_all;
    spent += static_cast<double>(hold.from_groups) * each;
    hold.from_pod = spec.within.empty() ? hold.from_all : hold.from_groups;
    if (hold.group->spec.group == spec.group && spec.sized) hold.from_pod = 0;
  }
}

void HeldRoom::FindDomains(const ClusterView& cluster, const Settings& settings) {
  const PodGroupTracker& groups = settings.GroupsOf(cluster);
  std::map<Symbol, NetworkTopology> networks;
  for (Hold& hold : holds_) {
    const PodGroupSpec& spec = hold.group->spec;
    const auto [entry, added] =
        networks.try_emplace(spec.within, cluster, settings.levels, spec.within);
    const NetworkTopology& network = entry->second;
    if (added) trees_.push_back(network.shared_tree());
    if (const auto domain = network.DomainOfMost(groups.WithinMembers(spec)))
      hold.domain = network.NodesIn(*domain);
  }
}

absl::Status HeldRoom::AssignNodes(const Hold& hold, const CycleInput& input) {
  const Group& group = *hold.group;
  const NodeSpan nodes = hold.domain;
  BERTH_ASSIGN_OR_RETURN(const std::vector<int64_t> rooms,
                         CountRoomPerNode({*group.largest_member, input.cluster, input.evicted,
                                           input.group_room_filters, false, input.allocated_by},
                                          nodes, all_));
  // Room beyond the cap is held only for a group that could complete in its domain.
  const bool could_complete = CouldEverTake(nodes, *group.largest_member, hold.missing,
                                            input.cluster.Track<ClusterTotals>());
  int64_t left = could_complete ? hold.from_groups : hold.from_all;
  int64_t against_pod = hold.from_pod;
  for (size_t i = 0; i < nodes.size() && left > 0; ++i) {
    const int64_t count = std::min(rooms[i], left);
    if (count == 0) continue;
    all_[nodes[i]].push_back({&group, count});
    if (against_pod > 0) held_[nodes[i]].push_back({&group, std::min(count, against_pod)});
    left -= count;
    against_pod -= count;
  }
  return absl::OkStatus();
}

absl::Status HeldRoom::Update(absl::flat_hash_set<const NodeInfo*> changed,
                              const CycleInput& input) {
  if (changed.empty()) return absl::OkStatus();
  const bool indexed = !holds_by_node_.empty();
  for (size_t i = 0; i < holds_.size(); ++i) {
    const NodeSpan domain = holds_[i].domain;
    for (const NodeInfo* node : indexed ? NodeSpan() : domain) holds_by_node_[node].push_back(i);
    // Its room may depend on pods outside its domain.
    if (HasRequiredAffinity(*holds_[i].group->largest_member))
      changed.insert(domain.begin(), domain.end());
  }
  // A hold that moves changes the room of all that share a node with its domain.
  std::set<size_t> affected;
  for (std::vector<const NodeInfo*> queue(changed.begin(), changed.end()); !queue.empty();) {
    const auto here = holds_by_node_.find(queue.back());
    queue.pop_back();
    if (here == holds_by_node_.end()) continue;
    all_.erase(here->first);
    held_.erase(here->first);
    for (const size_t i : here->second) {
      if (!affected.insert(i).second) continue;
      std::ranges::copy_if(holds_[i].domain, std::back_inserter(queue),
                           [&](const NodeInfo* node) { return changed.insert(node).second; });
    }
  }
  for (const size_t i : affected) BERTH_RETURN_IF_ERROR(AssignNodes(holds_[i], input));
  return absl::OkStatus();
}

}  // namespace berth::group
