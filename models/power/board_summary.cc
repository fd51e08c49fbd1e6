#include "models/power/board_summary.h"

#include <algorithm>
#include <utility>

namespace fleetpulse::power {
namespace {

/// Greater for less headroom, and then for a later time. Comparable only between readings that both
/// have a limit, or both lack one.
auto tightness(const PowerReading& reading) {
  return std::pair{reading.watts - reading.limit_watts.value_or(0), reading.time};
}

void keep_tighter(std::optional<PowerReading>& kept, const std::optional<PowerReading>& other) {
  if (other && (!kept || tightness(*other) > tightness(*kept))) {
    kept = other;
  }
}

BoardLoad load_at(const PowerReading& reading, std::string board, const BoardSummary& summary) {
  return {.board = std::move(board),
          .load_watts = reading.watts,
          .limit_watts = reading.limit_watts,
          .gpus = reading.gpus,
          .max_swing_ratio = summary.max_swing_ratio,
          .last_reading = summary.last.time,
          .last_watts = summary.last.watts};
}

}  // namespace

void BoardSummary::add(const BoardSummary& other) {
  keep_tighter(tightest, other.tightest);
  keep_tighter(peak, other.peak);
  if (other.last.time > last.time) {
    last = other.last;
  }
  max_swing_ratio = std::max(max_swing_ratio, other.max_swing_ratio);
}

BoardSummary summarize_minute(std::span<const PowerReading> readings) {
  BoardSummary summary{.last = readings.back()};
  for (const PowerReading& reading : readings) {
    keep_tighter(reading.limit_watts ? summary.tightest : summary.peak, reading);
  }
  const auto [least, greatest] = std::ranges::minmax(readings, {}, &PowerReading::watts);
  if (greatest.watts > 0) {
    summary.max_swing_ratio = (greatest.watts - least.watts) / greatest.watts;
  }
  return summary;
}

PowerReading with_spec_defaults(PowerReading reading, const BoardSpec& spec) {
  reading.limit_watts = reading.limit_watts ? reading.limit_watts : spec.limit_watts;
  reading.gpus = reading.gpus ? reading.gpus : spec.gpus;
  if (reading.limit_watts) {
    *reading.limit_watts *= spec.derating.value_or(1);
  }
  return reading;
}

PowerReading least_headroom(const BoardSummary& summary, const BoardSpec& spec) {
  std::optional<PowerReading> chosen;
  if (summary.tightest) {
    chosen = with_spec_defaults(*summary.tightest, spec);
  }
  if (summary.peak && (!chosen || spec.limit_watts)) {
    keep_tighter(chosen, with_spec_defaults(*summary.peak, spec));
  }
  return chosen.value_or(summary.last);
}

BoardLoad at_least_headroom(std::string board, const BoardSummary& summary, const BoardSpec& spec) {
  return load_at(least_headroom(summary, spec), std::move(board), summary);
}

BoardLoad at_last_reading(std::string board, const BoardSummary& summary, const BoardSpec& spec) {
  return load_at(with_spec_defaults(summary.last, spec), std::move(board), summary);
}

}  // namespace fleetpulse::power
