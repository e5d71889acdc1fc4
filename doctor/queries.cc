#include "doctor/queries.h"

#include "engine/namespace_label.h"
#include "federation/policy/hub_kinds.h"
#include "kube/client/client.h"

namespace berth::doctor {

absl::StatusOr<std::vector<Deployed>> ReadWorkloads(const Client& api) {
  std::vector<Deployed> workloads;
  for (const Kind each : {Kind::kDeployment, Kind::kStatefulSet, Kind::kDaemonSet, Kind::kPod}) {
    const ApiKind& kind = ApiKindOf(each);
    const bool is_pod = each == Kind::kPod;
    BERTH_RETURN_IF_ERROR(
        api.List(kind, {Symbol(is_pod ? "kube-system" : "")}, [&](const Field& item) {
          if (is_pod && !item["metadata"]["annotations"]["kubernetes.io/config.mirror"].present())
            return;
          if (std::optional<Deployed> found = Recognise(kind.name, item))
            workloads.push_back(*std::move(found));
        }));
  }
  return workloads;
}

absl::StatusOr<std::map<ConfigKey, std::string>> ReadConfigMaps(
    const Client& api, std::span<const Deployed> workloads) {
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
  BERTH_RETURN_IF_ERROR(api.List(*federation::FindHubKind("ConfigMap"), {}, keep));
  return files;
}

absl::StatusOr<Queues> ReadQueues(const Client& api) {
  Queues queues;
  // Selected by the server, so that the bound pods of a large cluster are never read.
  const ApiKind& pods = ApiKindOf(Kind::kPod);
  BERTH_RETURN_IF_ERROR(api.List(pods, {.fields = "spec.nodeName=,status.phase=Pending"},
                                 [&](const Field& pod) { Enqueue(pod, queues); }));
  for (auto& [name, queue] : queues) {
    if (queue.was_ever_served) continue;
    // The API server takes any text as a schedulerName, and a selector cannot hold all of it.
    if (name.find_first_of(",=\\") != std::string::npos) continue;
    const ListOptions its_own{.fields = "spec.nodeName!=,spec.schedulerName=" + name};
    BERTH_ASSIGN_OR_RETURN(const Document bound, api.GetJson(its_own.PathOf(pods) + "&limit=1"));
    queue.was_ever_served = bound["items"].ListSize() > 0;
  }
  return queues;
}

absl::StatusOr<std::vector<LabelledNamespace>> ReadLabelledNamespaces(const Client& api) {
  std::vector<LabelledNamespace> labelled;
  BERTH_RETURN_IF_ERROR(api.List(
      ApiKindOf(Kind::kNamespace), {.labels = names::kProfile.str()}, [&](const Field& item) {
        const Field metadata = item["metadata"];
        if (!metadata["deletionTimestamp"].present())
          labelled.push_back(
              {metadata["name"].Text(), metadata["labels"][names::kProfile.view()].Text()});
      }));
  return labelled;
}

absl::StatusOr<std::optional<ProfileWebhook>> ReadProfileWebhook(const Client& api) {
  constexpr ApiKind kConfigurations{.group = "admissionregistration.k8s.io",
                                    .version = "v1",
                                    .resource = "mutatingwebhookconfigurations"};
  std::optional<ProfileWebhook> found;
  BERTH_RETURN_IF_ERROR(api.List(kConfigurations, {}, [&](const Field& item) {
    item["webhooks"].ForEach([&](Field webhook) {
      if (webhook["name"].String() == kProfileWebhook)
        found = {item["metadata"]["name"].Text(), webhook["failurePolicy"].String() == "Ignore"};
    });
  }));
  return found;
}

absl::StatusOr<std::string> TryPodIn(const Client& api, const std::string& ns) {
  // It meets the restricted Pod Security Standard, and a quota that wants requests.
  constexpr std::string_view kPod = R"({"apiVersion":"v1","kind":"Pod",
    "metadata":{"generateName":"berth-doctor-"},
    "spec":{"containers":[{"name":"probe","image":"probe",
      "resources":{"limits":{"cpu":"100m","memory":"128Mi"}},
      "securityContext":{"allowPrivilegeEscalation":false,"runAsNonRoot":true,
        "capabilities":{"drop":["ALL"]},"seccompProfile":{"type":"RuntimeDefault"}}}]}})";
  BERTH_ASSIGN_OR_RETURN(const Document made, api.Create(ApiKindOf(Kind::kPod), {.ns = Symbol(ns)},
                                                         std::string(kPod), {.dry_run = true}));
  return made["spec"]["schedulerName"].Text();
}

absl::StatusOr<Document> ReadLease(const Client& api, const ObjectKey& lease) {
  absl::StatusOr<Document> found = api.Get(kLeaseKind, lease);
  return absl::IsNotFound(found.status()) ? Document::CopyOf(Field()) : std::move(found);
}

absl::StatusOr<Rights> ReadDenied(const Client& api, const Rights& rights,
                                  const std::optional<ObjectKey>& account) {
  const ApiKind reviews{.group = "authorization.k8s.io",
                        .version = "v1",
                        .resource = account ? "subjectaccessreviews" : "selfsubjectaccessreviews"};
  Rights denied;
  for (const Right& right : rights) {
    BERTH_ASSIGN_OR_RETURN(const Document review,
                           api.Create(reviews, {}, AccessReview(right, account)));
    if (!review["status"]["allowed"].Bool()) denied.push_back(right);
  }
  return denied;
}

}  // namespace berth::doctor
