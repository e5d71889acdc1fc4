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
  int64_t place = -1;  // By its present cost; negative if it has none.
  // The user's cost outranks ours, so the pod is among the last to go and takes no place.
  bool pinned = false;
};

// Deals places down the tree: each domain's go to its children in turn, fullest last.
class Dealer {
 public:
  explicit Dealer(const Balance& balance) : balance_(balance) {}

  void Deal(std::span<const Member> members, std::span<const int64_t> places, size_t level) {
    std::vector<Hand> hands = HandsAt(members, level);
    std::map<Turn, std::vector<Hand*>> rounds;
    for (Hand& hand : hands) {
      const int64_t pinned = std::ranges::count(hand.members, true, &Member::pinned);
      for (int64_t pods = pinned; pods < std::ssize(hand.members); ++pods) {
        rounds[balance_.TurnOf(hand.domain, pods)].push_back(&hand);
      }
    }
    for (const auto& [turn, round] : rounds) {
      DealRound(round, places.first(round.size()));
      places = places.subspan(round.size());
    }
    for (const Hand& hand : hands) {
      if (hand.places.empty()) continue;
      if (level < balance_.levels().size()) {
        Deal(hand.members, hand.places, level + 1);
      } else {
        Assign(hand.members.front(), hand.places.front());
      }
    }
  }

  std::vector<AnnotationPatch> TakePatches() { return std::move(patches_); }

 private:
  struct Hand {  // A domain, or below the narrowest level, a pod.
    std::span<const Member> members;
    DomainId domain = DomainTree::kRoot;  // For a pod, any that is the same for its siblings.
    std::vector<int64_t> places;
    std::vector<int64_t>
        held;  // Its members' present places that no round has passed, lowest last.
  };

  std::vector<Hand> HandsAt(std::span<const Member> members, size_t level) const {
    std::vector<Hand> hands;
    while (!members.empty()) {
      Hand hand{.members = members.first(1)};
      if (level < balance_.levels().size()) {
        const DomainId domain = members.front().path[level];
        const auto end =
            std::ranges::find_if(members, [&](const Member& m) { return m.path[level] != domain; });
        hand = {.members = {members.begin(), end}, .domain = domain};
      }
      members = members.subspan(hand.members.size());
      for (const Member& member : hand.members) hand.held.push_back(member.place);
      std::ranges::sort(hand.held, std::greater());
      hands.push_back(std::move(hand));
    }
    return hands;
  }

  // Within a round any order is even, so each hand first takes a place that it holds already.
  static void DealRound(std::span<Hand* const> round, std::span<const int64_t> places) {
    absl::flat_hash_set<int64_t> left(places.begin(), places.end());
    std::vector<Hand*> empty_handed;
    for (Hand* hand : round) {
      // Places rise from round to round, so each held one is looked at once.
      std::vector<int64_t>& held = hand->held;
      while (!held.empty() && held.back() <= places.back() && !left.contains(held.back())) {
        held.pop_back();
      }
      if (!held.empty() && left.erase(held.back()) != 0) {
        hand->places.push_back(held.back());
      } else {
        empty_handed.push_back(hand);
      }
    }
    auto next = empty_handed.begin();
    for (const int64_t place : places) {
      if (left.contains(place)) (*next++)->places.push_back(place);
    }
  }

  void Assign(const Member& member, int64_t place) {
    // A pod that is only booked gets its turn once it is bound.
    if (member.place == place || member.pod->node_name.empty()) return;
    patches_.push_back({member.pod->key, member.pod->version, DeletionCostAnnotations(place)});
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

Labels DeletionCostAnnotations(int64_t place) {
  const Symbol cost(std::to_string(-1 - place));
  Labels annotations;
  annotations.Set(names::kDeletionCost, cost);
  annotations.Set(names::kOwnDeletionCost, cost);
  return annotations;
}

std::vector<AnnotationPatch> MendDeletionCosts(const Groups::Cohort& cohort,
                                               const Balance& balance) {
  std::vector<Member> members;
  for (const auto& [pod, node] : cohort.pods) {
    if (!node->exists()) continue;
    const std::span<const DomainId> path = balance.tree().PathOf(*node);
    if (KeepsDeletionCost(*pod)) {
      members.push_back({.pod = pod, .path = path, .place = -1 - CostOf(*pod).value_or(0)});
    } else if (CostOf(*pod).value_or(0) >= 0) {
      members.push_back({.pod = pod, .path = path, .pinned = true});
    }
  }
  std::ranges::sort(members, [](const Member& a, const Member& b) {
    if (a.path.back() != b.path.back()) return std::ranges::lexicographical_compare(a.path, b.path);
    return a.pod->key < b.pod->key;
  });
  std::vector<int64_t> places(std::ranges::count(members, false, &Member::pinned));
  std::iota(places.begin(), places.end(), 0);
  Dealer dealer(balance);
  dealer.Deal(members, places, 0);
  return dealer.TakePatches();
}

}  // namespace berth::spread
