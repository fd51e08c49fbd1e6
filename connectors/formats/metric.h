#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"

namespace fleetpulse::formats {

class Output;

/// A point of a series, as in `Metric`.
struct Sample {
  std::optional<double> value;
  std::optional<Time> time;
};

/// One sample of a time series, whichever collector carried it. It holds views.
struct Metric {
  std::string_view name;
  std::string_view field;  ///< Empty where a metric has one value.
  std::vector<std::pair<std::string_view, std::string_view>> labels;
  std::optional<double> value;  ///< Finite. Absent for a gap in the series.
  std::optional<Time> time;     ///< As the collector stated it: see `Output::settle_time`.

  /// Empty if there is no such label.
  std::string_view label(std::string_view key) const {
    for (const auto& [each, text] : labels) {
      if (each == key) {
        return text;
      }
    }
    return {};
  }
};

/// Reads a GPU exporter's metric or a board's load. For any other metric it sends nothing, and
/// returns false.
bool read_metric(const Metric& metric, Output& output);

}  // namespace fleetpulse::formats
