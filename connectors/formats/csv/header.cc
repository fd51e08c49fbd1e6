#include "connectors/formats/csv/header.h"

#include <algorithm>
#include <set>

#include "connectors/formats/csv/dates.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/csv/layout.h"
#include "connectors/formats/limits.h"
#include "connectors/formats/power/names.h"
#include "connectors/formats/source_settings.h"
#include "connectors/formats/text.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kUsualSeparators = ",;\t|";
constexpr std::string_view kFeaturePrefix = "features.";

bool is_free(const CsvColumn& column) {
  return !column.field && !column.is_date;
}

/// Matches a heading with its unit or without.
std::optional<std::size_t> find_free(const CsvHeader& header, std::string_view heading) {
  const std::string folded = fold_heading(trim(heading));
  for (const bool with_unit : {true, false}) {
    const auto found = std::ranges::find_if(header.columns, [&](const CsvColumn& column) {
      return is_free(column) && !folded.empty() &&
             fold_heading(with_unit ? std::string_view{column.heading}
                                    : split_unit(column.heading).stem) == folded;
    });
    if (found != header.columns.end()) {
      return found - header.columns.begin();
    }
  }
  return std::nullopt;
}

void pair_with_date(CsvHeader& header, std::size_t clock, std::size_t date) {
  header.columns[clock].date_column = date;
  header.columns[date].is_date = true;
}

/// `heading` is one column's, or for a time `DATE + TIME`.
void map_column(CsvHeader& header, Field field, std::string_view heading,
                const DecodeOptions& options) {
  auto index = find_free(header, heading);
  if (!index && is_time_field(field)) {
    std::string_view clock = heading;
    const auto date = find_free(header, take_until(clock, '+'));
    index = date ? find_free(header, clock) : std::nullopt;
    if (index) {
      pair_with_date(header, *index, *date);
    }
  }
  const std::string setting = "map." + std::string{name_of(field)};
  if (!index) {
    header.notes += "no column is headed " + quote(heading) + ", as " + setting + " says. ";
    return;
  }
  CsvColumn& column = header.columns[*index];
  const bool knows_unit = assign(column, field, options.time_zone);
  if (!knows_unit && is_power_field(field)) {
    header.problem = setting + " names " + quote(column.heading) + ", which is not in W, kW or MW";
  }
  column.is_mapped = true;
}

/// Gives each free column the field that `meaning` finds, unless an earlier step has placed that.
void name_columns(CsvHeader& header, std::optional<Field> (*meaning)(std::string_view),
                  const DecodeOptions& options) {
  EnumMap<Field, bool> placed;
  for (const CsvColumn& column : header.columns) {
    if (column.field && column.feature.empty()) {
      placed[*column.field] = true;
    }
  }
  for (CsvColumn& column : header.columns) {
    const auto field = is_free(column) ? meaning(column.heading) : std::nullopt;
    if (field && !placed[*field] && !assign(column, *field, options.time_zone)) {
      column.field.reset();
      header.unread_headings.push_back(column.heading);
    }
  }
}

void find_features(CsvHeader& header) {
  for (CsvColumn& column : header.columns) {
    const std::string_view heading = column.heading;
    if (is_free(column) &&
        fold_heading(heading.substr(0, kFeaturePrefix.size())) == kFeaturePrefix) {
      column.field = Field::kFeatures;
      column.feature = to_valid_utf8(heading.substr(kFeaturePrefix.size()), kMaxHeaderBytes);
    }
    header.has_scripts = header.has_scripts || std::ranges::count(words_of(heading), "script") > 0;
  }
}

/// A column headed `date` goes with the time of day, or else is the time.
void find_date(CsvHeader& header, const DecodeOptions& options) {
  const auto date = find_free(header, "date");
  const auto time = header.find(Field::kTime);
  if (date && time && !header.columns[*time].date_column) {
    pair_with_date(header, *time, *date);
  } else if (date && !time && header.unread_headings.empty() &&
             !assign(header.columns[*date], Field::kTime, options.time_zone)) {
    header.columns[*date].field.reset();
    header.unread_headings.push_back(header.columns[*date].heading);
  }
}

CsvHeader read_headings(std::vector<std::string> headings, char separator,
                        const DecodeOptions& options) {
  CsvHeader header{.separator = separator};
  for (std::string& heading : headings) {
    header.named_columns = heading.empty() ? header.named_columns : header.columns.size() + 1;
    header.columns.push_back({.heading = std::move(heading)});
  }
  for (const auto& [field, heading] : source_of(options).csv.headings) {
    map_column(header, field, heading, options);
  }
  find_features(header);
  name_columns(header, field_headed, options);
  name_columns(header, field_meant_by, options);
  find_date(header, options);
  return header;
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

std::optional<std::size_t> CsvHeader::find(Field field) const {
  const auto found = std::ranges::find(columns, field, &CsvColumn::field);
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
  CsvRow row;
  for (const char separator : separators) {
    Input input{line};
    if (line.find(separator) == std::string_view::npos || row.read(input, separator)) {
      continue;
    }
    std::vector<std::string> headings(row.size());
    for (std::size_t index = 0; index < row.size(); ++index) {
      headings[index] = row[index];
    }
    CsvHeader header = read_headings(std::move(headings), separator, options);
    if (const std::size_t fields = count_fields(header); fields > most_fields) {
      most_fields = fields;
      best = std::move(header);
    }
  }
  if (best) {
    settle_layout(*best, source_of(options).power);
  }
  return best;
}

std::optional<CsvHeader> with_units(const CsvHeader& header, const CsvRow& row,
                                    const DecodeOptions& options) {
  std::vector<std::string> headings;
  bool has_unit = false;
  for (const CsvColumn& column : header.columns) {
    const std::string_view cell = row[headings.size()];
    const auto [stem, bracketed] = split_unit(cell);
    const std::string_view unit = stem.empty() ? bracketed : cell;
    if (std::ranges::any_of(cell, is_digit)) {
      return std::nullopt;
    }
    const bool is_blank = unit.empty() || unit == "-";
    has_unit = has_unit || unit == "-" || watts_per(unit) || unit.ends_with("Wh") ||
               unit.ends_with("VA") || factor_of(unit, Field::kDuration);
    const bool is_layout = column.is_date || (column.field && is_time_field(*column.field) &&
                                              fold_heading(unit).find("yy") != std::string::npos);
    const std::string_view stated = split_unit(column.heading).unit;
    if (is_blank || is_layout || column.date_column || fold_heading(stated) == fold_heading(unit)) {
      headings.push_back(column.heading);
    } else {
      headings.push_back(column.heading + " (" + std::string{unit} + ")");
    }
  }
  if (!has_unit) {
    return std::nullopt;
  }
  CsvHeader renamed = read_headings(std::move(headings), header.separator, options);
  settle_layout(renamed, source_of(options).power);
  return renamed;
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
