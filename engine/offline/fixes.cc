#include "engine/offline/fixes.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "engine/cycle.h"
#include "engine/offline/new_node.h"

namespace berth {
namespace {

// The search is bounded so that an answer takes a moment on any cluster.
constexpr size_t kMaxGroups = 12;
constexpr size_t kMaxNewNodes = 4;
constexpr size_t kMaxSteps = 10;
constexpr int kMaxTriesEach = 60;
constexpr size_t kMaxFixesEach = 2;

int EffortOf(const Remedies& chain) {
  int sum = 0;
  for (const Remedy& remedy : chain) sum += static_cast<int>(remedy.effort);
  return sum;
}

class FixSearch {
 public:
  FixSearch(const Pod& pod, const Profiles& profiles, ClusterState& cluster)
      : pod_(pod), profiles_(profiles), cluster_(cluster) {}

  // Fixes the node's first finding, looks again, and so on, the cheapest chains first. One cause
  // can hide another, as a missing claim hides its volume's zone.
  void TryNode(const Symbol& node, Remedies start) {
    std::multimap<int, Remedies> open{{0, std::move(start)}};
    size_t found = 0;
    for (int tries = 0; tries < kMaxTriesEach && found < kMaxFixesEach && !open.empty(); ++tries) {
      Remedies chain = std::move(open.extract(open.begin()).mapped());
      Outcome outcome = TryChain(chain, node);
      if (outcome.findings == 0) {
        ++found;
        Prove(std::move(chain), node);
        continue;
      }
      for (Remedy& next : outcome.remedies) {
        if (chain.size() == kMaxSteps ||
            std::ranges::count(chain, next.message, &Remedy::message) > 0)
          continue;
        Remedies longer = chain;
        longer.push_back(std::move(next));
        const int estimate =
            EffortOf(longer) + static_cast<int>(Effort::kGiveUp) * (outcome.findings - 1);
        open.emplace(estimate, std::move(longer));
      }
    }
  }

  size_t count() const { return fixes_.size(); }

  std::vector<Fix> Best() && {
    std::ranges::sort(fixes_, {}, [](const Fix& fix) {
      return std::tuple(fix.effort, fix.steps.size(), -static_cast<int64_t>(fix.nodes), fix.steps);
    });
    std::vector<Fix> best;
    for (Fix& fix : fixes_) {
      const auto is_part = [&](const Fix& smaller) {
        return std::ranges::all_of(smaller.steps, [&](const std::string& s) {
          return std::ranges::count(fix.steps, s) > 0;
        });
      };
      // Past the first two, only a single step or one more of the easiest is worth reading.
      const bool redundant =
          best.size() >= 2 && fix.steps.size() > 1 && fix.effort > best[0].effort;
      if (!redundant && std::ranges::none_of(best, is_part)) best.push_back(std::move(fix));
    }
    return best;
  }

 private:
  struct Outcome {
    int findings = 0;
    Remedies remedies;  // For the first finding that has any.
  };

  Outcome TryChain(const Remedies& chain, const Symbol& name) const {
    WhatIf what_if(cluster_);
    Pod pod = pod_;
    for (const Remedy& remedy : chain) remedy.apply(pod, what_if);
    const NodeInfo* node = cluster_.FindNode(name.view());
    if (node == nullptr) return Outcome{.findings = 1};
    Cycle cycle = Cycle::Prepare(profiles_.For(pod), {pod, cluster_, what_if.evicted()});
    const auto failures = cycle.Explain({&node, 1});
    Outcome outcome{static_cast<int>(failures[0].size())};
    for (const Cycle::FailedCheck& failure : failures[0]) {
      if (outcome.remedies.empty() && failure.finding.remedies)
        outcome.remedies = failure.finding.remedies();
    }
    return outcome;
  }

  void Prove(Remedies chain, const Symbol& node) {
    // A later step may have made an earlier one needless.
    for (size_t i = chain.size(); chain.size() > 1 && i-- > 0;) {
      Remedies shorter = chain;
      shorter.erase(shorter.begin() + static_cast<ptrdiff_t>(i));
      const Outcome outcome = TryChain(shorter, node);
      if (outcome.findings == 0) chain = std::move(shorter);
    }
    WhatIf what_if(cluster_);
    Pod pod = pod_;
    Fix fix{.effort = EffortOf(chain)};
    for (const Remedy& remedy : chain) {
      remedy.apply(pod, what_if);
      fix.steps.push_back(remedy.message);
    }
    fix.nodes = CountFeasible(profiles_.For(pod), pod, cluster_, what_if.evicted());
    if (fix.nodes > 0) fixes_.push_back(std::move(fix));
  }

  const Pod& pod_;
  const Profiles& profiles_;
  ClusterState& cluster_;
  std::vector<Fix> fixes_;
};

// One node from each group that would be large enough if it were empty. A copy of a node with only
// unresolvable refusals would be refused too, so those groups are left out.
std::vector<Symbol> ModelsForNewNodes(const Pod& pod, const Diagnosis& diagnosis,
                                      const ClusterView& cluster) {
  std::vector<Symbol> models;
  for (const Diagnosis::Group& group : diagnosis.groups) {
    if (std::ranges::none_of(diagnosis.nodes[group.first].reasons, &Reason::resolvable)) continue;
    for (const NodeReport& report : std::span(diagnosis.nodes).subspan(group.first, group.size)) {
      const Resources& total = cluster.FindNode(report.name.view())->allocatable();
      if (total.cpu < pod.request.total.cpu || total.memory < pod.request.total.memory) continue;
      models.push_back(report.name);
      break;
    }
    if (models.size() == kMaxNewNodes) break;
  }
  return models;
}

}  // namespace

std::string Fix::Message() const { return Join(steps, "; and "); }

std::vector<Fix> FindFixes(const Pod& pod, const Diagnosis& diagnosis, const Profiles& profiles,
                           ClusterState& cluster) {
  FixSearch search(pod, profiles, cluster);
  for (const Diagnosis::Group& group :
       std::span(diagnosis.groups).first(std::min(diagnosis.groups.size(), kMaxGroups))) {
    search.TryNode(diagnosis.nodes[group.first].name, {});
  }
  for (const Symbol& like : ModelsForNewNodes(pod, diagnosis, cluster)) {
    int number = 1;
    const Symbol name = NewNodeName(like, cluster, number);
    const size_t before = search.count();
    search.TryNode(name, {{fmt::format("add a node like {}", like), Effort::kChangeCluster,
                           [=](Pod&, WhatIf& what_if) { AddNodeLike(like, name, what_if); }}});
    if (search.count() > before) break;
  }
  return std::move(search).Best();
}

}  // namespace berth
