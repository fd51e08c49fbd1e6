#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/input.h"
#include "events/rejection.h"

namespace fleetpulse::formats {

/// Whether `line` holds the name of an event type, and so is most likely a row of data.
bool mentions_event_type(std::string_view line);

/// One row of RFC 4180 text, split into cells. Lines may end in CR, LF or both.
class CsvRow {
 public:
  /// Splits the row at the window's index `begin`, and consumes nothing. Fails, without a line and
  /// text, on quotes that do not pair up and on a row over the limits.
  std::optional<Rejection> read(Input& input, char separator, std::size_t begin = 0);

  std::size_t size() const { return ends_.size(); }
  /// Without its quotes, and trimmed. Empty past the last cell.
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
  std::vector<std::size_t> ends_;  ///< Where each ends in `cells_`.
  std::size_t end_ = 0;
  std::size_t limit_ = 0;  ///< Where the row would be too large.
  std::int64_t lines_ = 0;
};

}  // namespace fleetpulse::formats
