#include "connectors/formats/power/settings.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/setting_reader.h"

namespace fleetpulse::formats {
namespace {

constexpr std::array kPowersOfAThousand{1, 1000, 1'000'000, 1'000'000'000};
constexpr auto kPowerUnits = names("W", "kW", "MW");
constexpr auto kTimeUnits = names("ns", "us", "ms", "s");
constexpr auto kCircuitTypes = names("Mains", "Branch", "Subfeed", "Feeder", "Bus");
constexpr auto kPhases = names("Line1ToNeutral", "Line2ToNeutral", "Line3ToNeutral", "Line1ToLine2",
                               "Line2ToLine3", "Line3ToLine1");

}  // namespace

PowerSettings read_power_settings(SettingReader& reader) {
  PowerSettings settings{.metric = reader.text("power.metric").value_or(""),
                         .field = reader.text("power.field").value_or(""),
                         .board = reader.text("power.board").value_or(""),
                         .phases = reader.texts("power.phases")};
  if (const auto unit = reader.choice("power.unit", kPowerUnits)) {
    if (reader.text("power.unit") == "mW") {
      throw SettingError("power.unit", "cannot be milliwatts; write W, kW or MW");
    }
    settings.watts_per_unit = kPowersOfAThousand[*unit];
  }
  if (const auto unit = reader.choice("power.timestamp_unit", kTimeUnits)) {
    settings.timestamp_unit = std::chrono::nanoseconds{kPowersOfAThousand[*unit]};
  }
  if (const auto type = reader.choice("power.circuit", kCircuitTypes)) {
    settings.circuit = kCircuitTypes[*type];
  }
  for (const std::string& phase : settings.phases) {
    if (!is_one_of(phase, kPhases)) {
      throw SettingError("power.phases",
                         "cannot hold " + quote(phase) + "; " + suggest(phase, kPhases));
    }
    if (std::ranges::count(settings.phases, phase) > 1) {
      throw SettingError("power.phases", "holds " + quote(phase) + " twice");
    }
  }
  return settings;
}

}  // namespace fleetpulse::formats
