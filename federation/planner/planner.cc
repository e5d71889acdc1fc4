#include "federation/planner/planner.h"

#include <algorithm>

#include "base/text.h"
#include "federation/policy/autoscaler.h"
#include "federation/policy/overrides.h"
#include "kube/decode/kinds.h"

namespace berth::federation {
namespace {

Kind KindOfWorkload(const Resource& workload) {
  return FindApiKind("", workload.kind.view())->kind;
}

int64_t TotalOf(const PolicyBinding& binding) {
  const int64_t written =
      std::min(binding.policy().placement.total.value_or(binding.workload.replicas),
               binding.workload.MostReplicas());
  if (binding.autoscaler == nullptr || written == 0) return written;
  return AutoscalerSpec::Parse(binding.autoscaler->json)
      .Bound(binding.autoscaled_total.value_or(0) > 0 ? *binding.autoscaled_total : written);
}

class Planner {
 public:
  Planner(const Hub& hub, std::span<const PolicyBinding> bindings, Observations& observations,
          Problems& problems)
      : hub_(hub),
        bindings_(bindings),
        observations_(observations),
        problems_(problems),
        plans_(bindings.size()) {}

  std::vector<WorkloadPlan> Run() && {
    for (size_t i = 0; i < bindings_.size(); ++i) Visit(i);
    return std::move(plans_);
  }

 private:
  static bool HasAffinityTo(const PolicyBinding& binding, const Resource& other) {
    const Resource& own = binding.workload;
    if (other.key.ns != own.key.ns || (other.key == own.key && other.kind == own.kind))
      return false;
    return std::ranges::any_of(binding.policy().placement.affinity, [&](const AffinityTerm& term) {
      return term.workloads && term.workloads->Matches(other.key.name, other.labels, own.labels);
    });
  }

  void Visit(size_t index) {
    const PolicyBinding& binding = bindings_[index];
    if (std::exchange(plans_[index].binding, &binding) != nullptr) return;
    std::vector<Neighbour> neighbours;
    const bool has_workload_affinity = std::ranges::any_of(
        binding.policy().placement.affinity, [](const auto& t) { return t.workloads.has_value(); });
    for (size_t other = 0; has_workload_affinity && other < bindings_.size(); ++other) {
      if (!HasAffinityTo(binding, bindings_[other].workload)) continue;
      // Of two with an affinity to each other, the earlier goes first.
      if (!HasAffinityTo(bindings_[other], binding.workload)) Visit(other);
      neighbours.push_back(NeighbourOf(bindings_[other].workload, plans_[other].plan));
      neighbours.back().follows = plans_[other].binding == nullptr;
    }
    for (const Resource& other :
         has_workload_affinity ? hub_.resources : std::span<const Resource>()) {
      const auto is_it = [&](const PolicyBinding& b) {
        return b.workload.key == other.key && b.workload.kind == other.kind;
      };
      if (other.IsWorkload() && HasAffinityTo(binding, other) &&
          std::ranges::none_of(bindings_, is_it))
        neighbours.push_back(NeighbourOf(other, {}));
    }
    plans_[index].status = PlanOne(
        {binding.workload.key, binding.workload.labels, neighbours, binding.workload.indexed},
        plans_[index]);
  }

  // By its plan; before it has one, by where it runs.
  Neighbour NeighbourOf(const Resource& workload, const Plan& plan) const {
    Neighbour neighbour{workload.key.name, workload.labels};
    for (const Plan::Cluster& cluster : plan.clusters) {
      if (cluster.replicas > 0) neighbour.clusters.insert(cluster.name);
    }
    for (const auto& [name, model] : observations_.models) {
      if (plan.clusters.empty() && !workload.IsCustomWorkload() &&
          model->Current(KindOfWorkload(workload), workload.key) > 0)
        neighbour.clusters.insert(name);
    }
    return neighbour;
  }

  MemberModel* ModelOf(const Member& member) const {
    const auto found = observations_.models.find(member.name);
    return found != observations_.models.end() ? found->second.get() : nullptr;
  }

  bool IsEstimated(const Member& member) const {
    return ModelOf(member) != nullptr && member.estimated &&
           !observations_.capacity.contains(member.name) &&
           !observations_.lost.contains(member.name);
  }

  absl::StatusOr<ModelledWorkload> ModelWorkload(const PolicyBinding& binding,
                                                 const Member& member) const {
    const Resource& workload = binding.workload;
    ModelledWorkload modelled;
    if (binding.exists()) {
      const Hub& sources = binding.revision != nullptr ? *binding.revision : hub_;
      if (last_modelled_ != nullptr &&
          AreOverriddenAlike(*last_modelled_, member, sources.overrides))
        return modelled_by_member_.at(last_modelled_->name);
      BERTH_ASSIGN_OR_RETURN(modelled, ModelWorkloadFor(member, binding, hub_, problems_));
    }
    for (const auto& [name, model] : observations_.models) {
      const WorkloadPtr copy =
          binding.exists() ? nullptr : model->Find(KindOfWorkload(workload), workload.key);
      if (copy && (!modelled.workload || name == member.name))
        modelled.workload = std::make_shared<Workload>(*copy);
    }
    if (modelled.workload && modelled.workload->pod_template) return modelled;
    if (binding.exists()) {
      return Invalid("{}: {} {} has no spec.template", workload.location.ToString(), workload.kind,
                     workload.key.ToString());
    }
    return Invalid(
        "{}: counting the room in {} needs the pod template of {} {}; add its manifest to the "
        "input",
        workload.location.ToString(), member.name, workload.kind, workload.key.ToString());
  }

  absl::Status ReadCopy(const PolicyBinding& binding, const MemberModel& model,
                        ClusterInfo& info) const {
    const Resource& workload = binding.workload;
    if (workload.IsCustomWorkload()) {
      BERTH_ASSIGN_OR_RETURN(const ModelledWorkload modelled, ModelWorkload(binding, *info.member));
      info.current = model.Current(*modelled.custom);
      info.has_data = model.HasData(*modelled.custom);
    } else {
      info.current = model.Current(KindOfWorkload(workload), workload.key);
      info.has_data = model.HasData(KindOfWorkload(workload), workload.key);
    }
    info.has_data &= !binding.policy().propagation.move_without_data;
    return absl::OkStatus();
  }

  absl::StatusOr<ClusterInfo> InfoOf(const Member& member, const WorkloadInfo& workload_info,
                                     WorkloadPlan& result) {
    const PolicyBinding& binding = *result.binding;
    const Placement& placement = binding.policy().placement;
    MemberModel* model = ModelOf(member);
    ClusterInfo info{.member = &member, .lost = observations_.lost.contains(member.name)};
    if (model != nullptr) BERTH_RETURN_IF_ERROR(ReadCopy(binding, *model, info));
    if (const auto given = observations_.current.find(member.name);
        given != observations_.current.end())
      info.current = given->second;
    if (const auto given = observations_.capacity.find(member.name);
        given != observations_.capacity.end()) {
      info.capacity = given->second;
      info.why_full = [room = given->second] { return fmt::format("capacity is {}", room); };
    }
    if (!IsEstimated(member) || !WhyIneligible(placement, workload_info, member).empty())
      return info;
    // Count one more than it could be given, to tell whether room limits its share.
    const Share* share = placement.ShareOf(member);
    const int64_t enough = std::max(result.total, share != nullptr ? share->min : 0) + 1;
    // Retained counts may be far above the total.
    const bool whole = placement.strategy.strategy->NeedsWholeCapacity() ||
                       !placement.groups.empty() || binding.RetainsReplicas();
    const int64_t most = whole ? kMaxReplicas : std::min(enough, kMaxReplicas);
    BERTH_ASSIGN_OR_RETURN(const ModelledWorkload modelled, ModelWorkload(binding, member));
    BERTH_ASSIGN_OR_RETURN(const MemberModel::Estimate estimate,
                           model->EstimateCapacity(modelled, most,
                                                   whole ? MemberModel::Scoring::kSkipped
                                                         : MemberModel::Scoring::kSampled));
    info.capacity = estimate.capacity;
    info.why_full = [=, reason = estimate.reason] {
      if (!reason.empty()) return reason;
      auto again = model->EstimateCapacity(modelled, most, MemberModel::Scoring::kSampled);
      if (again.ok() && again->reason.empty())
        again = model->EstimateCapacity(modelled, most, MemberModel::Scoring::kFull);
      return again.ok() ? again->reason : Message(again.status());
    };
    if (placement.strategy.strategy->NeedsLoad()) info.load = model->Load(*modelled.workload);
    if (const Symbol& name = modelled.workload->pod_template->scheduler_name;
        !model->KnowsScheduler(name)) {
      result.note = fmt::format(
          "Berth does not know the scheduler {}, so room is counted by kube-scheduler's filters",
          Quoted(name.view()));
    }
    modelled_by_member_[member.name] = modelled;
    last_modelled_ = &member;
    return info;
  }

  absl::Status PlanOne(const WorkloadInfo& workload_info, WorkloadPlan& result) {
    const PolicyBinding& binding = *result.binding;
    const Policy& policy = binding.policy();
    const std::string location =
        fmt::format("{}: {}", policy.location.ToString(), policy.Describe());
    if (!policy.placement.total && !binding.exists()) {
      return Invalid("{}: it gives no count, and {} {} is not in the input; add its manifest",
                     location, binding.workload.kind, workload_info.key.ToString());
    }
    result.total = TotalOf(binding);
    modelled_by_member_.clear();
    last_modelled_ = nullptr;
    std::vector<ClusterInfo> clusters;
    clusters.reserve(hub_.members.size());
    for (const Member& member : hub_.members) {
      BERTH_ASSIGN_OR_RETURN(ClusterInfo info, InfoOf(member, workload_info, result));
      clusters.push_back(std::move(info));
    }
    BERTH_ASSIGN_OR_RETURN(
        result.plan, Within(location, observations_.divide(binding, workload_info, result.total,
                                                           std::move(clusters))));
    CountLostAsUnplaced(result.plan);
    return ++planned_ < bindings_.size() || observations_.more_follow ? Assume(result)
                                                                      : absl::OkStatus();
  }

  // Replicas that their data holds in a lost cluster run nowhere.
  void CountLostAsUnplaced(Plan& plan) const {
    for (Plan::Cluster& cluster : plan.clusters) {
      if (cluster.replicas == 0 || !observations_.lost.contains(cluster.name)) continue;
      plan.unplaced += std::exchange(cluster.replicas, 0);
      plan.phase = std::max(plan.phase, Phase::kPartialSchedule);
    }
  }

  absl::Status Assume(const WorkloadPlan& result) {
    for (const Plan::Cluster& cluster : result.plan.clusters) {
      if (!observations_.models.contains(cluster.name)) continue;
      const Member& member = *hub_.FindMember(cluster.name);
      if (!IsEstimated(member) || cluster.replicas + cluster.current == 0) continue;
      ModelledWorkload& modelled = modelled_by_member_[member.name];
      if (!modelled.workload) {
        BERTH_ASSIGN_OR_RETURN(modelled, ModelWorkload(*result.binding, member));
      }
      BERTH_RETURN_IF_ERROR(ModelOf(member)->Assume(modelled, cluster.replicas));
    }
    return absl::OkStatus();
  }

  const Hub& hub_;
  const std::span<const PolicyBinding> bindings_;
  Observations& observations_;
  Problems& problems_;
  std::vector<WorkloadPlan> plans_;
  std::map<Symbol, ModelledWorkload> modelled_by_member_;  // Of the workload in hand, by member.
  const Member* last_modelled_ = nullptr;
  size_t planned_ = 0;
};

}  // namespace

absl::StatusOr<Plan> AllocateFromPolicy(const PolicyBinding& binding,
                                        const WorkloadInfo& workload_info, int64_t total,
                                        std::vector<ClusterInfo> clusters) {
  return Allocate(binding.policy().placement, workload_info, total, std::move(clusters));
}

std::vector<WorkloadPlan> PlanWorkloads(const Hub& hub, std::span<const PolicyBinding> bindings,
                                        Observations& observations, Problems& problems) {
  return Planner(hub, bindings, observations, problems).Run();
}

absl::StatusOr<std::vector<WorkloadPlan>> PlanWorkloadsOrFail(
    const Hub& hub, std::span<const PolicyBinding> bindings, Observations& observations,
    Problems& problems) {
  std::vector<WorkloadPlan> plans = PlanWorkloads(hub, bindings, observations, problems);
  for (const WorkloadPlan& each : plans) BERTH_RETURN_IF_ERROR(each.status);
  return plans;
}

}  // namespace berth::federation
