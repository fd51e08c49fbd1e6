#pragma once

#include "connectors/formats/csv/header.h"
#include "connectors/formats/power/settings.h"

namespace fleetpulse::formats {

/// Works out, from the fields that a header names, what its rows are and which of its other
/// columns are boards. Where that is not plain, sets the header's `problem`.
void settle_layout(CsvHeader& header, const PowerSettings& power);

}  // namespace fleetpulse::formats
