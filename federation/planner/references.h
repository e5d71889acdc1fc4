#pragma once

#include <set>
#include <utility>

#include "kube/decode/document.h"

namespace berth::federation {

using Reference = std::pair<Symbol, Symbol>;  // Kind and name.

// The ConfigMaps, Secrets, claims and ServiceAccount that a pod's spec names; or the pull secrets
// that a ServiceAccount does.
std::set<Reference> ReferencesIn(const Field& spec);
// The same for a whole object of any kind.
std::set<Reference> ReferencesOf(std::string_view json);

}  // namespace berth::federation
