#include "connectors/formats/csv/row_reader.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/csv/job_columns.h"
#include "connectors/formats/format.h"
#include "connectors/formats/hostlist.h"
#include "connectors/formats/slurm/local_times.h"
#include "connectors/formats/slurm/values.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {
namespace {

using Verdict = DateReader::Verdict;

/// Where a trace that counts its own time is put, unless the setting `epoch` says otherwise.
constexpr std::string_view kUsualEpoch = "2020-01-01T00:00:00Z";
/// Three thousand years, which no time or duration overflows with.
constexpr double kMaxCountedSeconds = 1e11;

Value cell_value(std::string_view text) {
  return {Value::Kind::kCell, text};
}

Rejection invalid(Field field, std::string_view value, std::string_view complaint) {
  const std::string name{name_of(field)};
  return {RejectReason::kInvalidField, name,
          name + " " + quote(value) + " " + std::string{complaint}};
}

/// Seconds, from `1-02:03:04` or `02:03:04`, or from the `1 days 02:03:04` of a data frame. With
/// one colon it could be hours or minutes.
std::optional<double> parse_clock_span(std::string_view cell) {
  const std::string plain = absl::StrReplaceAll(
      std::string{cell}, {{" days, ", "-"}, {" day, ", "-"}, {" days ", "-"}, {" day ", "-"}});
  std::string_view fraction = plain;
  const std::string_view whole = take_until(fraction, '.');
  const auto seconds = parse_slurm_duration(whole);
  const auto rest = parse_plain<double>("0." + std::string{fraction});
  return seconds && rest && std::ranges::count(whole, ':') == 2 ? std::optional{*seconds + *rest}
                                                                : std::nullopt;
}

/// 1.5, from the `01:30` that may be hours and minutes, or minutes and seconds.
std::optional<double> parse_sixtieths(std::string_view cell) {
  const auto whole = parse_plain<unsigned>(take_until(cell, ':'));
  const auto sixtieths = parse_plain<double>(cell);
  return whole && sixtieths >= 0 && sixtieths < 60 ? std::optional{*whole + *sixtieths / 60}
                                                   : std::nullopt;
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
      settings_{source_of(output.options()).csv},
      unit_column_{header_.find(Field::kUnit)},
      board_column_{header_.find(Field::kBoard)},
      numbers_{header_.separator == ';'},
      dates_{settings_.date_order, output.options().arrival} {
  if (header_.counts_from_epoch) {
    const std::string_view epoch = settings_.epoch.empty() ? kUsualEpoch : settings_.epoch;
    epoch_ = parse_time(epoch, output.options().time_zone).value_or(Time{});
  }
  if (header_.counts_from_epoch && settings_.epoch.empty()) {
    header_.notes += "the times are no dates, so they are counted from " + format_time(epoch_) +
                     "; set epoch to the real start, and time_unit if they are not seconds. ";
  }
  for (std::size_t index = 0; index < header_.columns.size(); ++index) {
    if (const auto field = header_.columns[index].field; field && is_time_field(*field)) {
      time_columns_.push_back(index);
    }
  }
}

bool RowReader::has_time(const CsvRow& row) const {
  return std::ranges::any_of(time_columns_, [&](std::size_t index) {
    const std::string_view cell = row[index];
    return !cell.empty() && (is_digit(cell[0]) || begins_with_date(cell));
  });
}

bool RowReader::has_open_date(const CsvRow& row) {
  kept_.clear();
  std::string unused;
  return !header_.counts_from_epoch &&
         std::ranges::count_if(time_columns_, [&](std::size_t index) {
           return dates_.read(time_cell(row, index), unused) == Verdict::kAmbiguous;
         }) > 0;
}

std::optional<Rejection> RowReader::read(const CsvRow& row, Origin origin) {
  series_ = board_column_
                ? parse_series_name(row[*board_column_], source_of(output_.options()).power.board)
                : std::nullopt;
  if (series_ && !series_->could_be_load) {
    output_.skip(SkipReason::kUnrelatedMetric);
    return std::nullopt;
  }
  if (auto failure = fill_record(row)) {
    return failure;
  }
  warn_once(origin);
  const bool had_regrets = numbers_.regrets_a_point();
  if (header_.is_job_table) {
    if (auto failure = emit_job(row, origin)) {
      return failure;
    }
  } else if (header_.has_board_columns) {
    emit_boards(row, origin);
  } else if (header_.type == "power.reading") {
    emit_reading(origin);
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

void RowReader::warn_once(Origin origin) {
  if (!header_.notes.empty() && !std::exchange(warned_, true)) {
    output_.begin_record(origin);
    output_.warn(WarningKind::kAssumption, header_.notes.substr(0, header_.notes.size() - 2));
  }
}

Record& RowReader::record_for(Field field) {
  const bool shapes_event = is_time_field(field) || field == Field::kState || field == Field::kType;
  return header_.is_job_table && shapes_event ? job_cells_ : record_;
}

void RowReader::add_values() {
  for (const auto& [field, value] : settings_.values) {
    if (!record_for(field).has(field)) {
      record_for(field).set(field, cell_value(value));
    }
  }
}

std::optional<Rejection> RowReader::fill_record(const CsvRow& row) {
  record_.clear();
  job_cells_.clear();
  job_times_ = {};
  kept_.clear();
  embedded_json_.clear();
  searched_row_ = false;
  record_.set(Field::kType, {Value::Kind::kText, header_.type});
  for (std::size_t index = 0; index < header_.named_columns; ++index) {
    const CsvColumn& column = header_.columns[index];
    if (!column.field || !column.board.empty() || row[index].empty() ||
        (header_.is_job_table && !holds_job_value(column, row[index]))) {
      continue;
    }
    if (auto failure = add_cell(row, index)) {
      return failure;
    }
  }
  add_values();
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
  if (header_.is_job_table && field == Field::kDuration) {
    return add_span(row, index);
  }
  if (column.factor || column.multiplier_column || is_power_field(field) ||
      (is_in_seconds(field) &&
       (absl::ascii_isalpha(cell.back()) || cell.find(':') != std::string_view::npos))) {
    return add_amount(row, index, record_);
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
  if (header_.counts_from_epoch) {
    const auto [count, ambiguous] = numbers_.read(written);
    if (count || ambiguous) {
      return count ? add_counted_time(column, *count)
                   : invalid(field, written, kAmbiguousNumberComplaint);
    }
  }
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
  } else if (header_.type == "power.reading" && output_.options().time_zone != "UTC") {
    plain = settle_repeated_hour(plain);
  }
  record_for(field).set(field, cell_value(plain));
  return std::nullopt;
}

std::string_view RowReader::settle_repeated_hour(std::string_view written) {
  const std::string& zone = output_.options().time_zone;
  const auto time = parse_time(written, zone);
  if (!time) {
    return written;
  }
  const std::optional<Time> previous = std::exchange(previous_time_, time);
  has_risen_ = has_risen_ || (previous && time > previous);
  const bool goes_back = time < previous || (time == previous && header_.has_board_columns);
  const auto wall_clock = has_risen_ && goes_back ? parse_time(written, "UTC") : time;
  if (!wall_clock || wall_clock == time) {
    return written;
  }
  const std::string civil = format_time(*wall_clock);
  const auto local = parse_local_time(civil.substr(0, civil.size() - 1), zone);
  if (!local || !local->is_repeated() || local->last < previous) {
    return written;
  }
  previous_time_ = local->last;
  return keep(format_time(local->last));
}

std::optional<Rejection> RowReader::add_counted_time(const CsvColumn& column, double count) {
  const Field field = *column.field;
  const double seconds = count * column.factor.value_or(1);
  if (std::abs(seconds) > kMaxCountedSeconds) {
    return invalid(field, spell(count), "is too far from the epoch; set time_unit");
  }
  record_for(field).set(field, time_value(epoch_ + from_seconds(seconds)));
  return std::nullopt;
}

std::optional<Rejection> RowReader::add_span(const CsvRow& row, std::size_t index) {
  const CsvColumn& column = header_.columns[index];
  Record amount;
  auto failure = add_amount(row, index, amount);
  if (!failure) {
    FieldReader fields{amount, numbers_, {}, false};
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

std::optional<Rejection> RowReader::add_clock_span(const CsvColumn& column, std::string_view cell,
                                                   Record& record) {
  const Field field = *column.field;
  std::optional<double> seconds = parse_clock_span(cell);
  if (const auto units = parse_sixtieths(cell)) {
    if (column.factor != seconds_per("h") && column.factor != seconds_per("min")) {
      return invalid(
          field, cell,
          "is ambiguous; set time_unit to h for hours:minutes, or to min for minutes:seconds");
    }
    seconds = std::round(*units * *column.factor * 1e3) / 1e3;
  }
  if (!seconds) {
    return invalid(field, cell, "is not a duration such as 02:03:04 or 1-02:03:04");
  }
  record.set(field, {Value::Kind::kNumber, keep(spell(*seconds))});
  return std::nullopt;
}

std::optional<Rejection> RowReader::add_amount(const CsvRow& row, std::size_t index,
                                               Record& record) {
  const CsvColumn& column = header_.columns[index];
  const Field field = *column.field;
  const std::string_view cell = row[index];
  if (is_in_seconds(field) && cell.find(':') != std::string_view::npos) {
    return add_clock_span(column, cell, record);
  }
  std::string_view digits = cell;
  const std::string_view unit = unit_of(row, field, digits);
  const auto [number, ambiguous] = read_number(row, digits);
  if (!number && is_gap(cell)) {
    record.set(field, cell_value(cell));
    return std::nullopt;
  }
  if (!number) {
    return invalid(field, cell, ambiguous ? kAmbiguousNumberComplaint : "is not a number");
  }
  auto factor = unit.empty() ? column.factor : factor_of(unit, field);
  // Watts and seconds only name the quantity: Grafana writes such a series in kW or MW by size.
  const bool may_differ = column.factor == 1;
  if (!unit.empty() && (!factor || (factor != column.factor.value_or(*factor) && !may_differ))) {
    return invalid(field, digits,
                   "is in " + quote(unit) + ", which does not fit its column's unit");
  }
  if (!factor && !column.is_mapped && is_power_field(field)) {
    return invalid(
        field, cell,
        "has no unit; set power.unit, or add W, kW or MW to the heading " + quote(column.heading));
  }
  factor = factor.value_or(1);
  if (auto failure = multiply(row, column, *factor)) {
    return failure;
  }
  if (field == Field::kWatts && is_no_data_marker(*number, *factor)) {
    return invalid(field, cell, kNoDataComplaint);
  }
  record.set(field, *factor == 1
                        ? cell_value(digits)
                        : Value{Value::Kind::kNumber, keep(spell(rescale(*number, *factor)))});
  return std::nullopt;
}

std::string_view RowReader::unit_of(const CsvRow& row, Field field, std::string_view& cell) const {
  if (const std::string_view suffix = take_unit(cell); !suffix.empty() || !is_power_field(field)) {
    return suffix;
  }
  return unit_column_ ? row[*unit_column_] : (series_ ? series_->unit : "");
}

std::optional<Rejection> RowReader::multiply(const CsvRow& row, const CsvColumn& column,
                                             double& factor) {
  if (!column.multiplier_column || is_gap(row[*column.multiplier_column])) {
    return std::nullopt;
  }
  const CsvColumn& multiplier = header_.columns[*column.multiplier_column];
  const std::string_view cell = row[*column.multiplier_column];
  if (const auto number = numbers_.read(cell).number) {
    factor *= *number * gpus_per_unit(multiplier.heading);
    return std::nullopt;
  }
  if (multiplier.field != Field::kNodes && cell.find('[') == std::string_view::npos) {
    return invalid(*column.field, cell,
                   "is not a number (in the column " + quote(multiplier.heading) + ")");
  }
  if (auto failure = output_.refuse_more_nodes()) {
    return failure;
  }
  const bool is_json = cell.starts_with('[') && cell.ends_with(']');
  const Hostlist nodes =
      expand_hostlist(is_json ? absl::StrReplaceAll(std::string{cell.substr(1, cell.size() - 2)},
                                                    {{"\"", ""}, {" ", ""}})
                              : std::string{cell});
  if (nodes.failure) {
    return invalid(Field::kNodes, cell, "is neither a number nor a hostlist");
  }
  output_.count_nodes(multiplier.field == Field::kNodes ? 0 : nodes.names.size());
  factor *= static_cast<double>(std::max<std::size_t>(nodes.names.size(), 1));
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

JobState RowReader::read_state(FieldReader& fields) const {
  if (!header_.has(Field::kState)) {
    return {EndState::kCompleted};
  }
  const std::string_view word = fields.required(Field::kState, fields.name(Field::kState));
  const auto meaning = settings_.states.find(fold_heading(word));
  const auto state = job_state_meant_by(meaning == settings_.states.end() ? word : meaning->second);
  if (!state) {
    fields.fail(Field::kState, "is not known; say what it means, as in --set state.WORD=failed");
  }
  return state.value_or(JobState{});
}

std::optional<Rejection> RowReader::emit_job(const CsvRow& row, Origin origin) {
  FieldReader fields{job_cells_, numbers_, output_.options().time_zone, false};
  if (const auto field = job_cells_.conflict()) {
    fields.fail(*field, "differs from an earlier value of that field");
  }
  job_times_.submitted = fields.time(Field::kSubmitted);
  job_times_.started = fields.time(Field::kStarted);
  job_times_.ended = fields.time(Field::kTime);
  const JobState state = read_state(fields);
  if (fields.failure()) {
    return std::move(fields.failure());
  }

  JobTimes times = with_start_and_end(job_times_, header_.has(Field::kStarted));
  if (!state.end) {
    times.ended = job_times_.ended;  // The duration of a job that still runs is no end.
  }
  const std::optional<Time> latest = std::max({times.submitted, times.started, times.ended});
  if (!header_.has(Field::kJob) && latest) {
    record_.set(Field::kJob, {Value::Kind::kText, keep(job_namer_.name(row, *latest))});
  }
  const bool is_over = times.ended || !latest || (header_.has(Field::kState) && state.end);
  if (is_over && latest && !times.started && !times.ended) {
    output_.skip(SkipReason::kNeverRan);
  } else if (is_over) {
    // A trace's last moment stands as the end of the jobs that it cut short.
    const EndState end = state.end.value_or(EndState::kCancelled);
    record_.set(Field::kState, {Value::Kind::kText, name_of(end)});
    record_.set(Field::kStarted, time_value(times.started));
    record_.set(Field::kSubmitted, time_value(times.submitted));
    emit_job_event(JobEventType::kEnded, times.ended, origin);
  } else {
    if (times.submitted) {
      emit_job_event(JobEventType::kSubmitted, times.submitted, origin);
    }
    if (times.started) {
      emit_job_event(JobEventType::kStarted, times.started, origin);
    }
  }
  return std::nullopt;
}

Value RowReader::time_value(std::optional<Time> time) {
  return {Value::Kind::kText, time ? keep(format_time(*time)) : ""};
}

void RowReader::emit_job_event(JobEventType type, std::optional<Time> time, Origin origin) {
  Record event = record_;
  event.set(Field::kType, {Value::Kind::kText, name_of(type)});
  event.set(Field::kTime, time_value(time));
  output_.emit(event, numbers_, origin);
}

void RowReader::emit_reading(Origin origin) {
  if (is_gap(record_[Field::kWatts].text)) {
    output_.skip(SkipReason::kNullReading);
  } else if (is_total(record_[Field::kBoard].text)) {
    output_.skip(SkipReason::kRepeated);
  } else {
    output_.emit(record_, numbers_, origin);
  }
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
