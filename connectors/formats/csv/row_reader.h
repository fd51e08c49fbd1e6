#pragma once

#include <forward_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/csv/dates.h"
#include "connectors/formats/csv/header.h"
#include "connectors/formats/csv/job_rows.h"
#include "connectors/formats/field_reader.h"
#include "connectors/formats/json/native_parser.h"
#include "connectors/formats/output.h"
#include "connectors/formats/power/names.h"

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
  /// Where readings in time order step back within an hour that the clocks repeat, they are of its
  /// second pass.
  std::string_view settle_repeated_hour(std::string_view written);
  std::optional<Rejection> add_counted_time(const CsvColumn& column, double count);
  /// Sets a field that is in watts, seconds or GPUs, from a cell that may be in another unit.
  std::optional<Rejection> add_amount(const CsvRow& row, std::size_t index, Record& record);
  std::optional<Rejection> add_span(const CsvRow& row, std::size_t index);
  std::optional<Rejection> add_clock_span(const CsvColumn& column, std::string_view cell,
                                          Record& record);
  void add_values();
  /// Where a field goes: a job table's times and state are only what its event is made from.
  Record& record_for(Field field);
  std::optional<Rejection> emit_job(const CsvRow& row, Origin origin);
  JobState read_state(FieldReader& fields) const;
  void emit_job_event(JobEventType type, std::optional<Time> time, Origin origin);
  Value time_value(std::optional<Time> time);
  void emit_reading(Origin origin);
  void warn_once(Origin origin);
  /// The unit that the row gives an amount. One beside the number is taken off `cell`.
  std::string_view unit_of(const CsvRow& row, Field field, std::string_view& cell) const;
  /// Multiplies `factor` by the cell in the `multiplier_column`: a number, or the nodes that it
  /// names.
  std::optional<Rejection> multiply(const CsvRow& row, const CsvColumn& column, double& factor);
  NumberReader::Result read_number(const CsvRow& row, std::string_view digits);
  void emit_boards(const CsvRow& row, Origin origin);
  std::string_view time_cell(const CsvRow& row, std::size_t index);
  std::string_view keep(std::string text) { return kept_.emplace_front(std::move(text)); }

  CsvHeader header_;
  Output& output_;
  JsonObjectParser& json_;
  const CsvSettings& settings_;
  std::optional<std::size_t> unit_column_;
  std::optional<std::size_t> board_column_;
  std::vector<std::size_t> time_columns_;
  NumberReader numbers_;
  DateReader dates_;
  Record record_;
  Record job_cells_;
  JobTimes job_times_;
  JobNamer job_namer_;
  std::optional<SeriesName> series_;  ///< What the row's board was taken from.
  Time epoch_;
  std::optional<Time> previous_time_;
  bool has_risen_ = false;               ///< Whether any row was later than the one above it.
  std::forward_list<std::string> kept_;  ///< The row's values that were rewritten.
  std::string embedded_json_;  ///< The row's lists and objects, as the members of one object.
  bool searched_row_ = false;  ///< For its decimal mark.
  bool warned_ = false;
};

}  // namespace fleetpulse::formats
