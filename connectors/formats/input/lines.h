#pragma once

#include <functional>
#include <string_view>

#include "connectors/formats/input/input.h"
#include "connectors/formats/output.h"

namespace fleetpulse::formats {

/// Consumes all of `input`, and hands over each line that is not blank, trimmed, as the output's
/// current record. A line of `kMaxRecordBytes` or more is rejected instead.
/// Returns whether the last line had its line break.
bool for_each_line(Input& input, Output& output, const std::function<void(std::string_view)>& read);

/// Consumes up to the next CR or LF, however far that is.
void skip_rest_of_line(Input& input);

}  // namespace fleetpulse::formats
