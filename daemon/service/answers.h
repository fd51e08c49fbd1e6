#pragma once

// Questions put to a snapshot, and their answers in JSON. The routes and the commands share them.
// Each throws an http::Problem that names the parameter at fault.

#include <string>
#include <string_view>

#include "daemon/http/parameters.h"
#include "daemon/pipeline/snapshot.h"
#include "daemon/query/report.h"

namespace fleetpulse::service {

/// Reads `cluster`, `job`, `from`, `to` and `by`. Times without an offset are in `time_zone`.
query::ReportQuery parse_report_query(const http::Parameters& parameters,
                                      std::string_view time_zone);

std::string answer_report(const pipeline::Snapshot& snapshot, const query::ReportQuery& query);
std::string answer_jobs(const pipeline::Snapshot& snapshot, const http::Parameters& parameters);
std::string answer_job(const pipeline::Snapshot& snapshot, const http::Parameters& parameters);
std::string answer_power(const pipeline::Snapshot& snapshot, const http::Parameters& parameters);
std::string answer_rejected(const pipeline::Snapshot& snapshot, const http::Parameters& parameters);

}  // namespace fleetpulse::service
