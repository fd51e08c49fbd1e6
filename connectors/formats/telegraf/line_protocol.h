#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fleetpulse::formats {

/// One of Telegraf's metrics, read from line protocol or from JSON.
struct Point {
  struct Field {
    std::string key;
    std::optional<double> number;  ///< Finite. Nothing for a gap, and for what is no number.
    std::string other;             ///< A string or boolean that is neither a number nor a gap.
  };

  /// Adds a field. Text that spells a number is stored as that number.
  void add_text(std::string key, std::string_view text);

  std::string measurement;
  std::vector<std::pair<std::string, std::string>> tags;
  std::vector<Field> fields;
  std::string timestamp;  ///< Empty if there is none.
};

/// Reads `measurement[,tag=value...] field=value[,field=value...] [timestamp]` into an empty
/// `point`. Returns what is wrong with the line, or else nothing.
std::optional<std::string> parse_line_protocol(std::string_view line, Point& point);

}  // namespace fleetpulse::formats
