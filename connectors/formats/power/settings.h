#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace fleetpulse::formats {

class SettingReader;

/// Says which of a meter's numbers is power, and of which board. Empty members were not set.
struct PowerSettings {
  std::string metric;  ///< The measurement, metric or Redfish property.
  std::string field;   ///< The field of a Telegraf measurement.
  std::string board;   ///< The tag or label that names the board.
  std::optional<double> watts_per_unit;
  std::optional<std::chrono::nanoseconds> timestamp_unit;
  std::vector<std::string> phases;  ///< The Redfish phases to sum. Empty for all.
  std::string circuit;              ///< The one Redfish `CircuitType` that counts.
};

PowerSettings read_power_settings(SettingReader& reader);

}  // namespace fleetpulse::formats
