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

Remedy Soften(const SpreadConstraint& constraint) {
  return EditConstraint(constraint, "set whenUnsatisfiable: ScheduleAnyway", Effort::kGiveUp,
                        [](SpreadConstraint& c) { c.hard = false; });
}

Finding UnlabelledFinding(const SpreadConstraint& constraint, const NodeInfo& node) {
  const std::string text = fmt::format(
      "the spread constraint needs the label {}, which the node lacks", constraint.topology_key);
  const Symbol near = NearMissKey(constraint.topology_key, node.labels());
  return {text, text, near.empty() ? 1.0 : 0.0, [&constraint, near] {
            Remedies remedies{Soften(constraint)};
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
    remedies.push_back(EditConstraint(constraint, "set nodeTaintsPolicy: Honor", Effort::kTypo,
                                      [](SpreadConstraint& c) { c.honours_taints = true; }));
  }
  if (domains > 0 && domains < constraint.min_domains) {
    remedies.push_back(EditConstraint(
        constraint, fmt::format("lower minDomains to {}", domains), Effort::kTypo,
        [&](SpreadConstraint& c) { c.min_domains = static_cast<int32_t>(domains); }));
  }
  remedies.push_back(
      EditConstraint(constraint, fmt::format("raise maxSkew to {}", skew), Effort::kEditPod,
                     [&](SpreadConstraint& c) { c.max_skew = static_cast<int32_t>(skew); }));
  remedies.push_back(Soften(constraint));
  return remedies;
}

}  // namespace

SpreadCounts::SpreadCounts(const CycleInput& input, std::vector<SpreadConstraint> constraints,
                           bool needs_all_keys)
    : input_(input), needs_all_keys_(needs_all_keys) {
  for (SpreadConstraint& constraint : constraints) {
    DomainCounts pods(input.cluster, constraint.topology_key);
    tallies_.push_back({std::move(constraint), std::move(pods)});
  }
  for (Tally& tally : tallies_) {
    CountPods(tally);
    if (tally.constraint.hard) FindFewest(tally);
  }
}

bool SpreadCounts::TakesPart(const NodeInfo& node) const {
  return !needs_all_keys_ ||
         std::ranges::all_of(tallies_, [&](const Tally& t) { return t.pods.HasLabel(node); });
}

bool SpreadCounts::Includes(const Tally& tally, const NodeInfo& node) const {
  return TakesPart(node) &&
         (!tally.constraint.honours_affinity || input_.pod.Selects(node.node())) &&
         (!tally.constraint.honours_taints || input_.pod.ToleratesTaintsOf(node.node()));
}

void SpreadCounts::CountPods(Tally& tally) const {
  const std::optional<LabelSelector>& selector = tally.constraint.selector;
  tally.own = selector && selector->Matches(input_.pod.labels) ? 1 : 0;
  if (!selector) return;
  const auto add = [&](const NodeInfo& node, int32_t count) {
    if (tally.by_node()) {
      tally.on_node[&node] += count;
    } else if (node.exists() && Includes(tally, node)) {
      tally.pods.Add(node, count);
    }
  };
  // kube-scheduler's count leaves out terminating pods, and all pods under an empty selector. Yet
  // it adds every nominee that matches, and subtracts every victim.
  const auto counted = [&](bool deleting) { return !deleting && !selector->requirements.empty(); };
  const auto add_class = [&](const PodClass& c, const PodsPerNode& pods) {
    if (c.ns != input_.pod.key.ns || !(counted(c.deleting) || c.nominee)) return;
    for (const auto& [node, count] : pods) add(*node, count);
  };
  input_.cluster.Track<PodIndex>().ForEachMatch(*selector, add_class);
  for (const auto& [victim, node] : input_.evicted) {
    const bool matches = victim->key.ns == input_.pod.key.ns && selector->Matches(victim->labels);
    if (matches && !counted(victim->deleting)) add(*node, -1);
  }
}

int64_t SpreadCounts::Tally::Beside(const NodeInfo& node) const {
  if (!by_node()) return pods[node];
  const auto found = on_node.find(&node);
  return found != on_node.end() ? found->second : 0;
}

void SpreadCounts::FindFewest(Tally& tally) const {
  std::vector<uint8_t> seen(tally.pods.size());
  int64_t fewest = kMaxAmount;
  for (const NodeInfo* node : input_.cluster.nodes()) {
    const DomainId domain = tally.pods.DomainOf(*node);
    if (seen[domain] != 0 || !Includes(tally, *node)) continue;
    seen[domain] = 1;
    ++tally.domains;
    fewest = std::min(fewest, tally.pods[*node]);
  }
  tally.fewest = tally.domains < tally.constraint.min_domains ? 0 : fewest;
}

Verdict SpreadCounts::Check(const NodeInfo& node) const {
  for (const Tally& tally : tallies_) {
    if (!tally.pods.HasLabel(node))
      return Verdict::Unresolvable("the node lacks a spread constraint's label");
    if (tally.SkewWith(node) > tally.constraint.max_skew)
      return Verdict::Refused("a spread constraint's maxSkew would be exceeded");
  }
  return Verdict::Fits();
}

Findings SpreadCounts::Explain(const NodeInfo& node) const {
  Findings findings;
  for (const Tally& tally : tallies_) {
    const SpreadConstraint& constraint = tally.constraint;
    const Symbol& key = constraint.topology_key;
    const int64_t skew = tally.SkewWith(node);
    if (!tally.pods.HasLabel(node)) {
      findings.push_back(UnlabelledFinding(constraint, node));
    } else if (skew > constraint.max_skew) {
      const std::string floor =
          tally.domains < constraint.min_domains
              ? fmt::format("with {} for minDomains {}, the fewest is taken as 0",
                            Count(tally.domains, "domain"), constraint.min_domains)
              : fmt::format("the emptiest domain has {}", tally.fewest);
      findings.push_back(
          {fmt::format("the skew over {} would exceed {}", key, constraint.max_skew),
           fmt::format("spread over {}: {} has {} and {}; skew {} would exceed maxSkew {}", key,
                       node.labels()[key], Count(tally.pods[node], "matching pod"), floor, skew,
                       constraint.max_skew),
           1 - constraint.max_skew / static_cast<double>(skew),
           [&tally, skew] { return ForSkew(tally.constraint, skew, tally.domains); }});
    }
  }
  return findings;
}

absl::Status SpreadCounts::Score(NodeSpan nodes, std::span<int64_t> scores) const {
  std::vector<size_t> scored;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (TakesPart(*nodes[i])) scored.push_back(i);
  }
  std::vector<double> crowding(nodes.size());
  for (const Tally& tally : tallies_) {
    std::vector<uint8_t> seen(tally.pods.size());
    for (const size_t i : scored) seen[tally.pods.DomainOf(*nodes[i])] = 1;
    const auto domains = tally.by_node() ? std::ssize(scored) : std::ranges::count(seen, 1);
    // A pod weighs more where there are more domains to choose from.
    const double weight = std::log(static_cast<double>(domains + 2));
    for (const size_t i : scored) {
      if (!tally.pods.HasLabel(*nodes[i])) continue;
      crowding[i] +=
          static_cast<double>(tally.Beside(*nodes[i])) * weight + (tally.constraint.max_skew - 1);
    }
  }
  int64_t least = kMaxAmount;
  int64_t most = 0;
  for (const size_t i : scored) {
    scores[i] = std::llround(crowding[i]);
    least = std::min(least, scores[i]);
    most = std::max(most, scores[i]);
  }
  for (const size_t i : scored) {
    scores[i] = most == 0 ? kMaxScore : ShareOf(most + least - scores[i], most, kMaxScore);
  }
  return absl::OkStatus();
}

}  // namespace berth
