#include "daemon/config/rack_columns.h"

#include <algorithm>
#include <map>

#include "base/nearest_name.h"
#include "base/text.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/csv/rows.h"
#include "connectors/formats/power/names.h"

namespace fleetpulse::config {
namespace {

using enum RackColumn;

std::optional<RackColumn> column_headed(std::string_view heading) {
  static const std::map<std::string, RackColumn> synonyms{
      {"rackid", kRack}, {"rackname", kRack}, {"switchboard", kBoard},
      {"type", kKind},   {"gpucount", kGpus}, {"power", kWatts},
      {"load", kWatts},  {"hosts", kNodes},   {"nodelist", kNodes}};
  const auto [stem, unit] = formats::split_unit(heading);
  if (stem.empty() && formats::watts_per(unit)) {
    return kWatts;
  }
  const std::string folded = formats::fold_heading(stem);
  const auto synonym = synonyms.find(folded);
  const auto column = synonym != synonyms.end() ? synonym->second : from_name<RackColumn>(folded);
  return column && formats::watts_per(unit) ? kWatts : column;  // `Rack (kW)` is a load.
}

void add_column(RackColumn column, std::size_t position, std::string_view heading,
                RackHeader& header) {
  if (header.positions[column]) {
    header.problem = quote(heading) + " is a second column of " + std::string(name_of(column));
  }
  header.positions[column] = position;
  const std::string_view unit = formats::split_unit(heading).unit;
  if (column != kWatts || unit.empty()) {
    return;
  }
  if (const auto factor = formats::watts_per(unit)) {
    header.watts_per_unit = *factor;
  } else {
    header.problem = "the column " + quote(heading) + " must be in W, kW or MW";
  }
}

/// To ignore a misspelt `pinned` would be to move racks that must stay.
void refuse_misspellings(const formats::CsvRow& row, RackHeader& header) {
  for (std::size_t position = 0; position < row.size(); ++position) {
    const auto meant = nearest_name(row[position], kNames<RackColumn>);
    if (meant && !column_headed(row[position]) &&
        !header.positions[*from_name<RackColumn>(*meant)]) {
      header.problem =
          quote(row[position]) + " is not a known column; did you mean " + quote(*meant) + "?";
    }
  }
}

}  // namespace

std::optional<RackHeader> parse_rack_header(std::string_view line) {
  for (const char separator : {',', ';', '\t', '|'}) {
    formats::Input input{line};
    formats::CsvRow row;
    if (row.read(input, separator)) {
      continue;
    }
    RackHeader header{.separator = separator, .named_cells = row.used_cells()};
    for (std::size_t position = 0; position < row.size(); ++position) {
      if (const auto column = column_headed(row[position])) {
        add_column(*column, position, row[position], header);
      }
    }
    const auto known = std::ranges::count_if(header.positions.values,
                                             [](auto position) { return position.has_value(); });
    if (header.positions[kRack] && known > 1) {
      refuse_misspellings(row, header);
      return header;
    }
  }
  return std::nullopt;
}

}  // namespace fleetpulse::config
