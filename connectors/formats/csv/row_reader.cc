#include "connectors/formats/csv/row_reader.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "connectors/formats/csv/headings.h"
#include "connectors/formats/format.h"

#include "connectors/formats/power/names.h"
#include "connectors/formats/source_settings.h"
#include "connectors/formats/text.h"
#include "connectors/formats/time_parser.h"

namespace fleetpulse::formats {
namespace {

using Verdict = DateReader::Verdict;

Value cell_value(std::string_view text) {
  return {Value::Kind::kCell, text};
}

bool is_gap(std::string_view cell) {
  return cell.empty() || cell == "-" || is_null_marker(cell);
}

Rejection invalid(Field field, std::string_view value, std::string_view complaint) {
  const std::string name{name_of(field)};
  return {RejectReason::kInvalidField, name,
          name + " " + quote(value) + " " + std::string{complaint}};
}

/// Takes the `kW` off `1843.5 kW`.
std::string_view take_unit(std::string_view& cell) {
  std::size_t length = cell.size();
  while (length > 0 && absl::ascii_isalpha(cell[length - 1])) {
    --length;
  }
  const std::string_view unit = cell.substr(length);
  cell = trim(cell.substr(0, length));
  return unit;
}

std::string spell(double number) {
  std::array<char, 32> digits;
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

}  // namespace

RowReader::RowReader(CsvHeader header, Output& output, JsonObjectParser& json)
    : header_{std::move(header)},
      output_{output},
      json_{json},
      time_column_{header_.find(Field::kTime)},
      unit_column_{header_.find(Field::kUnit)},
      numbers_{header_.separator == ';'},
      dates_{source_of(output.options()).csv.date_order, output.options().arrival} {
  for (std::size_t index = 0; index < header_.columns.size(); ++index) {
    if (const auto field = header_.columns[index].field; field && is_time_field(*field)) {
      time_columns_.push_back(index);
    }
  }
}

bool RowReader::has_time(const CsvRow& row) const {
  const std::string_view cell = time_column_ ? row[*time_column_] : "";
  return !cell.empty() && (is_digit(cell[0]) || begins_with_date(cell));
}

bool RowReader::has_open_date(const CsvRow& row) {
  kept_.clear();
  std::string unused;
  return std::ranges::count_if(time_columns_, [&](std::size_t index) {
           return dates_.read(time_cell(row, index), unused) == Verdict::kAmbiguous;
         }) > 0;
}

std::optional<Rejection> RowReader::read(const CsvRow& row, Origin origin) {
  if (auto failure = fill_record(row)) {
    return failure;
  }
  if (!header_.notes.empty() && !std::exchange(warned_, true)) {
    output_.begin_record(origin);
    output_.warn(WarningKind::kAssumption, header_.notes.substr(0, header_.notes.size() - 2));
  }
  const bool had_regrets = numbers_.regrets_a_point();
  const bool is_reading = header_.type == "power.reading";
  if (header_.has_board_columns) {
    emit_boards(row, origin);
  } else if (is_reading && is_gap(record_[Field::kWatts].text)) {
    output_.skip(SkipReason::kNullReading);
  } else if (is_reading && fold_heading(record_[Field::kBoard].text) == "total") {
    output_.skip(SkipReason::kRepeated);
  } else {
    output_.emit(record_, numbers_, origin);
  }
  if (numbers_.regrets_a_point() && !had_regrets) {
    output_.reject({.reason = RejectReason::kInvalidField,
                    .cause = "this row shows a decimal comma, but a number above it such as 1.234 "
                             "was read as a fraction; save the file without thousands separators"},
                   origin);
  }
  return std::nullopt;
}

std::optional<Rejection> RowReader::fill_record(const CsvRow& row) {
  record_.clear();
  kept_.clear();
  embedded_json_.clear();
  searched_row_ = false;
  record_.set(Field::kType, {Value::Kind::kText, header_.type});
  for (std::size_t index = 0; index < header_.named_columns; ++index) {
    const CsvColumn& column = header_.columns[index];
    if (!column.field || !column.board.empty() || row[index].empty()) {
      continue;
    }
    if (auto failure = add_cell(row, index)) {
      return failure;
    }
  }
  if (embedded_json_.empty()) {
    return std::nullopt;
  }
  embedded_json_.front() = '{';
  return json_.parse(embedded_json_ += '}', record_);
}

std::optional<Rejection> RowReader::add_cell(const CsvRow& row, std::size_t index) {
  const CsvColumn& column = header_.columns[index];
  const Field field = *column.field;
  const std::string_view cell = is_time_field(field) ? time_cell(row, index) : row[index];
  if (!std::ranges::all_of(cell, absl::ascii_isascii) && !is_utf8(cell)) {
    return not_utf8(name_of(field), cell);
  }
  if (is_time_field(field)) {
    return add_time(column, cell);
  }
  if (column.factor || is_power_field(field) ||
      (absl::ascii_isalpha(cell.back()) && is_in_seconds(field))) {
    return add_amount(row, index, record_);
  }
  if (!column.feature.empty()) {
    record_.set(field, kObjectValue);
    record_.features.emplace_back(column.feature, cell_value(cell));
  } else if ((field == Field::kFeatures && cell.starts_with('{')) ||
             (field == Field::kNodes && cell.starts_with('['))) {
    embedded_json_.append(",\"").append(name_of(field)).append("\":").append(cell);
  } else {
    record_.set(field, cell_value(cell));
  }
  return std::nullopt;
}

std::string_view RowReader::time_cell(const CsvRow& row, std::size_t index) {
  const auto date_column = header_.columns[index].date_column;
  if (!date_column || row[*date_column].empty() || begins_with_date(row[index])) {
    return row[index];
  }
  std::string_view date = row[*date_column];
  // Databases and data frames write a date as its midnight.
  constexpr std::string_view kMidnight = " 00:00:00";
  date.remove_suffix(date.ends_with(kMidnight) ? kMidnight.size() : 0);
  return keep(std::string{date} + " " + std::string{row[index]});
}

std::optional<Rejection> RowReader::add_time(const CsvColumn& column, std::string_view written) {
  const Field field = *column.field;
  std::string rewritten;
  const Verdict verdict = dates_.read(written, rewritten);
  if (verdict == Verdict::kAmbiguous) {
    return invalid(field, written,
                   "could have its day, month and year in more than one order, and the file's "
                   "other dates do not settle which; set date_order to dmy, mdy or ymd");
  }
  if (verdict == Verdict::kImpossible) {
    return invalid(field, written,
                   "is no date in the order that date_order or the file's other dates give");
  }
  if (verdict != Verdict::kUnchanged && !parse_time(rewritten, "UTC")) {
    return invalid(field, written,
                   "has a date, but no time of day such as 14:30 or 2:30 PM +01:00");
  }
  if (verdict == Verdict::kSerial && !warned_ && !header_.notes.ends_with("1900. ")) {
    header_.notes += quote(written) + " is read as " + rewritten +
                     ", by a spreadsheet's count of days from 1900. ";
  }
  std::string_view plain = verdict == Verdict::kUnchanged ? written : keep(std::move(rewritten));
  if (const auto time = column.in_utc ? parse_time(plain, "UTC") : std::nullopt;
      time && plain.find('E') == std::string_view::npos) {
    plain = keep(format_time(*time));
  }
  record_.set(field, cell_value(plain));
  return std::nullopt;
}

std::optional<Rejection> RowReader::add_amount(const CsvRow& row, std::size_t index,
                                               Record& record) {
  const CsvColumn& column = header_.columns[index];
  const Field field = *column.field;
  const std::string_view cell = row[index];
  std::string_view unit = unit_column_ && is_power_field(field) ? row[*unit_column_] : "";
  std::string_view digits = cell;
  if (const std::string_view suffix = take_unit(digits); !suffix.empty()) {
    unit = suffix;
  }
  const auto [number, ambiguous] = read_number(row, digits);
  if (!number && is_gap(cell)) {
    record.set(field, cell_value(cell));
    return std::nullopt;
  }
  if (!number) {
    return invalid(field, cell, ambiguous ? kAmbiguousNumberComplaint : "is not a number");
  }
  auto factor = unit.empty() ? column.factor : factor_of(unit, field);
  if (!unit.empty() && (!factor || factor != column.factor.value_or(*factor))) {
    return invalid(field, digits,
                   "is in " + quote(unit) + ", which does not fit its column's unit");
  }
  if (!factor && !column.is_mapped) {
    return invalid(
        field, cell,
        "has no unit; set power.unit, or add W, kW or MW to the heading " + quote(column.heading));
  }
  factor = factor.value_or(1);
  if (field == Field::kWatts && is_no_data_marker(*number, *factor)) {
    return invalid(field, cell, kNoDataComplaint);
  }
  record.set(field, *factor == 1
                        ? cell_value(digits)
                        : Value{Value::Kind::kNumber, keep(spell(rescale(*number, *factor)))});
  return std::nullopt;
}

NumberReader::Result RowReader::read_number(const CsvRow& row, std::string_view digits) {
  const auto result = numbers_.read(digits);
  if (!result.ambiguous || std::exchange(searched_row_, true)) {
    return result;
  }
  // Another amount in the row may show which mark is the decimal one.
  for (std::size_t index = 0; index < header_.named_columns; ++index) {
    if (header_.columns[index].factor) {
      numbers_.read(row[index]);
    }
  }
  return numbers_.read(digits);
}

void RowReader::emit_boards(const CsvRow& row, Origin origin) {
  // One rejection says it for all the boards.
  FieldReader shared{record_, numbers_, output_.options().time_zone, false};
  shared.required(Field::kTime, shared.time(Field::kTime));
  if (shared.failure()) {
    output_.reject(std::move(*shared.failure()), origin);
    return;
  }
  for (std::size_t index = 0; index < header_.named_columns; ++index) {
    const CsvColumn& column = header_.columns[index];
    if (column.board.empty()) {
      continue;
    }
    if (is_gap(row[index])) {
      output_.skip(SkipReason::kNullReading);
      continue;
    }
    Record reading = record_;
    reading.set(Field::kBoard, {Value::Kind::kText, column.board});
    if (auto failure = add_amount(row, index, reading)) {
      failure->cause += " (in the column " + quote(column.heading) + ")";
      output_.reject(std::move(*failure), origin);
    } else {
      output_.emit(reading, numbers_, origin);
    }
  }
}

}  // namespace fleetpulse::formats
