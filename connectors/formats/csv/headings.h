#pragma once

// What one heading or cell means, apart from the rest of its table.

#include <optional>
#include <string>
#include <string_view>

#include "connectors/formats/csv/header.h"

namespace fleetpulse::formats {

/// Makes `Limit Watts`, `limitWatts` and `limit_watts` alike, and drops a comment's `#`.
std::string fold_heading(std::string_view heading);

bool is_time_field(Field field);
bool is_power_field(Field field);
bool is_in_seconds(Field field);

/// The field whose own name heads the column, with or without a unit.
std::optional<Field> field_headed(std::string_view heading);
/// The field that people usually mean by the heading, such as `time` by `Timestamp`.
std::optional<Field> field_meant_by(std::string_view heading);

/// 3600 for `h` or `Hours`.
std::optional<double> seconds_per(std::string_view unit);
/// What turns `unit` into the watts or seconds of `field`.
std::optional<double> factor_of(std::string_view unit, Field field);

/// Gives the column its field, in the unit or zone that its heading names. Returns false if the
/// field has no such unit.
bool assign(CsvColumn& column, Field field, std::string_view time_zone);

/// Takes the `kW` off the cell `1843.5 kW`.
std::string_view take_unit(std::string_view& cell);

/// Whether a cell labels a row of totals.
bool is_total(std::string_view cell);

/// Whether a cell that should hold an amount says that there is none.
bool is_gap(std::string_view cell);

}  // namespace fleetpulse::formats
