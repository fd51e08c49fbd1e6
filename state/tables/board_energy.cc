#include "state/tables/board_energy.h"

#include <algorithm>

#include "state/tables/power_history.h"

namespace fleetpulse::state {

void store_board_energy(Store& store, Name cluster, Name board, Time hour,
                        std::span<const PowerReading> readings) {
  const power::MeteredHour metered = power::meter_hour(readings);
  // Fewer minutes than before means that retention has thinned the hour.
  if (metered.minutes >= kBoardEnergy.get_or_default(store.view(), cluster, board, hour).minutes) {
    kBoardEnergy.put(store, cluster, board, hour, metered);
  }
}

std::optional<double> board_energy_kwh(const View& view, Name cluster, Name board,
                                       TimeRange range) {
  power::EnergyMeter meter{range};
  const auto add = [&](Name, Time hour, const power::MeteredHour& whole) {
    const auto cuts = [&](Time time) { return whole.first.time < time && time <= whole.last.time; };
    if (!cuts(range.from) && !cuts(range.to)) {
      meter.add(whole);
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
  // The hours on either side hold the readings between which the range's ends lie.
  kBoardEnergy.scan(view,
                    {kBoardEnergy.key(cluster, board, floor_to(range.from, kHour) - kHour),
                     kBoardEnergy.key(cluster, board, range.to + kHour)},
                    add);
  return meter.kwh();
}

}  // namespace fleetpulse::state
