#include "connectors/formats/csv/header.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <set>

#include "connectors/formats/csv/rows.h"
#include "connectors/formats/limits.h"
#include "connectors/formats/text.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kUsualSeparators = ",;\t|";
constexpr std::string_view kFeaturePrefix = "features.";

/// Makes `Limit Watts`, `limitWatts` and `limit_watts` alike, and drops a comment's `#`.
std::string fold(std::string_view heading) {
  std::string folded;
  for (const char byte : heading) {
    if (std::string_view{" _-#"}.find(byte) == std::string_view::npos) {
      folded += absl::ascii_tolower(byte);
    }
  }
  return folded;
}

std::optional<Field> field_headed(std::string_view heading) {
  static const auto fields_by_folded_name = [] {
    std::map<std::string, Field> fields;
    for (const Field field : all_values<Field>()) {
      fields.emplace(fold(name_of(field)), field);
    }
    return fields;
  }();
  const auto found = fields_by_folded_name.find(fold(heading));
  return found == fields_by_folded_name.end() ? std::nullopt : std::optional{found->second};
}

CsvHeader read_headings(const CsvRow& row, char separator) {
  CsvHeader header{.separator = separator, .named_columns = row.used_cells()};
  for (std::size_t index = 0; index < row.size(); ++index) {
    const std::string_view heading = row[index];
    CsvColumn& column = header.columns.emplace_back(CsvColumn{field_headed(heading)});
    if (fold(heading.substr(0, kFeaturePrefix.size())) == kFeaturePrefix) {
      column = {Field::kFeatures,
                to_valid_utf8(heading.substr(kFeaturePrefix.size()), kMaxHeaderBytes)};
    } else if (!column.field && field_headed(heading.substr(0, heading.find_first_of("([")))) {
      header.headings_with_units.emplace_back(heading);
    }
  }
  return header;
}

/// How many fields the header names, or 0 if it has neither of those that every event has.
std::size_t count_fields(const CsvHeader& header) {
  std::set<Field> fields;
  for (const CsvColumn& column : header.columns) {
    if (column.field) {
      fields.insert(*column.field);
    }
  }
  return fields.contains(Field::kType) || fields.contains(Field::kTime) ? fields.size() : 0;
}

}  // namespace

std::optional<CsvHeader> parse_csv_header(std::string_view line, std::optional<char> declared) {
  if (mentions_event_type(line)) {
    return std::nullopt;
  }
  std::string separators{kUsualSeparators};
  separators += declared.value_or(',');
  std::optional<CsvHeader> best;
  std::size_t most_fields = 1;
  CsvRow row;
  for (const char separator : separators) {
    Input input{line};
    if (line.find(separator) == std::string_view::npos || row.read(input, separator)) {
      continue;
    }
    CsvHeader header = read_headings(row, separator);
    if (const std::size_t fields = count_fields(header); fields > most_fields) {
      most_fields = fields;
      best = std::move(header);
    }
  }
  return best;
}

std::optional<char> declared_separator(std::string_view line) {
  constexpr std::string_view kPrefix = "sep=";
  line.remove_prefix(line.starts_with('"') ? 1 : 0);
  if (line.size() <= kPrefix.size() || fold(line.substr(0, kPrefix.size())) != kPrefix) {
    return std::nullopt;
  }
  const char separator = line[kPrefix.size()];
  return separator == '\0' || separator == '"' ? std::nullopt : std::optional{separator};
}

}  // namespace fleetpulse::formats
