#include "federation/reconcile/workload_status.h"

#include <algorithm>

#include "base/text.h"

namespace berth::federation {

WorkloadStatus WorkloadStatus::FromStatus(std::string_view status) {
  Document document;
  const Field root = *document.Parse(status);
  WorkloadStatus report{.phase = root["phase"].Text(),
                        .desired = ParseInt(root["desired"].Text()).value_or(0),
                        .selector = root["selector"].Text(),
                        .revision = root["revision"].Text(),
                        .source_uid = root["sourceUID"].Name(),
                        .lowered_from = root["loweredFrom"].Int()};
  root["clusters"].ForEach([&](Field item) {
    Part part{.name = item["name"].Name(),
              .share = std::max(item["share"].Int(), 0),
              .replicas = item["replicas"].Int(),
              .reason = item["reason"].Text(),
              .job = item["job"].Text()};
    if (const Field limit = item["limit"]; limit.present()) {
      part.limit = {std::max(limit["replicas"].Int(), 0),
                    {limit["reason"].Text(), limit["message"].Text(), part.name},
                    limit["until"].Time()};
    }
    report.clusters.push_back(std::move(part));
  });
  std::ranges::sort(report.clusters, {}, &Part::name);
  return report;
}

const WorkloadStatus::Part* WorkloadStatus::Find(const Symbol& cluster) const {
  const auto found = std::ranges::lower_bound(clusters, cluster, {}, &Part::name);
  return found != clusters.end() && found->name == cluster ? &*found : nullptr;
}

int64_t WorkloadStatus::Sum(int64_t Part::* count) const {
  int64_t sum = 0;
  for (const Part& part : clusters) sum += part.*count;
  return sum;
}

std::string WorkloadStatus::DescribeShares() const {
  std::vector<std::string> shares;
  for (const Part& part : clusters) {
    if (part.share > 0) shares.push_back(fmt::format("{}={}", part.name, part.share));
  }
  return Join(shares, ", ");
}

}  // namespace berth::federation
