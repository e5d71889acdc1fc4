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
    return !HasTaint(node->node(), "node-role.kubernetes.io/control-plane");
  };
  const bool has_workers = std::ranges::any_of(cluster.nodes(), is_worker);
  for (const NodeInfo* info : cluster.nodes()) {
    if (has_workers && !is_worker(info)) continue;
    const Node& node = info->node();
    const bool unreachable = HasTaint(node, "node.kubernetes.io/unreachable");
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

MemberView::MemberView(const Stored& cluster, const Profiles& profiles, absl::Time now)
    : registered(cluster.created),
      first_met(now),
      failover_timer(IsTrue(Json::parse(cluster.status), "FailedOver")),
      world(std::make_shared<OfflineCluster>(profiles, now)) {}

bool MemberView::Describe(const Stored& cluster) {
  // Its status gives it labels, and is ours to write, so what we would write is what counts.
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
  member = Member::Read(Cursor(*document, for_lint));
  leaving = cluster.deleting;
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

WorkloadPtr MemberView::FindInWorld(const ObjectId& workload) const {
  return std::static_pointer_cast<const Workload>(
      world->cluster().Get(FindApiKind("", workload.kind.view())->kind, workload.key));
}

WorkloadPtr MemberView::FindAdoptable(const ObjectId& workload) const {
  WorkloadPtr found = store.Find(workload) ? nullptr : FindInWorld(workload);
  return found && !found->labels.Has(Symbol(kHubLabel)) && found->owner.empty() ? found : nullptr;
}

bool MemberView::HasData(const ObjectId& workload) const {
  const StoredPtr copy = store.Find(workload);
  if (!copy) return false;
  if (!copy->unreadable.empty()) return true;
  const ClusterState& cluster = world->cluster();
  // The world's watch may be behind the store's.
  WorkloadPtr known = FindInWorld(workload);
  if (!known || known->version != copy->version) known = DecodeWorkload(workload, copy->content);
  return IsSynced() && CanList("persistentvolumeclaims") ? HasBoundClaim(*known, cluster)
                                                         : NamesClaims(*known);
}

void MemberView::Promise(const DesiredObject& workload, int64_t replicas, absl::Time now) {
  std::shared_ptr<Workload> sent = DecodeWorkload(workload.id, workload.json);
  if (sent->kind != Kind::kJob) sent->replicas = static_cast<int32_t>(replicas);
  promised[workload.id] = {std::move(sent), now};
}

absl::StatusOr<std::unique_ptr<MemberModel>> MemberView::OpenModel(absl::Time now) {
  constexpr absl::Duration kLongestLag = absl::Seconds(10);
  world->cluster().SetTime(now);
  std::erase_if(promised, [&](const auto& entry) {
    const auto& [sent, at] = entry.second;
    const ObjectPtr seen = world->cluster().Get(sent->kind, sent->key);
    return store.FaultAt(entry.first) != nullptr ||
           (seen && static_cast<const Workload&>(*seen).replicas >= sent->replicas) ||
           (now - at > kLongestLag && !store.IsWriting(entry.first));
  });
  world->FindObjectsToSchedule();
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<MemberModel> model, MemberModel::Open(world, member));
  for (const auto& [id, promise] : promised) {
    const Workload& sent = *promise.first;
    BERTH_RETURN_IF_ERROR(model->Keep({std::make_shared<Workload>(sent)}, sent.replicas));
  }
  return model;
}

}  // namespace berth::federation
