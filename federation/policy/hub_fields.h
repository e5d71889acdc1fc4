#pragma once

#include "federation/policy/json.h"

namespace berth::federation {

// Removes what the hub's API server and controllers gave an object, which a member must give anew.
void StripHubFields(Json& manifest);

}  // namespace berth::federation
