#pragma once

#include "federation/reconcile/store.h"
#include "kube/client/client.h"

namespace berth::federation {

WriteOutcome Execute(const Write& write, const Symbol& hub_id, const Client& client);

}  // namespace berth::federation
