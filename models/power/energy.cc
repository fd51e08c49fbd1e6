#include "models/power/energy.h"

#include <algorithm>
#include <vector>

#include "models/power/thinning.h"

namespace fleetpulse::power {
namespace {

/// Readings this close are always joined.
constexpr Duration kShortestMeterGap = 6 * kMinute;
constexpr double kJoulesInKwh = 3.6e6;

bool is_gap(Duration between, Duration spacing) {
  return between > std::max(kShortestMeterGap, spacing + spacing / 2);
}

double joules_between(const PowerReading& from, const PowerReading& to, TimeRange range = {}) {
  const Duration length = std::min(to.time, range.to) - std::max(from.time, range.from);
  return (from.watts + to.watts) / 2 * to_seconds(std::max(length, Duration::zero()));
}

}  // namespace

MeteredHour meter_hour(Readings readings) {
  // A minute's least and greatest readings are no fair sample of it, but its last is.
  std::vector<PowerReading> lasts;
  std::vector<PowerReading> firsts;
  std::vector<Duration> steps;
  for_each_period(readings, kMinute, [&](Time, Readings minute) {
    if (!lasts.empty()) {
      steps.push_back(minute.back().time - lasts.back().time);
    }
    firsts.push_back(minute.front());
    lasts.push_back(minute.back());
  });
  std::ranges::sort(steps);
  MeteredHour hour{.first = readings.front(),
                   .last = readings.back(),
                   .spacing = steps.empty() ? Duration{0} : steps[(steps.size() - 1) / 2],
                   .minutes = static_cast<int>(lasts.size())};
  if (readings.size() > 1) {
    hour.spacing = std::max(hour.spacing, kMinute);
  }
  for (std::size_t index = 0; index < lasts.size(); ++index) {
    const bool follows =
        index > 0 && !is_gap(lasts[index].time - lasts[index - 1].time, hour.spacing);
    hour.joules += joules_between(follows ? lasts[index - 1] : firsts[index], lasts[index]);
  }
  return hour;
}

std::vector<MeteredHour> join_hours(std::vector<MeteredHour> hours) {
  EnergyMeter meter{TimeRange{}};
  for (const MeteredHour& hour : hours) {
    meter.add(hour);
  }
  const std::optional kwh = meter.kwh();
  if (!kwh) {
    return hours;
  }
  // The gap at either end is judged by the spacing of the hour at that end.
  const MeteredHour& last = hours.back();
  return {{*kwh * kJoulesInKwh, hours.front().first, last.last, hours.front().spacing},
          {0, last.last, last.last, last.spacing}};
}

void EnergyMeter::add(const MeteredHour& hour) {
  if (range_.contains(hour.first.time) && hour.first.time < hour.last.time) {
    joules_ = joules_.value_or(0) + hour.joules;
  }
  if (previous_ && previous_->last.time < range_.to && range_.from < hour.first.time) {
    // Two hours with one reading each are taken for those of an hourly meter.
    const Duration spacing = std::max(previous_->spacing, hour.spacing);
    if (!is_gap(hour.first.time - previous_->last.time, spacing > Duration{0} ? spacing : kHour)) {
      joules_ = joules_.value_or(0) + joules_between(previous_->last, hour.first, range_);
    }
  }
  previous_ = hour;
}

std::optional<double> EnergyMeter::kwh() const {
  return joules_ ? std::optional{*joules_ / kJoulesInKwh} : std::nullopt;
}

}  // namespace fleetpulse::power
