#pragma once

#include <string>

#include "doctor/finding.h"

namespace berth::report {

std::string Text(const doctor::Report& report);
std::string Json(const doctor::Report& report);

}  // namespace berth::report
