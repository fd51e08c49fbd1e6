#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/input/input.h"
#include "events/rejection.h"

namespace fleetpulse::formats {

/// Whether `line` holds the name of an event type, which makes it most likely a row of data.
bool mentions_event_type(std::string_view line);

/// One row of RFC 4180 text, split into cells. Lines may end in CR, LF or both.
class CsvRow {
 public:
  /// Splits the row that begins at index `begin` of the input's window, and consumes nothing. Fails
  /// on unpaired quotes and on a row over the limits. The rejection has no line or text yet.
  std::optional<Rejection> read(Input& input, char separator, std::size_t begin = 0);

  std::size_t size() const { return ends_.size(); }
  /// The cell, trimmed and without its quotes. Empty past the last cell.
  std::string_view operator[](std::size_t index) const;
  /// The number of cells up to the last that is not blank.
  std::size_t used_cells() const;

  /// The index in the window of the row's final line break.
  std::size_t end() const { return end_; }
  std::int64_t lines() const { return lines_; }

 private:
  std::optional<Rejection> read_quoted(Input& input, char separator);
  void read_bare(Input& input, char separator);
  void skip_padding(Input& input, char separator);

  std::string cells_;              ///< Every cell's text, end to end.
  std::vector<std::size_t> ends_;  ///< Where each cell ends in `cells_`.
  std::size_t end_ = 0;
  std::size_t limit_ = 0;  ///< The index in the window at which the row becomes too large.
  std::int64_t lines_ = 0;
};

}  // namespace fleetpulse::formats
