#pragma once

#include <functional>
#include <string>
#include <vector>

#include "extender/http_server.h"
#include "extender/service.h"

namespace berth {

// /filter, /prioritize, /bind and /preempt.
std::vector<HttpRoute> ExtenderRoutes(ExtenderService& service);

// /metrics, /livez and /readyz.
std::vector<HttpRoute> MonitoringRoutes(std::function<std::string()> metrics,
                                        std::function<absl::Status()> ready);

}  // namespace berth
