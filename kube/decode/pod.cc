#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/decode/bodies.h"
#include "kube/decode/common.h"
#include "kube/decode/disks.h"
#include "kube/decode/pod_rules.h"

namespace berth {
namespace {

Field FindByKey(const Field& list, std::string_view key, std::string_view value) {
  Field found;
  list.ForEach([&](Field item) {
    if (item[key].String() == value) found = item;
  });
  return found;
}

ContainerRequest DecodeContainerRequest(ContainerRole role, const Field& container,
                                        const Field& statuses, bool resize_is_infeasible) {
  const Field resources = container["resources"];
  ContainerRequest result{role, DecodeQuantities(resources["requests"]),
                          DecodeQuantities(resources["limits"])};
  FillMissing(result.requests, result.limits);  // As the API server does.

  // While a container is resized in place, it holds the larger of its old and new sizes.
  const Field status = FindByKey(statuses, "name", container["name"].String());
  if (role == ContainerRole::kInit || !status["resources"].present()) return result;
  if (resize_is_infeasible) result.requests.clear();
  RaiseTo(result.requests, DecodeQuantities(status["resources"]["requests"]));
  RaiseTo(result.requests, DecodeQuantities(status["allocatedResources"]));
  return result;
}

// Visits the containers in starting order.
void ForEachContainer(const Field& spec,
                      absl::FunctionRef<void(const Field&, ContainerRole)> visit) {
  spec["initContainers"].ForEach([&](Field container) {
    const bool sidecar = container["restartPolicy"].String() == "Always";
    visit(container, sidecar ? ContainerRole::kSidecar : ContainerRole::kInit);
  });
  spec["containers"].ForEach([&](Field container) { visit(container, ContainerRole::kApp); });
}

RequestSpec DecodeRequestSpec(const Field& spec, const Field& status) {
  const bool infeasible =
      FindByKey(status["conditions"], "type", "PodResizePending")["reason"].String() ==
      "Infeasible";
  RequestSpec request{.pod_level = DecodeQuantities(spec["resources"]["requests"]),
                      .pod_level_limits = DecodeQuantities(spec["resources"]["limits"]),
                      .overhead = DecodeQuantities(spec["overhead"])};
  ForEachContainer(spec, [&](const Field& container, ContainerRole role) {
    const Field statuses =
        status[role == ContainerRole::kApp ? "containerStatuses" : "initContainerStatuses"];
    request.containers.push_back(DecodeContainerRequest(role, container, statuses, infeasible));
  });

  // A pod-level limit is the request too, for a resource that nothing in the pod requests.
  for (const auto& limit : request.pod_level_limits) {
    const bool requested = std::ranges::any_of(request.containers, [&](const auto& container) {
      return FindQuantity(container.requests, limit.first) != nullptr;
    });
    if (!requested) FillMissing(request.pod_level, {limit});
  }
  // Pod-level resources are resized in place as a container's are.
  if (!request.pod_level.empty() && status["resources"].present()) {
    if (infeasible) request.pod_level.clear();
    RaiseTo(request.pod_level, DecodeQuantities(status["resources"]["requests"]));
    RaiseTo(request.pod_level, DecodeQuantities(status["allocatedResources"]));
  }
  return request;
}

Symbol DecodeImage(const Field& container) {
  const std::string image = container["image"].Text();
  const bool tagged = image.find(':', image.rfind('/') + 1) != std::string::npos;
  return Symbol(tagged ? image : image + ":latest");
}

void DecodeHostPorts(const Field& container, bool host_network, Pod& pod) {
  container["ports"].ForEach([&](Field field) {
    int32_t port = field["hostPort"].Int();
    if (port == 0 && host_network) port = field["containerPort"].Int();
    if (port <= 0) return;
    const std::string_view protocol = field["protocol"].String();
    const std::string_view address = field["hostIP"].String();
    pod.host_ports.push_back({port, Symbol(protocol.empty() ? "TCP" : protocol),
                              Symbol(address == "0.0.0.0" ? "" : address)});
  });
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
    pod.has_empty_dir |= volume["emptyDir"].present();
    pod.has_host_path |= volume["hostPath"].present();
    pod.writes_inline_csi |= volume["csi"].present() && !volume["csi"]["readOnly"].Bool();
    DecodeInlineDisks(volume, pod.disks);
    return;
  }
  if (std::ranges::find(pod.claims, use.name, &PodClaim::name) == pod.claims.end()) {
    pod.claims.push_back(std::move(use));
  }
}

ResourceClaimRef DecodeResourceClaimRef(const Field& entry) {
  const Field source = entry["source"].present() ? entry["source"] : entry;  // Up to 1.30.
  ResourceClaimRef ref{entry.Require("name").Name(), source["resourceClaimName"].Name(),
                       source["resourceClaimTemplateName"].Name()};
  if (ref.claim.empty() == ref.claim_template.empty())
    entry.Fail("must have one of resourceClaimName and resourceClaimTemplateName");
  return ref;
}

void CheckClaimsOfContainers(const Field& containers, const Pod& pod) {
  containers.ForEach([&](Field container) {
    container["resources"]["claims"].ForEach([&](Field use) {
      if (std::ranges::count(pod.resource_claims, use["name"].Name(), &ResourceClaimRef::name) == 0)
        use["name"].Fail("must name an entry of the pod's resourceClaims");
    });
  });
}

// As kube-scheduler's NodeDeclaredFeatures infers them.
std::vector<Symbol> DecodeNodeFeatures(const Field& spec) {
  bool restarts_all = false;
  ForEachContainer(spec, [&](const Field& container, ContainerRole) {
    restarts_all |=
        FindByKey(container["restartPolicyRules"], "action", "RestartAllContainers").present();
  });
  std::vector<Symbol> features;
  if (restarts_all) features.emplace_back("RestartAllContainersOnContainerExits");
  if (spec["hostNetwork"].Bool() && spec["hostUsers"].present() && !spec["hostUsers"].Bool())
    features.emplace_back("UserNamespacesHostNetworkSupport");
  return features;
}

void DecodeMove(const Field& condition, Pod& pod) {
  if (!condition.present()) return;
  const std::string_view reason = condition["reason"].String();
  pod.move_state = reason == "Held" ? MoveState::kHeld : MoveState::kRefused;
  if (reason == "Requested") pod.move_state = MoveState::kRequested;
  pod.move_message = condition["message"].Name();
}

void DecodeStatus(const Field& status, Pod& pod) {
  const std::string_view phase = status["phase"].String();
  pod.finished = phase == "Succeeded" || phase == "Failed";
  pod.stored |= !phase.empty();
  pod.started = !phase.empty() && phase != "Pending";
  pod.started_at = status["startTime"].Time(absl::InfiniteFuture());
  pod.unready = phase == "Pending" ||
                EqualsIgnoringCase(
                    FindByKey(status["conditions"], "type", "Ready")["status"].Text(), "false");
  for (const char* list : {"containerStatuses", "initContainerStatuses"}) {
    (pod.unready ? status[list] : Field()).ForEach([&](Field container) {
      const std::string_view reason = container["state"]["waiting"]["reason"].String();
      if (!reason.empty() && reason != "ContainerCreating" && reason != "PodInitializing")
        pod.start_error = Symbol(reason);
    });
  }
  pod.nominated_node = status["nominatedNodeName"].Name();
  status["resourceClaimStatuses"].ForEach([&](Field each) {
    pod.generated_claims.Set(each["name"].Name(), each["resourceClaimName"].Name());
  });
  DecodeMove(FindByKey(status["conditions"], "type", names::kMoveCondition.view()), pod);
  const Field scheduled = FindByKey(status["conditions"], "type", "PodScheduled");
  if (!pod.node_name.empty()) {
    pod.scheduled_at = scheduled["lastTransitionTime"].Time(pod.created);
  } else if (scheduled["reason"].String() == "Unschedulable") {
    pod.unschedulable_message = scheduled["message"].Name();
  }
}

// The admission plugin DefaultTolerationSeconds appends its two to those that the author wrote.
std::optional<uint16_t> CountAppendedTolerations(const Field& object) {
  const Field spec = object["spec"];
  const bool edited = ParseInt(object["metadata"]["generation"].Text()).value_or(1) > 1;
  if (edited || !spec["runtimeClassName"].String().empty()) return std::nullopt;
  constexpr std::array<std::string_view, 2> kDefaultKeys = {"node.kubernetes.io/not-ready",
                                                            "node.kubernetes.io/unreachable"};
  size_t defaults = 0;
  uint16_t appended = 0;
  spec["tolerations"].ForEach([&](Field toleration) {
    if (defaults == kDefaultKeys.size()) {
      ++appended;
    } else if (toleration["key"].String() == kDefaultKeys[defaults] &&
               toleration["tolerationSeconds"].Text() == "300") {
      ++defaults;
    } else {
      defaults = 0;
    }
  });
  return appended;
}

// Without managedFields, which are half of a pod's size.
void AppendWithoutManagedFields(std::string& json, const Field& object) {
  json += '{';
  object.ForEachMember([&](std::string_view key, Field value) {
    if (key == "managedFields") return;
    if (json.back() != '{') json += ',';
    AppendJsonString(json, key);
    json += ':';
    if (key == "metadata" && value.IsObject()) {
      AppendWithoutManagedFields(json, value);
    } else {
      json += value.ToJson();
    }
  });
  json += '}';
}

}  // namespace

std::shared_ptr<const std::string> JsonOfPod(const Field& object) {
  std::string json;
  AppendWithoutManagedFields(json, object);
  json.shrink_to_fit();
  return std::make_shared<const std::string>(std::move(json));
}

void DecodeBody(const Field& object, Pod& pod) {
  const Field spec = object["spec"];
  const std::string_view scheduler = spec["schedulerName"].String();
  pod.scheduler_name = scheduler.empty() ? names::kDefaultScheduler : Symbol(scheduler);
  pod.node_name = spec["nodeName"].Name();
  if (pod.node_name.empty()) pod.json = JsonOfPod(object);
  pod.priority = spec["priority"].Int();
  pod.priority_class = spec["priorityClassName"].Name();
  pod.preempts = spec["preemptionPolicy"].String() != "Never";
  pod.has_deadline = spec["activeDeadlineSeconds"].present();
  pod.resource_claims = DecodeList(spec["resourceClaims"], DecodeResourceClaimRef);
  pod.has_resource_claims = !pod.resource_claims.empty();
  if (!pod.stored) {
    CheckClaimsOfContainers(spec["initContainers"], pod);
    CheckClaimsOfContainers(spec["containers"], pod);
  }
  pod.gates =
      DecodeList(spec["schedulingGates"], [](const Field& gate) { return gate["name"].Name(); });
  pod.gated_by_berth = std::erase(pod.gates, names::kWaitingGate) > 0;
  ForEachContainer(spec, [&](const Field& container, ContainerRole role) {
    pod.images.push_back(DecodeImage(container));
    if (role != ContainerRole::kInit) DecodeHostPorts(container, spec["hostNetwork"].Bool(), pod);
  });
  spec["volumes"].ForEach([&](Field volume) { DecodeVolume(volume, pod); });
  pod.node_features = DecodeNodeFeatures(spec);
  pod.pod_group = spec["schedulingGroup"]["podGroupName"].Name();
  pod.has_workload_ref = spec["workloadRef"].present();
  DecodePodRules(spec, pod);
  DecodeStatus(object["status"], pod);

  RequestSpec resources = DecodeRequestSpec(spec, object["status"]);
  pod.request = PodRequest::From(resources);
  if (!pod.unreadable.empty()) {
    pod.requests_unreadable =
        !object.Isolate([&] { DecodeRequestSpec(spec, object["status"]); }).ok();
  }
  if (pod.stored) {
    pod.appended_tolerations = CountAppendedTolerations(object);
    return;
  }
  pod.unadmitted = std::make_shared<Unadmitted>(Unadmitted{
      std::move(resources), spec["priority"].present(), spec["runtimeClassName"].Name()});
}

}  // namespace berth
