#pragma once

#include "federation/policy/json.h"

namespace berth::federation {

// Removes what the hub's API server and controllers gave an object, which a member must give anew.
void StripHubFields(Json& manifest);

// The key under `spec` that names a claim's or an Ingress's class. Empty for other kinds.
std::string_view ClassKeyOf(std::string_view kind);

// The class that the hub chose because the author gave none. Null if there is none, or if the
// object does not say who set its fields.
Json DefaultedClassOf(const Json& stored);

}  // namespace berth::federation
