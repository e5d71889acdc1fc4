#pragma once

#include <string>

#include "engine/offline/simulate.h"

// -o html: the nodes by zone, coloured by cause or by fill, and the fixes.
namespace berth::report {

std::string Html(std::span<const PodsByCause> groups);
std::string Html(const SimulationReport& report);

}  // namespace berth::report
