#pragma once

#include <string>
#include <string_view>

#include "kube/decode/kinds.h"

namespace berth {

// Kinds that are read or written, but never decoded into the model.
inline constexpr ApiKind kEventKind{.version = "v1", .resource = "events"};
inline constexpr ApiKind kLeaseKind{
    .group = "coordination.k8s.io", .version = "v1", .resource = "leases"};

// For one segment of a path or one value of a query.
std::string UrlEscape(std::string_view text);

// "/api/v1/namespaces/NS/pods/NAME". Without a name, the collection's.
std::string ObjectPath(const ApiKind& kind, const ObjectKey& key);

}  // namespace berth
