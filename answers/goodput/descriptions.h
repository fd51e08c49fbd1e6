#pragma once

#include <optional>
#include <string_view>

#include "answers/goodput/report.h"
#include "base/json/object.h"

namespace fleetpulse::answers {

/// The answer of /v1/report.
void describe_report(json::Object& out, const Report& report);

/// What the report and each of its groups have in common.
void describe_figures(json::Object& out, const Figures& figures, std::optional<Time> as_of);

/// One of the report's groups. `by` is the name of a GroupBy, which decides the CSV columns.
void describe_group(json::Object& out, const Group& group, std::optional<Time> as_of,
                    std::string_view by);

/// Names `gpu_hours`, the three goodput ratios and `interruptions`.
void describe_ledger(json::Object& out, const goodput::Totals& totals);
void describe_gpu_hours(json::Object& out, const goodput::Totals& totals);

}  // namespace fleetpulse::answers
