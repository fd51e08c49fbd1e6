#pragma once

// What the documents about reliability share with each other and the report. For this folder alone.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "answers/json_values.h"
#include "answers/reliability/documents.h"
#include "models/goodput/failure.h"
#include "models/reliability/statistics.h"

namespace fleetpulse::answers {

/// `from`, `to` and `as_of`, then the members of `body`, as a line.
std::string dated_line(const Dateline& when, Json body);

/// Null where the job reported no error.
Json failure_of(const std::optional<goodput::Failure>& failure);

/// `value`, `low` and `high`.
Json mtbi_estimate(double gpu_hours, std::int64_t interruptions);
Json per_1000_node_days(reliability::Tally failures);

/// `jobs`, and the mean, P50, P90 and longest of their waits.
Json wait_entry(const std::vector<double>& waits_s);

/// The report's `incidents`, which is also the body of `/v1/incidents`.
Json incidents_entry(const Incidents& incidents);
std::string incidents_sections(const Json& incidents);

/// "2026-03-01 00:00 to 2026-03-02 00:00 UTC, as of ...", and a newline. Empty before any event.
std::string dateline_of(const Json& document);

}  // namespace fleetpulse::answers
