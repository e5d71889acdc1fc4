#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <string_view>

#include "kube/client/transport.h"

namespace berth {

// The metav1.Status with which an API server refused a request.
struct ApiError {
  int code = 0;
  std::string reason;    // "AlreadyExists", "Invalid", ...
  std::string resource;  // details.kind: "namespaces" if it is the namespace that was not found.
  bool exceeds_quota = false;

  // Unset for a failure that is no answer of the server's, after which a write may have happened.
  static std::optional<ApiError> Of(const absl::Status& failure);
};

// The API server's answer as a status that carries its ApiError: NotFound for 404, Aborted for 409,
// OutOfRange for 410, PermissionDenied for 401 and 403, ResourceExhausted for 429, Unavailable for
// 5xx, and otherwise FailedPrecondition.
absl::Status StatusOfReply(int code, std::string_view body);

// How long to wait, if the server asks for the same request again. `tries` have been made.
std::optional<absl::Duration> RetryDelay(const ApiReply& reply, int tries);

}  // namespace berth
