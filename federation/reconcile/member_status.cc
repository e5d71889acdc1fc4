#include "federation/reconcile/member_status.h"

#include "base/text.h"
#include "federation/reconcile/conditions.h"
#include "federation/reconcile/desired_object.h"
#include "kube/model/describe.h"

namespace berth::federation {
namespace {

void SetFigures(const MemberView& view, Json& status) {
  const NodeSummary& node_summary = *view.node_summary;
  for (const char* key : {"region", "zones", "allocatable", "free"}) status.erase(key);
  status["kubernetesVersion"] = view.probe.version;
  status["nodes"] = node_summary.nodes;
  if (!node_summary.region.empty()) status["region"] = node_summary.region.view();
  for (const Symbol& zone : node_summary.zones) status["zones"].push_back(zone.view());
  node_summary.allocatable.ForEach([&](const Symbol& resource, int64_t amount) {
    status["allocatable"][resource.str()] = FormatAmount(resource, amount);
    status["free"][resource.str()] = FormatAmount(resource, node_summary.free[resource]);
  });
}

// An absent label is recorded as empty, to distinguish a new label from a newly protected one.
std::vector<Notice> SetProtectedLabels(const Member& member, std::span<const Symbol> keys,
                                       Json& status, std::vector<Symbol>& changed) {
  const Json before = status.value("protectedLabels", Json::object());
  status.erase("protectedLabels");
  std::vector<Notice> notices;
  for (const Symbol& key : keys) {
    const std::string value = member.labels[key].str();
    status["protectedLabels"][key.str()] = value;
    const std::string was = before.value(key.str(), value);
    if (was == value) continue;
    changed.push_back(key);
    notices.push_back(
        {"ProtectedLabelChanged", fmt::format("the protected label {} changed from {} to {}", key,
                                              Quoted(was), Quoted(value))});
  }
  return notices;
}

Condition ReadinessOf(const MemberView& view) {
  const Probe& probe = view.probe;
  if (!view.IsSynced())
    return {"Ready", false, probe.nodes_down ? "NodesNotReady" : "ClusterNotReachable",
            probe.error};
  return {"Ready", true, "ClusterReady",
          probe.unlisted.empty() ? "it answers, and its data is current"
                                 : fmt::format("it answers, but {} cannot be listed",
                                               fmt::join(probe.unlisted, ", "))};
}

Condition FailoverOf(const MemberView& view) {
  if (!view.failover_timer.failed_over())
    return {"FailedOver", false, "InService", "it takes replicas"};
  if (view.IsSynced())
    return {"FailedOver", true, "Recovering", "replicas return after --failback-after of health"};
  return {"FailedOver", true, "Unreachable", "its replicas run elsewhere, where they may"};
}

void SetObserved(const MemberView& view, const MemberFindings& findings, Json& status) {
  if (view.IsSynced() || view.probe.nodes_down) SetFigures(view, status);
  if (findings.further_kinds) status["kinds"] = *findings.further_kinds;
}

}  // namespace

std::optional<MemberStatus> StatusOfMember(const ObjectId& id, const Unstructured& cluster,
                                           const MemberView& view, const MemberFindings& findings,
                                           std::span<const Symbol> protected_labels,
                                           absl::Time now) {
  if (view.probe.sync == Probe::SyncState::kSyncing) return std::nullopt;
  const Json before = cluster.status == "null" ? Json::object() : Json::parse(cluster.status);
  Json status = before;
  SetObserved(view, findings, status);
  const bool turned = IsTrue(before, "Ready") != view.IsSynced();
  if ((turned || !IsSemanticallyEqual(status, before)) &&
      view.probe.confirmed_at != absl::InfinitePast())
    status["observedAt"] = Timestamp(view.IsSynced() ? now : view.probe.confirmed_at);

  MemberStatus result;
  const std::vector<Notice> changes =
      SetProtectedLabels(view.member, protected_labels, status, result.changed_labels);
  const Condition ready = ReadinessOf(view);
  const Condition failover = FailoverOf(view);
  Json& conditions = status["conditions"] = Json::array();
  const auto add = [&](const Condition& condition) {
    conditions.push_back(condition.ToJson(before, cluster.generation, now));
  };
  add(ready);
  add(failover);
  if (findings.drain) add(*findings.drain);
  const Json* orphans_before = FindCondition(before, "Orphans");
  const bool has_orphans = findings.orphans && !findings.orphans->empty();
  if (has_orphans) add({"Orphans", true, "Orphaned", ListSome(*findings.orphans)});
  if (!findings.orphans && orphans_before != nullptr) conditions.push_back(*orphans_before);
  if (IsSemanticallyEqual(status, before) && status.value("protectedLabels", Json()).size() ==
                                                 before.value("protectedLabels", Json()).size())
    return std::nullopt;

  result.write = StatusWrite(id, cluster, status);
  const auto tell = [&](bool is_bad, const Notice& notice) {
    result.write.events.push_back(
        EventAbout(id, cluster, is_bad ? EventType::kWarning : EventType::kNormal, notice, now));
  };
  for (const Notice& change : changes) tell(true, change);
  if (turned) tell(!ready.holds, {ready.reason, ready.message});
  if (IsTrue(before, "FailedOver") != failover.holds)
    tell(failover.holds, {failover.holds ? "FailedOver" : "FailedBack", failover.message});
  if (has_orphans && orphans_before == nullptr)
    tell(true, {"Orphaned", "left as they are: " + ListSome(*findings.orphans)});
  return result;
}

}  // namespace berth::federation
