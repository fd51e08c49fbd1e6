#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace fleetpulse::formats {

class SettingReader;

/// Which of the numbers that meters send are power, and whose. What is empty was not set.
struct PowerSettings {
  std::string metric;  ///< The measurement, metric or Redfish property.
  std::string field;   ///< The field of a Telegraf measurement.
  std::string board;   ///< The tag or label that names the board.
  std::optional<double> watts_per_unit;
  std::optional<std::chrono::nanoseconds> timestamp_unit;
  std::vector<std::string>
      phases;           ///< If not all, the members to sum where a Redfish circuit has no total.
  std::string circuit;  ///< The one Redfish `CircuitType` that counts.
};

PowerSettings read_power_settings(SettingReader& reader);

}  // namespace fleetpulse::formats
