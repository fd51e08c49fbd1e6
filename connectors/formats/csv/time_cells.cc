#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/formats/csv/cells.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/slurm/local_times.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {
namespace {

using Verdict = DateReader::Verdict;

/// The start of a trace whose times are counts, unless the setting `epoch` gives another.
constexpr std::string_view kUsualEpoch = "2020-01-01T00:00:00Z";
/// Three thousand years, which is little enough that no time or duration overflows.
constexpr double kMaxCountedSeconds = 1e11;

}  // namespace

TimeCellReader::TimeCellReader(CsvTable& table)
    : table_{table},
      dates_{source_of(table.output.options()).csv.date_order, table.output.options().arrival} {
  const std::string& configured = source_of(table.output.options()).csv.epoch;
  if (table_.header.counts_from_epoch) {
    const std::string_view epoch = configured.empty() ? kUsualEpoch : configured;
    epoch_ = parse_time(epoch, table_.output.options().time_zone).value_or(Time{});
  }
  if (table_.header.counts_from_epoch && configured.empty()) {
    table_.header.notes += "the times are no dates, so they are counted from " +
                           format_time(epoch_) +
                           "; set epoch to the real start, and time_unit if they are not seconds. ";
  }
  for (std::size_t index = 0; index < table_.header.columns.size(); ++index) {
    if (table_.header.columns[index].holds_time()) {
      columns_.push_back(index);
    }
  }
}

bool TimeCellReader::has_time(const CsvRow& row) const {
  return std::ranges::any_of(columns_, [&](std::size_t index) {
    const std::string_view cell = row[index];
    return !cell.empty() && (is_digit(cell[0]) || begins_with_date(cell));
  });
}

bool TimeCellReader::has_ambiguous_date(const CsvRow& row) {
  table_.kept.clear();
  std::string unused;
  return !table_.header.counts_from_epoch &&
         std::ranges::count_if(columns_, [&](std::size_t index) {
           return dates_.read(text_of(row, index), unused) == Verdict::kAmbiguous;
         }) > 0;
}

std::string_view TimeCellReader::text_of(const CsvRow& row, std::size_t index) {
  const auto date_column = table_.header.columns[index].date_column;
  if (!date_column || row[*date_column].empty() || begins_with_date(row[index])) {
    return row[index];
  }
  std::string_view date = row[*date_column];
  // Databases and data frames write a date as its midnight.
  take_suffix(date, " 00:00:00");
  return table_.keep(fmt::format("{} {}", date, row[index]));
}

std::optional<Rejection> TimeCellReader::read(const CsvColumn& column, std::string_view written,
                                              Record& record) {
  const Field field = *column.field;
  if (table_.header.counts_from_epoch) {
    const auto [count, ambiguous] = table_.numbers.read(written);
    if (count) {
      const double seconds = *count * column.factor.value_or(1);
      if (std::abs(seconds) > kMaxCountedSeconds) {
        return invalid_cell(field, spell(*count), "is too far from the epoch; set time_unit");
      }
      record.set(field, table_.time_value(epoch_ + from_seconds(seconds)));
      return std::nullopt;
    }
    if (ambiguous) {
      return invalid_cell(field, written, kAmbiguousNumberComplaint);
    }
  }
  std::string rewritten;
  const Verdict verdict = dates_.read(written, rewritten);
  if (verdict == Verdict::kAmbiguous) {
    return invalid_cell(field, written,
                        "could have its day, month and year in more than one order, and the file's "
                        "other dates do not settle which; set date_order to dmy, mdy or ymd");
  }
  if (verdict == Verdict::kImpossible) {
    return invalid_cell(field, written,
                        "is no date in the order that date_order or the file's other dates give");
  }
  if (verdict != Verdict::kUnchanged && !parse_time(rewritten, "UTC")) {
    return invalid_cell(field, written,
                        "has a date, but no time of day such as 14:30 or 2:30 PM +01:00");
  }
  if (verdict == Verdict::kSerial && !table_.header.notes.ends_with("1900. ")) {
    table_.header.notes += quote(written) + " is read as " + rewritten +
                           ", by a spreadsheet's count of days from 1900. ";
  }
  std::string_view plain =
      verdict == Verdict::kUnchanged ? written : table_.keep(std::move(rewritten));
  if (const auto time = column.in_utc ? parse_time(plain, "UTC") : std::nullopt;
      time && !mentions(plain, "E")) {
    plain = table_.keep(format_time(*time));
  } else if (table_.header.type == "power.reading" && table_.output.options().time_zone != "UTC") {
    plain = settle_repeated_hour(plain);
  }
  record.set(field, cell_value(plain));
  return std::nullopt;
}

std::string_view TimeCellReader::settle_repeated_hour(std::string_view written) {
  const std::string& zone = table_.output.options().time_zone;
  const auto time = parse_time(written, zone);
  if (!time) {
    return written;
  }
  const std::optional<Time> previous = std::exchange(previous_time_, time);
  has_risen_ = has_risen_ || (previous && time > previous);
  const bool goes_back = time < previous || (time == previous && table_.header.has_board_columns);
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
  return table_.keep(format_time(local->last));
}

}  // namespace fleetpulse::formats
