#pragma once

// What the name of a field, a metric or a column says about the numbers under it.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fleetpulse::formats {

/// The words of a name, in lower case. `ActivePower_kW` has the words active, power and kw.
std::vector<std::string> words_of(std::string_view name);
bool has_any_word(std::string_view name, std::span<const std::string_view> words);

/// 1000 for `kW` or `kilowatts`, in any letter case. Nothing for `mW`, `kWh`, `kVA` and the like.
std::optional<double> watts_per(std::string_view unit);

/// A name such as `MSB 1 (kW)`, `load [A]` or `active_power_kw`, taken apart.
struct NameWithUnit {
  std::string_view name;
  std::string_view unit;  ///< Whatever is in final brackets, or a last word that is a power unit.
};
NameWithUnit split_unit(std::string_view name);

/// A series as Grafana names it by default: `switchboard_power_watts{board="msb-1"}`.
struct SeriesName {
  std::string_view board;  ///< The board label's value, or the only label's, or the whole name.
  std::string_view unit;   ///< The unit of power that the metric's name ends in, or empty.
  bool could_be_load = true;
};
/// Nothing for a name without labels in braces. `board_label` is empty unless a setting names it.
std::optional<SeriesName> parse_series_name(std::string_view name, std::string_view board_label);

/// Whether this value of a `phase` label, which may be empty, means the total of all phases.
bool is_all_phases(std::string_view phase);

/// Whether a name ends in a unit of power or in `power`, and names no other quantity than a load.
bool names_a_load(std::string_view name);

/// Whether the name is of a phase, a limit, a minimum or maximum, or reactive or apparent power.
bool names_other_quantity(std::string_view name);

/// Whether a meter means "no data" by this reading: the greatest value that its register holds.
bool is_no_data_marker(double reading, double watts_per_unit);

inline constexpr std::string_view kNoDataComplaint = "is a meter's marker for \"no data\"";

}  // namespace fleetpulse::formats
