#include "federation/reconcile/member_view.h"

#include <set>

#include "federation/reconcile/conditions.h"

namespace berth::federation {

Census Census::Of(const ClusterState& cluster) {
  Census census{.nodes = std::ssize(cluster.nodes())};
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
      world(std::make_shared<World>(profiles, now)) {}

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

void MemberView::Promise(const ObjectId& id, std::string_view manifest, absl::Time now) {
  thread_local JsonDocument document;
  auto workload = std::static_pointer_cast<Workload>(
      DecodeObject(*FindApiKind("", id.kind.view()), *document.Parse(manifest)));
  promised[id] = {std::move(workload), now};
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
  world->FindArrivals();
  ASSIGN_OR_RETURN(std::unique_ptr<MemberModel> model, MemberModel::Open(world, member));
  for (const auto& [id, promise] : promised) {
    const Workload& sent = *promise.first;
    RETURN_IF_ERROR(model->Keep({std::make_shared<Workload>(sent)}, sent.replicas));
  }
  return model;
}

}  // namespace berth::federation
