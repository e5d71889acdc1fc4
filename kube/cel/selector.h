#pragma once

#include <memory>
#include <string_view>

#include "kube/model/devices.h"

// The part of CEL that device selectors use. docs/devices.md lists it.
namespace berth::cel {

// An expression outside that part, or one that the API server would refuse, gives a selector whose
// unsupported() says why.
std::shared_ptr<const dra::Selector> Compile(std::string_view expression);

}  // namespace berth::cel
