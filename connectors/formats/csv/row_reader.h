#pragma once

#include <forward_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/csv/dates.h"
#include "connectors/formats/csv/header.h"
#include "connectors/formats/json/native_parser.h"
#include "connectors/formats/output.h"

namespace fleetpulse::formats {

/// Turns the rows below one header into events.
class RowReader {
 public:
  /// `output` and `json` must outlive the reader.
  RowReader(CsvHeader header, Output& output, JsonObjectParser& json);

  const CsvHeader& header() const { return header_; }

  /// Whether something like a time stands where one belongs, as it would in no header.
  bool has_time(const CsvRow& row) const;

  /// Whether a date of the row could be read in two ways, for all that the rows seen so far say.
  /// Every row that this is asked of adds to what they say.
  bool has_open_date(const CsvRow& row);

  /// Sends the row's events. Fails, having sent nothing, if its cells make no record.
  std::optional<Rejection> read(const CsvRow& row, Origin origin);

 private:
  std::optional<Rejection> fill_record(const CsvRow& row);
  std::optional<Rejection> add_cell(const CsvRow& row, std::size_t index);
  std::optional<Rejection> add_time(const CsvColumn& column, std::string_view written);
  /// Sets a field that is in watts or seconds, from a cell that may be in another unit.
  std::optional<Rejection> add_amount(const CsvRow& row, std::size_t index, Record& record);
  NumberReader::Result read_number(const CsvRow& row, std::string_view digits);
  void emit_boards(const CsvRow& row, Origin origin);
  std::string_view time_cell(const CsvRow& row, std::size_t index);
  std::string_view keep(std::string text) { return kept_.emplace_front(std::move(text)); }

  CsvHeader header_;
  Output& output_;
  JsonObjectParser& json_;
  std::optional<std::size_t> time_column_;
  std::optional<std::size_t> unit_column_;
  std::vector<std::size_t> time_columns_;
  NumberReader numbers_;
  DateReader dates_;
  Record record_;
  std::forward_list<std::string> kept_;  ///< The row's values that were rewritten.
  std::string embedded_json_;  ///< The row's lists and objects, as the members of one object.
  bool searched_row_ = false;  ///< For its decimal mark.
  bool warned_ = false;
};

}  // namespace fleetpulse::formats
