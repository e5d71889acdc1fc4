#include "engine/equivalence_cache.h"

#include <algorithm>
#include <utility>

namespace berth {
namespace {

// An entry takes 20 bytes for each node.
constexpr size_t kMaxCachedNodes = 4'000'000;
constexpr size_t kMaxCacheEntries = 1024;
// Sorting the nodes into classes takes about as long as this many cycles over them.
constexpr size_t kMinRunForClasses = 8;
constexpr int32_t kUnlisted = -1;

}  // namespace

EquivalenceCache::EquivalenceCache(const ClusterView& cluster)
    : cluster_(cluster), tie_breaks_(cluster.node_slots()) {
  std::vector<const NodeInfo*> by_name(cluster.nodes().begin(), cluster.nodes().end());
  std::ranges::sort(by_name, std::greater(), &NodeInfo::name);
  for (size_t i = 0; i < by_name.size(); ++i)
    tie_breaks_[by_name[i]->index()] = static_cast<int64_t>(i);
  for (const NodeInfo* node : by_name) {
    for (const auto& [image, bytes] : node->node().images) held_images_.insert(image);
  }
}

PodSpec EquivalenceCache::LocalSpecOf(const Cycle& cycle) const {
  PodSpec spec = cycle.pod().spec();
  const auto may_read_any = [](const ProfilePlugin& plugin) { return !plugin.source.empty(); };
  if (std::ranges::any_of(cycle.profile().plugins, may_read_any)) return spec;
  // No built-in plugin calls a stage local that reads these. Images count only where a node has
  // them.
  spec.pod_affinity.clear();
  spec.spread.clear();
  spec.claims.clear();
  std::ranges::replace_if(
      spec.images, [&](const Symbol& image) { return !held_images_.contains(image); }, Symbol());
  return spec;
}

absl::Status EquivalenceCache::Evaluate(NodeSpan changed, Cycle& cycle, Entry& entry) const {
  for (const NodeInfo* node : changed) {
    int32_t& position = entry.positions[node->index()];
    if (position == kUnlisted) continue;
    entry.nodes[position] = entry.nodes.back();
    entry.positions[entry.nodes.back()->index()] = position;
    entry.nodes.pop_back();
    position = kUnlisted;
  }
  std::vector<const NodeInfo*> nodes(changed.begin(), changed.end());
  cycle.FilterInPlace(nodes, Cycle::Part::kNodeLocal);
  BERTH_ASSIGN_OR_RETURN(const std::vector<int64_t> scores,
                         cycle.Score(nodes, Cycle::Part::kNodeLocal));
  for (size_t i = 0; i < nodes.size(); ++i) {
    const NodeIndex index = nodes[i]->index();
    entry.local_keys[index] = scores[i] << 32 | tie_breaks_[index];
    if (entry.positions[index] != kUnlisted) continue;
    entry.positions[index] = static_cast<int32_t>(entry.nodes.size());
    entry.nodes.push_back(nodes[i]);
  }
  return absl::OkStatus();
}

absl::StatusOr<const EquivalenceCache::Entry*> EquivalenceCache::Lookup(Cycle& cycle) {
  const std::vector<bool> local_stages = cycle.LocalStages();
  PodSpec spec = LocalSpecOf(cycle);
  const auto known = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.spec.request.total == spec.request.total && entry.profile == &cycle.profile() &&
           entry.spec == spec && entry.local_stages == local_stages;
  });
  if (known != entries_.end()) {
    const size_t seen = std::exchange(known->changes_seen, changed_.size());
    const NodeSpan changed = NodeSpan(changed_).subspan(seen);
    BERTH_RETURN_IF_ERROR(Evaluate(
        changed.size() < cluster_.nodes().size() ? changed : cluster_.nodes(), cycle, *known));
    return &*known;
  }
  const size_t slots = cluster_.node_slots();
  if (entries_.size() == kMaxCacheEntries || entries_.size() * slots > kMaxCachedNodes)
    entries_.erase(std::ranges::min_element(entries_, {}, &Entry::changes_seen));
  Entry& entry = entries_.emplace_front(Entry{.profile = &cycle.profile(),
                                              .local_stages = local_stages,
                                              .spec = std::move(spec),
                                              .changes_seen = changed_.size(),
                                              .positions = std::vector(slots, kUnlisted),
                                              .local_keys = std::vector<int64_t>(slots)});
  BERTH_RETURN_IF_ERROR(Evaluate(cluster_.nodes(), cycle, entry));
  return &entry;
}

// The classes hold as long as the only change between two calls is that the last pod went to the
// node that they chose. Then that node alone has to be classified again.
NodeClasses* EquivalenceCache::ClassesFor(const Cycle& cycle, const Entry& entry) {
  const bool continues =
      run_.pod && run_.pod->IsScheduledLike(cycle.pod()) && run_.local_stages == entry.local_stages;
  if (!continues) {
    run_ = {.pod = cycle.pod(),
            .local_stages = entry.local_stages,
            .first_change = changed_.size(),
            .changes_seen = changed_.size()};
  }
  const NodeSpan changed =
      NodeSpan(changed_).subspan(std::exchange(run_.changes_seen, changed_.size()));
  const bool as_chosen =
      changed.empty() ||
      (changed.size() == 1 && (!run_.classes || changed[0] == run_.classes->chosen()));
  if (!as_chosen || !cycle.HasClasses()) {
    run_ = {};
    return nullptr;
  }
  if (changed_.size() - run_.first_change < kMinRunForClasses) return nullptr;
  if (run_.classes && !changed.empty()) run_.classes->TakeChosen();
  const NodeSpan to_add = run_.classes ? changed : NodeSpan(entry.nodes);
  NodeClasses& classes = run_.classes ? *run_.classes : run_.classes.emplace();
  for (const NodeInfo* node : to_add) {
    if (entry.positions[node->index()] != kUnlisted)
      classes.Add(cycle, *node, entry.local_keys[node->index()]);
  }
  return &classes;
}

}  // namespace berth
