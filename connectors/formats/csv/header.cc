#include "connectors/formats/csv/header.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "base/text.h"
#include "connectors/formats/csv/dates.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/csv/job_columns.h"
#include "connectors/formats/csv/layout.h"
#include "connectors/formats/power/names.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/source_settings.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kFeaturePrefix = "features.";

/// The first free column with this heading, with or without a unit after it.
std::optional<std::size_t> find_free(const CsvHeader& header, std::string_view heading) {
  const std::string folded = fold_heading(trim(heading));
  for (const bool with_unit : {true, false}) {
    const auto found = std::ranges::find_if(header.columns, [&](const CsvColumn& column) {
      return column.is_free() && !folded.empty() &&
             fold_heading(with_unit ? std::string_view{column.heading}
                                    : split_unit(column.heading).name) == folded;
    });
    if (found != header.columns.end()) {
      return found - header.columns.begin();
    }
  }
  return std::nullopt;
}

/// Pairs the columns of `DATE + TIME` or `GPUS * WORKERS`. Returns the one that takes `field`.
std::optional<std::size_t> find_pair(CsvHeader& header, Field field, std::string_view headings) {
  const auto first = find_free(header, take_until(headings, is_time_field(field) ? '+' : '*'));
  const auto second = find_free(header, headings);
  if (!first || !second) {
    return std::nullopt;
  }
  if (is_time_field(field)) {
    header.pair_with_date(*second, *first);
    return second;
  }
  header.columns[*first].multiplier_column = second;
  header.columns[*second].is_set_aside = true;
  return first;
}

/// Applies a `map.` setting. Returns the column, or null if none has that heading.
CsvColumn* map_column(CsvHeader& header, Field field, const std::string& setting,
                      std::string_view heading, const DecodeOptions& options) {
  auto index = find_free(header, heading);
  index = index ? index : find_pair(header, field, heading);
  if (!index) {
    header.notes += "no column is headed " + quote(heading) + ", as " + setting + " says. ";
    return nullptr;
  }
  CsvColumn& column = header.columns[*index];
  const bool knows_unit = assign(column, field, options.time_zone);
  if (!knows_unit && is_power_field(field)) {
    header.problem = setting + " names " + quote(column.heading) + ", which is not in W, kW or MW";
  }
  column.is_mapped = true;
  return &column;
}

void apply_settings(CsvHeader& header, const DecodeOptions& options) {
  const CsvSettings& settings = source_of(options).csv;
  for (const auto& [field, heading] : settings.headings) {
    map_column(header, field, "map." + std::string{name_of(field)}, heading, options);
  }
  if (!settings.wait_heading.empty()) {
    if (CsvColumn* const wait =
            map_column(header, Field::kDuration, "map.wait", settings.wait_heading, options)) {
      wait->is_wait = true;
    }
  }
  for (const std::string& heading : settings.ignored) {
    if (const auto index = find_free(header, heading)) {
      header.columns[*index].is_set_aside = true;
    }
  }
  for (const auto& [field, value] : settings.values) {
    header.has_value[field] = true;
  }
  header.counts_from_epoch = !settings.epoch.empty();
}

/// Gives numbers the factors that settings and well-known headings call for.
void scale_columns(CsvHeader& header, const CsvSettings& settings) {
  for (CsvColumn& column : header.columns) {
    if (!column.field) {
      continue;
    }
    const Field field = *column.field;
    if (const auto scale = settings.scales.find(field);
        scale != settings.scales.end() && !column.is_wait) {
      column.factor = scale->second;
    } else if (field == Field::kGpus && gpus_per_unit(column.heading) != 1) {
      column.factor = gpus_per_unit(column.heading);
    } else if (!column.factor && (is_time_field(field) || is_in_seconds(field))) {
      column.factor = settings.seconds_per_unit;
    }
  }
}

/// Gives each free column the field that `meaning` finds, unless an earlier step has placed it.
void name_columns(CsvHeader& header, std::optional<Field> (*meaning)(std::string_view),
                  const DecodeOptions& options) {
  EnumMap<Field, bool> placed;
  for (const CsvColumn& column : header.columns) {
    if (column.field && column.feature.empty() && !column.is_wait) {
      placed[*column.field] = true;
    }
  }
  for (CsvColumn& column : header.columns) {
    const auto field = column.is_free() ? meaning(column.heading) : std::nullopt;
    if (field && !placed[*field] && !assign(column, *field, options.time_zone)) {
      header.leave_unread(column);
    }
  }
}

void find_features(CsvHeader& header) {
  for (CsvColumn& column : header.columns) {
    const std::string_view heading = column.heading;
    if (column.is_free() &&
        fold_heading(heading.substr(0, kFeaturePrefix.size())) == kFeaturePrefix) {
      column.field = Field::kFeatures;
      column.feature = to_valid_utf8(heading.substr(kFeaturePrefix.size()), kMaxHeaderBytes);
    }
    header.has_scripts |=
        has_any_word(heading, names("script", "command", "cmd", "cmdline", "args", "env",
                                    "environment", "submitline", "entrypoint"));
  }
}

/// A column headed `date` is paired with the time column, or becomes the time if there is none.
void find_date(CsvHeader& header, const DecodeOptions& options) {
  const auto date = find_free(header, "date");
  const auto time = header.find(Field::kTime);
  if (date && time && !header.columns[*time].date_column) {
    header.pair_with_date(*time, *date);
  } else if (date && !time && header.unread_headings.empty() &&
             !assign(header.columns[*date], Field::kTime, options.time_zone)) {
    header.leave_unread(header.columns[*date]);
  }
}

/// Rewrites Grafana's name for a series of power as `BOARD (UNIT)`.
std::string plain_heading(std::string heading, const PowerSettings& power) {
  const auto series = parse_series_name(heading, power.board);
  if (!series || !series->could_be_load) {
    return heading;
  }
  return series->unit.empty() ? std::string{series->board}
                              : fmt::format("{} ({})", series->board, series->unit);
}

CsvHeader read_headings(std::vector<std::string> headings, char separator, const TableHints& hints,
                        const DecodeOptions& options) {
  const SourceSettings& source = source_of(options);
  CsvHeader header{.separator = separator};
  for (std::string& heading : headings) {
    const std::size_t index = header.columns.size();
    header.named_columns = heading.empty() ? header.named_columns : index + 1;
    header.columns.push_back(
        {.heading = plain_heading(std::move(heading), source.power),
         .has_units_in_cells = index < hints.units_in_cells.size() && hints.units_in_cells[index]});
  }
  apply_settings(header, options);
  if (const auto type = find_free(header, "type");
      type && (hints.type_is_foreign || header.has_value[Field::kType])) {
    header.columns[*type].is_set_aside = true;
  }
  find_features(header);
  name_columns(header, field_headed, options);

  const auto stated_type = source.csv.values.find(Field::kType);
  if (!header.find(Field::kType) &&
      (stated_type == source.csv.values.end() || stated_type->second == "job.ended")) {
    CsvHeader of_jobs = header;
    name_job_columns(of_jobs, options);
    name_columns(of_jobs, field_meant_by, options);
    find_date(of_jobs, options);
    if (is_job_table(of_jobs)) {
      header = std::move(of_jobs);
      header.is_job_table = true;
    }
  }
  name_columns(header, field_meant_by, options);
  find_date(header, options);
  scale_columns(header, source.csv);
  return header;
}

CsvHeader settled(CsvHeader header, const DecodeOptions& options) {
  settle_layout(header, source_of(options).power);
  return header;
}

/// Empty if the line's quotes do not pair up.
std::vector<std::string> cells_of(std::string_view line, char separator) {
  Input input{line};
  CsvRow row;
  std::vector<std::string> cells(row.read(input, separator) ? 0 : row.size());
  for (std::size_t index = 0; index < cells.size(); ++index) {
    cells[index] = row[index];
  }
  return cells;
}

/// How many fields the header names, or 0 if it is more likely a title or a row of data.
std::size_t count_fields(const CsvHeader& header) {
  constexpr std::size_t kEnoughWithoutATime = 3;
  std::set<Field> fields;
  std::size_t named = 0;
  for (const CsvColumn& column : header.columns) {
    // As in the line `Date,2026-03-01` above a table.
    if (named == 1 && column.heading.find_first_of("/-.:") != std::string::npos &&
        begins_with_date(column.heading)) {
      return 0;
    }
    named += column.heading.empty() ? 0 : 1;
    if (column.field) {
      fields.insert(*column.field);
    }
  }
  const bool has_time =
      fields.contains(Field::kTime) ||
      std::ranges::any_of(header.unread_headings, [](const std::string& heading) {
        return field_headed(heading) == Field::kTime || field_meant_by(heading) == Field::kTime;
      });
  const std::size_t count = fields.size() + header.unread_headings.size();
  return (has_time && named > 1) || (fields.contains(Field::kType) && count > 1) ||
                 count >= kEnoughWithoutATime
             ? count
             : 0;
}

}  // namespace

bool CsvColumn::holds_time() const {
  return field && is_time_field(*field);
}

void CsvHeader::pair_with_date(std::size_t clock, std::size_t date) {
  columns[clock].date_column = date;
  columns[date].is_date = true;
}

void CsvHeader::leave_unread(CsvColumn& column) {
  column.field.reset();
  unread_headings.insert(column.heading);
}

std::optional<std::size_t> CsvHeader::find(Field field) const {
  const auto found = std::ranges::find_if(
      columns, [&](const CsvColumn& column) { return column.field == field && !column.is_wait; });
  return found == columns.end() ? std::nullopt
                                : std::optional<std::size_t>{found - columns.begin()};
}

std::optional<CsvHeader> parse_csv_header(std::string_view line, std::optional<char> declared,
                                          const DecodeOptions& options) {
  if (line.starts_with('{') || mentions_event_type(line)) {
    return std::nullopt;
  }
  std::string separators{kUsualSeparators};
  separators += declared.value_or(',');
  std::optional<CsvHeader> best;
  std::size_t most_fields = 0;
  for (const char separator : separators) {
    if (line.find(separator) == std::string_view::npos) {
      continue;
    }
    CsvHeader header = read_headings(cells_of(line, separator), separator, {}, options);
    if (const std::size_t fields = count_fields(header); fields > most_fields) {
      most_fields = fields;
      best = std::move(header);
    }
  }
  return best ? std::optional{settled(std::move(*best), options)} : std::nullopt;
}

CsvHeader read_as_header(std::string_view line, char separator, const DecodeOptions& options) {
  return settled(read_headings(cells_of(line, separator), separator, {}, options), options);
}

std::optional<CsvHeader> configured_header(std::string_view line, const DecodeOptions& options) {
  const std::vector<std::string>& headings = source_of(options).columns;
  for (const char separator : kUsualSeparators) {
    if (headings.size() > 1 && cells_of(line, separator).size() == headings.size()) {
      return settled(read_headings(headings, separator, {}, options), options);
    }
  }
  return std::nullopt;
}

CsvHeader reread(const CsvHeader& header, const TableHints& hints, const DecodeOptions& options) {
  std::vector<std::string> headings;
  std::ranges::transform(header.columns, std::back_inserter(headings), &CsvColumn::heading);
  return settled(read_headings(std::move(headings), header.separator, hints, options), options);
}

std::optional<CsvHeader> with_units(const CsvHeader& header, const CsvRow& row,
                                    const DecodeOptions& options) {
  std::vector<std::string> headings;
  bool has_unit = false;
  for (const CsvColumn& column : header.columns) {
    const std::string_view cell = row[headings.size()];
    const auto [name, bracketed] = split_unit(cell);
    const std::string_view unit = name.empty() ? bracketed : cell;
    if (std::ranges::any_of(cell, is_digit)) {
      return std::nullopt;
    }
    const bool is_blank = unit.empty() || unit == "-";
    has_unit = has_unit || unit == "-" || watts_per(unit) || unit.ends_with("Wh") ||
               unit.ends_with("VA") || factor_of(unit, Field::kDuration);
    const bool is_layout =
        column.is_date || (column.holds_time() && mentions(fold_heading(unit), "yy"));
    const std::string_view stated = split_unit(column.heading).unit;
    if (is_blank || is_layout || column.date_column || fold_heading(stated) == fold_heading(unit)) {
      headings.push_back(column.heading);
    } else {
      headings.push_back(fmt::format("{} ({})", column.heading, unit));
    }
  }
  if (!has_unit) {
    return std::nullopt;
  }
  return settled(read_headings(std::move(headings), header.separator, {}, options), options);
}

std::optional<char> declared_separator(std::string_view line) {
  constexpr std::string_view kPrefix = "sep=";
  line.remove_prefix(line.starts_with('"') ? 1 : 0);
  if (line.size() <= kPrefix.size() || fold_heading(line.substr(0, kPrefix.size())) != kPrefix) {
    return std::nullopt;
  }
  const char separator = line[kPrefix.size()];
  return separator == '\0' || separator == '"' ? std::nullopt : std::optional{separator};
}

}  // namespace fleetpulse::formats
