#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/csv/cells.h"
#include "connectors/formats/csv/job_rows.h"
#include "connectors/formats/json/native_parser.h"
#include "connectors/formats/power/names.h"

namespace fleetpulse::formats {

/// Turns the rows below one header into events.
class RowReader {
 public:
  /// `output` and `json` must outlive the reader.
  RowReader(CsvHeader header, Output& output, JsonObjectParser& json);
  RowReader(const RowReader&) = delete;
  RowReader& operator=(const RowReader&) = delete;

  const CsvHeader& header() const { return table_.header; }
  TimeCellReader& times() { return times_; }

  /// Sends the row's events. Fails, having sent nothing, if its cells make no record.
  std::optional<Rejection> read(const CsvRow& row, Origin origin);

 private:
  std::optional<Rejection> fill_record(const CsvRow& row);
  std::optional<Rejection> add_cell(const CsvRow& row, std::size_t index);
  /// Reads a job's wait or run time into `job_times_`.
  std::optional<Rejection> add_span(const CsvRow& row, std::size_t index);
  /// The record that takes `field`. A job's times and state go to `job_cells_`, since they decide
  /// which events the row becomes.
  Record& record_for(Field field);
  void emit_reading(Origin origin);
  void emit_boards(const CsvRow& row, Origin origin);

  CsvTable table_;
  Output& output_;
  JsonObjectParser& json_;
  TimeCellReader times_{table_};
  AmountCellReader amounts_{table_};
  JobRowEmitter jobs_{table_};
  std::optional<std::size_t> board_column_ = table_.header.find(Field::kBoard);
  Record record_;
  Record job_cells_;
  JobTimes job_times_;
  std::optional<SeriesName> series_;  ///< Set if the row's board cell is a Grafana series name.
  std::string embedded_json_;  ///< The row's lists and objects, as the members of one object.
  bool warned_ = false;
};

}  // namespace fleetpulse::formats
