#include "models/power/aligned_meter.h"

#include <algorithm>
#include <utility>

#include "models/power/board_summary.h"

namespace fleetpulse::power {

void AlignedMeter::feed(std::vector<PowerReading> readings) {
  readings_ = std::move(readings);
  next_ = 0;
}

std::optional<BoardMinute> AlignedMeter::at(Time minute) {
  const auto take_until = [&](Time end) {
    const std::size_t first = next_;
    while (next_ < readings_.size() && readings_[next_].time < end) {
      ++next_;
    }
    return std::span(readings_).subspan(first, next_ - first);
  };
  if (const auto earlier = take_until(minute); !earlier.empty()) {
    held_ = earlier.back();
  }
  const bool holds = minute - held_.time <= hold_;
  const auto within = take_until(minute + kMinute);
  if (within.empty()) {
    const Movement flat{.low_watts = held_.watts, .high_watts = held_.watts, .since = minute};
    return holds ? std::optional(BoardMinute{flat, with_spec_defaults(held_, spec_)})
                 : std::nullopt;
  }

  const auto [least, greatest] = std::ranges::minmax_element(within, {}, &PowerReading::watts);
  Movement movement{.low_watts = least->watts, .high_watts = greatest->watts, .since = minute};
  if (holds) {
    const auto minutes = (minute - floor_to(held_.time, kMinute)) / kMinute;
    movement.ramp_watts_per_minute =
        (within.back().watts - held_.watts) / static_cast<double>(minutes);
    movement.since = held_.time;
  }
  held_ = within.back();
  return BoardMinute{movement, least_headroom(summarize_minute(within), spec_)};
}

}  // namespace fleetpulse::power
