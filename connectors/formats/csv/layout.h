#pragma once

#include "connectors/formats/csv/header.h"
#include "connectors/formats/power/settings.h"

namespace fleetpulse::formats {

/// Works out from a header's fields what type of event its rows are, and which of its other columns
/// are boards. If that is unclear, sets the header's `problem`.
void settle_layout(CsvHeader& header, const PowerSettings& power);

}  // namespace fleetpulse::formats
