#pragma once

#include <optional>
#include <string_view>

#include "connectors/formats/format.h"

namespace fleetpulse::formats {

struct MeterReading {
  std::string_view board;
  std::string_view name;        ///< Of the field or property, for messages.
  std::optional<double> value;  ///< Nothing is a gap.
  double watts_per_unit = 1;
  std::optional<Time> time;  ///< As the meter stated it.
};

/// The name of what was measured: the field's, or the metric's if the field has a generic name.
std::string_view quantity_of(const Metric& metric);

/// Sends a `power.reading`, a skip for a gap, or a rejection.
void emit_reading(const MeterReading& reading, Output& output);

/// Whether the metric is a load, going by the settings or else by its name.
bool is_load(const Metric& metric, const Output& output);

/// Whether a load is meant as a board's, rather than being a server's or a GPU's.
bool is_of_a_board(const Metric& metric, const Output& output);

/// Reads a load. For any other metric it sends nothing, and returns false.
bool read_load(const Metric& metric, Output& output);

}  // namespace fleetpulse::formats
