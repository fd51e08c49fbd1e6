#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/enum_names.h"

namespace fleetpulse::config {

enum class RackColumn : std::uint8_t { kRack, kBoard, kKind, kGpus, kWatts, kNodes, kPinned };

}  // namespace fleetpulse::config

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::config::RackColumn> =
    names("rack", "board", "kind", "gpus", "watts", "nodes", "pinned");

namespace fleetpulse::config {

/// What the header of a rack file says. Columns with other headings are ignored.
struct RackHeader {
  char separator = ',';
  EnumMap<RackColumn, std::optional<std::size_t>> positions;
  std::size_t named_cells = 0;  ///< Up to the last heading that is not blank.
  double watts_per_unit = 1;
  std::string problem;  ///< Why its rows cannot be read, if they cannot.
};

/// Nothing unless `line` heads a column of racks and another that is known.
std::optional<RackHeader> parse_rack_header(std::string_view line);

}  // namespace fleetpulse::config
