#include "base/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <array>
#include <string>

#include "base/text.h"

namespace berth {
namespace {

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  return kLevels[static_cast<size_t>(level)];
}

}  // namespace

void StartLogging(LogLevel lowest) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("berth"));
  spdlog::set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})",
                      spdlog::pattern_time_type::utc);
  spdlog::set_level(ToSpdlog(lowest));
}

void Log(LogLevel level, std::string_view event, LogFields fields) {
  if (!spdlog::should_log(ToSpdlog(level))) return;
  std::string line = R"("event":)";
  AppendJsonString(line, event);
  for (const auto& [key, value] : fields) {
    line += ',';
    AppendJsonString(line, key);
    line += ':';
    AppendJsonString(line, value);
  }
  spdlog::log(ToSpdlog(level), line);
}

}  // namespace berth
