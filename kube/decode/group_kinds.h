#pragma once

#include <span>
#include <string_view>

#include "kube/decode/kinds.h"

namespace berth {

// The kinds that are read as a GroupObject. All are optional. Those that are not `scheduling` make
// one of the others, and so matter only as manifests.
std::span<const ApiKind> GroupKinds();
// Null for any other kind. Any version matches.
const ApiKind* FindGroupKind(std::string_view api_version, std::string_view name);
// One of GroupObject's prefixes.
std::string_view GroupSourceOf(const ApiKind& kind);

}  // namespace berth
