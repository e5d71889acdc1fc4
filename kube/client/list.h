#pragma once

#include <absl/functional/function_ref.h>

#include <stop_token>
#include <string>

#include "kube/client/transport.h"
#include "kube/decode/kinds.h"

namespace berth {

// The collection's path, with a query that later parameters can be appended to with "&".
// Finished pods are left out, as kube-scheduler leaves them out.
std::string CollectionUrl(const ApiKind& kind);

// Visits every object of a kind, a page at a time, and returns the version that they were read at.
absl::StatusOr<std::string> ListObjects(Transport& transport, const ApiKind& kind,
                                        const std::stop_token& stop,
                                        absl::FunctionRef<void(const Field&)> visit);
// The same, decoded.
absl::StatusOr<std::string> ListAll(Transport& transport, const ApiKind& kind,
                                    const std::stop_token& stop,
                                    absl::FunctionRef<void(ObjectPtr)> visit);

// DecodeFromServer, which logs an unreadable object. Null if not even its name can be read.
ObjectPtr DecodeAndLog(const ApiKind& kind, const Field& object);
void LogIfUnreadable(const ApiKind& kind, const Object& object);

}  // namespace berth
