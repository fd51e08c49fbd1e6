#include "connectors/formats/slurm/local_times.h"

#include <absl/time/time.h>

#include <string>
#include <utility>

#include "base/time_parser.h"

namespace fleetpulse::formats {

std::optional<LocalTime> parse_local_time(std::string_view text, std::string_view zone_name) {
  const std::optional<Time> first = parse_time(text, zone_name);
  if (!first) {
    return std::nullopt;
  }
  absl::CivilSecond civil;
  absl::TimeZone zone;
  if (zone_name == "UTC" || !absl::ParseCivilTime(std::string{text}, &civil) ||
      !absl::LoadTimeZone(std::string{zone_name}, &zone)) {
    return LocalTime{*first, *first};
  }
  const absl::TimeZone::TimeInfo readings = zone.At(civil);
  const bool is_repeated = readings.kind == absl::TimeZone::TimeInfo::REPEATED;
  return LocalTime{*first,
                   is_repeated ? Time{Duration{absl::ToUnixMillis(readings.post)}} : *first};
}

SettledSpan settle_span(LocalTime start, LocalTime end, std::optional<Duration> elapsed) {
  const auto misfit = [&](TimeRange range) {
    const Duration length = range.to - range.from;
    return std::pair{length < Duration::zero(),
                     std::chrono::abs(length - elapsed.value_or(length))};
  };
  SettledSpan best{{start.first, end.first}};
  for (const TimeRange other : {TimeRange{start.first, end.last}, TimeRange{start.last, end.first},
                                TimeRange{start.last, end.last}}) {
    if (misfit(other) < misfit(best.range)) {
      best = {other};
    } else if (other != best.range && misfit(other) == misfit(best.range)) {
      best.is_guess = true;
    }
  }
  return best;
}

}  // namespace fleetpulse::formats
