#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <string_view>
#include <vector>

#include "kube/decode/document.h"

namespace berth {

struct AdmissionResponse {
  std::string denial;  // Empty allows the request.
  std::vector<std::string> warnings;
  std::string patch;  // A JSON Patch, or empty.
};

// Gives `decide` the request of an AdmissionReview v1, and returns the review that answers it.
// InvalidArgument if the text is not a review.
absl::StatusOr<std::string> AnswerAdmissionReview(
    std::string_view review,
    absl::FunctionRef<absl::StatusOr<AdmissionResponse>(const Field& request)> decide);

}  // namespace berth
