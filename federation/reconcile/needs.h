#pragma once

#include <set>
#include <string>
#include <vector>

#include "federation/reconcile/workload_state.h"

// What keeps a ConfigMap, a Service or any other dependency in a member: a workload's copy lists it
// under kNeedsKey, or a pod there names it.
namespace berth::federation {

// Those that a copy, or a pod that WithDependencyDecoding decoded, lists.
std::set<ObjectId> ListedDependencies(const Object& object);
// The value of kNeedsKey.
std::string DescribeNeeds(const std::set<ObjectId>& needs);
// Those that a workload's pod template names, or an object of any other kind.
std::set<ObjectId> NamedByTemplate(const Symbol& ns, std::string_view json);

// The kind Pod, whose watch notes in each pod what it names.
ApiKind WithDependencyDecoding(ApiKind pods);

// What `copy` lists and `manifests` lack, but that must stay: nothing shows that a user deleted
// it, or took it out of the template. `hub_is_same_or_newer` is as in RemovalVerdict.
std::vector<Orphan> OrphanedDependencies(const WorkloadState& workload,
                                         const MemberManifests& manifests, const Unstructured& copy,
                                         bool hub_is_same_or_newer, const MemberView& view,
                                         const ReconcileContext& context);

// Maps each object that the namespace's pods refer to, to whether one of those pods will stay.
std::map<ObjectId, bool> NamedByPods(const Symbol& ns, const ClusterState& cluster);

}  // namespace berth::federation
