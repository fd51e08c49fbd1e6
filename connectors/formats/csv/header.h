#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/csv/rows.h"
#include "connectors/formats/decoder.h"
#include "connectors/formats/record.h"

namespace fleetpulse::formats {

inline constexpr std::string_view kUsualSeparators = ",;\t|";

struct CsvColumn {
  /// Whether the column has no part yet.
  bool is_free() const { return !field && !is_date && !is_set_aside; }

  std::string heading;
  std::optional<Field> field;  ///< Nothing for a column that is ignored.
  std::string feature;         ///< The name, for a column `features.NAME`.
  std::string board;           ///< The name, for a column of one board's watts.
  /// What turns a value into watts or seconds. Nothing where the heading names no unit.
  std::optional<double> factor;
  std::optional<std::size_t> date_column;        ///< For a time of day whose date stands apart.
  bool is_date = false;                          ///< Whether it is another's `date_column`.
  std::optional<std::size_t> multiplier_column;  ///< As workers are to the GPUs of each.
  bool is_set_aside = false;                     ///< Whatever its heading, it holds no field.
  bool is_wait = false;  ///< Its `duration_s` is a job's wait, and not its run.
  bool has_units_in_cells = false;
  bool in_utc = false;
  bool is_mapped = false;
};

struct CsvHeader {
  /// The first column of `field`.
  std::optional<std::size_t> find(Field field) const;
  /// Whether a column or a setting gives `field`.
  bool has(Field field) const { return has_value[field] || find(field); }

  char separator = ',';
  std::vector<CsvColumn> columns;
  std::size_t named_columns = 0;   ///< Up to the last whose heading is not blank.
  std::string_view type;           ///< Of every row, where there is no such column.
  EnumMap<Field, bool> has_value;  ///< From the setting `value.FIELD`.
  bool has_board_columns = false;
  bool is_job_table = false;       ///< A row is a whole job, whose event depends on its cells.
  bool counts_from_epoch = false;  ///< Times that are numbers are neither Unix times nor dates.
  bool has_scripts = false;        ///< Such cells may span lines, which no cause may quote.

  /// Headings such as `gpus (k)`, which are ignored though they are surely meant to count.
  std::set<std::string> unread_headings;
  std::string notes;    ///< What was assumed, for a warning.
  std::string problem;  ///< Why no row can be read, if none can.
};

/// Reads `line` as a header: one that names fields, in any letter case and spacing, or a time and
/// boards. The separator is whichever usual one, or `declared` one, finds the most fields.
std::optional<CsvHeader> parse_csv_header(std::string_view line, std::optional<char> declared,
                                          const DecodeOptions& options);

/// Reads `line` as a header, however few fields it names.
CsvHeader read_as_header(std::string_view line, char separator, const DecodeOptions& options);

/// The header that the setting `columns` gives a table whose first row is `line`, if it fits.
std::optional<CsvHeader> configured_header(std::string_view line, const DecodeOptions& options);

/// What rows show about their header.
struct TableHints {
  bool type_is_foreign = false;
  std::vector<bool> units_in_cells;  ///< By column; or empty.
};
CsvHeader reread(const CsvHeader& header, const TableHints& hints, const DecodeOptions& options);

/// `header` with the units that `row` gives its columns; nothing if the row is not one of units.
std::optional<CsvHeader> with_units(const CsvHeader& header, const CsvRow& row,
                                    const DecodeOptions& options);

/// The separator that a spreadsheet's `sep=;` line declares.
std::optional<char> declared_separator(std::string_view line);

}  // namespace fleetpulse::formats
