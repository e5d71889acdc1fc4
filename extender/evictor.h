#pragma once

#include "engine/engine.h"
#include "extender/metrics.h"
#include "kube/client/client.h"

namespace berth {

// Carries out the request, tells each victim for whom it went, and reports back to the engine.
// Nothing is evicted unless a dry run of every eviction passes and the unit still needs the room,
// nor while another replica may be evicting for it.
void Evict(const EvictionRequest& request, const Client& client, Engine& engine, Metrics& metrics);

}  // namespace berth
