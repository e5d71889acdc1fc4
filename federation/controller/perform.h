#pragma once

#include <stop_token>

#include "federation/reconcile/store.h"
#include "kube/client/transport.h"

namespace berth::federation {

Outcome Perform(const Write& write, const Symbol& hub_id, Transport& transport,
                const std::stop_token& stop);

}  // namespace berth::federation
