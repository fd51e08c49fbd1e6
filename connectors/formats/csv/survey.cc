#include "connectors/formats/csv/survey.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/time_parser.h"
#include "connectors/formats/csv/dates.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/power/names.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/source_settings.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

constexpr std::size_t kSurveyedRows = 100;

/// Calls `visit` on up to `most` rows from the window's `index`, until it returns false.
template <class Visit>
void for_each_row(Input& input, std::size_t index, char separator, std::size_t most, Visit visit) {
  CsvRow row;
  while (most > 0 && index < kMaxRecordBytes && input.has(index) &&
         !row.read(input, separator, index)) {
    if (row.used_cells() > 0) {
      most = visit(row) ? most - 1 : 0;
    }
    index = row.end() + 1;
  }
}

/// A misspelt type such as `job.stated` counts too, so that its row is rejected.
bool is_like_event_type(std::string_view cell) {
  const std::string lower = lower_case(cell);
  return std::ranges::any_of(kEventTypes, [&](std::string_view type) {
    return lower.starts_with(type.substr(0, type.find('.') + 1));
  });
}

bool has_foreign_types(const CsvHeader& header, Input& input) {
  const auto column = header.find(Field::kType);
  bool is_foreign = column && !header.columns[*column].is_mapped;
  for_each_row(input, 0, header.separator, is_foreign ? kSurveyedRows : 0,
               [&](const CsvRow& row) { return is_foreign = !is_like_event_type(row[*column]); });
  return is_foreign;
}

/// Counts the cells of time columns by what they could be.
struct TimeCells {
  void add(std::string_view cell, DateReader& reader, Time now) {
    std::string rewritten;
    const bool is_number =
        !cell.empty() && cell.find_first_not_of("0123456789.,") == std::string_view::npos;
    const auto number = is_number ? NumberReader{}.read(cell).number : std::nullopt;
    if (number == 0) {
      ++zeros;
    } else if (!number || from_unix_time(*number)) {
      dates += begins_with_date(cell) || number ? 1 : 0;
    } else if (reader.read(cell, rewritten) != DateReader::Verdict::kUnchanged &&
               is_plausible(parse_time(rewritten, "UTC"), now)) {
      ++either;
    } else {
      ++counts;
    }
  }

  static bool is_plausible(std::optional<Time> time, Time now) {
    return time >= kEarliestTime && time <= now + kMaxTimeAhead;
  }

  std::size_t zeros = 0;   ///< 0 is a trace's epoch, or else stands for a missing time.
  std::size_t dates = 0;   ///< Including Unix times.
  std::size_t either = 0;  ///< 46082 is a spreadsheet's day in 2026, and a trace's thirteenth hour.
  std::size_t counts = 0;
};

bool counts_from_epoch(const CsvHeader& header, Input& input, const DecodeOptions& options) {
  TimeCells cells;
  DateReader reader{std::nullopt, options.arrival};
  for_each_row(input, 0, header.separator, kSurveyedRows, [&](const CsvRow& row) {
    for (std::size_t index = 0; index < header.columns.size(); ++index) {
      const CsvColumn& column = header.columns[index];
      if (column.holds_time()) {
        cells.add(row[column.date_column.value_or(index)], reader, options.arrival);
      }
    }
    return cells.counts > 0 || cells.dates == 0;
  });
  const std::size_t counts = cells.counts + (cells.dates == 0 ? cells.zeros : 0);
  return counts > cells.dates + cells.either / 10;
}

std::vector<bool> columns_with_power_units(const CsvHeader& header, Input& input) {
  std::vector<bool> has_unit(header.columns.size());
  for_each_row(input, 0, header.separator, kSurveyedRows, [&](const CsvRow& row) {
    bool has_gap = false;
    for (std::size_t index = 0; index < has_unit.size(); ++index) {
      std::string_view cell = row[index];
      has_gap = has_gap || (is_gap(cell) && !header.columns[index].heading.empty());
      if (watts_per(take_unit(cell)) && could_be_number(cell)) {
        has_unit[index] = true;
      }
    }
    return has_gap;
  });
  return has_unit;
}

bool is_like_heading(std::string_view cell) {
  constexpr std::size_t kLongestHeading = 200;
  return cell.size() <= kLongestHeading && !could_be_number(cell) && !begins_with_date(cell) &&
         !cell.starts_with('{');
}

bool has_shape_of_table(Input& input, std::size_t index, char separator) {
  std::size_t columns = 0;
  bool is_even = true;
  bool has_number = false;
  for_each_row(input, index, separator, kSurveyedRows, [&](const CsvRow& row) {
    bool has_values = false;
    for (std::size_t cell = 0; cell < row.size(); ++cell) {
      has_values = has_values || !is_like_heading(row[cell]);
    }
    if (columns == 0) {
      columns = row.size();
      return is_even = !has_values && row.used_cells() > 1 && 2 * row.used_cells() > columns;
    }
    has_number = has_number || has_values;
    return is_even = row.size() >= columns && row.used_cells() <= columns;
  });
  return is_even && has_number;
}

}  // namespace

std::optional<CsvHeader> revise_by_first_rows(const CsvHeader& header, Input& input,
                                              const DecodeOptions& options) {
  std::optional<CsvHeader> revised;
  TableHints hints;
  if (has_foreign_types(header, input)) {
    hints.type_is_foreign = true;
    if (CsvHeader untyped = reread(header, hints, options); untyped.problem.empty()) {
      untyped.notes += "the column type holds no type of event, so it is not read. ";
      revised = std::move(untyped);
    }
  }
  if (!revised && (!header.problem.empty() || header.has_board_columns)) {
    hints.units_in_cells = columns_with_power_units(header, input);
    if (std::ranges::count(hints.units_in_cells, true) > 0) {
      revised = reread(header, hints, options);
    }
  }
  const CsvHeader& current = revised ? *revised : header;
  if (current.is_job_table && !current.counts_from_epoch &&
      counts_from_epoch(current, input, options)) {
    revised = CsvHeader{current};
    revised->counts_from_epoch = true;
  }
  return revised;
}

std::optional<char> separator_by_shape(Input& input, std::size_t index) {
  const std::string line{input.line_at(index, kMaxHeaderBytes)};
  std::optional<char> best;
  std::ptrdiff_t most = 0;
  for (const char separator : kUsualSeparators) {
    const std::ptrdiff_t count = std::ranges::count(line, separator);
    if (count > most && has_shape_of_table(input, index, separator)) {
      best = separator;
      most = count;
    }
  }
  return best;
}

}  // namespace fleetpulse::formats
