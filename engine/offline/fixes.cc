#include "engine/offline/fixes.h"

#include <algorithm>
#include <map>

#include "engine/cycle.h"
#include "engine/offline/new_node.h"

namespace berth {
namespace {

// The search is bounded so that an answer takes a moment on any cluster.
constexpr size_t kMaxGroups = 12;
constexpr size_t kMaxNodesToMoveFrom = 8;
constexpr size_t kMaxNewNodes = 4;
constexpr size_t kMaxSteps = 10;
constexpr size_t kMaxMoves = 3;
constexpr int kMaxTriesEach = 60;
constexpr size_t kMaxFixesEach = 3;
constexpr size_t kMaxProofsForAll = 10;
constexpr int kHarmExpectedOfFinding = 4;

enum class Harm : uint8_t { kAny, kGiveNothingUp };

class FixSearch {
 public:
  FixSearch(std::span<const PodPtr> pods, const FixContext& context)
      : pods_(pods), context_(context) {}

  // Fixes the node's first finding, looks again, and so on, the least harmful chains first. One
  // cause can hide another, as a missing claim hides its volume's zone. Without `node`, it is the
  // one that `start` adds. True if a fix gives nothing up.
  bool TryNode(const Symbol& node, Proposal start, Harm harm = Harm::kAny) {
    std::multimap<int, Proposal> open{{0, std::move(start)}};
    size_t found = 0;
    bool harmless = false;
    for (int tries = 0; tries < kMaxTriesEach && found < kMaxFixesEach && !open.empty(); ++tries) {
      Proposal chain = std::move(open.extract(open.begin()).mapped());
      if (chain.MovesPods() && has_move_) continue;  // One is enough to read.
      Outcome outcome = TryChain(chain, node);
      if (outcome.findings == 0 && Accept(chain, node)) {
        ++found;
        harmless |= !chain.GivesUp();
      }
      for (Remedy& next : outcome.remedies) {
        if (!MayFollow(next, chain)) continue;
        Proposal longer = chain;
        longer.remedies.push_back(std::move(next));
        if (harm == Harm::kGiveNothingUp && longer.GivesUp()) continue;
        const int estimate = longer.Harm() + kHarmExpectedOfFinding * (outcome.findings - 1);
        // Among those that give something up, the search goes deep first, or it would not end.
        open.emplace(
            longer.GivesUp() ? estimate + kHarmOfRelaxing * (outcome.findings - 1) : estimate,
            std::move(longer));
      }
    }
    return harmless;
  }

  bool has_move() const { return has_move_; }

  bool HasHarmlessFix() const {
    return std::ranges::any_of(found_, [](const Found& each) { return !each.fix.gives_up; });
  }

  // Those of the best fix so far. A new node is not to be made for a typo.
  Remedies Typos() {
    Sort();
    Remedies typos = found_.empty() ? Remedies() : found_.front().proposal.remedies;
    std::erase_if(typos, [](const Remedy& remedy) { return remedy.effort != Effort::kTypo; });
    return typos;
  }

  std::vector<Fix> Best() && {
    Sort();
    std::vector<const Found*> taken;
    std::vector<Fix> for_all;
    std::vector<Fix> for_some;
    size_t proofs = 0;
    for (const Found& each : found_) {
      if (for_all.size() == kMaxFixes || proofs == kMaxProofsForAll) break;
      if (IsRedundant(each, taken)) continue;
      ++proofs;
      std::optional<Fix> fix = pods_.size() == 1 ? each.fix : Prove(each.proposal, pods_, context_);
      if (!fix) continue;
      if (fix->pods == fix->of_pods) taken.push_back(&each);
      std::vector<Fix>& fixes = fix->pods == fix->of_pods ? for_all : for_some;
      if (fixes.size() < kMaxFixes && std::ranges::count(fixes, fix->steps, &Fix::steps) == 0)
        fixes.push_back(*std::move(fix));
    }
    return for_all.empty() ? std::move(for_some) : std::move(for_all);
  }

 private:
  struct Outcome {
    int findings = 0;
    Remedies remedies;  // For the first finding that has any.
  };
  struct Found {
    Proposal proposal;
    Fix fix;  // For the first pod.
  };

  static bool MayFollow(const Remedy& next, const Proposal& chain) {
    const Remedies& before = chain.remedies;
    const auto moves = std::ranges::count_if(before, [](const Remedy& r) { return !!r.moved; });
    // Nobody moves a neighbour in order to weaken the pod all the same.
    const bool gives_up = next.effort == Effort::kRelax || next.effort == Effort::kGiveUp;
    if (next.moved ? chain.GivesUp() || moves == kMaxMoves : gives_up && moves > 0) return false;
    return before.size() < kMaxSteps &&
           std::ranges::count(before, next.message, &Remedy::message) == 0;
  }

  static bool IsRedundant(const Found& found, std::span<const Found* const> better) {
    const std::vector<std::string>& steps = found.fix.steps;
    const auto is_part = [&](const Found* smaller) {
      return std::ranges::all_of(smaller->fix.steps, [&](const std::string& step) {
        return std::ranges::count(steps, step) > 0;
      });
    };
    // Past the first two, only a single step or one more of the least harmful is worth reading.
    return std::ranges::any_of(better, is_part) ||
           (better.size() >= 2 && steps.size() > 1 &&
            found.proposal.Harm() > better[0]->proposal.Harm());
  }

  void Sort() {
    std::ranges::sort(found_, {}, [](const Found& each) {
      return std::tuple(each.proposal.Harm(), each.fix.steps.size(),
                        -static_cast<int64_t>(each.fix.nodes), each.fix.steps);
    });
  }

  Outcome TryChain(const Proposal& chain, const Symbol& name) const {
    WhatIf what_if(context_.cluster);
    Pod pod = *pods_.front();
    const Symbol added = chain.Apply(pod, what_if);
    const NodeInfo* node = context_.cluster.FindNode((name.empty() ? added : name).view());
    if (node == nullptr) return Outcome{.findings = 1};
    Cycle cycle =
        Cycle::Prepare(context_.profiles.For(pod), {pod, context_.cluster, what_if.evicted()});
    const auto failures = cycle.Explain({&node, 1});
    Outcome outcome{static_cast<int>(failures[0].size())};
    for (const Cycle::FailedCheck& failure : failures[0]) {
      if (outcome.remedies.empty() && failure.finding.remedies)
        outcome.remedies = failure.finding.remedies();
    }
    return outcome;
  }

  bool Accept(Proposal& chain, const Symbol& node) {
    // A later step may have made an earlier one needless.
    for (size_t i = chain.remedies.size();
         i-- > 0 && (chain.remedies.size() > 1 || chain.new_node);) {
      Proposal shorter = chain;
      shorter.remedies.erase(shorter.remedies.begin() + static_cast<ptrdiff_t>(i));
      if (TryChain(shorter, node).findings == 0) chain = std::move(shorter);
    }
    std::optional<Fix> fix = Prove(chain, pods_.first(1), context_);
    if (!fix || fix->steps.empty()) return false;
    has_move_ |= chain.MovesPods();
    found_.push_back({chain, *std::move(fix)});
    return true;
  }

  const std::span<const PodPtr> pods_;
  const FixContext& context_;
  std::vector<Found> found_;
  bool has_move_ = false;
};

std::span<const NodeReport> NodesOf(const Diagnosis::Group& group, const Diagnosis& diagnosis) {
  return std::span(diagnosis.nodes).subspan(group.first, group.size);
}

// One node from each group that would take the pod if it were empty and healthy. Those with devices
// that the pod does not ask for come last.
std::vector<NodePtr> ModelsForNewNodes(const Pod& pod, const Diagnosis& diagnosis,
                                       const ClusterView& cluster) {
  std::multimap<bool, NodePtr> models;
  for (const Diagnosis::Group& group : diagnosis.groups) {
    for (const NodeReport& report : NodesOf(group, diagnosis)) {
      const NodeInfo& info = *cluster.FindNode(report.name.view());
      const Node& node = info.node();
      bool suits = std::ranges::any_of(report.reasons, &Reason::resolvable) ||
                   std::ranges::count(report.reasons, kDynamicResources,
                                      [](auto& r) { return r.plugin.view(); }) > 0 ||
                   node.unschedulable || std::ranges::any_of(node.taints, &Taint::MeansUnhealthy) ||
                   std::ranges::any_of(node.taints, &Taint::MeansLeaving);
      pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
        suits = suits && (amount <= info.Allocatable(resource) || !cluster.Offers(resource) ||
                          dra::Serves(info, resource, cluster));
      });
      if (!suits) continue;
      const bool wastes = std::ranges::any_of(node.allocatable.others, [&](const auto& entry) {
        return entry.second > 0 && IsExtendedResource(entry.first) && pod.Request(entry.first) == 0;
      });
      models.emplace(wastes, cluster.Get<Node>(node.key));
      break;
    }
  }
  std::vector<NodePtr> first;
  for (auto& [wastes, node] : models) {
    if (first.size() < kMaxNewNodes) first.push_back(std::move(node));
  }
  return first;
}

// For a pool that is scaled to zero, or a pod that is larger than every node.
void TryMadeUpNode(const Pod& pod, const Diagnosis& diagnosis, ClusterState& cluster,
                   FixSearch& search) {
  Proposal proposal{.remedies = search.Typos()};
  {
    WhatIf what_if(cluster);
    Pod meant = pod;
    proposal.Apply(meant, what_if);
    // A zone matters only to a rule that names it.
    const bool by_zone =
        !pod.spread.empty() || !pod.pod_affinity.empty() || pod.annotations.Has(names::kSpread);
    proposal.new_node = NodeMadeFor(meant,
                                    by_zone && !diagnosis.nodes.empty()
                                        ? cluster.Find<Node>({.name = diagnosis.nodes[0].name})
                                        : nullptr,
                                    cluster);
  }
  if (proposal.new_node) search.TryNode({}, std::move(proposal), Harm::kGiveNothingUp);
}

}  // namespace

std::vector<Fix> FindFixes(std::span<const PodPtr> pods, const Diagnosis& diagnosis,
                           const FixContext& context) {
  const Pod& pod = *pods.front();
  FixSearch search(pods, context);
  const auto groups =
      std::span(diagnosis.groups).first(std::min(diagnosis.groups.size(), kMaxGroups));
  for (const Diagnosis::Group& group : groups)
    search.TryNode(diagnosis.nodes[group.first].name, {});
  // Nodes that fail alike differ in the pods that could be moved off them.
  for (size_t i = 1; !groups.empty() && i < std::min(groups[0].size, kMaxNodesToMoveFrom); ++i) {
    const NodeReport& node = NodesOf(groups[0], diagnosis)[i];
    if (!search.has_move() && std::ranges::all_of(node.reasons, &Reason::resolvable))
      search.TryNode(node.name, {}, Harm::kGiveNothingUp);
  }
  bool can_add = false;
  for (const NodePtr& model : ModelsForNewNodes(pod, diagnosis, context.cluster)) {
    if (!can_add) can_add = search.TryNode({}, {.new_node = model});
  }
  if (!search.HasHarmlessFix()) TryMadeUpNode(pod, diagnosis, context.cluster, search);
  return std::move(search).Best();
}

}  // namespace berth
