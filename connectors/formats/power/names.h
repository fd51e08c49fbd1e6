#pragma once

// What the name of a field, a metric or a column says about the numbers under it.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fleetpulse::formats {

/// In lower case. `ActivePower_kW` has the words active, power and kw.
std::vector<std::string> words_of(std::string_view name);

/// 1000 for `kW` or `kilowatts`, in any letter case. Nothing for `mW`, `kWh`, `kVA` and the like.
std::optional<double> watts_per(std::string_view unit);

/// A name such as `MSB 1 (kW)`, `load [A]` or `active_power_kw`, taken apart.
struct NameWithUnit {
  std::string_view stem;
  std::string_view unit;  ///< Whatever is in final brackets, or a last word that is a power unit.
};
NameWithUnit split_unit(std::string_view name);

/// A series as Grafana names it by default: `switchboard_power_watts{board="msb-1"}`.
struct SeriesName {
  std::string_view board;  ///< The label that names one, or the only label, or else the whole name.
  std::string_view unit;   ///< Of power, if the metric's name ends in one.
  bool could_be_load = true;
};
/// Nothing for a name without labels in braces. `board_label` is empty unless a setting names it.
std::optional<SeriesName> parse_series_name(std::string_view name, std::string_view board_label);

/// Whether a label `phase` with this value, or none, is that of a meter's total.
bool is_all_phases(std::string_view phase);

/// Whether a metric's or a field's name ends in a unit of power or in `power`, and is a load's.
bool names_a_load(std::string_view name);

/// Whether the name is that of a phase, a limit, an extreme or of power that is not real power,
/// none of which is a board's load.
bool is_beside_the_load(std::string_view name);

/// Whether a meter means "no data" by this reading: the greatest value that its register holds.
bool is_no_data_marker(double reading, double watts_per_unit);

inline constexpr std::string_view kNoDataComplaint = "is a meter's marker for \"no data\"";

}  // namespace fleetpulse::formats
