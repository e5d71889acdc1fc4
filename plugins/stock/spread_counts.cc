#include "plugins/stock/spread_counts.h"

#include <algorithm>
#include <cmath>

#include "kube/model/describe.h"

namespace berth {
namespace {

Remedy EditConstraint(const SpreadConstraint& written, std::string_view change, Effort effort,
                      absl::FunctionRef<void(SpreadConstraint&)> edit) {
  SpreadConstraint meant = written;
  edit(meant);
  return EditPod(fmt::format("{} in the spread constraint over {}", change, written.topology_key),
                 effort, [=](Pod& pod) { std::ranges::replace(pod.spread, written, meant); });
}

Remedy Relax(const SpreadConstraint& constraint) {
  return EditConstraint(constraint, "set whenUnsatisfiable: ScheduleAnyway", Effort::kGiveUp,
                        [](SpreadConstraint& c) { c.hard = false; });
}

Finding UnlabelledFinding(const SpreadConstraint& constraint, const NodeInfo& node) {
  const std::string text = fmt::format(
      "the spread constraint needs the label {}, which the node lacks", constraint.topology_key);
  const Symbol near = NearMissKey(constraint.topology_key, node.labels());
  return {text, text, near.empty() ? 1.0 : 0.0, [&constraint, near] {
            Remedies remedies{Relax(constraint)};
            if (near.empty()) return remedies;
            remedies.push_back(
                EditConstraint(constraint, fmt::format(R"(change the topologyKey to "{}")", near),
                               Effort::kTypo, [&](SpreadConstraint& c) { c.topology_key = near; }));
            return remedies;
          }};
}

Remedies ForSkew(const SpreadConstraint& constraint, int64_t skew, int64_t domains) {
  Remedies remedies;
  if (!constraint.honours_taints) {
    remedies.push_back(EditConstraint(constraint, "set nodeTaintsPolicy: Honor", Effort::kRelax,
                                      [](SpreadConstraint& c) { c.honours_taints = true; }));
  }
  if (domains > 0 && domains < constraint.min_domains) {
    remedies.push_back(EditConstraint(
        constraint, fmt::format("lower minDomains to {}", domains), Effort::kRelax,
        [&](SpreadConstraint& c) { c.min_domains = static_cast<int32_t>(domains); }));
  }
  remedies.push_back(
      EditConstraint(constraint, fmt::format("raise maxSkew to {}", skew), Effort::kRelax,
                     [&](SpreadConstraint& c) { c.max_skew = static_cast<int32_t>(skew); }));
  remedies.push_back(Relax(constraint));
  return remedies;
}

}  // namespace

SpreadCounts::SpreadCounts(const CycleInput& input, std::vector<SpreadConstraint> constraints,
                           bool needs_all_keys)
    : input_(input) {
  std::vector<Symbol> required_keys(needs_all_keys ? constraints.size() : 0);
  for (size_t i = 0; i < required_keys.size(); ++i) required_keys[i] = constraints[i].topology_key;
  for (SpreadConstraint& constraint : constraints) {
    DomainCounts pods(input.cluster, constraint.topology_key);
    SpreadIndex::ScopePtr scope =
        input.cluster.Track<SpreadIndex>().ScopeOf(input.pod, constraint, required_keys);
    ConstraintCounts& counts = counts_.emplace_back(
        ConstraintCounts{std::move(constraint), std::move(pods), std::move(scope)});
    CountPods(counts);
    if (counts.constraint.hard) FindMinCount(counts);
  }
}

bool SpreadCounts::HasRequiredKeys(const NodeInfo& node) const {
  return counts_[0].scope->has_keys[node.index()] != 0;
}

void SpreadCounts::CountPods(ConstraintCounts& counts) const {
  const Symbol& ns = input_.pod.key.ns;
  const std::optional<LabelSelector>& selector = counts.constraint.selector;
  counts.own = selector && selector->Matches(input_.pod.labels) ? 1 : 0;
  const auto& index = input_.cluster.Track<SpreadIndex>();
  if (counts.by_node()) {
    counts.on_node = index.Count(ns, counts.constraint, nullptr);
  } else {
    counts.pods.SetSums(index.Count(ns, counts.constraint, counts.scope));
  }
  for (const auto& [victim, node] : selector ? input_.evicted : std::span<const PlacedPod>()) {
    if (victim->key.ns != ns || !selector->Matches(victim->labels) ||
        SpreadIndex::Counts(*selector, victim->deleting) || !node->exists())
      continue;
    if (counts.by_node()) {
      --counts.on_node[node->index()];
    } else if (counts.Includes(*node)) {
      counts.pods.Add(*node, -1);
    }
  }
}

void SpreadCounts::FindMinCount(ConstraintCounts& counts) {
  const SpreadIndex::Scope& scope = *counts.scope;
  int64_t min_count = kMaxAmount;
  for (DomainId domain = 0; domain < scope.eligible.size(); ++domain) {
    if (scope.eligible[domain] != 0) min_count = std::min(min_count, counts.pods.InDomain(domain));
  }
  counts.min_count = scope.domains < counts.constraint.min_domains ? 0 : min_count;
}

// As in kube-scheduler, a terminating pod changes the count too: see SpreadIndex::Counts.
void SpreadCounts::Update(const Pod& pod, const NodeInfo& node, int64_t change) {
  if (pod.key.ns != input_.pod.key.ns || !node.exists()) return;
  for (ConstraintCounts& counts : counts_) {
    const std::optional<LabelSelector>& selector = counts.constraint.selector;
    if (!selector || !selector->Matches(pod.labels) || !counts.Includes(node)) continue;
    std::map<int64_t, int64_t>& domains = counts.domains_by_count;
    if (domains.empty()) {
      for (DomainId domain = 0; domain < counts.scope->eligible.size(); ++domain) {
        if (counts.scope->eligible[domain] != 0) ++domains[counts.pods.InDomain(domain)];
      }
    }
    if (--domains[counts.pods[node]] == 0) domains.erase(counts.pods[node]);
    counts.pods.Add(node, change);
    ++domains[counts.pods[node]];
    if (counts.scope->domains >= counts.constraint.min_domains)
      counts.min_count = domains.begin()->first;
  }
}

Verdict SpreadCounts::Check(const NodeInfo& node) const {
  for (const ConstraintCounts& counts : counts_) {
    if (!counts.pods.HasLabel(node))
      return Verdict::Unresolvable("the node lacks a spread constraint's label");
    if (counts.SkewWith(node) > counts.constraint.max_skew)
      return Verdict::Refused("a spread constraint's maxSkew would be exceeded");
  }
  return Verdict::Fits();
}

Findings SpreadCounts::Explain(const NodeInfo& node) const {
  Findings findings;
  for (const ConstraintCounts& counts : counts_) {
    const SpreadConstraint& constraint = counts.constraint;
    const Symbol& key = constraint.topology_key;
    const int64_t skew = counts.SkewWith(node);
    if (!counts.pods.HasLabel(node)) {
      findings.push_back(UnlabelledFinding(constraint, node));
    } else if (skew > constraint.max_skew) {
      const std::string floor =
          counts.scope->domains < constraint.min_domains
              ? fmt::format("with {} for minDomains {}, the fewest is taken as 0",
                            Count(counts.scope->domains, "domain"), constraint.min_domains)
              : fmt::format("the emptiest domain has {}", counts.min_count);
      findings.push_back(
          {fmt::format("the skew over {} would exceed {}", key, constraint.max_skew),
           fmt::format("spread over {}: {} has {} and {}; skew {} would exceed maxSkew {}", key,
                       node.labels()[key], Count(counts.pods[node], "matching pod"), floor, skew,
                       constraint.max_skew),
           1 - constraint.max_skew / static_cast<double>(skew),
           [&counts, skew] { return ForSkew(counts.constraint, skew, counts.scope->domains); }});
    }
  }
  return findings;
}

std::optional<int64_t> SpreadCounts::TotalRoom(NodeSpan nodes,
                                               std::span<const int64_t> rooms) const {
  const ConstraintCounts& counts = counts_[0];
  if (counts_.size() > 1 || counts.own == 0 || counts.constraint.selector->requirements.empty())
    return std::nullopt;
  std::vector<int64_t> room_in(counts.pods.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!counts.pods.HasLabel(*nodes[i])) continue;
    if (!counts.Includes(*nodes[i])) return std::nullopt;
    int64_t& room = room_in[counts.pods.DomainOf(*nodes[i])];
    room = SaturatingAdd(room, rooms[i]);
  }
  std::vector<SkewedDomain> domains;
  for (DomainId domain = 0; domain < room_in.size(); ++domain) {
    if (counts.scope->eligible[domain] != 0)
      domains.push_back({counts.pods.InDomain(domain), room_in[domain]});
  }
  // Too few domains count as one more that stays empty.
  if (counts.scope->domains < counts.constraint.min_domains) domains.emplace_back();
  return RoomWithinSkew(domains, counts.constraint.max_skew);
}

void SpreadCounts::Classify(const NodeInfo& node, NodeClass& node_class) const {
  node_class.push_back(HasRequiredKeys(node) ? 1 : 0);
  for (const ConstraintCounts& counts : counts_) {
    if (counts.by_node()) {
      node_class.push_back(counts.pods.HasLabel(node) ? counts.MatchingOn(node) : -1);
    } else {
      counts.pods.Classify(node, node_class);
    }
  }
}

int64_t SpreadCounts::ConstraintCounts::CountDomains(NodeSpan nodes, std::span<const int32_t> sizes,
                                                     std::span<const size_t> among) const {
  int64_t domains = 0;
  std::vector<uint8_t> seen(by_node() ? 0 : pods.size());
  for (const size_t i : among) {
    const DomainId domain = pods.DomainOf(*nodes[i]);
    if (by_node() || pods.tree().HasOneNode(domain)) {
      domains += sizes.empty() ? 1 : sizes[i];
    } else if (std::exchange(seen[domain], 1) == 0) {
      ++domains;
    }
  }
  return domains;
}

absl::Status SpreadCounts::Score(NodeSpan nodes, std::span<const int32_t> sizes,
                                 std::span<int64_t> scores) const {
  std::vector<size_t> scored;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (HasRequiredKeys(*nodes[i])) scored.push_back(i);
  }
  std::vector<double> raw_scores(nodes.size());
  for (const ConstraintCounts& counts : counts_) {
    const int64_t domains = counts.CountDomains(nodes, sizes, scored);
    // A pod weighs more where there are more domains to choose from.
    const double weight = std::log(static_cast<double>(domains + 2));
    for (const size_t i : scored) {
      if (!counts.pods.HasLabel(*nodes[i])) continue;
      raw_scores[i] += static_cast<double>(counts.MatchingOn(*nodes[i])) * weight +
                       (counts.constraint.max_skew - 1);
    }
  }
  int64_t least = kMaxAmount;
  int64_t most = 0;
  for (const size_t i : scored) {
    scores[i] = std::llround(raw_scores[i]);
    least = std::min(least, scores[i]);
    most = std::max(most, scores[i]);
  }
  for (const size_t i : scored) {
    scores[i] = most == 0 ? kMaxScore : ShareOf(most + least - scores[i], most, kMaxScore);
  }
  return absl::OkStatus();
}

}  // namespace berth
