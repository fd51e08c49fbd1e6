#pragma once

// Words and figures for people at a terminal.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace fleetpulse::answers {

/// What every formatter here writes for a figure that is not known.
inline constexpr std::string_view kUnknown = "-";

/// With thousands separated, and at least three significant digits: 60,851, 25.5, 0.0421.
std::string number(std::optional<double> value);
std::string percent(std::optional<double> ratio);
std::string watts(std::optional<double> value);
std::string hours(std::optional<double> value);

/// "1 attempt", "22,606 attempts".
std::string count_of(std::int64_t count, std::string_view noun);

/// Columns of text, indented, and each as wide as its widest cell.
class Table {
 public:
  /// `alignment` has an `l` or an `r` for each column.
  Table(std::string_view alignment, std::vector<std::string> header);

  /// Cells are made printable.
  void add(std::vector<std::string> row);
  std::string to_string() const;

 private:
  std::string alignment_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace fleetpulse::answers
