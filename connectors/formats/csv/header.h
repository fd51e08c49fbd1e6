#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/csv/rows.h"
#include "connectors/formats/decoder.h"
#include "connectors/formats/native/record.h"

namespace fleetpulse::formats {

inline constexpr std::string_view kUsualSeparators = ",;\t|";

struct CsvColumn {
  /// Whether the column has been given no role yet.
  bool is_free() const { return !field && !is_date && !is_set_aside; }
  bool holds_time() const;

  std::string heading;
  std::optional<Field> field;  ///< Nothing for a column that is ignored.
  std::string feature;         ///< The name, for a column `features.NAME`.
  std::string board;           ///< The name, for a column of one board's watts.
  /// What turns a value into watts or seconds. Nothing where the heading names no unit.
  std::optional<double> factor;
  std::optional<std::size_t> date_column;  ///< The column with the date of this time of day.
  bool is_date = false;                    ///< Whether this is another column's `date_column`.
  std::optional<std::size_t> multiplier_column;  ///< Such as workers, for GPUs per worker.
  bool is_set_aside = false;  ///< The column holds no field, whatever its heading.
  bool is_wait = false;       ///< The column's `duration_s` is a job's wait, and not its run time.
  bool has_units_in_cells = false;
  bool in_utc = false;
  bool is_mapped = false;  ///< A `map.` setting names the column.
};

struct CsvHeader {
  /// The first column of `field`.
  std::optional<std::size_t> find(Field field) const;
  /// Whether a column or a setting gives `field`.
  bool has(Field field) const { return has_value[field] || find(field); }
  void pair_with_date(std::size_t clock, std::size_t date);
  /// Takes a column's field away again, because its unit or zone is not known.
  void leave_unread(CsvColumn& column);

  char separator = ',';
  std::vector<CsvColumn> columns;
  std::size_t named_columns = 0;   ///< The count up to the last column with a heading.
  std::string_view type;           ///< Every row's event type, if no column gives it.
  EnumMap<Field, bool> has_value;  ///< From the setting `value.FIELD`.
  bool has_board_columns = false;
  bool is_job_table = false;       ///< A row is a whole job, whose event depends on its cells.
  bool counts_from_epoch = false;  ///< Times that are numbers are neither Unix times nor dates.
  bool has_scripts = false;        ///< A column may hold scripts, which no rejection may quote.

  /// Headings such as `gpus (k)`, which name a field but in an unknown unit or zone.
  std::set<std::string> unread_headings;
  std::string notes;    ///< What was assumed, for a warning.
  std::string problem;  ///< Why no row can be read, if none can.
};

/// Reads `line` as a header, if it names fields, or a time and boards. Letter case and spacing are
/// ignored. Of the usual separators and the `declared` one, that which finds most fields is used.
std::optional<CsvHeader> parse_csv_header(std::string_view line, std::optional<char> declared,
                                          const DecodeOptions& options);

/// Reads `line` as a header, however few fields it names.
CsvHeader read_as_header(std::string_view line, char separator, const DecodeOptions& options);

/// The header that the setting `columns` gives a table whose first row is `line`, if it fits.
std::optional<CsvHeader> configured_header(std::string_view line, const DecodeOptions& options);

/// What a table's rows have shown about its header.
struct TableHints {
  bool type_is_foreign = false;      ///< The column `type` holds something other than event types.
  std::vector<bool> units_in_cells;  ///< By column. May be empty.
};
CsvHeader reread(const CsvHeader& header, const TableHints& hints, const DecodeOptions& options);

/// `header` with the units that `row` gives its columns; nothing if the row is not one of units.
std::optional<CsvHeader> with_units(const CsvHeader& header, const CsvRow& row,
                                    const DecodeOptions& options);

/// The separator that a spreadsheet's `sep=;` line declares.
std::optional<char> declared_separator(std::string_view line);

}  // namespace fleetpulse::formats
