#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

namespace berth {

enum class LogLevel : uint8_t { kDebug, kInfo, kWarning, kError };

using LogFields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// Sends the log to standard error, one JSON object a line.
void StartLogging(LogLevel lowest);

// `event` is constant text; whatever varies goes in `fields`.
void Log(LogLevel level, std::string_view event, LogFields fields = {});

}  // namespace berth
