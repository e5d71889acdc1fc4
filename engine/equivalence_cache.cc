#include "engine/equivalence_cache.h"

#include <algorithm>
#include <utility>

#include "engine/alike.h"
#include "engine/changed_nodes.h"

namespace berth {
namespace {

// They are searched one by one.
constexpr size_t kMaxCacheEntries = 1024;
// Sorting the nodes into classes takes about as long as this many cycles over them.
constexpr size_t kMinRunForClasses = 8;

}  // namespace

PodSpec EquivalenceCache::LocalSpecOf(const Cycle& cycle) {
  PodSpec spec = cycle.pod().spec();
  if (!cycle.profile().HasOnlyBuiltInPlugins()) return spec;
  // No local stage of a built-in plugin reads these, except to ask whether the pod has a claim.
  spec.node_preferences.clear();
  spec.pod_affinity.clear();
  spec.spread.clear();
  spec.images.clear();
  spec.claims.assign(spec.claims.empty() ? 0 : 1, {});
  return spec;
}

EquivalenceCache::Entry& EquivalenceCache::FindOrAdd(const Cycle& cycle) {
  std::vector<bool> local_stages = cycle.LocalStages();
  PodSpec spec = LocalSpecOf(cycle);
  const auto known = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.spec.request.total == spec.request.total && entry.profile == &cycle.profile() &&
           entry.spec == spec && entry.local_stages == local_stages;
  });
  if (known != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, known);
    return *known;
  }
  while (entries_.size() == kMaxCacheEntries ||
         entries_.size() * cycle.cluster().node_slots() > max_results_)
    entries_.pop_back();
  return entries_.emplace_front(Entry{&cycle.profile(), std::move(local_stages), std::move(spec)});
}

absl::StatusOr<LocalResults*> EquivalenceCache::Lookup(Cycle& cycle) {
  Entry& entry = FindOrAdd(cycle);
  const auto& log = cycle.cluster().Track<ChangedNodes>();
  // In a plugin library, one node's result may depend on any other Node object.
  const bool all_stale = std::exchange(entry.node_edits, log.node_edits()) != log.node_edits() &&
                         !cycle.profile().HasOnlyBuiltInPlugins();
  const std::optional<NodeSpan> changed =
      entry.position && !all_stale ? log.Since(*entry.position) : std::nullopt;
  const absl::Status updated = changed && changed->size() < cycle.cluster().nodes().size()
                                   ? entry.results.Update(cycle, *changed)
                                   : entry.results.Reset(cycle);
  // The plugin may not fail for the next pod.
  entry.position = cycle.HasFailedPlugin() ? std::nullopt : std::optional(log.Position());
  BERTH_RETURN_IF_ERROR(updated);
  return &entry.results;
}

// The classes hold as long as the only change between two calls is that the last pod went to the
// node that they chose. Then that node alone has to be classified again.
NodeClasses* EquivalenceCache::ClassesFor(const Cycle& cycle, LocalResults& results) {
  const ClusterView& cluster = cycle.cluster();
  const auto& log = cluster.Track<ChangedNodes>();
  const std::vector<bool>& local_stages = entries_.front().local_stages;
  if (!run_.pod || run_.local_stages != local_stages ||
      !AreScheduledAlike(*run_.pod, cycle.pod(), cycle.profile(), cluster))
    run_ = {.pod = cycle.pod(), .local_stages = local_stages, .position = log.Position()};
  const std::optional<NodeSpan> changed = log.Since(std::exchange(run_.position, log.Position()));
  const bool as_chosen =
      changed &&
      (changed->empty() ||
       (changed->size() == 1 && (!run_.classes || changed->front() == run_.classes->chosen())));
  if (!as_chosen || !cycle.HasClasses() || cycle.HasFailedPlugin()) {
    ForgetClasses();
    return nullptr;
  }
  run_.placed += changed->size();
  if (run_.placed < kMinRunForClasses) return nullptr;
  if (run_.classes && !changed->empty()) run_.classes->TakeChosen();
  const NodeSpan to_add = run_.classes ? *changed : results.Passing(cluster);
  NodeClasses& classes = run_.classes ? *run_.classes : run_.classes.emplace();
  for (const NodeInfo* node : to_add) {
    if (results.Passes(*node)) classes.Add(cycle, *node, results.SortKey(*node));
  }
  return &classes;
}

}  // namespace berth
