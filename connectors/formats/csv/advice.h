#pragma once

#include <string>

#include "connectors/formats/csv/header.h"

namespace fleetpulse::formats {

/// The header's `problem`, then its headings, and a `--map` to try where `first_row` suggests one.
std::string explain_problem(const CsvHeader& header, const CsvRow& first_row);

}  // namespace fleetpulse::formats
