#pragma once

// Readers for the cells that need more than copying: times, and amounts with units. Each sets its
// column's field in a record, or returns why it cannot.

#include <forward_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/csv/dates.h"
#include "connectors/formats/csv/header.h"
#include "connectors/formats/output.h"

namespace fleetpulse::formats {

/// What the readers of one table share.
struct CsvTable {
  /// Keeps `text` alive until the next row, for a Record to view.
  std::string_view keep(std::string text) { return kept.emplace_front(std::move(text)); }
  Value time_value(std::optional<Time> time) {
    return {Value::Kind::kText, time ? keep(format_time(*time)) : ""};
  }

  CsvHeader header;
  Output& output;
  NumberReader numbers{header.separator == ';'};
  std::forward_list<std::string> kept;
};

inline Value cell_value(std::string_view text) {
  return {Value::Kind::kCell, text};
}

/// The cause is the field, its value and then `complaint`.
Rejection invalid_cell(Field field, std::string_view value, std::string_view complaint);

/// The shortest text that reads back as `number`.
std::string spell(double number);

class TimeCellReader {
 public:
  explicit TimeCellReader(CsvTable& table);

  /// Whether a time column holds something like a time, which shows that the row is no header.
  bool has_time(const CsvRow& row) const;
  /// Whether a date in the row could be read in two ways, given all the dates seen so far. Each
  /// call adds the row's dates to those.
  bool has_ambiguous_date(const CsvRow& row);

  /// The cell, joined to its date if that is in a column of its own.
  std::string_view text_of(const CsvRow& row, std::size_t index);
  std::optional<Rejection> read(const CsvColumn& column, std::string_view written, Record& record);

 private:
  /// When readings in time order step back within the hour that the clocks repeat, they belong to
  /// the second pass through that hour. Returns such a time in UTC, and any other as written.
  std::string_view settle_repeated_hour(std::string_view written);

  CsvTable& table_;
  std::vector<std::size_t> columns_;
  DateReader dates_;
  Time epoch_;
  std::optional<Time> previous_time_;
  bool has_risen_ = false;  ///< Whether any row was later than the one above it.
};

/// Reads watts, seconds or GPUs from cells that may be in other units.
class AmountCellReader {
 public:
  explicit AmountCellReader(CsvTable& table)
      : table_{table}, unit_column_{table.header.find(Field::kUnit)} {}

  /// Call before each row. `series_unit` is the unit of power in the row's series name, if any.
  void begin_row(const CsvRow& row, std::string_view series_unit);
  std::optional<Rejection> read(const CsvRow& row, std::size_t index, Record& record);

 private:
  std::optional<Rejection> read_clock_span(const CsvColumn& column, std::string_view cell,
                                           Record& record);
  /// Multiplies `factor` by the cell in the `multiplier_column`: a number, or a list of nodes.
  std::optional<Rejection> multiply(const CsvRow& row, const CsvColumn& column, double& factor);
  NumberReader::Result read_number(const CsvRow& row, std::string_view digits);

  CsvTable& table_;
  std::optional<std::size_t> unit_column_;
  std::string_view row_power_unit_;
  bool searched_row_ = false;  ///< Whether the row has been searched for its decimal mark.
};

}  // namespace fleetpulse::formats
