#pragma once

#include "federation/policy/json.h"
#include "kube/decode/document.h"

namespace berth::federation {

inline constexpr std::string_view kFieldManager = "berth";

// Whether anything but Berth has written the stored object's status.
bool HasStatusOfController(const Field& object);

// Removes what the hub's API server and controllers gave an object, which a member must give anew.
void StripHubFields(Json& manifest);

// A namespace that no policy selects, as a member gets it: with only the labels of `original`, the
// hub's, which decide what pods there may do.
Json NamespaceManifest(const Symbol& name, std::string_view original);

// The key under `spec` that names a claim's or an Ingress's class. Empty for other kinds.
std::string_view ClassKeyOf(std::string_view kind);

// The class that the hub chose because the author gave none. Null if there is none, or if the
// object does not say who set its fields.
Json DefaultedClassOf(const Json& stored);

}  // namespace berth::federation
