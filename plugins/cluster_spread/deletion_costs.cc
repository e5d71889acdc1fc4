#include "plugins/cluster_spread/deletion_costs.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/text.h"

namespace berth::spread {
namespace {

std::optional<int64_t> CostOf(const Pod& pod) {
  return ParseInt(pod.annotations[names::kDeletionCost].view());
}

struct Member {
  const Pod* pod = nullptr;
  std::span<const DomainId> path;
  int64_t rank = -1;  // By its present cost; negative if it has none.
  // The user's cost outranks ours, so the pod is among the last to go and takes no rank.
  bool pinned = false;
};

// Distributes ranks down the tree: each domain's ranks go to its children in rounds, in the order
// in which pods would fill them.
class RankAssigner {
 public:
  explicit RankAssigner(const Balance& balance) : balance_(balance) {}

  void Distribute(std::span<const Member> members, std::span<const int64_t> ranks, size_t level) {
    std::vector<Bucket> buckets = BucketsAt(members, level);
    std::map<FillOrder, std::vector<Bucket*>> rounds;
    for (Bucket& bucket : buckets) {
      const int64_t pinned = std::ranges::count(bucket.members, true, &Member::pinned);
      for (int64_t pods = pinned; pods < std::ssize(bucket.members); ++pods) {
        rounds[balance_.FillOrderOf(bucket.domain, pods)].push_back(&bucket);
      }
    }
    for (const auto& [order, round] : rounds) {
      DistributeRound(round, ranks.first(round.size()));
      ranks = ranks.subspan(round.size());
    }
    for (const Bucket& bucket : buckets) {
      if (bucket.ranks.empty()) continue;
      if (level < balance_.levels().size()) {
        Distribute(bucket.members, bucket.ranks, level + 1);
      } else {
        Assign(bucket.members.front(), bucket.ranks.front());
      }
    }
  }

  std::vector<AnnotationPatch> TakePatches() { return std::move(patches_); }

 private:
  struct Bucket {  // A domain, or below the narrowest level, a pod.
    std::span<const Member> members;
    DomainId domain = DomainTree::kRoot;  // For a pod, any that is the same for its siblings.
    std::vector<int64_t> ranks;
    std::vector<int64_t> held;  // Its members' present ranks that no round has passed, lowest last.
  };

  std::vector<Bucket> BucketsAt(std::span<const Member> members, size_t level) const {
    std::vector<Bucket> buckets;
    while (!members.empty()) {
      Bucket bucket{.members = members.first(1)};
      if (level < balance_.levels().size()) {
        const DomainId domain = members.front().path[level];
        const auto end =
            std::ranges::find_if(members, [&](const Member& m) { return m.path[level] != domain; });
        bucket = {.members = {members.begin(), end}, .domain = domain};
      }
      members = members.subspan(bucket.members.size());
      for (const Member& member : bucket.members) bucket.held.push_back(member.rank);
      std::ranges::sort(bucket.held, std::greater());
      buckets.push_back(std::move(bucket));
    }
    return buckets;
  }

  // Within a round any order is even, so each bucket first takes a rank that it holds already,
  // which saves patches.
  static void DistributeRound(std::span<Bucket* const> round, std::span<const int64_t> ranks) {
    absl::flat_hash_set<int64_t> left(ranks.begin(), ranks.end());
    std::vector<Bucket*> unassigned;
    for (Bucket* bucket : round) {
      // Ranks rise from round to round, so each held one is looked at once.
      std::vector<int64_t>& held = bucket->held;
      while (!held.empty() && held.back() <= ranks.back() && !left.contains(held.back())) {
        held.pop_back();
      }
      if (!held.empty() && left.erase(held.back()) != 0) {
        bucket->ranks.push_back(held.back());
      } else {
        unassigned.push_back(bucket);
      }
    }
    auto next = unassigned.begin();
    for (const int64_t rank : ranks) {
      if (left.contains(rank)) (*next++)->ranks.push_back(rank);
    }
  }

  void Assign(const Member& member, int64_t rank) {
    // A pod that is only booked gets its cost once it is bound.
    if (member.rank == rank || member.pod->node_name.empty()) return;
    patches_.push_back({member.pod->key, member.pod->version, DeletionCostAnnotations(rank)});
  }

  const Balance& balance_;
  std::vector<AnnotationPatch> patches_;
};

}  // namespace

bool KeepsDeletionCost(const Pod& pod) {
  const Symbol& kind = pod.owner.kind;
  if (kind == "StatefulSet" || kind == "DaemonSet" || kind == "Job") return false;
  const Symbol* cost = pod.annotations.Find(names::kDeletionCost);
  return cost == nullptr || *cost == pod.annotations[names::kOwnDeletionCost];
}

Labels DeletionCostAnnotations(int64_t rank) {
  const Symbol cost(std::to_string(-1 - rank));
  Labels annotations;
  annotations.Set(names::kDeletionCost, cost);
  annotations.Set(names::kOwnDeletionCost, cost);
  return annotations;
}

std::vector<AnnotationPatch> UpdateDeletionCosts(const SpreadGroups::Revision& revision,
                                                 const Balance& balance) {
  std::vector<Member> members;
  for (const auto& [pod, node] : revision.pods) {
    if (!node->exists()) continue;
    const std::span<const DomainId> path = balance.tree().PathOf(*node);
    if (KeepsDeletionCost(*pod)) {
      members.push_back({.pod = pod, .path = path, .rank = -1 - CostOf(*pod).value_or(0)});
    } else if (CostOf(*pod).value_or(0) >= 0) {
      members.push_back({.pod = pod, .path = path, .pinned = true});
    }
  }
  std::ranges::sort(members, [](const Member& a, const Member& b) {
    if (a.path.back() != b.path.back()) return std::ranges::lexicographical_compare(a.path, b.path);
    return a.pod->key < b.pod->key;
  });
  std::vector<int64_t> ranks(std::ranges::count(members, false, &Member::pinned));
  std::iota(ranks.begin(), ranks.end(), 0);
  RankAssigner assigner(balance);
  assigner.Distribute(members, ranks, 0);
  return assigner.TakePatches();
}

}  // namespace berth::spread
