#include "engine/rebalance/spreads.h"

#include <algorithm>

#include "engine/rebalance/movable.h"
#include "engine/replacement.h"
#include "kube/model/describe.h"

namespace berth::rebalance {
namespace {

constexpr size_t kMaxDomainsNamed = 6;

bool MayUseTheSameNodes(const Pod& a, const Pod& b) {
  return a.node_selector == b.node_selector && a.tolerations == b.tolerations &&
         a.required_node_affinity == b.required_node_affinity &&
         a.request.total.others == b.request.total.others;
}

// The pod's rules for keeping apart from pods like itself, as text. Empty if it has none.
std::string OwnRulesOf(const Pod& pod) {
  std::string text;
  const auto add = [&](const Symbol& key, const std::optional<LabelSelector>& selector) {
    if (selector && selector->Matches(pod.labels))
      text += fmt::format("{}:{};", key, Describe(*selector));
  };
  for (const SpreadConstraint& each : pod.spread) add(each.topology_key, each.selector);
  for (const PodAffinityTerm& term : pod.pod_affinity) {
    if (term.anti) add(term.topology_key, term.selector);
  }
  return text;
}

// Some operators give each replica a controller of its own. They go under the first one's name.
void JoinThoseThatSpreadAsOne(std::map<WorkloadId, std::vector<PlacedPod>>& workloads) {
  absl::flat_hash_map<std::pair<Symbol, std::string>, std::vector<std::vector<PlacedPod>*>>
      by_rules;
  for (auto& [id, pods] : workloads) {
    const PodPtr pod = pods[0].pod;
    std::string rules = OwnRulesOf(*pod);
    if (rules.empty()) continue;
    auto& earlier = by_rules[{pod->key.ns, std::move(rules)}];
    const auto first = std::ranges::find_if(
        earlier, [&](auto* each) { return MayUseTheSameNodes(*each->front().pod, *pod); });
    if (first == earlier.end()) {
      earlier.push_back(&pods);
    } else {
      std::ranges::move(std::exchange(pods, {}), std::back_inserter(**first));
    }
  }
  std::erase_if(workloads, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace

Distribution::Distribution(SpreadRule rule, const Domains& domains, std::span<const PlacedPod> pods)
    : rule_(std::move(rule)),
      domains_(&domains),
      half_((std::ssize(pods) + 1) / 2),
      histogram_{{0, std::ssize(domains.names)}} {
  for (const PlacedPod& placed : pods) Add(*placed.node, 1);
}

int64_t Distribution::PodsAround(const NodeInfo& node) const {
  const int32_t domain = DomainOf(node);
  if (domain == Domains::kNone) return Domains::kNone;
  const auto found = pods_.find(domain);
  return found != pods_.end() ? found->second : 0;
}

bool Distribution::IsUneven() const {
  const int64_t most = histogram_.rbegin()->first;
  return rule_.at_most_half ? most > half_ : Excess(most, histogram_.begin()->first) > 0;
}

int64_t Distribution::Excess(int64_t a, int64_t b) const {
  return std::max<int64_t>(std::abs(a - b) - rule_.max_skew, 0);
}

int64_t Distribution::ChangeOf(int64_t from, int64_t to) const {
  // Leaving the domains altogether evens nothing.
  if (to == Domains::kNone) return 1;
  if (rule_.at_most_half) return int64_t{to >= half_} - int64_t{from > half_};
  const bool leaves_one = from != Domains::kNone;
  const auto against = [&](int64_t other) {
    return Excess(to + 1, other) - Excess(to, other) +
           (leaves_one ? Excess(from - 1, other) - Excess(from, other) : 0);
  };
  int64_t change = -against(to);
  for (const auto& [pods, domains] : histogram_) change += domains * against(pods);
  return leaves_one ? change - against(from) + Excess(from - 1, to + 1) - Excess(from, to) : change;
}

int64_t Distribution::ChangeOf(const NodeInfo& from, const NodeInfo& to) const {
  return DomainOf(from) == DomainOf(to) ? 0 : ChangeOf(PodsAround(from), PodsAround(to));
}

void Distribution::Add(const NodeInfo& node, int64_t pods) {
  if (DomainOf(node) == Domains::kNone) return;
  int64_t& count = pods_[DomainOf(node)];
  if (--histogram_[count] == 0) histogram_.erase(count);
  count += pods;
  ++histogram_[count];
}

std::string Distribution::Describe() const {
  const std::string_view key = rule_.key.view();
  std::string text(key.substr(key.rfind('/') + 1));
  if (size() > kMaxDomainsNamed) {
    return fmt::format("{} to {} pods for each {}", histogram_.begin()->first,
                       histogram_.rbegin()->first, text);
  }
  std::map<Symbol, int64_t> by_name;
  for (const Symbol& name : domains_->names) by_name[name] = 0;
  for (const auto& [domain, pods] : pods_) by_name[domains_->names[domain]] = pods;
  for (const auto& [name, pods] : by_name) text += fmt::format(" {}={}", name, pods);
  return text;
}

const Distribution* Spreads::OfWorkload::Skewed() const {
  const auto found = std::ranges::find_if(
      levels, [](const Distribution& level) { return !level.rule().nested && level.IsUneven(); });
  return found != levels.end() ? &*found : nullptr;
}

std::map<WorkloadId, std::vector<PlacedPod>> PlacedByWorkload(const ClusterView& cluster) {
  const Symbol group_kind("Group");
  absl::flat_hash_map<WorkloadId, std::vector<PlacedPod>> found;
  for (const NodeInfo* node : cluster.nodes()) {
    for (const PodPtr& pod : node->pods()) {
      const Symbol& label = pod->labels[names::kGroup];
      if (!OccupiesNode(*pod) || (pod->owner.empty() && label.empty())) continue;
      found[label.empty() ? WorkloadId::Of(*pod) : WorkloadId{group_kind, {pod->key.ns, label}}]
          .push_back({pod, node});
    }
  }
  std::map<WorkloadId, std::vector<PlacedPod>> workloads(std::make_move_iterator(found.begin()),
                                                         std::make_move_iterator(found.end()));
  JoinThoseThatSpreadAsOne(workloads);
  return workloads;
}

Spreads::Spreads(const ClusterView& cluster, const Profiles* profiles) : cluster_(cluster) {
  for (const auto& [id, pods] : PlacedByWorkload(cluster)) {
    if (pods.size() < 2) continue;
    const std::shared_ptr<Pod> model =
        UnboundCopyOf(*std::ranges::min(pods, {}, [](const PlacedPod& each) {
                         return std::tie(each.pod->owner.name, each.pod->key);
                       }).pod);
    model->scheduler_name = SchedulerOfReplacement(*model, cluster);
    std::multimap<size_t, Distribution> levels;
    for (SpreadRule& rule :
         SpreadRulesOf(*model, profiles != nullptr ? &profiles->For(*model) : nullptr)) {
      const Domains& domains = DomainsOf(model, rule.key);
      if (domains.names.size() > 1)
        levels.emplace(domains.names.size(), Distribution(std::move(rule), domains, pods));
    }
    if (levels.empty()) continue;
    OfWorkload& workload = workloads_[id];
    for (auto& [size, level] : levels) workload.levels.push_back(std::move(level));
    for (const PlacedPod& placed : pods) {
      workload.pods.push_back(placed.pod->uid);
      by_uid_[placed.pod->uid] = &workload;
    }
  }
}

const Domains& Spreads::DomainsOf(const PodPtr& pod, const Symbol& key) {
  const auto known = std::ranges::find_if(
      reaches_, [&](const Reach& each) { return MayUseTheSameNodes(*each.pod, *pod); });
  Reach& reach = known != reaches_.end() ? *known : reaches_.emplace_back(Reach{pod});
  const auto [entry, added] = reach.by_key.try_emplace(key);
  Domains& domains = entry->second;
  if (!added) return domains;

  std::vector<Symbol> needed;
  for (const auto& [resource, amount] : pod->request.total.others) {
    if (amount > 0 && cluster_.Offers(resource)) needed.push_back(resource);
  }
  absl::flat_hash_map<Symbol, int32_t> ids;
  for (const NodeInfo* node : cluster_.nodes()) {
    const Symbol* value = node->labels().Find(key);
    if (value == nullptr || ids.contains(*value) || !pod->MayUse(node->node()) ||
        std::ranges::any_of(needed, [&](const Symbol& r) { return node->Allocatable(r) == 0; }))
      continue;
    ids[*value] = static_cast<int32_t>(domains.names.size());
    domains.names.push_back(*value);
  }
  domains.of_node.assign(cluster_.node_slots(), Domains::kNone);
  for (const NodeInfo* node : cluster_.nodes()) {
    const Symbol* value = node->labels().Find(key);
    if (value != nullptr && ids.contains(*value)) domains.of_node[node->index()] = ids.at(*value);
  }
  return domains;
}

std::span<const Distribution> Spreads::LevelsOf(const Pod& pod) const {
  const auto found = by_uid_.find(pod.uid);
  return found != by_uid_.end() ? found->second->levels : std::span<const Distribution>();
}

void Spreads::Move(const Pod& pod, const NodeInfo& from, const NodeInfo& to) {
  const auto found = by_uid_.find(pod.uid);
  if (found == by_uid_.end()) return;
  for (Distribution& level : found->second->levels) {
    level.Add(from, -1);
    level.Add(to, 1);
  }
}

}  // namespace berth::rebalance
