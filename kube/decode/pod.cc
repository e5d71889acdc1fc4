#include <algorithm>

#include "kube/decode/bodies.h"
#include "kube/decode/common.h"

namespace berth {
namespace {

Field FindByKey(const Field& list, std::string_view key, std::string_view value) {
  Field found;
  list.ForEach([&](Field item) {
    if (item[key].String() == value) found = item;
  });
  return found;
}

Quantities DecodeContainerRequests(const Field& container, const Field& statuses,
                                   bool resize_is_infeasible) {
  const Field resources = container["resources"];
  Quantities requests = DecodeQuantities(resources["requests"]);
  FillMissing(requests, DecodeQuantities(resources["limits"]));  // As the API server does.

  // While a container is resized in place, it holds the larger of its old and new sizes.
  const Field status = FindByKey(statuses, "name", container["name"].String());
  if (!status["resources"].present()) return requests;
  if (resize_is_infeasible) requests.clear();
  RaiseTo(requests, DecodeQuantities(status["resources"]["requests"]));
  RaiseTo(requests, DecodeQuantities(status["allocatedResources"]));
  return requests;
}

RequestSpec DecodeRequestSpec(const Field& spec, const Field& status) {
  const bool infeasible =
      FindByKey(status["conditions"], "type", "PodResizePending")["reason"].String() ==
      "Infeasible";
  RequestSpec request{.pod_level = DecodeQuantities(spec["resources"]["requests"]),
                      .overhead = DecodeQuantities(spec["overhead"])};
  spec["initContainers"].ForEach([&](Field container) {
    const bool sidecar = container["restartPolicy"].String() == "Always";
    request.containers.push_back(
        {sidecar ? ContainerRole::kSidecar : ContainerRole::kInit,
         DecodeContainerRequests(container, sidecar ? status["initContainerStatuses"] : Field(),
                                 infeasible)});
  });
  spec["containers"].ForEach([&](Field container) {
    request.containers.push_back(
        {ContainerRole::kApp,
         DecodeContainerRequests(container, status["containerStatuses"], infeasible)});
  });

  // A pod-level limit is the request too, for a resource that nothing in the pod requests.
  for (const auto& limit : DecodeQuantities(spec["resources"]["limits"])) {
    const bool requested = std::ranges::any_of(request.containers, [&](const auto& container) {
      return FindQuantity(container.requests, limit.first) != nullptr;
    });
    if (!requested) FillMissing(request.pod_level, {limit});
  }
  return request;
}

Toleration DecodeToleration(const Field& field) {
  return {.key = field["key"].Name(),
          .value = Symbol(field["value"].Text()),
          .any_value = field["operator"].OneOf({{"Equal", false}, {"Exists", true}}, false),
          .effect = DecodeTaintEffect(field["effect"])};
}

void DecodeVolume(const Field& volume, Pod& pod) {
  PodClaim use;
  if (const Field source = volume["persistentVolumeClaim"]; source.present()) {
    use.name = source.Require("claimName").Name();
  } else if (const Field from = volume["ephemeral"]["volumeClaimTemplate"]; from.present()) {
    use.name = Symbol(fmt::format("{}-{}", pod.key.name, volume.Require("name").String()));
    auto claim = std::make_shared<Claim>();
    claim->key = {pod.key.ns, use.name};
    DecodeBody(from, *claim);
    use.ephemeral = std::move(claim);
  } else {
    return;
  }
  if (std::ranges::find(pod.claims, use.name, &PodClaim::name) == pod.claims.end()) {
    pod.claims.push_back(std::move(use));
  }
}

void DecodeStatus(const Field& status, Pod& pod) {
  const std::string_view phase = status["phase"].String();
  pod.finished = phase == "Succeeded" || phase == "Failed";
  pod.nominated_node = status["nominatedNodeName"].Name();
  const Field scheduled = FindByKey(status["conditions"], "type", "PodScheduled");
  if (!pod.node_name.empty()) {
    pod.scheduled_at = scheduled["lastTransitionTime"].Time(pod.created);
  } else if (scheduled["reason"].String() == "Unschedulable") {
    pod.unschedulable_message = scheduled["message"].Name();
  }
}

}  // namespace

void DecodeBody(const Field& object, Pod& pod) {
  const Field spec = object["spec"];
  const std::string_view scheduler = spec["schedulerName"].String();
  pod.scheduler_name = Symbol(scheduler.empty() ? "default-scheduler" : scheduler);
  pod.node_name = spec["nodeName"].Name();
  pod.priority = spec["priority"].Int();
  pod.request = PodRequest::From(DecodeRequestSpec(spec, object["status"]));
  pod.node_selector = LabelSelector::Exactly(DecodeLabels(spec["nodeSelector"]));
  pod.required_node_affinity = DecodeNodeSelector(
      spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]);
  pod.tolerations = DecodeList(spec["tolerations"], DecodeToleration);
  spec["volumes"].ForEach([&](Field volume) { DecodeVolume(volume, pod); });
  DecodeStatus(object["status"], pod);
}

}  // namespace berth
