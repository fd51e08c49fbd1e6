#pragma once

#include <string_view>

#include "answers/csv.h"

namespace fleetpulse::answers {

/// A row for each group; without groups, one for the whole. The columns are those that
/// descriptions.cc declares.
Csv report_csv(std::string_view report_json);

}  // namespace fleetpulse::answers
