#pragma once

#include <string>
#include <string_view>

#include "kube/client/transport.h"
#include "kube/decode/kinds.h"

namespace berth {

// For one segment of a path or one value of a query.
std::string UrlEscape(std::string_view text);

// "/api/v1/namespaces/NS/pods/NAME". Without a name, the collection's.
std::string ObjectPath(const ApiKind& kind, const ObjectKey& key);
inline std::string PodPath(const ObjectKey& pod) { return ObjectPath(ApiKindOf(Kind::kPod), pod); }

// The API server's answer as a status: NotFound for 404, Aborted for 409, OutOfRange for 410,
// PermissionDenied for 401 and 403, ResourceExhausted for 429, and Unavailable for 5xx.
absl::Status StatusOfReply(int code, std::string_view body);
// Whether the failure is such an answer, and not the lack of one.
bool IsAnswerOfServer(const absl::Status& failure);

// Returns the body of a success. While the server asks it to wait and the request's timeout allows,
// it waits and tries again.
absl::StatusOr<std::string> Call(Transport& transport, ApiRequest request);

}  // namespace berth
