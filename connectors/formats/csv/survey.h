#pragma once

// What a table's first rows say that its header does not.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "connectors/formats/csv/header.h"

namespace fleetpulse::formats {

/// `header` as the rows at the start of the input's window show it to be meant: its `type` may be
/// no event's, its times may count from an epoch, and its loads may have their unit in each cell.
/// Nothing if they change nothing. Only a doubt about the first row makes it wait for more.
std::optional<CsvHeader> in_light_of_rows(const CsvHeader& header, Input& input,
                                          const DecodeOptions& options);

/// The separator of the table whose header is the line at the window's `index`, going by shape
/// alone: a line of words, above lines of as many cells that hold numbers. Those go on for a
/// hundred lines or to the end, as a table in the preamble of a log does not.
std::optional<char> separator_by_shape(Input& input, std::size_t index);

}  // namespace fleetpulse::formats
