#pragma once

#include <optional>
#include <span>
#include <string>

#include "answers/goodput/descriptions.h"
#include "answers/jobs/questions.h"
#include "answers/windows.h"

namespace fleetpulse::answers {

// TRANSITION: delete this file once its callers use json::to_line themselves.

inline std::string report_json(const Report& report, std::optional<GroupBy> /*by*/,
                               std::span<const std::string> /*notes*/) {
  return json::to_line(report, describe_report);
}

inline std::string job_json(const JobDetail& job) {
  return json::to_line(job, describe_job);
}

}  // namespace fleetpulse::answers
