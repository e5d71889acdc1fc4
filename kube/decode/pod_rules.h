#pragma once

#include "kube/decode/document.h"
#include "kube/model/pod.h"

namespace berth {

// Selectors, tolerations, affinity and spread. The pod's namespace and labels must be set.
void DecodePodRules(const Field& spec, Pod& pod);

}  // namespace berth
