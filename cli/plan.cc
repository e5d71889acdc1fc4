#include "cli/command.h"
#include "cli/live_plan.h"
#include "cli/render.h"
#include "cli/report/federation.h"
#include "cli/terminal.h"
#include "federation/lint/kinds.h"

namespace berth::cli {
namespace {

struct PlanFlags {
  InputFlags input;
  MemberFlags members;
  std::string render;
  std::string output;
};

using federation::RenderedObject;

std::vector<report::ObjectsPlan> PlanObjects(const federation::Hub& hub,
                                             std::span<const federation::PolicyBinding> bindings,
                                             std::span<const federation::WorkloadPlan> workloads,
                                             const std::set<Symbol>& lost) {
  std::vector<federation::ClusterInfo> clusters;
  clusters.reserve(hub.members.size());
  for (const federation::Member& member : hub.members)
    clusters.push_back({.member = &member, .lost = lost.contains(member.name)});
  std::vector<report::ObjectsPlan> plans;
  for (const federation::ObjectBinding& objects : BindObjects(hub, bindings)) {
    std::set<Symbol> with_replicas;
    for (const federation::WorkloadPlan& each : workloads) {
      if (&each.binding->policy() != objects.policy || each.binding->workload.key.ns != objects.ns)
        continue;
      for (const federation::Plan::Cluster& cluster : each.plan.clusters) {
        if (cluster.replicas > 0) with_replicas.insert(cluster.name);
      }
    }
    plans.push_back({objects, ClustersOfObjects(objects, clusters, std::move(with_replicas))});
  }
  return plans;
}

// Render even without --render, so that an override that fails is reported.
absl::Status RenderPlans(const HubPlans& plans, const federation::Hub& whole_hub, bool is_written,
                         std::vector<RenderedObject>& rendered, federation::Problems& problems) {
  const federation::Hub& hub = *plans.hub;
  const bool renders = is_written || !hub.overrides.empty();
  for (const auto& [binding, total, plan, status, note] : plans.workloads) {
    const federation::Resource& workload = binding->workload;
    if (binding->policies.size() > 1) {
      Warn(fmt::format("{} policies select {}; {} is used", binding->policies.size(),
                       workload.key.ToString(), binding->policy().Describe()));
    }
    if (!binding->exists() && is_written)
      return Invalid("--render needs the manifest of {}; add it to the input", workload.Describe());
    if (!binding->exists() || !renders) continue;
    BERTH_ASSIGN_OR_RETURN(auto more, RenderObjects(*binding, plan, hub, problems));
    std::ranges::move(more, std::back_inserter(rendered));
  }
  for (const auto& [binding, clusters] :
       renders ? plans.objects : std::span<const report::ObjectsPlan>()) {
    BERTH_RETURN_IF_ERROR(CheckOverridesExist(*binding.policy, hub));
    for (const federation::Resource* object : binding.objects) rendered.push_back({{}, object});
    for (const Symbol& name : clusters) {
      const federation::Member* member = whole_hub.FindMember(name);
      if (member == nullptr) return Invalid("cluster {} has just joined; run this again", name);
      BERTH_ASSIGN_OR_RETURN(auto more, RenderObjects(binding, *member, hub, problems));
      std::ranges::move(more, std::back_inserter(rendered));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Answer> ShowPlans(std::span<const HubPlans> all, const federation::Hub& hub,
                                 federation::Problems problems, const PlanFlags& flags) {
  HubPlans shown;
  std::vector<RenderedObject> rendered;
  bool whole = hub.unreadable.empty();
  for (const HubPlans& plans : all) {
    BERTH_RETURN_IF_ERROR(RenderPlans(plans, hub, !flags.render.empty(), rendered, problems));
    std::vector<federation::ObjectBinding> bindings;
    for (const report::ObjectsPlan& each : plans.objects) {
      bindings.push_back(each.binding);
      whole &= !each.clusters.empty();
    }
    federation::Problems unsent;
    LintKinds(*plans.hub, bindings, unsent);
    whole &= std::ranges::count(unsent, federation::Severity::kError,
                                &federation::Problem::severity) == 0;
    std::ranges::move(unsent, std::back_inserter(problems));
    std::ranges::copy(plans.workloads, std::back_inserter(shown.workloads));
    std::ranges::copy(plans.objects, std::back_inserter(shown.objects));
  }
  BERTH_RETURN_IF_ERROR(ReportProblems(std::move(problems)));
  if (shown.workloads.empty() && shown.objects.empty() && hub.unreadable.empty())
    return Invalid(
        "no policy in the input selects a workload, or any other object; `berth lint` says more");
  if (!flags.render.empty()) BERTH_RETURN_IF_ERROR(WriteRendered(flags.render, rendered, hub));
  if (flags.output == "json") {
    Print(report::Json(shown.workloads, shown.objects) + '\n');
  } else {
    const bool both = !shown.workloads.empty() && !shown.objects.empty();
    Print(report::Text(shown.workloads) + (both ? "\n" : "") + report::Text(shown.objects));
  }
  const auto scheduled = [](const federation::WorkloadPlan& each) {
    return each.plan.phase == federation::Phase::kScheduled;
  };
  return whole && std::ranges::all_of(shown.workloads, scheduled) ? Answer::kYes : Answer::kNo;
}

absl::StatusOr<Answer> RunPlan(const PlanFlags& flags) {
  BERTH_ASSIGN_OR_RETURN(federation::Hub hub, LoadHub(flags.input, flags.members.config));
  BERTH_RETURN_IF_ERROR(ReportProblems(hub.problems));
  BERTH_ASSIGN_OR_RETURN(const LivePlans live, PlanAsController(flags.input, flags.members, hub));
  if (live.preview) return ShowPlans(live.plans, hub, {}, flags);

  std::vector<federation::PolicyBinding> bindings = BindPolicies(hub);
  std::erase_if(bindings, [&](const federation::PolicyBinding& binding) {
    return !binding.exists() && std::ranges::any_of(hub.unreadable, [&](const auto& object) {
      return object.kind == binding.workload.kind && object.key == binding.workload.key;
    });
  });
  BERTH_ASSIGN_OR_RETURN(federation::Observations observations, Observe(flags.members, hub));
  federation::Problems problems;
  HubPlans plans{&hub};
  BERTH_ASSIGN_OR_RETURN(plans.workloads,
                         PlanWorkloadsOrFail(hub, bindings, observations, problems));
  plans.objects = PlanObjects(hub, bindings, plans.workloads, observations.lost);
  return ShowPlans({&plans, 1}, hub, std::move(problems), flags);
}

}  // namespace

Command AddPlan(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand("plan", "Divide workloads' replicas among clusters");
  app.footer(
      "On a live hub it reads the members too, and decides as the controller would. Exits with 1\n"
      "if a phase is not Scheduled.\n\n"
      "Examples:\n"
      "  berth plan -f policy.yaml --capacity east=5,west=3\n"
      "  berth plan -f hub/ --cluster east=east.json --cluster west=west.json --render out/\n"
      "  berth plan -f hub/ --lose-cluster east");
  const auto flags = std::make_shared<PlanFlags>();
  flags->input.AddTo(app);
  flags->members.AddTo(app);
  app.add_option("--render", flags->render, "Writes each cluster's manifests into this folder")
      ->type_name("DIR")
      ->check(NotEmpty);
  AddOutputFlag(app, flags->output, {"json"});
  return {&app, [flags] { return RunPlan(*flags); }};
}

}  // namespace berth::cli
