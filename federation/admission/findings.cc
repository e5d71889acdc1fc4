#include "federation/admission/findings.h"

#include <algorithm>

#include "federation/lint/lint.h"
#include "federation/policy/hub_fields.h"

namespace berth::federation {
namespace {

bool IsSecret(const InputObject& object) {
  const Field kind = object.document["kind"];
  return kind.IsString() && kind.String() == "Secret";
}

// Whether a workload that is created later, or a cluster that joins later, could mend it.
bool DependsOnOrder(const Problem& problem, const Hub& hub) {
  if (problem.rule == "unknown-target") return !problem.misspelt;
  if (problem.rule == "maximums-below-total") {
    const auto is_open = [](const Share& share) { return share.clusters.names.empty(); };
    return std::ranges::any_of(hub.policies, [&](const Policy& policy) {
      return policy.location.file == problem.location.file &&
             std::ranges::any_of(policy.placement.shares, is_open);
    });
  }
  return problem.rule == "unknown-cluster" || problem.rule == "selector-matches-none";
}

// Most workloads are no policy's, and the API server has checked their fields already.
bool IsNoise(const Problem& problem, const Problems& all) {
  const auto is_unselected = [&](const Problem& other) {
    return other.rule == "no-policy" && other.location.file == problem.location.file;
  };
  if (problem.rule == "gate")
    return problem.severity == Severity::kWarning;  // For lack of a target.
  return problem.rule == "no-policy" ||
         (problem.rule == "invalid-value" && std::ranges::any_of(all, is_unselected));
}

bool RunsOnHub(const Resource& workload) {
  return workload.path.empty() && workload.replicas > 0 &&
         HasStatusOfController(workload.document->document.root());
}

// Checks that lint cannot make, since its files need not be the whole hub.
void CheckTargets(const Hub& hub, Problems& problems) {
  // If the namespace has any workload, lint has already reported a missing target.
  const bool no_workloads = std::ranges::none_of(hub.resources, &Resource::IsWorkload);
  for (const PolicyBinding& binding : BindPolicies(hub)) {
    const Resource& workload = binding.workload;
    if (binding.policy().key.ns.empty() && !binding.exists()) continue;
    const std::string name = fmt::format("{} {}", workload.kind, workload.key.ToString());
    if (no_workloads) {
      for (const Policy* policy : binding.policies) {
        problems.push_back({policy->location, "unknown-target", Severity::kWarning,
                            name + " does not exist; nothing runs until it is created"});
      }
    } else if (binding.exists() && RunsOnHub(workload)) {
      problems.push_back(
          {workload.location, "runs-on-hub", Severity::kWarning,
           fmt::format("its pods run on the hub too; set {} to 0, and put the count in {}",
                       workload.kind == "Job" ? "parallelism" : "replicas",
                       binding.policy().Describe())});
    }
  }
}

Problems LintWith(const std::shared_ptr<const InputObject>& object, InputObjects documents,
                  const Symbol& ns, const Gate& gate) {
  if (object) documents.push_back(object);
  const Hub hub = Hub::Read(documents, ns);
  Observations none;
  const Problems all = Lint(hub, gate, none);
  Problems problems;
  for (Problem problem : all) {
    if (IsNoise(problem, all)) continue;
    // Precedence settles which is in force, and a rename needs both for a moment.
    if (DependsOnOrder(problem, hub) || problem.rule == "two-policies")
      problem.severity = Severity::kWarning;
    problems.push_back(std::move(problem));
  }
  CheckTargets(hub, problems);
  return problems;
}

// A warning may list what exists, so its words change with edits that have nothing to do with it.
bool IsSameProblem(const Problem& a, const Problem& b) {
  return a.location == b.location && a.rule == b.rule && a.severity == b.severity &&
         (a.severity == Severity::kWarning || a.message == b.message);
}

}  // namespace

Problems FindingsOf(const Edit& edit, InputObjects hub, const Gate& gate) {
  // Without Secrets: even whether an override's `test` passes on one would tell of its value.
  std::erase_if(hub, [&](const auto& document) {
    return document->file == edit.after->file || IsSecret(*document);
  });
  Problems problems = LintWith(edit.after, hub, edit.ns, gate);
  const auto is_elsewhere = [&](const Problem& problem) {
    return problem.location.file != edit.after->file;
  };
  if (std::ranges::none_of(problems, is_elsewhere)) return problems;
  const Problems before = LintWith(edit.before, std::move(hub), edit.ns, gate);
  std::erase_if(problems, [&](const Problem& problem) {
    return is_elsewhere(problem) && std::ranges::any_of(before, [&](const Problem& old) {
             return IsSameProblem(problem, old);
           });
  });
  return problems;
}

}  // namespace berth::federation
