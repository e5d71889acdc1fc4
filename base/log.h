#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

namespace berth {

enum class LogLevel : uint8_t { kDebug, kInfo, kWarning, kError };

using LogFields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void SetLogLevel(LogLevel lowest);

// One JSON object a line, on standard error. `event` is constant text; whatever varies goes in
// `fields`.
void Log(LogLevel level, std::string_view event, LogFields fields = {});

}  // namespace berth
