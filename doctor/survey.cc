#include "doctor/survey.h"

#include "federation/policy/hub_kinds.h"
#include "kube/client/api.h"

namespace berth::doctor {
namespace {

using federation::Fetched;

absl::StatusOr<Fetched> GetOrEmpty(const ApiServer& api, std::string path) {
  absl::StatusOr<Fetched> found = api.Send({.path = std::move(path)});
  return absl::IsNotFound(found.status()) ? Fetched::Parse("{}") : std::move(found);
}

// Selected by the server, so that the bound pods of a large cluster are never read.
absl::StatusOr<Fetched> PageOfPods(const ApiServer& api, std::string_view fields, int limit,
                                   std::string_view next_page) {
  return api.Send({.path = fmt::format("/api/v1/pods?fieldSelector={}&limit={}&continue={}",
                                       UrlEscape(fields), limit, UrlEscape(next_page))});
}

}  // namespace

absl::StatusOr<std::string> ReadVersion(const ApiServer& api) {
  ASSIGN_OR_RETURN(const Fetched reply, api.Send({.path = "/version"}));
  std::string version = reply["gitVersion"].Text();
  if (version.empty()) return Invalid("the answer is not a Kubernetes API server's");
  return version;
}

absl::StatusOr<std::vector<Deployed>> ReadWorkloads(const ApiServer& api) {
  std::vector<Deployed> workloads;
  for (const Kind each : {Kind::kDeployment, Kind::kStatefulSet, Kind::kDaemonSet, Kind::kPod}) {
    const ApiKind& kind = ApiKindOf(each);
    const bool is_pod = each == Kind::kPod;
    RETURN_IF_ERROR(api.List(kind, Symbol(is_pod ? "kube-system" : ""), "", [&](const Field& item) {
      if (is_pod && !item["metadata"]["annotations"]["kubernetes.io/config.mirror"].present())
        return;
      if (std::optional<Deployed> found = Recognise(kind.name, item))
        workloads.push_back(*std::move(found));
    }));
  }
  return workloads;
}

absl::StatusOr<std::map<ConfigKey, std::string>> ReadConfigMaps(
    const ApiServer& api, std::span<const Deployed> workloads) {
  std::set<ConfigKey> mounted;
  for (const Deployed& workload : workloads) {
    for (const Container& container : workload.containers) {
      if (container.config) mounted.insert(*container.config);
    }
  }
  std::map<ConfigKey, std::string> files;
  const auto keep = [&](const Field& item) {
    item["data"].ForEachMember([&](std::string_view name, Field text) {
      const ConfigKey key{item["metadata"]["namespace"].Text(), item["metadata"]["name"].Text(),
                          std::string(name)};
      if (mounted.contains(key) || IsSchedulerConfig(text.String())) files[key] = text.String();
    });
  };
  RETURN_IF_ERROR(api.List(*federation::FindHubKind("ConfigMap"), Symbol(), "", keep));
  return files;
}

absl::StatusOr<Queues> ReadQueues(const ApiServer& api) {
  Queues queues;
  std::string next_page;
  do {
    ASSIGN_OR_RETURN(const Fetched page,
                     PageOfPods(api, "spec.nodeName=,status.phase=Pending", 500, next_page));
    page["items"].ForEach([&](Field pod) { Enqueue(pod, queues); });
    next_page = page["metadata"]["continue"].String();
  } while (!next_page.empty());
  for (auto& [name, queue] : queues) {
    if (queue.was_ever_served) continue;
    // The API server takes any text as a schedulerName, and a selector cannot hold all of it.
    if (name.find_first_of(",=\\") != std::string::npos) continue;
    ASSIGN_OR_RETURN(const Fetched bound,
                     PageOfPods(api, "spec.nodeName!=,spec.schedulerName=" + name, 1, ""));
    queue.was_ever_served = bound["items"].ListSize() > 0;
  }
  return queues;
}

absl::StatusOr<Fetched> ReadLease(const ApiServer& api, const ObjectKey& lease) {
  const ApiKind leases{.group = "coordination.k8s.io", .version = "v1", .resource = "leases"};
  return GetOrEmpty(api, ObjectPath(leases, lease));
}

absl::StatusOr<Fetched> ReadDiscovery(const ApiServer& api, const ApiKind& kind) {
  return GetOrEmpty(api, "/apis/" + kind.ApiVersion());
}

absl::StatusOr<Rights> ReadDenied(const ApiServer& api, const Rights& rights,
                                  const std::optional<ObjectKey>& account) {
  const std::string path =
      fmt::format("/apis/authorization.k8s.io/v1/{}subjectaccessreviews", account ? "" : "self");
  Rights denied;
  for (const Right& right : rights) {
    ASSIGN_OR_RETURN(const Fetched review, api.Send({"POST", path, AccessReview(right, account)}));
    if (!review["status"]["allowed"].Bool()) denied.push_back(right);
  }
  return denied;
}

}  // namespace berth::doctor
