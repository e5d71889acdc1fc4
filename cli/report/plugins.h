#pragma once

#include <span>
#include <string>

#include "host/catalogue.h"

namespace berth::report {

std::string Text(std::span<const CatalogueEntry> plugins);
std::string Json(std::span<const CatalogueEntry> plugins, std::string_view sdk_version);

}  // namespace berth::report
