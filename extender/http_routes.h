#pragma once

#include <vector>

#include "extender/http_server.h"
#include "extender/service.h"

namespace berth {

// /filter, /prioritize, /bind and /preempt.
std::vector<HttpRoute> ExtenderRoutes(ExtenderService& service);

// /metrics, /livez and /readyz.
std::vector<HttpRoute> MonitoringRoutes(Engine& engine, const Backend& backend, Metrics& metrics);

}  // namespace berth
