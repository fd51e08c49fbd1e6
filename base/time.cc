#include "base/time.h"

#include <fmt/compile.h>

namespace fleetpulse {

std::string format_time(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date{day};
  const std::chrono::hh_mm_ss clock{time - day};
  const auto milliseconds = clock.subseconds().count();
  std::string text =
      fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}"), static_cast<int>(date.year()),
                  static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                  clock.hours().count(), clock.minutes().count(), clock.seconds().count());
  text += milliseconds == 0 ? "Z" : fmt::format(FMT_COMPILE(".{:03}Z"), milliseconds);
  return text;
}

}  // namespace fleetpulse
