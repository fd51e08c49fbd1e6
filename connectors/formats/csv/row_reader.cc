#include "connectors/formats/csv/row_reader.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/csv/job_columns.h"
#include "connectors/formats/format.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {

RowReader::RowReader(CsvHeader header, Output& output, JsonObjectParser& json)
    : table_{std::move(header), output}, output_{output}, json_{json} {}

std::optional<Rejection> RowReader::read(const CsvRow& row, Origin origin) {
  series_ = board_column_
                ? parse_series_name(row[*board_column_], source_of(output_.options()).power.board)
                : std::nullopt;
  if (series_ && !series_->could_be_load) {
    output_.skip(SkipReason::kUnrelatedMetric);
    return std::nullopt;
  }
  amounts_.begin_row(row, series_ ? series_->unit : "");
  if (auto failure = fill_record(row)) {
    return failure;
  }
  if (!table_.header.notes.empty() && !std::exchange(warned_, true)) {
    output_.begin_record(origin);
    output_.warn(WarningKind::kAssumption,
                 table_.header.notes.substr(0, table_.header.notes.size() - 2));
  }
  const bool had_regrets = table_.numbers.may_have_misread_point();
  if (table_.header.is_job_table) {
    if (auto failure = jobs_.emit(row, job_cells_, job_times_, record_, origin)) {
      return failure;
    }
  } else if (table_.header.has_board_columns) {
    emit_boards(row, origin);
  } else if (table_.header.type == "power.reading") {
    emit_reading(origin);
  } else {
    output_.emit(record_, table_.numbers, origin);
  }
  if (table_.numbers.may_have_misread_point() && !had_regrets) {
    output_.reject({.reason = RejectReason::kInvalidField,
                    .cause = "this row shows a decimal comma, but a number above it such as 1.234 "
                             "was read as a fraction; save the file without thousands separators"},
                   origin);
  }
  return std::nullopt;
}

Record& RowReader::record_for(Field field) {
  const bool shapes_event = is_time_field(field) || field == Field::kState || field == Field::kType;
  return table_.header.is_job_table && shapes_event ? job_cells_ : record_;
}

std::optional<Rejection> RowReader::fill_record(const CsvRow& row) {
  record_.clear();
  job_cells_.clear();
  job_times_ = {};
  table_.kept.clear();
  embedded_json_.clear();
  record_.set(Field::kType, {Value::Kind::kText, table_.header.type});
  for (std::size_t index = 0; index < table_.header.named_columns; ++index) {
    const CsvColumn& column = table_.header.columns[index];
    if (!column.field || !column.board.empty() || row[index].empty() ||
        (table_.header.is_job_table && !holds_job_value(column, row[index]))) {
      continue;
    }
    if (auto failure = add_cell(row, index)) {
      return failure;
    }
  }
  for (const auto& [field, value] : source_of(output_.options()).csv.values) {
    if (!record_for(field).has(field)) {
      record_for(field).set(field, cell_value(value));
    }
  }
  if (embedded_json_.empty()) {
    return std::nullopt;
  }
  embedded_json_.front() = '{';
  return json_.parse(embedded_json_ += '}', record_);
}

std::optional<Rejection> RowReader::add_cell(const CsvRow& row, std::size_t index) {
  const CsvColumn& column = table_.header.columns[index];
  const Field field = *column.field;
  const std::string_view cell = column.holds_time() ? times_.text_of(row, index) : row[index];
  if (!std::ranges::all_of(cell, absl::ascii_isascii) && !is_utf8(cell)) {
    return not_utf8(name_of(field), cell);
  }
  if (column.holds_time()) {
    return times_.read(column, cell, record_for(field));
  }
  if (table_.header.is_job_table && field == Field::kDuration) {
    return add_span(row, index);
  }
  if (column.factor || column.multiplier_column || is_power_field(field) ||
      (is_in_seconds(field) && (absl::ascii_isalpha(cell.back()) || mentions(cell, ":")))) {
    return amounts_.read(row, index, record_);
  }
  if (!column.feature.empty()) {
    record_.set(field, kObjectValue);
    record_.features.emplace_back(column.feature, cell_value(cell));
  } else if ((field == Field::kFeatures && cell.starts_with('{')) ||
             (field == Field::kNodes && cell.starts_with('['))) {
    embedded_json_.append(",\"").append(name_of(field)).append("\":").append(cell);
  } else {
    record_for(field).set(field,
                          cell_value(field == Field::kBoard && series_ ? series_->board : cell));
  }
  return std::nullopt;
}

std::optional<Rejection> RowReader::add_span(const CsvRow& row, std::size_t index) {
  const CsvColumn& column = table_.header.columns[index];
  Record amount;
  auto failure = amounts_.read(row, index, amount);
  if (!failure) {
    FieldReader fields{amount, table_.numbers, {}, false};
    if (const auto seconds = fields.quantity(Field::kDuration)) {
      (column.is_wait ? job_times_.wait : job_times_.run) = from_seconds(*seconds);
    }
    failure = std::move(fields.failure());
  }
  if (failure) {
    failure->cause += " (in the column " + quote(column.heading) + ")";
  }
  return failure;
}

void RowReader::emit_reading(Origin origin) {
  if (is_gap(record_[Field::kWatts].text)) {
    output_.skip(SkipReason::kNullReading);
  } else if (is_total(record_[Field::kBoard].text)) {
    output_.skip(SkipReason::kRepeated);
  } else {
    output_.emit(record_, table_.numbers, origin);
  }
}

void RowReader::emit_boards(const CsvRow& row, Origin origin) {
  // A bad time gets one rejection, and not one for each board.
  FieldReader shared{record_, table_.numbers, output_.options().time_zone, false};
  shared.required(Field::kTime, shared.time(Field::kTime));
  if (shared.failure()) {
    output_.reject(std::move(*shared.failure()), origin);
    return;
  }
  for (std::size_t index = 0; index < table_.header.named_columns; ++index) {
    const CsvColumn& column = table_.header.columns[index];
    if (column.board.empty()) {
      continue;
    }
    if (is_gap(row[index])) {
      output_.skip(SkipReason::kNullReading);
      continue;
    }
    Record reading = record_;
    reading.set(Field::kBoard, {Value::Kind::kText, column.board});
    if (auto failure = amounts_.read(row, index, reading)) {
      failure->cause += " (in the column " + quote(column.heading) + ")";
      output_.reject(std::move(*failure), origin);
    } else {
      output_.emit(reading, table_.numbers, origin);
    }
  }
}

}  // namespace fleetpulse::formats
