#include "extender/webhooks.h"

#include "base/text.h"
#include "kube/decode/admission_review.h"
#include "kube/decode/kinds.h"

namespace berth {
namespace {

// A JSON Patch, or nothing.
using PodPatcher = std::string (*)(const Pod& pod, Engine& engine);

std::string ProfilePatch(const Pod& pod, Engine& engine) {
  const Symbol profile = engine.ProfileByLabel(pod);
  if (profile.empty()) return "";
  return fmt::format(R"([{{"op":"add","path":"/spec/schedulerName","value":{}}}])",
                     JsonString(profile.view()));
}

std::string GatePatch(const Pod& pod, Engine& engine) {
  if (!pod.node_name.empty() || pod.gated_by_berth || !engine.Serves(pod) ||
      !(MayWaitForBerth(pod) || engine.AllocatesFor(pod)))
    return "";
  const std::string gate = fmt::format(R"({{"name":"{}"}})", names::kWaitingGate);
  return pod.gates.empty()
             ? fmt::format(R"([{{"op":"add","path":"/spec/schedulingGates","value":[{}]}}])", gate)
             : fmt::format(R"([{{"op":"add","path":"/spec/schedulingGates/-","value":{}}}])", gate);
}

// Null for any other request, and for a pod that cannot be read.
PodPtr NewPodOf(const Field& request) {
  if (request["operation"].String() != "CREATE" || request["kind"]["kind"].String() != "Pod")
    return nullptr;
  const Field object = request["object"];
  ObjectPtr pod;
  const absl::Status read = object.Isolate(
      [&] { pod = DecodeObject(Kind::kPod, object, request["namespace"].String()); });
  return read.ok() ? std::static_pointer_cast<const Pod>(pod) : nullptr;
}

HttpRoute PodRoute(std::string path, PodPatcher patcher, Engine& engine, const Backend& backend) {
  return WebhookRoute(std::move(path), [patcher, &engine, &backend](std::string_view body) {
    return AnswerAdmissionReview(body, [&](const Field& request) {
      const PodPtr pod = backend.CheckReady().ok() ? NewPodOf(request) : nullptr;
      return AdmissionResponse{.patch = pod ? patcher(*pod, engine) : ""};
    });
  });
}

}  // namespace

std::vector<HttpRoute> WebhookRoutes(Engine& engine, const Backend& backend) {
  return {PodRoute("/profile", ProfilePatch, engine, backend),
          PodRoute("/mutate", GatePatch, engine, backend)};
}

}  // namespace berth
