#pragma once

#include <string>

#include "engine/offline/capacity.h"
#include "engine/offline/simulate.h"

// For people, in a terminal. Long lists are cut; -o json has them whole.
namespace berth::report {

std::string Text(std::span<const PodsByCause> groups);
std::string Text(const SimulationReport& report);
std::string Text(std::string_view workload, const Capacity& capacity);

}  // namespace berth::report
