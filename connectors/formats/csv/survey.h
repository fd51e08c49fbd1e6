#pragma once

// What a table's first rows say that its header does not.

#include <cstddef>
#include <optional>

#include "connectors/formats/csv/header.h"

namespace fleetpulse::formats {

/// Revises `header` by the rows at the start of the input's window. They may show that its `type`
/// column is no event type, that its times count from an epoch, or that its cells carry units.
/// Nothing if they change nothing. Reads past the first row only if that row leaves doubt.
std::optional<CsvHeader> revise_by_first_rows(const CsvHeader& header, Input& input,
                                              const DecodeOptions& options);

/// The separator of a table whose header is the line at the window's `index`, going by shape alone:
/// a line of words above lines with as many cells, some of them numbers. The shape must hold for a
/// hundred rows or to the end of the input, which rules out a table in the preamble of a log.
std::optional<char> separator_by_shape(Input& input, std::size_t index);

}  // namespace fleetpulse::formats
