#include "connectors/formats/csv/layout.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/power/names.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

using enum Field;
using Columns = std::vector<CsvColumn*>;

constexpr std::string_view kPowerType = "power.reading";

/// Two fields that no other type of event has together.
struct Signature {
  Field subject;
  Field detail;
  std::string_view type;
};
constexpr std::array<Signature, 8> kSignatures{{{kBoard, kWatts, kPowerType},
                                                {kJob, kState, "job.ended"},
                                                {kJob, kGpuUtil, "job.progress"},
                                                {kStep, kThroughput, "job.progress"},
                                                {kNode, kXid, "gpu.fault"},
                                                {kNode, kSeverity, "gpu.fault"},
                                                {kGpu, declared_field("util"), "gpu.sample"},
                                                {kModel, kPromptTokens, "inference.sample"}}};

/// The type of event that the header's fields imply. Empty if they fit none, or several.
std::string_view implied_type(const CsvHeader& header) {
  std::set<std::string_view> types;
  for (const auto& [subject, detail, type] : kSignatures) {
    if (header.has(subject) && header.has(detail)) {
      types.insert(type);
    }
  }
  if (header.has(kNode) && header.has(kState) && !header.has(kJob)) {
    types.insert("node.state");
  }
  return types.size() == 1 ? *types.begin() : "";
}

std::string list_headings(const Columns& columns) {
  constexpr std::size_t kMostListed = 8;
  const std::string list = quoted_list(columns, kMostListed, &CsvColumn::heading);
  return columns.size() > kMostListed ? list + " and more" : list;
}

Columns free_columns(CsvHeader& header) {
  Columns spare;
  for (CsvColumn& column : header.columns) {
    if (column.is_free() && !column.heading.empty()) {
      spare.push_back(&column);
    }
  }
  return spare;
}

bool has_power_unit(const CsvColumn* column) {
  return column->has_units_in_cells || watts_per(split_unit(column->heading).unit);
}

bool heads_a_total(const CsvColumn* column) {
  return has_any_word(column->heading, names("total", "subtotal", "sum"));
}

/// The columns that hold a load. A column without a unit counts only if `unit_is_set` and no column
/// has a unit.
Columns loads_among(Columns columns, bool unit_is_set) {
  const bool needs_unit = !unit_is_set || std::ranges::any_of(columns, has_power_unit);
  std::erase_if(columns, [&](const CsvColumn* column) {
    const bool is_power =
        needs_unit ? has_power_unit(column) : split_unit(column->heading).unit.empty();
    return !is_power || names_other_quantity(column->heading);
  });
  return columns;
}

/// Finds the watts in a table that has a row per board, but no heading that names that field.
void find_load_column(CsvHeader& header) {
  Columns loads = loads_among(free_columns(header), false);
  if (loads.empty()) {
    loads = free_columns(header);
    std::erase_if(loads,
                  [](const CsvColumn* each) { return fold_heading(each->heading) != "value"; });
  }
  if (loads.size() == 1) {
    assign(*loads[0], kWatts, {});
  } else if (!header.has(kType)) {
    header.problem = "it is not plain which column is the load; set map.watts to its heading";
  }
}

void find_board_columns(CsvHeader& header, const PowerSettings& power) {
  Columns others = free_columns(header);
  Columns boards = loads_among(others, power.watts_per_unit.has_value());
  if (!std::ranges::all_of(boards, heads_a_total)) {
    std::erase_if(boards, heads_a_total);
  }
  std::set<std::string_view> seen;
  for (CsvColumn* column : boards) {
    const std::string_view board = split_unit(column->heading).name;
    assign(*column, kWatts, {});
    column->board = board;
    if (!seen.insert(board).second) {
      header.problem = "two columns are both of the board " + quote(board);
    } else if (!is_utf8(board)) {
      header.problem =
          "the heading " + quote(board) + " is not valid UTF-8; save the file as UTF-8";
    }
  }
  std::erase_if(others, [](const CsvColumn* column) { return column->field.has_value(); });
  const auto could_name_boards = [](const CsvColumn* column) {
    return split_unit(column->heading).unit.empty();
  };

  if (boards.empty()) {
    header.problem =
        "no column is headed type, and none has W, kW or MW in its heading; if each column is a "
        "board's load, set power.unit";
  } else if (boards.size() == 1 && std::ranges::any_of(others, could_name_boards)) {
    header.problem = list_headings(boards) + " may be one board's load, or that of whichever " +
                     list_headings(others) + " names; set map.board, or remove the other columns";
  } else if (!others.empty()) {
    header.notes += "these columns are not read as boards: " + list_headings(others) + ". ";
  }
  header.has_board_columns = true;
  header.type = kPowerType;
}

void settle_power_units(CsvHeader& header, const PowerSettings& power) {
  for (CsvColumn& column : header.columns) {
    if (!column.field || !is_power_field(*column.field) || column.has_units_in_cells) {
      continue;
    }
    if (!column.factor) {
      column.factor = power.watts_per_unit;
    } else if (column.field == kWatts && power.watts_per_unit &&
               column.factor != power.watts_per_unit) {
      header.problem = quote(column.heading) + " names another unit than power.unit does";
    }
  }
}

/// Grafana's "series to rows" has the columns Time, Metric and Value.
void take_metric_for_board(CsvHeader& header) {
  const Columns spare = free_columns(header);
  if (spare.size() == 2 && !header.has(kBoard) && fold_heading(spare[0]->heading) == "metric" &&
      fold_heading(spare[1]->heading) == "value") {
    assign(*spare[0], kBoard, {});
  }
}

void find_type(CsvHeader& header, const PowerSettings& power) {
  header.type = implied_type(header);
  const bool has_subject = std::ranges::any_of(std::array{kJob, kNode, kModel, kBoard},
                                               [&](Field field) { return header.has(field); });
  if (!has_subject && header.has(kWatts)) {
    header.problem =
        "no column names the board; set map.board or value.board, or head the load with its "
        "board's name, as in \"MSB 1 (kW)\"";
  } else if (!has_subject) {
    find_board_columns(header, power);
  } else if (header.type.empty()) {
    header.problem =
        "no column is headed type, and the others do not make plain what the rows are; set "
        "value.type, or name the others with map.FIELD";
  }
}

void note_what_jobs_lack(CsvHeader& header) {
  if (!header.has(kState)) {
    header.notes +=
        "no column is read as the state, so jobs count as completed and interruptions are not "
        "known; set map.state or value.state. ";
  }
  if (!header.has(kGpus) && (header.has(kStarted) || header.has(kDuration))) {
    header.notes += "no column is read as the GPU count; set map.gpus or value.gpus. ";
  }
}

}  // namespace

void settle_layout(CsvHeader& header, const PowerSettings& power) {
  if (header.is_job_table) {
    note_what_jobs_lack(header);
    return;
  }
  if (!header.has(kTime)) {
    header.problem = !header.unread_headings.empty()
                         ? "the unit or zone of " + quote(*header.unread_headings.begin()) +
                               " is not known, and no other column is read as the time; set "
                               "time_zone, and map.time to its heading"
                         : "no column is read as the time; set map.time to its heading, or for "
                           "jobs map.submitted or map.started, and map.duration";
    return;
  }
  take_metric_for_board(header);
  if (header.has(kBoard) && !header.has(kWatts)) {
    find_load_column(header);
  }
  if (!header.has(kType) && header.problem.empty()) {
    find_type(header, power);
  }
  settle_power_units(header, power);
}

}  // namespace fleetpulse::formats
