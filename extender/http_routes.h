#pragma once

#include <vector>

#include "extender/service.h"
#include "net/http_server.h"

namespace berth {

// /filter, /prioritize, /bind and /preempt.
std::vector<HttpRoute> ExtenderRoutes(ExtenderService& service);

}  // namespace berth
