#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "connectors/formats/csv/cells.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/csv/job_columns.h"
#include "connectors/formats/power/names.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/scheduler/hostlist.h"
#include "connectors/formats/slurm/values.h"

namespace fleetpulse::formats {
namespace {

/// Seconds, from `1-02:03:04`, `02:03:04` or a data frame's `1 days 02:03:04`. Nothing for text
/// with one colon, whose first number could be hours or minutes.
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

}  // namespace

Rejection invalid_cell(Field field, std::string_view value, std::string_view complaint) {
  return {RejectReason::kInvalidField, std::string{name_of(field)},
          fmt::format("{} {} {}", name_of(field), quote(value), complaint)};
}

std::string spell(double number) {
  std::array<char, 32> digits;
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

void AmountCellReader::begin_row(const CsvRow& row, std::string_view series_unit) {
  row_power_unit_ = unit_column_ ? row[*unit_column_] : series_unit;
  searched_row_ = false;
}

std::optional<Rejection> AmountCellReader::read_clock_span(const CsvColumn& column,
                                                           std::string_view cell, Record& record) {
  const Field field = *column.field;
  std::optional<double> seconds = parse_clock_span(cell);
  if (const auto units = parse_sixtieths(cell)) {
    if (column.factor != seconds_per("h") && column.factor != seconds_per("min")) {
      return invalid_cell(
          field, cell,
          "is ambiguous; set time_unit to h for hours:minutes, or to min for minutes:seconds");
    }
    seconds = std::round(*units * *column.factor * 1e3) / 1e3;
  }
  if (!seconds) {
    return invalid_cell(field, cell, "is not a duration such as 02:03:04 or 1-02:03:04");
  }
  record.set(field, {Value::Kind::kNumber, table_.keep(spell(*seconds))});
  return std::nullopt;
}

std::optional<Rejection> AmountCellReader::read(const CsvRow& row, std::size_t index,
                                                Record& record) {
  const CsvColumn& column = table_.header.columns[index];
  const Field field = *column.field;
  const std::string_view cell = row[index];
  if (is_in_seconds(field) && mentions(cell, ":")) {
    return read_clock_span(column, cell, record);
  }
  std::string_view digits = cell;
  std::string_view unit = take_unit(digits);
  unit = unit.empty() && is_power_field(field) ? row_power_unit_ : unit;
  const auto [number, ambiguous] = read_number(row, digits);
  if (!number && is_gap(cell)) {
    record.set(field, cell_value(cell));
    return std::nullopt;
  }
  if (!number) {
    return invalid_cell(field, cell, ambiguous ? kAmbiguousNumberComplaint : "is not a number");
  }
  auto factor = unit.empty() ? column.factor : factor_of(unit, field);
  // A column headed W or s may hold cells in other units: Grafana picks kW or MW by size.
  const bool may_differ = column.factor == 1;
  if (!unit.empty() && (!factor || (factor != column.factor.value_or(*factor) && !may_differ))) {
    return invalid_cell(field, digits,
                        "is in " + quote(unit) + ", which does not fit its column's unit");
  }
  if (!factor && !column.is_mapped && is_power_field(field)) {
    return invalid_cell(
        field, cell,
        "has no unit; set power.unit, or add W, kW or MW to the heading " + quote(column.heading));
  }
  factor = factor.value_or(1);
  if (auto failure = multiply(row, column, *factor)) {
    return failure;
  }
  if (field == Field::kWatts && is_no_data_marker(*number, *factor)) {
    return invalid_cell(field, cell, kNoDataComplaint);
  }
  record.set(field, *factor == 1 ? cell_value(digits)
                                 : Value{Value::Kind::kNumber,
                                         table_.keep(spell(rescale(*number, *factor)))});
  return std::nullopt;
}

std::optional<Rejection> AmountCellReader::multiply(const CsvRow& row, const CsvColumn& column,
                                                    double& factor) {
  if (!column.multiplier_column || is_gap(row[*column.multiplier_column])) {
    return std::nullopt;
  }
  const CsvColumn& multiplier = table_.header.columns[*column.multiplier_column];
  const std::string_view cell = row[*column.multiplier_column];
  if (const auto number = table_.numbers.read(cell).number) {
    factor *= *number * gpus_per_unit(multiplier.heading);
    return std::nullopt;
  }
  if (multiplier.field != Field::kNodes && !mentions(cell, "[")) {
    return invalid_cell(*column.field, cell,
                        "is not a number (in the column " + quote(multiplier.heading) + ")");
  }
  if (auto failure = table_.output.refuse_more_nodes()) {
    return failure;
  }
  const bool is_json = cell.starts_with('[') && cell.ends_with(']');
  const Hostlist nodes =
      expand_hostlist(is_json ? absl::StrReplaceAll(std::string{cell.substr(1, cell.size() - 2)},
                                                    {{"\"", ""}, {" ", ""}})
                              : std::string{cell});
  if (nodes.failure) {
    return invalid_cell(Field::kNodes, cell, "is neither a number nor a hostlist");
  }
  table_.output.count_nodes(multiplier.field == Field::kNodes ? 0 : nodes.names.size());
  factor *= static_cast<double>(std::max<std::size_t>(nodes.names.size(), 1));
  return std::nullopt;
}

NumberReader::Result AmountCellReader::read_number(const CsvRow& row, std::string_view digits) {
  const auto result = table_.numbers.read(digits);
  if (!result.ambiguous || std::exchange(searched_row_, true)) {
    return result;
  }
  // Another amount in the row may show which mark is the decimal one.
  for (std::size_t index = 0; index < table_.header.named_columns; ++index) {
    if (table_.header.columns[index].factor) {
      table_.numbers.read(row[index]);
    }
  }
  return table_.numbers.read(digits);
}

}  // namespace fleetpulse::formats
