#include "models/power/load_tally.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace fleetpulse::power {
namespace {

/// Where the 99th percentile of `count` values stands, counting from the greatest as 1.
std::size_t p99_place(std::size_t count) {
  return count / 100 + 1;
}

void keep_greater(std::optional<double>& kept, double value) {
  kept = std::max(kept.value_or(value), value);
}

}  // namespace

LoadTally::LoadTally(std::size_t most_minutes, std::size_t steps)
    : loads_needed_{p99_place(most_minutes)} {
  profile_.history.resize(steps);
}

void LoadTally::add(const Movement& minute, std::size_t step) {
  profile_.measured += kMinute;
  keep_greater(profile_.peak_watts, minute.high_watts);
  keep_greater(profile_.max_swing_watts, minute.swing_watts());
  keep_greater(profile_.max_swing_ratio,
               minute.high_watts > 0 ? minute.swing_watts() / minute.high_watts : 0);
  if (const auto ramp = minute.ramp_watts_per_minute) {
    keep_greater(profile_.max_rise_watts_per_minute, std::max(0.0, *ramp));
    keep_greater(profile_.max_fall_watts_per_minute, std::max(0.0, -*ramp));
  }

  std::optional<Band>& band = profile_.history[step];
  band = band ? Band{std::min(band->low_watts, minute.low_watts),
                     std::max(band->high_watts, minute.high_watts)}
              : Band{minute.low_watts, minute.high_watts};

  if (minute.high_watts > least_kept_) {
    greatest_loads_.push_back(minute.high_watts);
    if (greatest_loads_.size() == 2 * loads_needed_) {
      least_kept_ = keep_greatest(loads_needed_);
    }
  }
}

LoadProfile LoadTally::finish() && {
  if (const auto minutes = static_cast<std::size_t>(profile_.measured / kMinute); minutes > 0) {
    profile_.p99_watts = keep_greatest(p99_place(minutes));
  }
  return std::move(profile_);
}

double LoadTally::keep_greatest(std::size_t count) {
  const auto last = greatest_loads_.begin() + static_cast<std::ptrdiff_t>(count - 1);
  std::ranges::nth_element(greatest_loads_, last, std::greater{});
  greatest_loads_.resize(count);
  return greatest_loads_.back();
}

}  // namespace fleetpulse::power
