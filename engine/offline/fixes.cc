#include "engine/offline/fixes.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "engine/cycle.h"
#include "engine/offline/new_node.h"

namespace berth {
namespace {

// The search is bounded so that an answer takes a moment on any cluster.
constexpr size_t kMostGroups = 12;
constexpr size_t kMostNewNodes = 4;
constexpr size_t kMostSteps = 10;
constexpr int kMostTriesEach = 60;
constexpr size_t kMostFixesEach = 2;

int EffortOf(const Remedies& chain) {
  int sum = 0;
  for (const Remedy& remedy : chain) sum += static_cast<int>(remedy.effort);
  return sum;
}

class FixSearch {
 public:
  FixSearch(const Pod& pod, const Profiles& profiles, ClusterState& cluster)
      : pod_(pod), profiles_(profiles), cluster_(cluster) {}

  // Mends the node's first finding, looks again, and so on, the cheapest chains first. One cause
  // can hide another, as a missing claim hides its volume's zone.
  absl::Status TryNode(const Symbol& node, Remedies start) {
    std::multimap<int, Remedies> open{{0, std::move(start)}};
    size_t found = 0;
    for (int tries = 0; tries < kMostTriesEach && found < kMostFixesEach && !open.empty();
         ++tries) {
      Remedies chain = std::move(open.extract(open.begin()).mapped());
      ASSIGN_OR_RETURN(Outcome outcome, Rehearse(chain, node));
      if (outcome.findings == 0) {
        ++found;
        RETURN_IF_ERROR(Prove(std::move(chain), node));
        continue;
      }
      for (Remedy& next : outcome.remedies) {
        if (chain.size() == kMostSteps ||
            std::ranges::count(chain, next.message, &Remedy::message) > 0)
          continue;
        Remedies longer = chain;
        longer.push_back(std::move(next));
        const int hoped =
            EffortOf(longer) + static_cast<int>(Effort::kGiveUp) * (outcome.findings - 1);
        open.emplace(hoped, std::move(longer));
      }
    }
    return absl::OkStatus();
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
      const bool roundabout =
          best.size() >= 2 && fix.steps.size() > 1 && fix.effort > best[0].effort;
      if (!roundabout && std::ranges::none_of(best, is_part)) best.push_back(std::move(fix));
    }
    return best;
  }

 private:
  struct Outcome {
    int findings = 0;
    Remedies remedies;  // For the first finding that has any.
  };

  absl::StatusOr<Outcome> Rehearse(const Remedies& chain, const Symbol& name) const {
    Rehearsal rehearsal(cluster_);
    Pod pod = pod_;
    for (const Remedy& remedy : chain) remedy.apply(pod, rehearsal);
    const NodeInfo* node = cluster_.FindNode(name.view());
    if (node == nullptr) return Outcome{.findings = 1};
    Cycle cycle = Cycle::Prepare(profiles_.For(pod), {pod, cluster_, rehearsal.evicted()});
    const auto objections = cycle.Examine({&node, 1});
    Outcome outcome{static_cast<int>(objections[0].size())};
    for (const Cycle::Objection& objection : objections[0]) {
      if (outcome.remedies.empty() && objection.finding.remedies)
        outcome.remedies = objection.finding.remedies();
    }
    return outcome;
  }

  absl::Status Prove(Remedies chain, const Symbol& node) {
    // A later step may have made an earlier one needless.
    for (size_t i = chain.size(); chain.size() > 1 && i-- > 0;) {
      Remedies shorter = chain;
      shorter.erase(shorter.begin() + static_cast<ptrdiff_t>(i));
      ASSIGN_OR_RETURN(const Outcome outcome, Rehearse(shorter, node));
      if (outcome.findings == 0) chain = std::move(shorter);
    }
    Rehearsal rehearsal(cluster_);
    Pod pod = pod_;
    Fix fix{.effort = EffortOf(chain)};
    for (const Remedy& remedy : chain) {
      remedy.apply(pod, rehearsal);
      fix.steps.push_back(remedy.message);
    }
    ASSIGN_OR_RETURN(fix.nodes,
                     CountFeasible(profiles_.For(pod), pod, cluster_, rehearsal.evicted()));
    if (fix.nodes > 0) fixes_.push_back(std::move(fix));
    return absl::OkStatus();
  }

  const Pod& pod_;
  const Profiles& profiles_;
  ClusterState& cluster_;
  std::vector<Fix> fixes_;
};

// A node of each group that would be large enough if it were empty. A node that is refused for
// what it is, and not for what is on it, would be no better as a copy.
std::vector<Symbol> ModelsForNewNodes(const Pod& pod, const Diagnosis& diagnosis,
                                      const ClusterState& cluster) {
  std::vector<Symbol> models;
  for (const Diagnosis::Group& group : diagnosis.groups) {
    if (std::ranges::none_of(diagnosis.nodes[group.first].reasons, &Reason::resolvable)) continue;
    for (const NodeReport& report : std::span(diagnosis.nodes).subspan(group.first, group.size)) {
      const Resources& total = cluster.FindNode(report.name.view())->allocatable();
      if (total.cpu < pod.request.total.cpu || total.memory < pod.request.total.memory) continue;
      models.push_back(report.name);
      break;
    }
    if (models.size() == kMostNewNodes) break;
  }
  return models;
}

}  // namespace

std::string Fix::Message() const { return Join(steps, "; and "); }

absl::StatusOr<std::vector<Fix>> FindFixes(const Pod& pod, const Diagnosis& diagnosis,
                                           const Profiles& profiles, ClusterState& cluster) {
  FixSearch search(pod, profiles, cluster);
  for (const Diagnosis::Group& group :
       std::span(diagnosis.groups).first(std::min(diagnosis.groups.size(), kMostGroups))) {
    RETURN_IF_ERROR(search.TryNode(diagnosis.nodes[group.first].name, {}));
  }
  for (const Symbol& like : ModelsForNewNodes(pod, diagnosis, cluster)) {
    int number = 1;
    const Symbol name = NewNodeName(like, cluster, number);
    const size_t before = search.count();
    RETURN_IF_ERROR(search.TryNode(
        name, {{fmt::format("add a node like {}", like), Effort::kChangeCluster,
                [=](Pod&, Rehearsal& rehearsal) { AddNodeLike(like, name, rehearsal); }}}));
    if (search.count() > before) break;
  }
  return std::move(search).Best();
}

}  // namespace berth
