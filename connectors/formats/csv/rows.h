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
  /// Splits the row at the start of the window, and consumes nothing. Fails, without a line and
  /// text, on quotes that do not pair up and on a row over the limits.
  std::optional<Rejection> read(Input& input, char separator);

  std::size_t size() const { return ends_.size(); }
  /// Without its quotes, and trimmed.
  std::string_view operator[](std::size_t index) const;
  /// The number of cells up to the last that is not blank.
  std::size_t used_cells() const;

  /// The row's extent in the input, without its final line break.
  std::size_t length() const { return length_; }
  std::int64_t lines() const { return lines_; }

 private:
  std::optional<Rejection> read_quoted(Input& input, char separator);
  void read_bare(Input& input, char separator);
  void skip_padding(Input& input, char separator);

  std::string cells_;              ///< Every cell's text, end to end.
  std::vector<std::size_t> ends_;  ///< Where each ends in `cells_`.
  std::size_t length_ = 0;
  std::int64_t lines_ = 0;
};

}  // namespace fleetpulse::formats
