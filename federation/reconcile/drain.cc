#include "federation/reconcile/drain.h"

#include <algorithm>

namespace berth::federation {
namespace {

// What is left in a member, each as "KIND NAMESPACE/NAME (why)".
struct RemainingWorkloads {
  std::vector<std::string> moving;
  std::vector<std::string> blocked;
  std::vector<std::string> duplicated;

  void Add(const ObjectId& id, const WorkloadState* workload, const MemberView& view) {
    const Symbol& name = view.member.name;
    const auto add = [&](std::vector<std::string>& to, std::string_view why) {
      to.push_back(fmt::format("{} ({})", id.ToString(), why));
    };
    const auto is_it = [&](const Orphan& orphan) {
      return orphan.cluster == name && orphan.id == id;
    };
    if (workload == nullptr || std::ranges::any_of(workload->orphans, is_it)) {
      add(blocked, "it is orphaned");
    } else if (workload->IsInvalid()) {
      add(blocked, "its policy is invalid");
    } else if (workload->IsJob()) {
      add(moving, "a Job has to finish");
    } else if (workload->placement().RunsEverywhere()) {
      duplicated.push_back(id.ToString());
    } else if (!workload->propagation().move_without_data && view.HasData(id)) {
      add(blocked, "its data holds it");
    } else if (workload->status.phase == "NoSchedule") {
      add(blocked, "no other cluster can take it");
    } else {
      add(moving, workload->status.phase == "Scheduled" ? "its replacements are not ready yet"
                                                        : "the others lack room for it");
    }
  }
};

}  // namespace

Condition DrainOf(const MemberView& view, const std::map<Symbol, NamespaceState>& namespaces) {
  if (!view.IsWritable()) return {"Drained", false, "Moving", "the member is not ready"};
  if (!view.CanList("jobs.batch")) return {"Drained", false, "Moving", "its Jobs cannot be listed"};
  RemainingWorkloads remaining;
  for (const auto& [id, copy] : view.store.objects()) {
    if ((!id.IsWorkload() && copy->custom_count_path.empty()) || copy->replicas == 0 ||
        !copy->job_result.empty())
      continue;
    const auto state = namespaces.find(id.key.ns);
    const bool placed = state != namespaces.end() && state->second.workloads.contains(id);
    remaining.Add(id, placed ? &state->second.workloads.at(id) : nullptr, view);
  }
  const bool moving = !remaining.moving.empty();
  std::ranges::move(remaining.moving, std::back_inserter(remaining.blocked));
  if (!remaining.blocked.empty())
    return {"Drained", false, moving ? "Moving" : "Blocked", ListSome(remaining.blocked)};
  return {"Drained", true, "Drained",
          remaining.duplicated.empty()
              ? "nothing is left"
              : "what runs in every cluster is left: " + ListSome(remaining.duplicated)};
}

bool MayLeave(const MemberView& view) {
  return view.timed_out ||
         (view.IsWritable() && std::ranges::all_of(view.store.objects(), [](const auto& entry) {
            return entry.first.IsClaim() || entry.first.kind == "Namespace";
          }));
}

}  // namespace berth::federation
