#pragma once

// One cluster's power, as the report and `/v1/power` share it. For this folder alone.

#include <span>
#include <string>
#include <utility>

#include "answers/goodput/report.h"
#include "answers/json_values.h"

namespace fleetpulse::answers {

/// The figures for a whole cluster, without its boards.
Json stranded_figures(const power::Stranding& power);

/// A table of such figures, a named row for each.
std::string stranded_table(std::span<const std::pair<std::string, const Json*>> rows);

/// An element of the report's `power`.
Json power_entry(const ClusterPower& power);

/// Such an element in one line, and as tables.
std::string power_headline(const Json& power);
std::string power_section(const Json& power);

}  // namespace fleetpulse::answers
