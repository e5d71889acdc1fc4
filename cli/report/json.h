#pragma once

#include <string>

#include "engine/offline/capacity.h"
#include "engine/offline/simulate.h"

// -o json. Scripts are written against it: add keys, but never rename or reshape them.
namespace berth::report {

// One item of "pods". The explanation may be that of another pod that is like this one.
std::string Json(const ObjectKey& pod, const Explanation& explanation);
std::string Json(const SimulationReport& report);
std::string Json(const Capacity& capacity);

}  // namespace berth::report
