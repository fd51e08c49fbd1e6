#include "daemon/service/log.h"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <array>

#include "daemon/render/text.h"

namespace fleetpulse::service {
namespace {

spdlog::level::level_enum to_spdlog(LogLevel level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  return kLevels[static_cast<std::size_t>(level)];
}

}  // namespace

void start_logging(LogLevel least) {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>(
      "fleetpulse", std::make_shared<spdlog::sinks::stderr_color_sink_mt>()));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(to_spdlog(least));
}

void log(LogLevel level, std::string_view line) {
  spdlog::default_logger_raw()->log(to_spdlog(level), render::printable(line));
}

}  // namespace fleetpulse::service
