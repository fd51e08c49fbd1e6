#pragma once

// TRANSITION: this file goes, with reliability_parts.cc, once no other folder includes it.

#include "answers/parameters.h"
#include "answers/reliability/descriptions.h"
#include "models/reliability/statistics.h"

namespace fleetpulse::answers {

std::string dated_line(const Dateline& when, Json body);
Json failure_of(const std::optional<goodput::Failure>& failure);
Json mtbi_estimate(double gpu_hours, std::int64_t interruptions);
Json wait_entry(const std::vector<double>& waits_s);
Json incidents_entry(const Incidents& incidents);

}  // namespace fleetpulse::answers
