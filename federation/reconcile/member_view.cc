#include "federation/reconcile/member_view.h"

#include <set>

#include "federation/planner/claims.h"
#include "federation/reconcile/conditions.h"
#include "kube/model/describe.h"

namespace berth::federation {

namespace {

bool HasTaint(const Node& node, std::string_view key) {
  return std::ranges::any_of(node.taints, [&](const Taint& taint) { return taint.key == key; });
}

void CountWorkers(const ClusterState& cluster, absl::Time now, NodeSummary& node_summary) {
  constexpr absl::Duration kStartUp = absl::Minutes(10);
  const auto is_worker = [](const NodeInfo* node) {
    return !HasTaint(node->node(), names::kControlPlane.view());
  };
  const bool has_workers = std::ranges::any_of(cluster.nodes(), is_worker);
  for (const NodeInfo* info : cluster.nodes()) {
    if (has_workers && !is_worker(info)) continue;
    const Node& node = info->node();
    const bool unreachable = HasTaint(node, names::kUnreachable.view());
    const bool down =
        node.not_ready || unreachable || HasTaint(node, "node.kubernetes.io/not-ready");
    ++node_summary.workers;
    node_summary.workers_down += down ? 1 : 0;
    node_summary.workers_starting += down && !unreachable && now - node.created < kStartUp ? 1 : 0;
  }
}

std::shared_ptr<Workload> DecodeWorkload(const ObjectId& id, std::string_view json) {
  thread_local Document document;
  return std::static_pointer_cast<Workload>(
      DecodeObject(*FindApiKind("", id.kind.view()), *document.Parse(json)));
}

}  // namespace

NodeSummary NodeSummary::Of(const ClusterState& cluster, absl::Time now) {
  NodeSummary node_summary{.nodes = std::ssize(cluster.nodes())};
  CountWorkers(cluster, now, node_summary);
  std::set<Symbol> regions;
  std::set<Symbol> zones;
  for (const NodeInfo* node : cluster.nodes()) {
    if (const Symbol& region = node->labels()[names::kRegion]; !region.empty())
      regions.insert(region);
    if (const Symbol& zone = node->labels()[names::kZone]; !zone.empty()) zones.insert(zone);
    if (node->node().unschedulable) continue;
    node_summary.allocatable.Add(node->allocatable());
    node->allocatable().ForEach([&](const Symbol& resource, int64_t) {
      int64_t& sum = node_summary.free.Slot(resource);
      sum = SaturatingAdd(sum, std::max<int64_t>(node->Free(resource), 0));
    });
  }
  if (regions.size() == 1) node_summary.region = *regions.begin();
  node_summary.zones.assign(zones.begin(), zones.end());
  return node_summary;
}

MemberView::MemberView(const Unstructured& cluster, const Profiles& profiles, absl::Time now)
    : registered(cluster.created),
      first_seen(now),
      failover_timer(IsTrue(Json::parse(cluster.status), "FailedOver")),
      cache(std::make_shared<OfflineCluster>(ForEstimates(profiles), now)) {}

bool MemberView::Describe(const Unstructured& cluster) {
  // Region and zone labels come from its status. Use what we are about to write there.
  Json object = Json::parse(cluster.content);
  const Json status = Json::parse(cluster.status);
  Json& place = object["status"] = Json::object();
  for (const char* key : {"region", "zones"}) {
    if (!node_summary && status.contains(key)) place[key] = status[key];
  }
  if (node_summary && !node_summary->region.empty()) place["region"] = node_summary->region.view();
  for (const Symbol& zone : node_summary ? node_summary->zones : std::span<const Symbol>())
    place["zones"].push_back(zone.view());
  std::string json = Dump(object);
  if (json == described_) return false;
  described_ = std::move(json);

  Document parser;
  const auto document = InputObject::FromServer("KubeFedCluster", "", *parser.Parse(described_));
  Problems for_lint;
  member = Member::Read(LintField(*document, for_lint));
  unjoining = cluster.deleting;
  return true;
}

void MemberView::CheckNodes() {
  if (!IsSynced() || node_summary->workers == 0 ||
      node_summary->workers_down < node_summary->workers)
    return;
  // An autoscaler's first node is not ready for a while.
  const bool autoscaled = !member.headroom.empty() || !member.estimated;
  if (autoscaled && node_summary->workers_starting > 0) return;
  probe.sync = Probe::SyncState::kUnreachable;
  probe.nodes_down = true;
  probe.error = fmt::format("its API server answers, but 0 of {} are Ready",
                            Count(node_summary->workers, "worker node"));
}

WorkloadPtr MemberView::FindCachedWorkload(const ObjectId& workload) const {
  if (!workload.IsWorkload()) return nullptr;
  return std::static_pointer_cast<const Workload>(
      cache->cluster().Get(FindApiKind("", workload.kind.view())->kind, workload.key));
}

WorkloadPtr MemberView::FindAdoptable(const ObjectId& workload) const {
  WorkloadPtr found = store.Find(workload) ? nullptr : FindCachedWorkload(workload);
  return found && !found->labels.Has(Symbol(kHubLabel)) && found->owner.empty() ? found : nullptr;
}

bool MemberView::HasData(const ObjectId& workload) const {
  const UnstructuredPtr copy = store.Find(workload);
  if (!copy) return false;
  if (!copy->unreadable.empty()) return true;
  const ClusterState& cluster = cache->cluster();
  WorkloadPtr known = copy->custom ? copy->custom->largest : FindCachedWorkload(workload);
  // `cache` may lag behind `store`.
  if (workload.IsWorkload() && (!known || known->version != copy->version))
    known = DecodeWorkload(workload, copy->content);
  // Nothing says what a custom resource keeps.
  if (!known) return FindHubKind(workload.kind.view()) == nullptr;
  return IsSynced() && CanList("persistentvolumeclaims") ? HasBoundClaim(*known, cluster)
                                                         : NamesClaims(*known);
}

void MemberView::Assume(const DesiredObject& workload, int64_t replicas, absl::Time now) {
  if (!workload.id.IsWorkload()) return;
  std::shared_ptr<Workload> sent = DecodeWorkload(workload.id, workload.json);
  if (sent->kind != Kind::kJob) sent->replicas = static_cast<int32_t>(replicas);
  assumed[workload.id] = {std::move(sent), now};
}

absl::StatusOr<std::unique_ptr<MemberModel>> MemberView::OpenModel(absl::Time now) {
  constexpr absl::Duration kMaxLag = absl::Seconds(10);
  cache->cluster().SetTime(now);
  std::erase_if(assumed, [&](const auto& entry) {
    const auto& [sent, at] = entry.second;
    const ObjectPtr seen = cache->cluster().Get(sent->kind, sent->key);
    return store.LastFailure(entry.first) != nullptr ||
           (seen && static_cast<const Workload&>(*seen).replicas >= sent->replicas) ||
           (now - at > kMaxLag && !store.IsWriting(entry.first));
  });
  cache->FindObjectsToSchedule();
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<MemberModel> model, MemberModel::Open(cache, member));
  for (const auto& [id, assumption] : assumed) {
    const Workload& sent = *assumption.first;
    BERTH_RETURN_IF_ERROR(model->Assume({std::make_shared<Workload>(sent)}, sent.replicas));
  }
  return model;
}

}  // namespace berth::federation
