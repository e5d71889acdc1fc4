#include "engine/offline/simulation.h"

#include <algorithm>
#include <map>

#include "engine/cycle.h"
#include "engine/offline/admission.h"
#include "engine/offline/preemption.h"
#include "engine/offline/provisioning.h"

namespace berth {
namespace {

std::vector<PodPtr> ByPriority(std::vector<PodPtr> pods) {
  std::multimap<int32_t, PodPtr, std::greater<>> sorted;  // Equal keys keep their order.
  for (PodPtr& pod : pods) sorted.emplace_hint(sorted.end(), pod->priority, std::move(pod));
  pods.clear();
  for (auto& [priority, pod] : sorted) pods.push_back(std::move(pod));
  return pods;
}

}  // namespace

std::optional<Reason> Simulation::CreateClaim(const ClaimPtr& claim) {
  if (auto rejection = Admit(*claim, cluster_)) return rejection;
  if (auto rejection = quotas_.Charge(*claim)) return rejection;
  rehearsal_.Apply(claim);
  ProvisionAtOnce(*claim, rehearsal_);
  return std::nullopt;
}

void Simulation::CreateNewClaims() {
  std::vector<ClaimPtr> claims;
  for (const auto& [key, object] : cluster_.objects(Kind::kClaim)) {
    if (object->As<Claim>()->IsNew())
      claims.push_back(std::static_pointer_cast<const Claim>(object));
  }
  std::ranges::sort(claims, {}, &Claim::key);
  for (const ClaimPtr& claim : claims) {
    if (auto rejection = CreateClaim(claim))
      rejected_claims_.emplace(claim->key, *std::move(rejection));
  }
}

std::optional<Reason> Simulation::AdmitReplica(const Replica& replica) {
  if (auto rejection = Admit(*replica.pod, cluster_)) return rejection;
  for (const ClaimPtr& claim : replica.claims) {
    if (cluster_.Get(Kind::kClaim, claim->key)) continue;
    if (auto rejection = CreateClaim(claim)) return rejection;
  }
  for (const PodClaim& use : replica.pod->claims) {
    if (const auto found = rejected_claims_.find({replica.pod->key.ns, use.name});
        found != rejected_claims_.end())
      return found->second;
  }
  return quotas_.Charge(*replica.pod);
}

void Simulation::Submit(Replica replica, bool may_retry) {
  if (std::optional<Reason> rejection = AdmitReplica(replica)) {
    if (may_retry && rejection->plugin == kQuotaPlugin) {
      over_quota_.push_back(std::move(replica));
    } else {
      stuck_.push_back({std::move(replica.pod), std::move(rejection)});
    }
    return;
  }
  rehearsal_.Apply(replica.pod);
  queue_.push_back(std::move(replica.pod));
}

void Simulation::Delete(const PodPtr& pod) {
  quotas_.Refund(*pod);
  rehearsal_.Remove(Kind::kPod, pod->key);
}

void Simulation::Displace(const PodPtr& pod) {
  auto again = std::make_shared<Pod>(*pod);
  again->node_name = again->nominated_node = {};
  again->started = again->unready = false;
  again->started_at = again->scheduled_at = absl::InfiniteFuture();
  for (const PodClaim& use : pod->claims) {
    if (use.ephemeral)
      rehearsal_.Remove(Kind::kClaim, {pod->key.ns, use.name});  // It dies with its pod.
  }
  rehearsal_.Apply(again);
  for (const PodClaim& use : pod->claims) {
    if (use.ephemeral) ProvisionAtOnce(*use.ephemeral, rehearsal_);
  }
  queue_.push_back(std::move(again));
}

const NodeInfo* Simulation::Choose(const Pod& pod) {
  const Profile& profile = profiles_.For(pod);
  if (shortlists_) return shortlists_->Choose(profile, pod);
  Cycle cycle = Cycle::Prepare(profile, {pod, cluster_});
  if (next_node_) return NextThatPasses(cycle, *next_node_);
  std::vector<const NodeInfo*> nodes(cluster_.nodes().begin(), cluster_.nodes().end());
  cycle.Sift(nodes);
  if (nodes.empty()) return nullptr;
  return chooser_ ? chooser_(nodes) : cycle.Best(nodes).value_or(nullptr);
}

const NodeInfo* Simulation::NextThatPasses(Cycle& cycle, size_t& position) const {
  const NodeSpan all = cluster_.nodes();
  for (size_t seen = 0, batch = 8; seen < all.size(); batch *= 2) {
    const NodeSpan some = all.subspan(position, std::min(batch, all.size() - position));
    std::vector<const NodeInfo*> nodes(some.begin(), some.end());
    cycle.Sift(nodes);
    if (!nodes.empty()) return nodes.front();
    seen += some.size();
    position = (position + some.size()) % all.size();
  }
  return nullptr;
}

absl::StatusOr<const NodeInfo*> Simulation::Preempt(const Pod& pod) {
  if (!budgets_) budgets_.emplace(cluster_);
  ASSIGN_OR_RETURN(const std::optional<Preemption> preemption,
                   FindPreemption(pod, profiles_.For(pod), *budgets_, cluster_));
  if (!preemption) return nullptr;
  if (shortlists_) shortlists_->Clear();
  for (const PodPtr& victim : preemption->victims) {
    evictions_.push_back({victim, pod.key});
    for (const DisruptionBudget* budget : budgets_->Covering(*victim)) budgets_->Spend(*budget);
    if (victim->owner.empty() || victim->deleting) {
      Delete(victim);
    } else {
      Displace(victim);
    }
  }
  return cluster_.FindNode(preemption->node.view());
}

absl::StatusOr<bool> Simulation::Schedule(const PodPtr& pod, Preempting preempting) {
  const NodeInfo* node = Choose(*pod);
  if (node == nullptr && preempting == Preempting::kYes) {
    ASSIGN_OR_RETURN(node, Preempt(*pod));
  }
  std::optional<Reason> failure =
      node != nullptr ? ProvisionFor(*pod, node->node(), rehearsal_) : std::nullopt;
  if (node == nullptr || failure) {
    stuck_.push_back({pod, std::move(failure)});
    return false;
  }
  auto bound = std::make_shared<Pod>(*pod);
  bound->node_name = node->name();
  bound->unready = false;
  rehearsal_.Apply(bound);
  if (shortlists_) shortlists_->PodPlacedOn(*node);
  placed_.push_back(std::move(bound));
  return true;
}

// A placement can be what another pod was waiting for, as with affinity or a skew.
void Simulation::RequeueIfStale(size_t stale) {
  const auto is_final = [](const Stuck& stuck) { return stuck.reason.has_value(); };
  if (std::ranges::all_of(std::span(stuck_).first(stale), is_final)) return;
  for (const Stuck& stuck : stuck_) {
    if (!is_final(stuck)) queue_.push_back(stuck.pod);
  }
  std::erase_if(stuck_, std::not_fn(is_final));
}

absl::Status Simulation::Run(Preempting preempting) {
  for (Replica& replica : std::exchange(over_quota_, {}))
    Submit(std::move(replica), /*may_retry=*/false);
  constexpr size_t kWorthShortlists = 8;
  if (queue_.size() >= kWorthShortlists && !chooser_) shortlists_.emplace(cluster_);
  size_t done = 0;
  while (!queue_.empty()) {
    const std::vector<PodPtr> round = ByPriority(std::exchange(queue_, {}));
    const size_t total = done + round.size();
    size_t stale = 0;  // So many of the stuck were tried before the last placement.
    const Pod* refused = nullptr;
    for (const PodPtr& pod : round) {
      if (progress_) progress_(done, total);
      ++done;
      if (cluster_.Get(Kind::kPod, pod->key) != pod) continue;  // It has been deleted since.
      if (refused != nullptr && pod->IsScheduledLike(*refused)) {
        stuck_.push_back({pod, stuck_.back().reason});
        continue;
      }
      ASSIGN_OR_RETURN(const bool placed, Schedule(pod, preempting));
      refused = placed ? nullptr : pod.get();
      if (placed) stale = stuck_.size();
    }
    RequeueIfStale(stale);
  }
  shortlists_.reset();
  return absl::OkStatus();
}

std::vector<PodPtr> Simulation::Placed() const {
  std::vector<PodPtr> current = placed_;
  std::erase_if(current,
                [&](const PodPtr& pod) { return cluster_.Get(Kind::kPod, pod->key) != pod; });
  return current;
}

}  // namespace berth
