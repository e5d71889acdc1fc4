#include "kube/client/replacement_dry_run.h"

#include <nlohmann/json.hpp>

namespace berth {

absl::StatusOr<PodPtr> DryRunReplacement(const Client& client, const Field& controller,
                                         const Pod& pod) {
  using nlohmann::json;
  json made = json::parse(controller["spec"]["template"].ToJson());
  json& metadata = made["metadata"];
  metadata.erase("name");
  metadata.erase("namespace");
  metadata["generateName"] = pod.owner.name.str() + "-";
  // Webhooks such as the vertical autoscaler's go by it.
  metadata["ownerReferences"].push_back(
      {{"apiVersion", pod.owner.kind == "ReplicationController" ? "v1" : "apps/v1"},
       {"kind", pod.owner.kind.view()},
       {"name", pod.owner.name.view()},
       {"uid", pod.owner.uid.view()},
       {"controller", true}});
  controller["spec"]["volumeClaimTemplates"].ForEach([&](Field each) {
    const std::string name(each["metadata"]["name"].String());
    auto volumes = made["spec"].value("volumes", json::array_t());
    std::erase_if(volumes, [&](const json& volume) { return volume.value("name", "") == name; });
    volumes.push_back(
        {{"name", name},
         {"persistentVolumeClaim", {{"claimName", name + "-" + pod.key.name.str()}}}});
    made["spec"]["volumes"] = std::move(volumes);
  });
  const ApiKind& pods = ApiKindOf(Kind::kPod);
  const absl::StatusOr<Document> reply =
      client.Create(pods, {pod.key.ns}, made.dump(), {.dry_run = true});
  if (const std::optional<ApiError> error = ApiError::Of(reply.status());
      error && error->exceeds_quota)
    return nullptr;
  BERTH_RETURN_IF_ERROR(reply.status());
  return std::static_pointer_cast<const Pod>(DecodeFromServer(pods, reply->root()));
}

}  // namespace berth
