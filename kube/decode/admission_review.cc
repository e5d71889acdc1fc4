#include "kube/decode/admission_review.h"

#include <absl/strings/escaping.h>

#include <nlohmann/json.hpp>

namespace berth {

absl::StatusOr<std::string> AnswerAdmissionReview(
    std::string_view review,
    absl::FunctionRef<absl::StatusOr<AdmissionResponse>(const Field& request)> decide) {
  Document document;
  BERTH_ASSIGN_OR_RETURN(const Field root, document.ParseAnyDepth(review));
  const Field request = root.Require("request");
  nlohmann::json response = {{"uid", request.Require("uid").String()}};
  // Reading them checks their types.
  for (const Field& text : {request["operation"], request["subResource"],
                            request["resource"]["group"], request["resource"]["resource"]})
    text.String();
  BERTH_RETURN_IF_ERROR(document.status());

  BERTH_ASSIGN_OR_RETURN(const AdmissionResponse answer, decide(request));
  response["allowed"] = answer.denial.empty();
  if (!answer.denial.empty())
    response["status"] = {{"code", 403}, {"reason", "Forbidden"}, {"message", answer.denial}};
  if (!answer.warnings.empty()) response["warnings"] = answer.warnings;
  if (!answer.patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = absl::Base64Escape(answer.patch);
  }
  return nlohmann::json{
      {"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", response}}
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace berth
