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

void CountWorkers(const ClusterState& cluster, absl::Time now, Census& census) {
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
    ++census.workers;
    census.workers_down += down ? 1 : 0;
    census.workers_starting += down && !unreachable && now - node.created < kStartUp ? 1 : 0;
  }
}

std::shared_ptr<Workload> DecodeWorkload(const ObjectId& id, std::string_view json) {
  thread_local JsonDocument document;
  return std::static_pointer_cast<Workload>(
      DecodeObject(*FindApiKind("", id.kind.view()), *document.Parse(json)));
}

}  // namespace

Census Census::Of(const ClusterState& cluster, absl::Time now) {
  Census census{.nodes = std::ssize(cluster.nodes())};
  CountWorkers(cluster, now, census);
  std::set<Symbol> regions;
  std::set<Symbol> zones;
  for (const NodeInfo* node : cluster.nodes()) {
    if (const Symbol& region = node->labels()[names::kRegion]; !region.empty())
      regions.insert(region);
    if (const Symbol& zone = node->labels()[names::kZone]; !zone.empty()) zones.insert(zone);
    if (node->node().unschedulable) continue;
    census.allocatable.Add(node->allocatable());
    node->allocatable().ForEach([&](const Symbol& resource, int64_t) {
      int64_t& sum = census.free.Slot(resource);
      sum = SaturatingAdd(sum, std::max<int64_t>(node->Free(resource), 0));
    });
  }
  if (regions.size() == 1) census.region = *regions.begin();
  census.zones.assign(zones.begin(), zones.end());
  return census;
}

MemberView::MemberView(const Stored& cluster, const Profiles& profiles, absl::Time now)
    : registered(cluster.created),
      first_met(now),
      health(IsTrue(Json::parse(cluster.status), "FailedOver")),
      world(std::make_shared<OfflineCluster>(profiles, now)) {}

bool MemberView::Describe(const Stored& cluster) {
  // Its status gives it labels, and is ours to write, so what we would write is what counts.
  Json object = Json::parse(cluster.content);
  const Json status = Json::parse(cluster.status);
  Json& place = object["status"] = Json::object();
  for (const char* key : {"region", "zones"}) {
    if (!census && status.contains(key)) place[key] = status[key];
  }
  if (census && !census->region.empty()) place["region"] = census->region.view();
  for (const Symbol& zone : census ? census->zones : std::span<const Symbol>())
    place["zones"].push_back(zone.view());
  std::string json = Dump(object);
  if (json == described_) return false;
  described_ = std::move(json);

  JsonDocument parser;
  const auto document = Document::FromJson("KubeFedCluster", "", *parser.Parse(described_));
  Problems for_lint;
  member = Member::Read(Cursor(*document, for_lint));
  leaving = cluster.deleting;
  return true;
}

void MemberView::CheckNodes() {
  if (!InSight() || census->workers == 0 || census->workers_down < census->workers) return;
  // An autoscaler's first node is not ready for a while.
  const bool autoscaled = !member.headroom.empty() || !member.estimated;
  if (autoscaled && census->workers_starting > 0) return;
  probe.sight = Probe::Sight::kNone;
  probe.nodes_down = true;
  probe.error = fmt::format("its API server answers, but 0 of {} are Ready",
                            Count(census->workers, "worker node"));
}

bool MemberView::HasData(const ObjectId& workload) const {
  const StoredPtr copy = store.Find(workload);
  if (!copy) return false;
  if (!copy->unreadable.empty()) return true;
  const ClusterState& cluster = world->cluster();
  // The world's watch may be behind the store's.
  auto known = std::static_pointer_cast<const Workload>(
      cluster.Get(FindApiKind("", workload.kind.view())->kind, workload.key));
  if (!known || known->version != copy->version) known = DecodeWorkload(workload, copy->content);
  return InSight() && CanList("persistentvolumeclaims") ? HasBoundClaim(*known, cluster)
                                                        : NamesClaims(*known);
}

void MemberView::Promise(const Cargo& workload, int64_t replicas, absl::Time now) {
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
  ASSIGN_OR_RETURN(std::unique_ptr<MemberModel> model, MemberModel::Open(world, member));
  for (const auto& [id, promise] : promised) {
    const Workload& sent = *promise.first;
    RETURN_IF_ERROR(model->Keep({std::make_shared<Workload>(sent)}, sent.replicas));
  }
  return model;
}

}  // namespace berth::federation
