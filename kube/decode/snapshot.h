#pragma once

#include <string>

#include "kube/decode/kinds.h"

namespace berth {

// The object as JSON, cut to the fields that Berth reads. Fields are let in by name, so that
// nothing new to the API, and no environment value, command or stray annotation, can slip through.
std::string SnapshotOf(const ApiKind& kind, const Field& object);

}  // namespace berth
