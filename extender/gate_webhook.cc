#include "extender/gate_webhook.h"

#include <absl/strings/escaping.h>

#include "base/text.h"
#include "kube/decode/kinds.h"

namespace berth {
namespace {

// A JSON Patch, or nothing.
std::string GatePatchFor(const Field& request, Engine& engine) {
  const Field object = request["object"];
  if (request["operation"].String() != "CREATE" || request["kind"]["kind"].String() != "Pod")
    return "";
  PodPtr pod;
  if (!object.Isolate([&] { pod = Decode<Pod>(object); }).ok()) return "";
  if (!pod->node_name.empty() || pod->gated_by_berth || !engine.Serves(*pod) ||
      !(MayWaitForBerth(*pod) || engine.AllocatesFor(*pod)))
    return "";
  const std::string gate = fmt::format(R"({{"name":"{}"}})", names::kWaitingGate);
  return pod->gates.empty()
             ? fmt::format(R"([{{"op":"add","path":"/spec/schedulingGates","value":[{}]}}])", gate)
             : fmt::format(R"([{{"op":"add","path":"/spec/schedulingGates/-","value":{}}}])", gate);
}

absl::StatusOr<std::string> ReviewPod(std::string_view body, Engine& engine,
                                      const Backend& backend) {
  Document document;
  BERTH_ASSIGN_OR_RETURN(const Field review, document.Parse(body));
  const Field request = review.Require("request");
  std::string response =
      fmt::format(R"("uid":{},"allowed":true)", JsonString(request.Require("uid").String()));
  // A Berth that is not ready would not lift the gate.
  const std::string patch = backend.CheckReady().ok() ? GatePatchFor(request, engine) : "";
  BERTH_RETURN_IF_ERROR(document.status());
  if (!patch.empty())
    response += fmt::format(R"(,"patchType":"JSONPatch","patch":"{}")", absl::Base64Escape(patch));
  return fmt::format(
      R"({{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{{{}}}}})",
      response);
}

}  // namespace

HttpRoute GateRoute(Engine& engine, const Backend& backend) {
  return {"POST", "/mutate", [&](std::string_view body) -> HttpReply {
            absl::StatusOr<std::string> reply = ReviewPod(body, engine, backend);
            if (reply.ok()) return {200, *std::move(reply)};
            return {400, ErrorBody(Message(reply.status()))};
          }};
}

}  // namespace berth
