#include "federation/policy/hub_fields.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth::federation {
namespace {

// A name that ends in a slash is a prefix.
void EraseAt(Json& root, const char* path, std::initializer_list<std::string_view> names) {
  const Json::json_pointer pointer(path);
  if (!root.contains(pointer) || !root[pointer].is_object()) return;
  Json& map = root[pointer];
  for (auto member = map.begin(); member != map.end();) {
    const auto is_named = [&](std::string_view name) {
      return name.ends_with('/') ? member.key().starts_with(name) : member.key() == name;
    };
    member = std::ranges::any_of(names, is_named) ? map.erase(member) : std::next(member);
  }
}

void StripAddresses(Json& service) {
  Json& spec = service["spec"];
  if (spec["clusterIP"] != "None") spec.erase("clusterIP");
  EraseAt(service, "/spec", {"clusterIPs", "ipFamilies", "healthCheckNodePort"});
  // A port that the API server chose has no manager.
  if (Dump(service["metadata"]["managedFields"]).find("f:nodePort") != std::string::npos) return;
  if (!spec.contains("ports")) return;
  for (Json& port : spec["ports"]) EraseAt(port, "", {"nodePort"});
}

void StripGeneratedSelector(Json& job) {
  if (job["spec"].contains("manualSelector") && job["spec"]["manualSelector"] == true) return;
  job["spec"].erase("selector");
  for (const char* labels : {"/metadata/labels", "/spec/template/metadata/labels"})
    EraseAt(job, labels, {"controller-uid", "batch.kubernetes.io/controller-uid"});
}

void StripAssignments(Json& stored) {
  const Json kind = stored["kind"];
  if (kind == "ServiceAccount") stored.erase("secrets");
  if (kind == "ClusterRole" && stored.contains("aggregationRule")) stored.erase("rules");
  if (kind == "Namespace") {
    stored.erase("spec");
    EraseAt(stored, "/metadata/labels", {"kubernetes.io/metadata.name"});
    EraseAt(stored, "/metadata/annotations", {"openshift.io/"});
  }
  if (kind == "Pod") EraseAt(stored, "/spec", {"nodeName", "priority", "preemptionPolicy"});
  if (kind == "PersistentVolume") EraseAt(stored, "/spec/claimRef", {"uid", "resourceVersion"});
  if (!stored.contains("spec") || !stored["spec"].is_object()) return;
  if (kind == "Service") StripAddresses(stored);
  if (kind == "Job") StripGeneratedSelector(stored);
  if (kind != "PersistentVolumeClaim") return;
  stored["spec"].erase("volumeName");
  EraseAt(stored, "/metadata/annotations",
          {"pv.kubernetes.io/", "volume.kubernetes.io/",
           "volume.beta.kubernetes.io/storage-provisioner"});
}

}  // namespace

std::string_view ClassKeyOf(std::string_view kind) {
  if (kind == "PersistentVolumeClaim") return "storageClassName";
  return kind == "Ingress" ? "ingressClassName" : "";
}

Json DefaultedClassOf(const Json& stored) {
  const std::string_view key = ClassKeyOf(stored.value("kind", ""));
  const Json::json_pointer path(fmt::format("/spec/{}", key));
  const Json::json_pointer managers("/metadata/managedFields");
  if (key.empty() || !stored.contains(path) || !stored.contains(managers)) return nullptr;
  // A class that admission defaulted has no field manager. kube-controller-manager assigns a
  // default that is created later.
  const Json::json_pointer owned(fmt::format("/fieldsV1/f:spec/f:{}", key));
  const auto is_author = [&](const Json& entry) {
    return entry.contains(owned) && entry.value("manager", Json()) != "kube-controller-manager";
  };
  return std::ranges::any_of(stored[managers], is_author) ? Json() : stored[path];
}

bool HasStatusOfController(const Field& object) {
  bool by_berth = false;
  bool by_others = false;
  for (const Field& entry : object["metadata"]["managedFields"].Items()) {
    if (entry["subresource"].String() == "status")
      (entry["manager"].String() == kFieldManager ? by_berth : by_others) = true;
  }
  const Field status = object.Find("status");
  return by_others || (!by_berth && (status.Find("observedGeneration").present() ||
                                     status.Find("startTime").present()));
}

void StripHubFields(Json& manifest) {
  if (manifest["metadata"].contains("uid")) StripAssignments(manifest);
  manifest.erase("status");
  EraseAt(manifest, "/metadata",
          {"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
           "deletionGracePeriodSeconds", "generateName", "managedFields", "ownerReferences",
           "selfLink", "finalizers"});
  // A GitOps tool in the member would prune a copy that carries its tracking marks.
  EraseAt(manifest, "/metadata/annotations",
          {"kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision",
           "deprecated.daemonset.template.generation", "argocd.argoproj.io/tracking-id",
           "meta.helm.sh/"});
  EraseAt(manifest, "/metadata/labels",
          {"kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/"});
}

Json NamespaceManifest(const Symbol& name, std::string_view original) {
  Json manifest = {{"apiVersion", "v1"}, {"kind", "Namespace"}};
  Json stored = manifest;
  stored.update(Json::parse(original));
  StripHubFields(stored);
  manifest["metadata"]["name"] = name.view();
  if (const Json& labels = stored["metadata"]["labels"]; !labels.empty())
    manifest["metadata"]["labels"] = labels;
  return manifest;
}

}  // namespace berth::federation
