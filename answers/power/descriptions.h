#pragma once

// One cluster's power as JSON and as text, for the report and for this folder's questions.

#include <cstddef>
#include <span>
#include <string>
#include <utility>

#include "answers/goodput/report.h"
#include "answers/json_values.h"
#include "base/json/object.h"
#include "models/power/stranded.h"

namespace fleetpulse::answers {

/// Names the cluster's figures and its `boards`.
void describe_stranded_power(json::Object& out, const power::Stranding& power);

/// As `describe_stranded_power`, and then the keys of `power.profile` if there is one.
void describe_profiled_power(json::Object& out, const power::Stranding& power);

/// An element of the report's `power`.
void describe_cluster_power(json::Object& out, const ClusterPower& power);

/// One line on an object that `describe_cluster_power` wrote.
std::string power_headline(const Json& power);

/// Tables of the same object. The defaults are the report's. `max_transients` applies to the
/// cluster's transients and to the boards' separately.
std::string power_section(const Json& power, std::size_t max_boards = 12,
                          std::size_t max_transients = 3);

/// A table with a named row for each object that has `stranded_watts` and the keys beside it.
std::string stranded_table(std::span<const std::pair<std::string, const Json*>> rows);

inline constexpr std::string_view kAboutGpuRaise =
    "How much more every GPU can draw before a board is full";
inline constexpr std::string_view kAboutParentBoard =
    "The meter whose readings include this board's";

}  // namespace fleetpulse::answers
