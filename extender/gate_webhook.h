#pragma once

#include "extender/backend.h"
#include "net/http_server.h"

namespace berth {

// POST /mutate, a mutating admission webhook. It puts Berth's scheduling gate on the new pods that
// may wait for Berth, so that kube-scheduler does not retry them on every event. It denies nothing.
HttpRoute GateRoute(Engine& engine, const Backend& backend);

}  // namespace berth
