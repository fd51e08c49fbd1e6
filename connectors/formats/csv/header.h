#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/record.h"

namespace fleetpulse::formats {

struct CsvColumn {
  std::optional<Field> field;  ///< Nothing for a column that is ignored.
  std::string feature;         ///< The name, for a column `features.NAME`.
};

struct CsvHeader {
  char separator = ',';
  std::vector<CsvColumn> columns;
  std::size_t named_columns = 0;  ///< Up to the last whose heading is not blank.
  /// Headings such as `limit_watts (kW)`, which are ignored though they are surely meant to count.
  std::vector<std::string> headings_with_units;
};

/// Reads `line` as a header: one that names `type` or `time` and another field, in any letter case
/// and spacing. The separator is whichever usual one, or `declared` one, finds the most fields.
std::optional<CsvHeader> parse_csv_header(std::string_view line, std::optional<char> declared);

/// The separator that a spreadsheet's `sep=;` line declares.
std::optional<char> declared_separator(std::string_view line);

}  // namespace fleetpulse::formats
