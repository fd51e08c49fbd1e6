#include "state/tables/board_energy.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "state/tables/power_history.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

void revise_metered_day(Store& store, Name cluster, Name board, Time hour, std::string_view row) {
  const Time day = floor_to(hour, kDay);
  const std::uint64_t before = kBoardEnergyRevisions.get_or_default(store.view(), cluster, day);
  kBoardEnergyRevisions.put(
      store, cluster, day,
      std::hash<std::string>{}((encode(before) + encode(hour)).append(board).append(row)));
}

/// Retention leaves an hour's extremes, which say nothing of its mean. So its energy is prorated.
power::MeteredHour part_of_thinned(power::MeteredHour hour, TimeRange range) {
  const double length_s = to_seconds(hour.last.time - hour.first.time);
  hour.first.time = std::max(hour.first.time, range.from);
  hour.last.time = std::min(hour.last.time, range.to);
  hour.joules *= to_seconds(hour.last.time - hour.first.time) / length_s;
  return hour;
}

}  // namespace

void store_board_energy(Store& store, Name cluster, Name board, Time hour,
                        std::span<const PowerReading> readings) {
  const power::MeteredHour metered = power::meter_hour(readings);
  // Fewer minutes than before means that retention has thinned the hour.
  if (metered.minutes >= kBoardEnergy.get_or_default(store.view(), cluster, board, hour).minutes) {
    kBoardEnergy.put(store, cluster, board, hour, metered);
    revise_metered_day(store, cluster, board, hour, encode(metered));
  }
}

void erase_board_energy(Store& store, Name cluster, Name board, Time hour) {
  kBoardEnergy.erase(store, cluster, board, hour);
  revise_metered_day(store, cluster, board, hour, {});
}

MeteredDay load_metered_day(const View& view, Name cluster, Time day) {
  MeteredDay boards;
  kBoardDays.scan_keys(view, kBoardDays.under(cluster, day), [&](Time, Name board) {
    std::vector<power::MeteredHour> hours;
    kBoardEnergy.scan(
        view, {kBoardEnergy.key(cluster, board, day), kBoardEnergy.key(cluster, board, day + kDay)},
        [&](Name, Time, const power::MeteredHour& hour) { hours.push_back(hour); });
    boards.emplace_hint(boards.end(), board, power::join_hours(std::move(hours)));
  });
  return boards;
}

std::optional<double> board_energy_kwh(const View& view, Name cluster, Name board, TimeRange range,
                                       const MeteredDays& loaded) {
  power::EnergyMeter meter{range};
  const auto add = [&](Name, Time hour, const power::MeteredHour& whole) {
    const auto cuts = [&](Time time) { return whole.first.time < time && time <= whole.last.time; };
    if (!cuts(range.from) && !cuts(range.to)) {
      meter.add(whole);
      return;
    }
    if (const std::vector kept = power_readings(view, cluster, board, {hour, hour + kHour});
        kept.empty() || power::meter_hour(kept).minutes < whole.minutes) {
      meter.add(part_of_thinned(whole, range));
      return;
    }
    const Time from = std::max(range.from, hour);
    const Time to = std::min(range.to, hour + kHour);
    for (const TimeRange part : {TimeRange{hour, from}, {from, to}, {to, hour + kHour}}) {
      if (const std::vector readings = power_readings(view, cluster, board, part);
          !readings.empty()) {
        power::MeteredHour metered = power::meter_hour(readings);
        metered.spacing = whole.spacing;
        meter.add(metered);
      }
    }
  };
  const auto read = [&](Time from, Time to) {
    kBoardEnergy.scan(
        view, {kBoardEnergy.key(cluster, board, from), kBoardEnergy.key(cluster, board, to)}, add);
  };
  // The hours on either side hold the readings between which the range's ends lie.
  Time unread = floor_to(range.from, kHour) - kHour;
  if (!loaded.days.empty()) {
    read(unread, loaded.from);
    for (const auto& day : loaded.days) {
      if (const auto hours = day->find(board); hours != day->end()) {
        std::ranges::for_each(hours->second, std::bind_front(&power::EnergyMeter::add, &meter));
      }
    }
    unread = loaded.from + std::ssize(loaded.days) * kDay;
  }
  read(unread, range.to + kHour);
  return meter.kwh();
}

}  // namespace fleetpulse::state
