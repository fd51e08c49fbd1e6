#pragma once

// One cluster's power, as the report and `/v1/power` share it. For this folder alone.

#include <string>

#include "daemon/query/report.h"
#include "daemon/render/json_values.h"

namespace fleetpulse::render {

/// An element of the report's `power`.
Json power_entry(const query::ClusterPower& power);

/// Such an element in one line, and as tables.
std::string power_headline(const Json& power);
std::string power_section(const Json& power);

}  // namespace fleetpulse::render
