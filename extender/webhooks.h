#pragma once

#include <vector>

#include "extender/backend.h"
#include "net/http_server.h"

namespace berth {

// Two mutating admission webhooks for new pods. They deny nothing, and change nothing while Berth
// is not ready.
//
//   POST /profile  sets the schedulerName that the label of the pod's namespace names.
//   POST /mutate   puts Berth's scheduling gate on a pod that may wait for Berth, so that
//                  kube-scheduler does not retry it on every event.
std::vector<HttpRoute> WebhookRoutes(Engine& engine, const Backend& backend);

}  // namespace berth
